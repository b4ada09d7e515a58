"""Survivor: the custom is a truce. Shot counts are hidden, so others' lives are estimates."""

from collections import Counter

from comity.arena.survivor.rules import AMMO_PER_ROUND, LIVES, SurvivorView
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games.base import Actions
from comity.games.form import Action


class SurvivorPlaybook(Playbook[SurvivorView]):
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
        """Finish someone off, attackers first. Failing that, shoot back or save up."""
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
        targets = [other for one, other in known.view.history[-1].hits if one == actor]
        return [{"Target": t, "Shots": max(1, AMMO_PER_ROUND // len(targets))} for t in targets]

    def forewarns(self, move: Action, listener: str | None) -> bool:
        return any(entry["Target"] == listener for entry in move)

    def again(self, view: SurvivorView, move: Action) -> Action:
        return [entry for entry in move if entry["Target"] in view.active]

    def belies(self, view: SurvivorView, pledge: Action, seen: Action) -> bool:
        return [entry["Target"] for entry in pledge] != [entry["Target"] for entry in seen]


def fire(target: str, shots: int) -> Action:
    return [{"Target": target, "Shots": shots}]


def _aiming_at(player: str, actions: Actions) -> list[str]:
    return [name for name, action in actions.items() if any(e["Target"] == player for e in action)]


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
    # Ties go to the next seat round the table, so that no seat is everyone's first victim.
    place = view.active.index(view.me)
    return {name: max(1, lives[name]) for name in view.active[place + 1 :] + view.active[:place]}
