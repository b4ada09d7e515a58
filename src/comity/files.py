"""Reads users' text files however they were saved, and writes files whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from comity.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text with `\\n` line ends. UTF-8, UTF-16 and UTF-32 are told apart."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 2**20} MiB. Split it.")
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}, is not {encoding.upper()} text. Save the file as UTF-8."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
