"""Keeps what users' agents and games print out of the results on stdout."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

_STDOUT, _STDERR = 1, 2


@contextmanager
def stdout_for_results() -> Iterator[None]:
    """Meanwhile stdout leads to stderr, for Python code, C code and child processes alike."""
    results = sys.stdout
    if results is None:  # the process was started without a stdout
        yield
        return
    results.flush()
    saved, earlier_threads = os.dup(_STDOUT), set(threading.enumerate())
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        with suppress(OSError):
            results.flush()
        os.dup2(saved, _STDOUT)
        os.close(saved)
        if left_running := set(threading.enumerate()) - earlier_threads:
            sys.stdout = cast(TextIO, _Muting(results, left_running))


class _Muting:
    """Drops the writes of these threads: an agent that was given up may still be printing."""

    def __init__(self, stream: TextIO, threads: set[threading.Thread]) -> None:
        self._stream, self._threads = stream, threads

    def write(self, text: str) -> int:
        is_muted = threading.current_thread() in self._threads
        return len(text) if is_muted else self._stream.write(text)

    def flush(self) -> None:
        if threading.current_thread() not in self._threads:
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
