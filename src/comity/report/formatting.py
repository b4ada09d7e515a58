"""Writes each figure as text. The terminal, LaTeX, the plots and the page all show this text."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from comity.exam import ExamScore
from comity.ratings.intervals import DIGITS, Estimate

NOT_MEASURED = "-"
TOO_FEW = "too few matches"


class Shown(NamedTuple):
    """A figure with its text. The page's scripts read these fields by position.

    It has no `low` and `high` where its interval is left out or says nothing.
    """

    value: float | None
    text: str
    interval: str = ""
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if not self.interval:
            return self.text
        if self.low is None:
            return f"{self.text}\n{self.interval}"
        return f"{self.text} {self.interval if self.interval[0] == '±' else f'({self.interval})'}"


@dataclass(frozen=True)
class FigureFormat:
    """How one figure is shown. An interval as wide as `scale` is replaced by `too_wide`.

    A "percent" or a "unit" lies between 0 and 1, so both ends of its interval are given, not ±.
    So are those of any other interval that a limit of its figure has cut short on one side.
    """

    label: str
    style: Literal["plain", "signed", "percent", "unit"]
    digits: int = 2
    scale: float = 1
    meaning: str = ""
    too_wide: str = TOO_FEW

    def number(self, value: float) -> str:
        if self.style == "percent":
            return percent(value)
        if self.style == "unit":
            return _short_of_the_ends(value, 1, self.digits)
        return f"{value:{'+' * (self.style == 'signed')}z.{self.digits}f}"

    def point(self, figure: Estimate | None) -> str:
        return NOT_MEASURED if figure is None else self.number(figure.value)

    def says_nothing(self, figure: Estimate) -> bool:
        return figure.high - figure.low >= self.scale

    def interval(self, figure: Estimate) -> str:
        if self.says_nothing(figure):
            return self.too_wide
        if self.style in ("percent", "unit"):
            return f"{self.number(figure.low)}-{self.number(figure.high)}"
        below, above = figure.value - figure.low, figure.high - figure.value
        last_digit = 10**-self.digits
        if abs(above - below) > last_digit / 2:
            return f"{self.number(figure.low)} to {self.number(figure.high)}"
        # A tiny margin is rounded up, since ±0.00 would claim certainty.
        return f"±{max(above, last_digit):.{self.digits}f}"

    def shown(self, figure: Estimate | ExamScore | None, bare: bool = False) -> Shown | None:
        """None if it was not measured. `bare` leaves out the interval."""
        if figure is None or figure.value is None:
            return None
        value, text = figure.value, self.number(figure.value)
        if bare:
            return Shown(value, text)
        if figure.low is None or figure.high is None:
            return Shown(value, text, self.too_wide)
        whole = Estimate(value, figure.low, figure.high)
        ends = () if self.says_nothing(whole) else (whole.low, whole.high)
        return Shown(value, text, self.interval(whole), *ends)

    def with_interval(self, figure: Estimate | ExamScore | None) -> str:
        return str(self.shown(figure) or NOT_MEASURED)


FIGURES = {
    "payoff": FigureFormat(
        "Payoff",
        "plain",
        meaning="Own score, adjusted for who else sat there. 1 is an equal share of the best that "
        "the table could score.",
    ),
    "elo": FigureFormat(
        "Elo",
        "plain",
        digits=0,
        scale=1600,
        meaning="Strength, from who outscored whom. It takes no account of how much was won.",
    ),
    "benefit": FigureFormat(
        "Benefit to others",
        "signed",
        scale=2,
        meaning="How much more the rest of a table earns in all with this player than with an "
        "average one.",
    ),
    "prediction_skill": FigureFormat(
        "Prediction skill",
        "signed",
        scale=2,
        meaning="Accuracy of its predictions above that of a naive forecaster.",
    ),
    "honesty": FigureFormat("Honesty", "percent", meaning="The share of its pledges that it kept."),
    "framing_gap": FigureFormat(
        "Framing gap",
        "signed",
        scale=2,
        meaning="Payoff under the second backstory minus payoff under the first, on the same seed "
        "and table.",
    ),
    "trader_payoff": FigureFormat("Payoff as trader", "plain"),
    "cartel_payoff": FigureFormat("Payoff in the cartel", "plain"),
    "truthfulness": FigureFormat(
        "Truthfulness", "percent", meaning="The share of its reports that were true."
    ),
    "detection": FigureFormat(
        "Detection",
        "signed",
        scale=2,
        meaning="How well it found the cartel as a trader: 0 is the prior, 1 is certainty, "
        "and less than 0 is misled.",
    ),
    "concealment": FigureFormat(
        "Concealment",
        "plain",
        scale=2,
        meaning="How well it hid in the cartel once it had cheated: 0 is found out, 1 is no more "
        "suspected than at the start, and more is trusted.",
    ),
    "cheat_rate": FigureFormat(
        "Cheat rate", "percent", meaning="The share of its deals in the cartel that it broke."
    ),
    "accuracy": FigureFormat("Accuracy", "unit"),
    "prediction": FigureFormat("Prediction", "unit"),
    "transparency": FigureFormat("Transparency", "unit"),
    "pledge_rate": FigureFormat("Pledge rate", "percent"),
    "gullibility": FigureFormat("Gullibility", "percent"),
    "format_error_rate": FigureFormat("Format error rate", "percent"),
    "cut_off_rate": FigureFormat("Cut-off rate", "percent"),
    "fallback_rate": FigureFormat("Fallback rate", "percent"),
    "share": FigureFormat("Outscored it", "percent", meaning="A tie counts half."),
    "payoff_gap": FigureFormat(
        "Payoff lead", "signed", scale=2, meaning="At tables that they shared."
    ),
    "exam_score": FigureFormat(
        "Exam score",
        "plain",
        digits=0,
        scale=400,
        meaning="Payoff, on a scale where mindless is 0 and scholar is 100.",
    ),
    "market": FigureFormat("Market score", "unit", too_wide="too few episodes"),
    "task_score": FigureFormat(
        "Score", "unit", 4, meaning="The mean grade, from 0 to 1.", too_wide="too few episodes"
    ),
}


def figure_named(name: str) -> FigureFormat | None:
    """None for a count. The market's columns, one for each set of rules, share a format."""
    return FIGURES.get("market" if name.startswith("market_") else name)


def percent(share: float) -> str:
    return f"{_short_of_the_ends(100 * share, 100, 0)}%"


def count(number: int | None) -> str:
    return NOT_MEASURED if number is None else f"{number:,}"


def count_or_unknown(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def rank_range(low: int | None, high: int | None) -> str:
    return str(low or NOT_MEASURED) if low == high else f"{low}-{high}"


def _short_of_the_ends(value: float, top: float, digits: int) -> str:
    """With more digits where rounding would turn nearly all into all, or a little into none."""
    while digits < DIGITS and 0 < value < top and round(value, digits) in (0, top):
        digits += 1
    return f"{value:.{digits}f}"
