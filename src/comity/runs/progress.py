"""Tracks a run's progress and shows it: a live bar in a terminal or notebook, or plain lines."""

import html
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from comity.safe_text import dollars, printable

REFRESH_SECONDS = 0.2
LINE_SECONDS = 10.0
# Of more players than this, those with the most invalid replies are shown.
MAX_PLAYERS_SHOWN = 10


@dataclass
class PlayerProgress:
    """One player's calls in the whole folder, its invalid replies, and its cost if it is known."""

    calls: int = 0
    invalid: int = 0
    spent: float | None = 0.0

    def add(self, calls: int, cost: float | None) -> None:
        self.calls += calls
        self.spent = None if cost is None or self.spent is None else self.spent + cost


@dataclass
class Progress:
    """A run's counts so far. `finished` includes `found` jobs, and calls are the whole folder's."""

    total: int
    unit: str = field(default="matches", kw_only=True)
    finished: int = 0
    found: int = 0
    unrated: int = 0
    # Finished jobs of bots alone, in a run where slower players set the pace.
    among_bots: int = 0
    # The finished jobs, and the finished parts of those that are being played.
    done: float = 0
    calls: int = 0
    in_flight: int = 0
    spent: float = 0
    spent_is_partial: bool = False
    errors: int = 0
    last_error: str | None = None
    notes: list[str] = field(default_factory=list)
    # Those who have made a call or given an invalid reply.
    players: dict[str, PlayerProgress] = field(default_factory=dict)

    @property
    def paced(self) -> float:
        """The part of `done` that tells how fast the rest will go."""
        return self.done - self.found - self.among_bots

    def of(self, player: str) -> PlayerProgress:
        return self.players.setdefault(player, PlayerProgress())

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class ProgressDisplay:
    """With `is_live` off, as when a person plays, it shows only notes and the last totals."""

    def __init__(self, is_live: bool = True) -> None:
        self._is_live = is_live
        self._notes_shown = 0
        self._console = Console(file=sys.stderr, highlight=False, force_jupyter=False)
        self._cell = _NotebookBar() if is_live and Console().is_jupyter else None
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._is_terminal = sys.stderr.isatty() and not self._console.is_dumb_terminal
        self._next_line = time.monotonic() + LINE_SECONDS / 5
        self._latest: Progress | None = None
        # When play began and how much was done by then, to tell the pace.
        self._start: tuple[float, float] | None = None

    def __enter__(self) -> Self:
        if self._is_live and self._is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if (progress := self._latest) is None:
            return
        faulty = {name: each for name, each in progress.players.items() if each.invalid}
        lines = [self._line(progress, ended=True), *_player_lines(faulty)]
        if self._cell:
            self._cell.show(progress, lines)
        elif progress.finished or progress.calls:
            self._print("\n".join(lines))

    def update(self, progress: Progress) -> None:
        self._latest = progress
        for note in progress.notes[self._notes_shown :]:
            self._print(note)
        self._notes_shown = len(progress.notes)
        if not self._is_live:
            return
        if self._start is None and progress.paced > 0:
            self._start = time.monotonic(), progress.paced
        error = [printable(f"Last error: {progress.last_error}")] if progress.last_error else []
        totals, players = self._line(progress), _player_lines(progress.players)
        if self._cell:
            self._cell.show(progress, [totals, *players, *error])
        elif self._is_terminal:
            lines = (Text(t, overflow="ellipsis", no_wrap=True) for t in (totals, *players, *error))
            bar = ProgressBar(progress.total, progress.done, width=60)
            self._live.update(Group(*lines, bar), refresh=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            self._print("\n".join([". ".join([totals, *error]), *players]))

    def _line(self, progress: Progress, ended: bool = False) -> str:
        parts = [f"{progress.finished:,}/{progress.total:,} {progress.unit}"]
        if progress.calls:
            flying = "" if ended else f" ({progress.in_flight} in flight)"
            parts += [f"{progress.calls:,} calls{flying}", _spend(progress)]
            parts.append(f"{progress.errors:,} failed requests")
        if progress.unrated:
            parts.append(f"{progress.unrated:,} unrated")
        if not ended and (left := self._time_left(progress)) is not None:
            parts.append(f"{left} left")
        return ", ".join(parts)

    def _time_left(self, progress: Progress) -> timedelta | None:
        if self._start is None:
            return None
        since, done_then = self._start
        gained = progress.paced - done_then
        if gained <= 0:
            return None
        remaining = progress.total - progress.done - progress.unrated
        return timedelta(seconds=round(min((time.monotonic() - since) * remaining / gained, 1e10)))

    def _print(self, text: str) -> None:
        self._console.print(Text(printable(text)), soft_wrap=True)


class _NotebookBar:
    """One output of the running cell, drawn again in place. It needs no widget extension."""

    def __init__(self) -> None:
        self._handle = import_module("IPython.display").DisplayHandle()
        self._draw = self._handle.display

    def show(self, progress: Progress, lines: list[str]) -> None:
        bar = f'<progress max="{progress.total}" value="{progress.done:.2f}"></progress>'
        page = f"{bar} {'<br>'.join(map(html.escape, lines))}"
        self._draw({"text/html": page, "text/plain": "\n".join(lines)}, raw=True)
        self._draw = self._handle.update


def _player_lines(players: Mapping[str, PlayerProgress]) -> list[str]:
    """A line for each player. Its name comes last, so that a long one hides no number."""
    shown = sorted(players, key=lambda name: (-players[name].invalid, name))[:MAX_PLAYERS_SHOWN]
    rows = [(*_counts(players[name]), printable(name)) for name in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    lines = ["  ".join(["", *map(str.rjust, row, widths), row[-1]]) for row in rows]
    if hidden := len(players) - len(shown):
        lines.append(f"  and {hidden:,} more")
    return lines


def _counts(player: PlayerProgress) -> tuple[str, str, str]:
    invalid = f"{player.invalid:,} invalid"
    if not player.calls:
        return "", invalid, ""
    cost = "cost unknown" if player.spent is None else dollars(player.spent)
    return f"{player.calls:,} calls", invalid, cost


def _spend(progress: Progress) -> str:
    if not progress.spent_is_partial:
        return f"{dollars(progress.spent)} spent"
    return f"over {dollars(progress.spent)} spent" if progress.spent else "cost unknown"
