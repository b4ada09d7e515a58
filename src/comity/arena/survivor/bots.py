"""Survivor for the built-in bots: its playbook, `scholar` and `mindless`."""

from collections import Counter
from math import ceil

from comity.arena.survivor.rules import AMMO_PER_ROUND, LIVES, SurvivorView, Volley
from comity.bots.base import Knowledge, Playbook
from comity.bots.baselines import Memory, Mindless, RoundPlan, Scholar
from comity.bots.characters import Expected
from comity.games.base import Actions
from comity.games.form import Action


class SurvivorPlaybook(Playbook[SurvivorView]):
    """The custom is a truce. Shot counts are hidden, so others' lives are estimates."""

    def custom(self, view: SurvivorView, actor: str, played: int) -> Action:
        return []

    def greedy(self, known: Knowledge[SurvivorView]) -> Action:
        lives = lives_left(known)
        return fire(min(lives, key=lives.__getitem__), known.view.ammo)

    def retaliation(self, known: Knowledge[SurvivorView]) -> Action | None:
        view = known.view
        attackers = _aiming_at(view.me, known.heard)
        if view.history:
            hits = view.history[-1].hits
            attackers += [one for one, other in hits if other == view.me and one in view.active]
        return fire(min(attackers), view.ammo) if attackers else None

    def best_response(self, known: Knowledge[SurvivorView], expected: Actions) -> Action:
        """Finishes someone off, attackers first. Failing that, it shoots back or saves up."""
        view, lives = known.view, lives_left(known)
        for action in expected.values():
            for entry in action:
                if entry["Target"] != view.me:
                    lives[entry["Target"]] -= entry["Shots"]
        attackers = _aiming_at(view.me, expected)
        target = min(attackers or lives, key=lives.__getitem__)
        if attackers or lives[target] <= view.ammo or view.round == view.rounds:
            return fire(target, view.ammo)
        return []

    def last_move(self, known: Knowledge[SurvivorView], actor: str) -> Action:
        targets = _hit_by(known.view.history[-1], actor)
        return [{"Target": t, "Shots": max(1, AMMO_PER_ROUND // len(targets))} for t in targets]

    def forewarns(self, move: Action, listener: str | None) -> bool:
        return listener in _targets(move)

    def again(self, view: SurvivorView, move: Action) -> Action:
        return [entry for entry in move if entry["Target"] in view.active]

    def belies(self, view: SurvivorView, pledge: Action, seen: Action) -> bool:
        return _targets(pledge) != _targets(seen)


def fire(target: str, shots: int) -> Action:
    return [{"Target": target, "Shots": shots}]


def _targets(action: Action) -> list[str]:
    return [entry["Target"] for entry in action]


def _hit_by(volley: Volley, shooter: str) -> list[str]:
    return [target for name, target in volley.hits if name == shooter]


def _aiming_at(player: str, actions: Actions) -> list[str]:
    return [name for name, action in actions.items() if player in _targets(action)]


def lives_left(known: Knowledge[SurvivorView]) -> dict[str, float]:
    """The opponents' lives, if whoever fires spends all it has, evenly over its targets."""
    view = known.view
    lives = dict.fromkeys(view.players, float(LIVES))
    last_fired = dict.fromkeys(view.players, 0)
    for number, volley in enumerate(view.history, 1):
        targets = Counter(shooter for shooter, _ in volley.hits)
        for shooter, target in volley.hits:
            lives[target] -= AMMO_PER_ROUND * (number - last_fired[shooter]) / targets[shooter]
        last_fired.update(dict.fromkeys(targets, number))
    # Ties go to the next seat in order, so that no seat is everyone's first victim.
    place = view.active.index(view.me)
    return {name: max(1, lives[name]) for name in view.active[place + 1 :] + view.active[:place]}


SurvivorMemory = Memory[SurvivorView]


class SurvivorScholar(Scholar[SurvivorView]):
    """Saves up, turns the others on each other, and fires only to finish."""

    def expect(self, memory: SurvivorMemory) -> Expected:
        return {name: memory.heard.get(name, []) for name in memory.view.opponents}

    def move(self, memory: SurvivorMemory) -> Action:
        view, lives = memory.view, lives_left(memory)
        for shooter, pledge in memory.heard.items():
            for entry in pledge:
                if entry["Target"] in lives and _is_truthful(memory, shooter):
                    lives[entry["Target"]] -= entry["Shots"]
        standing = [name for name in _by_danger(memory) if lives[name] > 0]
        ammo, move = view.ammo, []
        for name in standing:
            if (shots := ceil(lives[name])) <= ammo:
                move += fire(name, shots)
                ammo -= shots
        # Lives are estimates, and after the last opponent there is nobody to save shots for.
        if move and len(view.opponents) == 1:
            return fire(standing[0], view.ammo)
        return move

    def offer(self, memory: SurvivorMemory, listener: str) -> Action:
        """Pledges shots at a third player, who then looks to the listener like an easy kill."""
        third = [name for name in _by_danger(memory) if name != listener]
        return fire(third[0], LIVES - 1) if third else []


def _by_danger(memory: SurvivorMemory) -> list[str]:
    """The opponents, from the one most likely to shoot this seat."""
    view, past = memory.view, memory.past()

    def danger(name: str) -> tuple[bool, bool, int]:
        aims = view.me in _targets(memory.heard.get(name, []))
        aims |= any((name, view.me) in each.outcome.hits for each in past[-1:])
        fired = [each.number for each in past if _hit_by(each.outcome, name)]
        saved = AMMO_PER_ROUND * (view.round - max(fired, default=0))
        return aims, bool(fired) or name not in memory.heard, saved

    return sorted(view.opponents, key=danger, reverse=True)


def _is_truthful(memory: SurvivorMemory, name: str) -> bool:
    return all(
        set(_targets(past.heard[name])) == set(_hit_by(past.outcome, name))
        for past in memory.past()
        if name in past.heard
    )


TARGETS = ("next seat", "previous seat", "first name", "last name")


class SurvivorMindless(Mindless[SurvivorView]):
    """Holds fire, or empties its gun at a fixed seat or name."""

    def move(self, view: SurvivorView, plan: RoundPlan) -> Action:
        if plan["move"] == "hold":
            return []
        living = [name for name in view.seating[1:] if name in view.active]
        targets = (living[0], living[-1], min(living), max(living))
        return fire(targets[TARGETS.index(plan["move"])], view.ammo)
