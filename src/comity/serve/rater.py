"""Rates the viewer's folders in a process of its own, which gives way to a run that needs the CPU.

It sleeps to do so. A low priority is not enough: Linux weighs priorities only within one terminal
session, and a run and its viewer are in two.
"""

import asyncio
import logging
import multiprocessing
import os
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import psutil

from comity.errors import InputError
from comity.games.registry import load_game
from comity.report.live import LiveFolders
from comity.report.replays import script_json
from comity.report.tables import Json
from comity.runs.signals import children_deaf_to_ctrl_c, follow_the_driver
from comity.serve.sockets import SERVER_FAULT
from comity.store.branches import BRANCHES
from comity.store.folder import is_being_written

# The share of a core that rating takes while a run writes and no core is spare.
SHARE = 0.015
# Its first CPU seconds, imports included, earn no rest, so that a small folder is rated at once.
FREE_SECONDS = 2.0
_SLICE_SECONDS = 0.05
_LOOK_SECONDS = 0.5
# The idle cores that it needs to work without a rest: one for itself, and room for the run to grow.
_SPARE_CORES = 1.5
# However idle the machine, it waits this many times as long as a rating took before the next.
_REST = 4

logger = logging.getLogger(__name__)


class Ratings:
    """The report's tables. They are worked out only when a page asks and a folder has changed."""

    def __init__(self, paths: Sequence[Path], games: Sequence[str], pool_versions: bool) -> None:
        self._rate = partial(_rated, tuple(paths), tuple(games), pool_versions)
        self._pool: ProcessPoolExecutor | None = None
        self._task: asyncio.Task[None] | None = None
        # The folders' state when they were last rated, and when a page last asked.
        self._state: object = None
        self._seen: object = None
        self._rests_until = 0.0
        # The latest answer, and a stamp that tells it from every other.
        self.text, self.stamp = "{}", ""

    def refresh(self, overview: Json) -> None:
        is_idle = self._task is None or self._task.done()
        has_ended = overview["isComplete"] and overview["state"] == self._seen
        is_due, self._seen = has_ended or time.monotonic() >= self._rests_until, overview["state"]
        if is_idle and is_due and overview["state"] != self._state:
            self._state = overview["state"]
            self._task = asyncio.create_task(self._update())

    async def _update(self) -> None:
        if self._pool is None:
            spawn = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, spawn, follow_the_driver)
        seconds = 1.0
        try:
            with children_deaf_to_ctrl_c():
                rating = asyncio.get_running_loop().run_in_executor(self._pool, self._rate)
            self.text, seconds = await rating
        except Exception as error:
            logger.exception("Rating failed")
            self.text = script_json({"problem": SERVER_FAULT})
            if isinstance(error, BrokenExecutor):
                self._pool = None
        self.stamp, self._rests_until = str(time.time_ns()), time.monotonic() + _REST * seconds

    async def lifetime(self, _: object) -> AsyncIterator[None]:
        yield
        if self._task:
            self._task.cancel()
        if self._pool:
            for rater in multiprocessing.active_children():  # it may have minutes to go
                rater.kill()
            self._pool.shutdown(cancel_futures=True)


class Throttle:
    """`pause` holds this process to `SHARE` of a core, for as long as it is in a run's way."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = [*paths, *(path / BRANCHES for path in paths)]
        self._cpu, self._wall = FREE_SECONDS, time.monotonic()
        self._last_look = time.monotonic(), _spare_seconds()

    def pause(self) -> None:
        if (used := time.process_time() - self._cpu) < _SLICE_SECONDS:
            return
        while (left := self._wall + used / SHARE - time.monotonic()) > 0 and self._is_in_the_way():
            time.sleep(min(left, _LOOK_SECONDS))
        self._cpu, self._wall = time.process_time(), time.monotonic()

    def _is_in_the_way(self) -> bool:
        """Whether a run is writing, and the others have left too few cores since the last look."""
        (then, before), self._last_look = self._last_look, (time.monotonic(), _spare_seconds())
        now, spare = self._last_look
        is_crowded = spare - before < _SPARE_CORES * (now - then)
        return is_crowded and any(map(is_being_written, self._paths))


def _spare_seconds() -> float:
    """The time so far that no other process has used, on the cores that this one may run on."""
    cores = psutil.cpu_times(percpu=True)
    own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
    idle: float = sum(core.idle for number, core in enumerate(cores) if number in own)
    return idle + time.process_time()


@cache
def _kept(paths: tuple[Path, ...], games: tuple[str, ...]) -> tuple[LiveFolders, Throttle]:
    """What the rating process keeps from one rating to the next."""
    for game in games:
        load_game(game)
    return LiveFolders(paths), Throttle(paths)


def _rated(
    paths: tuple[Path, ...], games: tuple[str, ...], pool_versions: bool
) -> tuple[str, float]:
    """The tables as JSON, and the CPU seconds that they took."""
    started = time.process_time()
    try:
        folders, throttle = _kept(paths, games)
        throttle.pause()
        data = folders.ratings(pool_versions, throttle.pause)
    except InputError as error:
        data = {"problem": str(error)}
    return script_json(data), time.process_time() - started
