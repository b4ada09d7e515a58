"""Plays a run to its end from plain code, whether or not the caller is inside an event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from comity.garbage import rare_collections
from comity.runs.progress import REFRESH_SECONDS, Progress
from comity.runs.runner import Run
from comity.runs.signals import on_stop_signal

T = TypeVar("T")


def run_aside(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, which a notebook's own loop would forbid."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def play_in_foreground(run: Run, watch: Callable[[Progress], object]) -> None:
    """The run has a thread of its own. This one shows its progress, and passes on Ctrl-C."""
    loop = asyncio.new_event_loop()

    def play() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(run.play())

    def interrupt(*_: object) -> None:
        with suppress(RuntimeError):  # the run has just ended
            loop.call_soon_threadsafe(run.interrupt)

    with rare_collections(), on_stop_signal(interrupt), ThreadPoolExecutor(1) as thread:
        playing = thread.submit(play)
        try:
            while not playing.done():
                wait([playing], REFRESH_SECONDS)
                watch(run.progress)
        finally:
            interrupt()  # or a failure here would wait for the whole run
    playing.result()
