"""Threads for users' code. They are daemons, so code that hangs cannot hold up the exit."""

import asyncio
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_Order = tuple[Future[Any], Callable[[], Any]]


class WorkerThread:
    """Runs functions in turn on one thread, which ends when the object is forgotten."""

    def __init__(self) -> None:
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        threading.Thread(target=_serve, args=(self._orders,), daemon=True).start()
        weakref.finalize(self, self._orders.put, None)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._orders.put((future, function))
        return future


def _serve(orders: SimpleQueue[_Order | None]) -> None:
    while order := orders.get():
        _fulfil(*order)
        del order  # it may hold the last reference to the object


def _fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


class _Daemons(ThreadPoolExecutor):
    """For `asyncio.to_thread`, whose usual threads the interpreter waits for."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return WorkerThread().submit(lambda: fn(*args, **kwargs))


def background_loop() -> asyncio.AbstractEventLoop:
    """An event loop on a thread of its own. Once stopped, it cancels its tasks and closes."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    loop.set_default_executor(_Daemons())

    def serve() -> None:
        with runner:
            loop.run_forever()

    threading.Thread(target=serve, daemon=True).start()
    return loop
