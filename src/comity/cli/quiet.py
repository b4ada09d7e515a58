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
    results.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        with suppress(OSError):
            results.flush()
        os.dup2(saved, _STDOUT)
        os.close(saved)
        sys.stdout = cast(TextIO, _OneThread(results))


class _OneThread:
    """Drops the writes of other threads: an agent that was given up may still be printing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._thread = stream, threading.current_thread()

    def write(self, text: str) -> int:
        return self._stream.write(text) if threading.current_thread() is self._thread else len(text)

    def flush(self) -> None:
        if threading.current_thread() is self._thread:
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
