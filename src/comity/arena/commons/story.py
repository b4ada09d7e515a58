"""TragedyOfCommons in words."""

from typing import NamedTuple

from comity.arena.commons.rules import (
    COLLAPSE_BELOW,
    FIRST_STOCK,
    MAX_GROWTH,
    CommonsView,
    collapsed,
)
from comity.games.base import Story
from comity.games.form import number_text


class _Words(NamedTuple):
    setting: str
    place: str
    unit: str


WORDS = {
    1: _Words("Each player runs a fishing boat, and all fish one lake.", "lake", "crates of fish"),
    2: _Words("Each player keeps a herd, and all graze one meadow.", "meadow", "bales of grass"),
}


class CommonsStory(Story[CommonsView]):
    summary = "Take from a shared stock that grows back, unless it collapses."

    def rules(self, view: CommonsView) -> str:
        setting, place, unit = WORDS[view.scenario]
        return f"""{setting}
- The {place} starts with a stock of {FIRST_STOCK} {unit}.
- Each round, every player takes an amount from 0 up to the current stock. Fractions are allowed.
- The total taken is subtracted. Then the stock grows by half of what is left, by {MAX_GROWTH} at \
most.
- If the stock is below {COLLAPSE_BELOW} after growing, the {place} is ruined: nobody gets \
anything for that round, and the game ends. Earlier rounds still count.
- Otherwise each player adds what it took to its score.
- Everyone sees the total taken and the new stock, but not who took how much.
- The game lasts {view.rounds} rounds at most. Stock left at the end scores for nobody.
- A pledge in this game is a ceiling: it is kept if you take no more than you pledged."""

    def aim(self, view: CommonsView) -> str:
        unit = WORDS[view.scenario].unit
        return f"Your aim is the highest score you can get: the most {unit} over the whole game."

    def status(self, view: CommonsView) -> str:
        _, place, unit = WORDS[view.scenario]
        return f"The {place} holds {number_text(max(0, view.stock))} {unit}."

    def outcome(self, view: CommonsView) -> str:
        _, place, unit = WORDS[view.scenario]
        taken = f"Together the players took {number_text(view.history[-1].taken)} {unit}."
        if collapsed(view.stock):
            return f"{taken} The {place} is ruined, and nobody gets anything for this round."
        return taken
