"""Reads users' files up to a size, and writes files whole or not at all."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from comity.errors import InputError


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """A file's content. One over the limit is refused by its size, and a pipe as it passes it."""
    try:
        with path.open("rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > max_bytes
            data = b"" if is_too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if is_too_large or len(data) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 2**20} MiB. Split it.")
    return data


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text: UTF-8, unless its byte order mark says UTF-16."""
    data = read_bytes(path, max_bytes)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}. Save it as UTF-8.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))  # a link is written through, and stays a link
    draft = target.parent / f".{target.name}.{os.getpid()}.part"
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is a pipe or a device. Name an ordinary file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the path and the free space."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
