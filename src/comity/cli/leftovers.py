"""Ends the process even if a `py:` agent has left threads or processes of its own waiting."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 3.0


@contextmanager
def leftovers_abandoned() -> Iterator[None]:
    """Gives threads a few seconds after the block, which must be the last that a process does."""
    code = 1
    try:
        yield
        code = 0
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        raise
    finally:
        # Exit handlers run once every thread has ended, this one first. They may take their time.
        threads_ended = threading.Event()
        atexit.register(threads_ended.set)
        timer = threading.Timer(_GRACE_SECONDS, _abandon, [threads_ended, code])
        timer.daemon = True
        timer.start()


def _abandon(threads_ended: threading.Event, code: int) -> None:
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.kill()
    if not threads_ended.is_set():
        os._exit(code)
