"""The one table type that every output draws, and how a metric is written in its cells."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from comity.games.metrics import Metric
from comity.players.config import MODEL_KINDS
from comity.ratings.standings import Standing
from comity.stats import DIGITS, Estimate, Rank

Json = dict[str, Any]

NOT_MEASURED = "-"
TOO_FEW = "too few matches"
_HEADING_WIDTH = 9


class Cell(NamedTuple):
    """A value with its text. The page's scripts read these fields by position.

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
class Column:
    """`cell` makes a player's cell from its standing, or None if that was not measured."""

    label: str
    meaning: str = ""
    # The metric that it shows, if any.
    key: str = ""
    cell: Callable[[Standing], Cell | None] = lambda _: None
    # Words may wrap, and numbers never do.
    words: bool = False
    # Text has little room, so there this column's intervals are left out.
    brief: bool = False
    # If set, the page and the plots draw its intervals, with a line at each of these values.
    guides: tuple[float, ...] | None = None


@dataclass(frozen=True)
class TableRow:
    """`marks` are the warnings that go wherever this player's results are shown."""

    name: str
    cells: Sequence[Cell | None]
    kind: str = ""
    marks: Sequence[str] = ()
    baseline: bool = False
    rank: Rank | None = None

    def label(self, with_kind: bool = True) -> str:
        """Its name in text. A language model shows no kind, so nothing else can pass for one."""
        is_plain = self.baseline or self.kind in (*MODEL_KINDS, "")
        name = self.name + " *" * self.baseline + f" [{self.kind}]" * (with_kind and not is_plain)
        return f"{name} ({', '.join(self.marks)})" if self.marks else name

    @property
    def rank_range(self) -> str:
        if self.rank is None:
            return NOT_MEASURED
        _, low, high = self.rank
        return str(low) if low == high else f"{low}-{high}"


@dataclass(frozen=True)
class Table:
    """`name` tells it from other tables, and `caption` says how to read it."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[TableRow]
    caption: str = ""
    ranked: bool = False
    # The heading above the rows' names.
    subject: str = "agent"

    @classmethod
    def of(
        cls,
        name: str,
        title: str,
        columns: Sequence[Column],
        players: Iterable[Standing],
        **more: Any,
    ) -> Self:
        """A row for each of these players. A column in which nobody is measured is left out."""
        rows = [_row(each, [column.cell(each) for column in columns]) for each in players]
        kept = [at for at in range(len(columns)) if any(row.cells[at] for row in rows)]
        rows = [replace(row, cells=[row.cells[at] for at in kept]) for row in rows]
        return cls(name, title, [columns[at] for at in kept], rows, **more)

    @classmethod
    def of_text(cls, title: str, headings: Sequence[str], lines: Iterable[Sequence[str]]) -> Self:
        """From cells that are text already. The first of each line is its name."""
        rows = [TableRow(name, [Cell(None, text) for text in texts]) for name, *texts in lines]
        return cls("", title, [Column(each) for each in headings[1:]], rows, subject=headings[0])

    @property
    def shows_kinds(self) -> bool:
        """A ranking marks each player's kind, unless every one of them was imported."""
        return self.ranked and any(row.kind != "imported" for row in self.rows)

    @property
    def full_title(self) -> str:
        return f"{self.title}. {self.caption}" if self.caption else self.title

    def as_text(self) -> list["TextColumn"]:
        """All its columns as text, from the ranks and names on."""
        ranks = TextColumn("rank", [row.rank_range for row in self.rows], False)
        names = TextColumn(self.subject, [row.label(self.shows_kinds) for row in self.rows], True)
        found = [ranks, names] if self.ranked else [names]
        for at, column in enumerate(self.columns):
            cells = (row.cells[at] or Cell(None, NOT_MEASURED) for row in self.rows)
            texts = [cell.text if column.brief else str(cell) for cell in cells]
            heading = textwrap.fill(
                column.label, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False
            )
            found.append(TextColumn(heading, texts, column.words))
        return found


class TextColumn(NamedTuple):
    heading: str
    cells: list[str]
    words: bool


def _row(player: Standing, cells: list[Cell | None]) -> TableRow:
    facts = vars(player)
    marks = [f"{player.unfinished:,} unfinished"] if facts.get("unfinished") else []
    marks += ["mostly fallbacks"] if facts.get("mostly_fallbacks") else []
    marks += [f"{player.restarts:,} resumed"] if facts.get("restarts") else []
    rank = Rank(player.rank, player.rank_low, player.rank_high) if facts.get("rank") else None
    return TableRow(
        player.agent, cells, facts.get("kind", ""), marks, bool(facts.get("yardstick")), rank
    )


def metric_column(metric: Metric, too_few: str = TOO_FEW, **options: Any) -> Column:
    def cell(player: Standing) -> Cell | None:
        found = player[metric.name]
        if (
            isinstance(found, Estimate)
            and getattr(player, "yardstick", False)
            and found.low == found.high
        ):
            found = found.value  # a baseline of the exam is exact
        return metric_cell(metric, found, too_few)

    return Column(metric.label, metric.meaning, metric.name, cell, **options)


def metric_cell(
    metric: Metric, found: Estimate | float | None, too_few: str = TOO_FEW
) -> Cell | None:
    """An interval as wide as the metric's span says nothing, and `too_few` stands in its place."""
    if not isinstance(found, Estimate):
        return None if found is None else Cell(found, number(metric, found))
    value, low, high = found.value, found.low, found.high
    if low is None or high is None or high - low >= metric.span:
        return Cell(value, number(metric, value), too_few)
    last_digit = 10**-metric.digits
    if metric.format in ("percent", "unit"):
        interval = f"{number(metric, low)}-{number(metric, high)}"
    elif abs((high - value) - (value - low)) > last_digit / 2:  # a limit has cut it short
        interval = f"{number(metric, low)} to {number(metric, high)}"
    else:
        # A tiny margin is rounded up, since ±0.00 would claim certainty.
        interval = f"±{max(high - value, last_digit):.{metric.digits}f}"
    return Cell(value, number(metric, value), interval, low, high)


def number(metric: Metric, value: float) -> str:
    if metric.format == "count":
        return f"{value:,.0f}"
    if metric.format == "percent":
        return percent(value)
    if metric.format == "unit":
        return _short_of_the_ends(value, 1, metric.digits)
    return f"{value:{'+' * (metric.format == 'signed')}z.{metric.digits}f}"


def percent(share: float) -> str:
    return f"{_short_of_the_ends(100 * share, 100, 0)}%"


def count_or_unknown(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _short_of_the_ends(value: float, top: float, digits: int) -> str:
    """Writes more digits where rounding would turn nearly all into all, or a little into none."""
    while digits < DIGITS and 0 < value < top and round(value, digits) in (0, top):
        digits += 1
    return f"{value:.{digits}f}"
