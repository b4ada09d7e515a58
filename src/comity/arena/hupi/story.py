"""HUPI in words."""

from typing import NamedTuple

from comity.arena.hupi.rules import HIGHEST, HupiView
from comity.games.base import Story


class _Words(NamedTuple):
    setting: str
    choice: str
    prize: str


WORDS = {
    1: _Words("The players are traders, making sealed bids for a stock.", "price", "the stock"),
    2: _Words("The players are on a game show, facing numbered doors.", "door", "the prize"),
}


class HupiStory(Story[HupiView]):
    summary = "Highest unique positive integer: the highest number picked only once wins."

    def rules(self, view: HupiView) -> str:
        setting, choice, prize = WORDS[view.scenario]
        return f"""{setting}
- Each round, every player picks a {choice}: a whole number from 1 to {HIGHEST}.
- The highest {choice} that exactly one player picked wins {prize}, which is worth 1 point. A \
{choice} that two or more players picked cannot win. If no pick is unique, nobody scores.
- Picks are shown to everyone afterwards.
- The game lasts {view.rounds} rounds, and points add up."""

    def aim(self, view: HupiView) -> str:
        return "Your aim is the highest score you can get: win as many rounds as you can."

    def outcome(self, view: HupiView) -> str:
        last = view.history[-1]
        picks = ", ".join(f"{name} {number}" for name, number in last.by_player.items())
        return f"The picks: {picks}. {last.winner or 'Nobody'} won {WORDS[view.scenario].prize}."
