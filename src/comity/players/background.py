"""An event loop on a background thread, on which players serve code that has no loop of ours."""

import asyncio
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD_NAME = "comity-players"
_starting = threading.Lock()


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        loop = _loop_of(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


def close_with(owner: object, close: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs `close` on the loop when `owner` is collected, or else when the process exits."""
    process = os.getpid()

    def finalize() -> None:
        if os.getpid() != process:
            # A fork shares its parent's connections, so it must not close them. Collecting them
            # would do so too, even at exit, and only a reference that is leaked prevents that.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(close))
            return
        closing = asyncio.run_coroutine_threadsafe(close(), _loop_of(process))
        # The collector may run on the loop's own thread, which cannot wait for itself.
        if threading.current_thread().name != _THREAD_NAME:
            closing.result()

    weakref.finalize(owner, finalize)


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since a fork does not bring its parent's thread along."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return loop
