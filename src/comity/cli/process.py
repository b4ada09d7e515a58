"""Keeps the process's streams and exit clean: results on stdout, a failure as one line."""

import atexit
import csv
import io
import json
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, NoReturn, TextIO, cast

from comity.errors import InputError, StoppedShort
from comity.safe_text import csv_cell, printable


@contextmanager
def plain_failures() -> Iterator[None]:
    """Turns an error into a line and an exit code. Letters that stdout lacks are escaped."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()  # or a full disk would be met only as the interpreter exits
    except InputError as error:
        _fail(f"Error: {error}", 2)
    except StoppedShort as error:
        _fail(f"Stopped short: {error}", 3)
    except BrokenPipeError:  # a reader such as head has seen enough
        _drop_unwritten(sys.stdout)
        sys.exit(1)
    except OSError as error:
        _drop_unwritten(sys.stdout)
        place = f" ({error.filename})" if error.filename else ""
        _fail(f"Error: {error.strerror or error}{place}. The output is incomplete.", 2)


def stdout_as_utf8() -> None:
    """Makes stdout UTF-8 whatever the console can show, for formats that go to files."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    stdout_as_utf8()
    cells = ([csv_cell(each) if isinstance(each, str) else each for each in row] for row in rows)
    csv.writer(sys.stdout, lineterminator="\n").writerows(cells)


def _fail(message: str, code: int) -> NoReturn:
    with suppress(OSError):
        print(printable(message), file=sys.stderr)
    _drop_unwritten(sys.stderr)
    sys.exit(code)


def _drop_unwritten(stream: TextIO) -> None:
    """Discards what cannot be flushed, or the interpreter would fail on it again as it exits."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


_STDOUT, _STDERR = 1, 2


@contextmanager
def stdout_for_results() -> Iterator[None]:
    """Sends stdout to stderr meanwhile, so that what users' code prints stays out of results."""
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


_GRACE_SECONDS = 3.0


@contextmanager
def leftovers_abandoned() -> Iterator[None]:
    """Ends the process soon after the block, even if a `py:` agent has left threads waiting."""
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
