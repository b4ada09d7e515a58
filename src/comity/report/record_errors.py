"""Turns a failure to replay a stored record into an error that names the record."""

from collections.abc import Iterator
from contextlib import contextmanager

from comity.errors import InputError


@contextmanager
def blaming_record(kind: str, record_id: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The record of {kind} {record_id} is not what the rules give ({error}). "
            "comity verify names each such record; restore the folder from a copy."
        ) from error
