"""A signal often goes to a whole group of processes, but stopping a run is the driver's job."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

# How long calls in flight may take to land when a run stops.
GRACE_SECONDS = 15.0


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started within inherit the block, so it covers their imports too."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def leave_stopping_to_the_driver() -> None:
    """In a worker. After SIGTERM it lives long enough for its paid calls to land."""

    def end_later(*_: object) -> None:
        timer = threading.Timer(GRACE_SECONDS + 5, os._exit, [1])
        timer.daemon = True
        timer.start()

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, end_later)
