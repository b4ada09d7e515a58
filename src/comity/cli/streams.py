"""Prints for other programs, and ends a failed command in one line, even on a full disk."""

import csv
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn, TextIO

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
    """For formats that go to files, whatever the console can show."""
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
