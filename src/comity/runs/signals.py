"""Handles Ctrl-C and SIGTERM in the driver, and keeps them from ending its worker processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from multiprocessing import resource_tracker

from comity.garbage import collect_rarely

# How long calls in flight may take to land when a run stops.
GRACE_SECONDS = 15.0


@contextmanager
def on_stop_signal(handler: Callable[..., object]) -> Iterator[None]:
    """Calls `handler` on Ctrl-C, and on SIGTERM, which Slurm and Docker send before a kill."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    _let_forks_be_terminated()
    before = {number: signal.signal(number, _Ours(handler)) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Blocks Ctrl-C meanwhile. New processes inherit the block, so it covers their imports."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_the_driver() -> None:
    """Makes a child process ignore Ctrl-C, and exit when the driver does, even if it is killed.

    As a pool's initializer it runs before the child's imports, and spares them the collector.
    """
    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_it() -> None:
        if driver := multiprocessing.parent_process():
            driver.join()
            os._exit(1)

    threading.Thread(target=end_with_it, daemon=True).start()


def leave_stopping_to_the_driver() -> None:
    """Makes a worker ignore Ctrl-C, and outlive SIGTERM for long enough to finish paid calls."""

    def end_later(*_: object) -> None:
        timer = threading.Timer(GRACE_SECONDS + 5, os._exit, [1])
        timer.daemon = True
        timer.start()

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _let_forks_be_terminated()
        signal.signal(signal.SIGTERM, _Ours(end_later))


class _Ours(partial[object]):
    """Marks a handler that a fork must not inherit."""


@cache
def _let_forks_be_terminated() -> None:
    """Restores SIGTERM's default in every fork.

    A `py:` agent's pool ends its forks with SIGTERM, and waits for ever if they survive it.
    """
    forking = threading.local()

    def hold_back() -> None:  # or one that came at once would still meet our handler
        forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def let_through() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

    def in_the_fork() -> None:
        if isinstance(signal.getsignal(signal.SIGTERM), _Ours):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        let_through()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=hold_back, after_in_parent=let_through, after_in_child=in_the_fork
        )
