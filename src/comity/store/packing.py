"""Records as compressed JSON, checked against their types when they are read."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from comity.errors import InputError

T = TypeVar("T")


class DamagedRecord(InputError):
    pass


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def pack(record: object) -> bytes:
    return zlib.compress(_adapter(type(record)).dump_json(record), 3)


def unpack(kind: type[T], blob: bytes, label: str) -> T:
    try:
        record: T = _adapter(kind).validate_json(zlib.decompress(blob))
    except (zlib.error, ValidationError, TypeError) as error:
        raise DamagedRecord(
            f"The record of {label} is damaged. Restore the folder from a copy."
        ) from error
    return record
