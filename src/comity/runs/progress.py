"""Tracks a run's progress and shows it: a live bar in a terminal or notebook, or plain lines."""

import html
import sys
import time
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from comity.safe_text import printable

REFRESH_SECONDS = 0.2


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

    @property
    def paced(self) -> float:
        """The part of `done` that tells how fast the rest will go."""
        return self.done - self.found - self.among_bots

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


LINE_SECONDS = 10.0


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


class ProgressDisplay:
    def __init__(self) -> None:
        self._notes_shown = 0
        self._console = Console(file=sys.stderr, highlight=False, force_jupyter=False)
        self._cell = _NotebookBar() if Console().is_jupyter else None
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._is_terminal = sys.stderr.isatty() and not self._console.is_dumb_terminal
        self._next_line = time.monotonic() + LINE_SECONDS / 5
        self._latest: Progress | None = None
        # When play began and how much was done by then, to tell the pace.
        self._start: tuple[float, float] | None = None

    def __enter__(self) -> Self:
        if self._is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._latest and self._cell:
            self._cell.show(self._latest, [self._line(self._latest, ended=True)])
        elif self._latest and (self._latest.finished or self._latest.calls):
            self._print(self._line(self._latest, ended=True))

    def update(self, progress: Progress) -> None:
        self._latest = progress
        for note in progress.notes[self._notes_shown :]:
            self._print(note)
        self._notes_shown = len(progress.notes)
        if self._start is None and progress.paced > 0:
            self._start = time.monotonic(), progress.paced
        error = [printable(f"Last error: {progress.last_error}")] if progress.last_error else []
        if self._cell:
            self._cell.show(progress, [self._line(progress), *error])
        elif self._is_terminal:
            lines = (
                Text(t, overflow="ellipsis", no_wrap=True) for t in (self._line(progress), *error)
            )
            bar = ProgressBar(progress.total, progress.done, width=60)
            self._live.update(Group(*lines, bar), refresh=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            self._print(". ".join([self._line(progress), *error]))

    def _line(self, progress: Progress, ended: bool = False) -> str:
        parts = [f"{progress.finished:,}/{progress.total:,} {progress.unit}"]
        if progress.calls:
            flying = "" if ended else f" ({progress.in_flight} in flight)"
            parts += [f"{progress.calls:,} calls{flying}", _spend(progress)]
            parts.append(f"{progress.errors:,} errors")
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


def _spend(progress: Progress) -> str:
    if not progress.spent_is_partial:
        return f"{dollars(progress.spent)} spent"
    return f"over {dollars(progress.spent)} spent" if progress.spent else "cost unknown"
