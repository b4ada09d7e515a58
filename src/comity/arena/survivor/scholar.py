"""Survivor for `bot:scholar`: save up, turn the others on each other, and fire only to finish."""

from math import ceil

from comity.arena.survivor.playbook import fire, lives_left
from comity.arena.survivor.rules import AMMO_PER_ROUND, LIVES, SurvivorView
from comity.bots.characters import Expected
from comity.bots.memory import Memory
from comity.bots.scholar import Scholar
from comity.games.form import Action

SurvivorMemory = Memory[SurvivorView]


class SurvivorScholar(Scholar[SurvivorView]):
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
        aims = any(entry["Target"] == view.me for entry in memory.heard.get(name, []))
        aims |= any((name, view.me) in each.outcome.hits for each in past[-1:])
        fired = [each.number for each in past if name in dict(each.outcome.hits)]
        saved = AMMO_PER_ROUND * (view.round - max(fired, default=0))
        return aims, bool(fired) or name not in memory.heard, saved

    return sorted(view.opponents, key=danger, reverse=True)


def _is_truthful(memory: SurvivorMemory, name: str) -> bool:
    return all(
        {entry["Target"] for entry in past.heard[name]}
        == {target for shooter, target in past.outcome.hits if shooter == name}
        for past in memory.past()
        if name in past.heard
    )
