"""Holds back the garbage collector during work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """Raises the collector's threshold, since each pass holds up all other work."""
    gc.set_threshold(200_000)


@contextmanager
def rare_collections() -> Iterator[None]:
    """`collect_rarely`, for the length of a block."""
    before = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        gc.set_threshold(*before)
