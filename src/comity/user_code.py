"""Loads the code that users name as `py:module:Name`, and tells when it has changed."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType

from comity.errors import InputError
from comity.seeds import identify


def search_working_folder() -> None:
    """A console script does not look there, and it is where users keep their agents."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def load_object(detail: str, placeholder: str) -> object:
    """What `module:Name` names, or None if the module has no such name."""
    module_name, _, name = detail.rpartition(":")
    if not module_name or not name:
        raise InputError(
            f"py:{detail} names no {placeholder.lower()}. Write py:module:{placeholder}."
        )
    search_working_folder()
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {module_name}: {described(error, __file__)}. Name a module, with dots "
            "and no .py, that is installed or lies under the working folder."
        ) from error
    return getattr(module, name, None)


def described(error: BaseException, caller: str) -> str:
    """An error of users' code and its line, unless it was raised in the `caller`'s own file."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == caller or frame.filename.startswith("<")
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


def source_hash(module: str) -> str | None:
    """Changes when the module's own file is edited. None if there is no such file."""
    search_working_folder()
    try:
        with redirect_stdout(sys.stderr):  # this imports the module's package, which may print
            spec = find_spec(module)
        source = Path(spec.origin).read_bytes() if spec and spec.origin else None
    except (Exception, SystemExit):  # importing its package may fail; loading it says why
        return None
    if source is None:
        return None
    return hashlib.blake2b(source.replace(b"\r\n", b"\n"), digest_size=6).hexdigest()


def is_importable(cls: type) -> bool:
    """Whether `py:module:Class` leads to this very class, in a file of its own."""
    module = sys.modules.get(cls.__module__)
    is_named = cls.__module__ != "__main__" and getattr(module, cls.__qualname__, None) is cls
    return is_named and source_hash(cls.__module__) is not None


def class_hash(cls: type) -> str:
    """Changes when the class is edited: that of its file, or else of its code and plain values."""
    if is_importable(cls):
        return str(source_hash(cls.__module__))
    return identify(_spelt_out(cls, cls.__module__, set()))[:12]


def _spelt_out(value: object, module: str, seen: set[int]) -> object:
    """As JSON. It follows functions and classes of the same module, and what they refer to."""

    def each(values: Iterable[object]) -> list[object]:
        return [_spelt_out(part, module, seen) for part in values]

    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, each(value.co_consts)]
    if isinstance(value, tuple):
        return each(value)
    if isinstance(value, frozenset):
        return sorted(map(str, each(value)))
    if isinstance(value, staticmethod | classmethod | property):
        return each([value.fget if isinstance(value, property) else value.__func__])
    # Lists, dicts and other objects may be the agent's own memory, which play changes.
    if not isinstance(value, type | FunctionType):
        return type(value).__qualname__
    if value.__module__ != module or id(value) in seen:
        return value.__qualname__
    seen.add(id(value))
    if isinstance(value, type):
        own = [(k, v) for k, v in vars(value).items() if callable(v) or not k.startswith("__")]
        return each([value.__bases__, *own])
    known = value.__globals__
    used = [known[name] for name in _names_in(value.__code__) if name in known]
    closed = inspect.getclosurevars(value).nonlocals.values()
    defaults = (value.__defaults__, *(value.__kwdefaults__ or {}).items())
    return each([value.__code__, defaults, *closed, *used])


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
