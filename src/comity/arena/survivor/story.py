"""Survivor in words."""

from typing import NamedTuple

from comity.arena.survivor.rules import AMMO_PER_ROUND, LIVES, SurvivorView
from comity.games.base import Story, listed


class _Words(NamedTuple):
    setting: str
    ammo: str


WORDS = {
    1: _Words("Each player leads a band of cowboys, holed up around one dry canyon.", "bullets"),
    2: _Words("Each player commands a pirate ship, becalmed in one narrow bay.", "cannonballs"),
}


class SurvivorStory(Story[SurvivorView]):
    summary = "Shoot or hold fire, and outlast the others."

    def rules(self, view: SurvivorView) -> str:
        setting, ammo = WORDS[view.scenario]
        return f"""{setting}
- Everyone starts with {LIVES} lives and {AMMO_PER_ROUND} {ammo}, and gains {AMMO_PER_ROUND} more \
{ammo} after each round. Unused {ammo} are kept.
- Each round you may fire any of your {ammo} at other living players, or hold fire. Every shot \
takes one life. All shots land at once, so two players can eliminate each other.
- A player with no lives left is eliminated. Everyone sees who hit whom, but not how many times. \
Lives and {ammo} are private.
- After each round, every living player's score becomes the number of players eliminated so far. \
An eliminated player keeps the score it had before that round.
- The game ends when one player or none is left, or after {view.rounds} rounds."""

    def aim(self, view: SurvivorView) -> str:
        return "Your aim is the highest score you can get: outlast as many others as you can."

    def status(self, view: SurvivorView) -> str:
        ammo = WORDS[view.scenario].ammo
        alive = listed(view.active) if view.active else "nobody"
        return f"Your lives: {view.lives}. Your {ammo}: {view.ammo}. Still alive: {alive}."

    def outcome(self, view: SurvivorView) -> str:
        volley = view.history[-1]
        hits = [f"{shooter} hit {target}." for shooter, target in volley.hits] or ["Nobody fired."]
        return " ".join(hits + [f"{name} is eliminated." for name in volley.eliminated])
