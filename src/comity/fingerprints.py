"""Tells whether a class or an object that lives in this process is still the same one.

A notebook's classes have no file to hash, and their behaviour may rest on values around them.
"""

import dis
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from weakref import WeakKeyDictionary

from comity.seeds import identify
from comity.user_code import is_local, source_hash

# For each class that has played: its fingerprint when the run ended, and when it began.
_played: WeakKeyDictionary[type, tuple[str, str]] = WeakKeyDictionary()


def fingerprint(value: object) -> str:
    """Hashes its code, the plain values that it refers to, and the local modules that it uses."""
    module = (value if isinstance(value, type) else type(value)).__module__
    others: set[str] = set()
    parts = _spelt_out(value, module, set(), others)
    sources = [source_hash(name) for name in sorted(others - {module}) if is_local(name)]
    return identify(parts, sources)[:12]


def agent_fingerprint(cls: type) -> str:
    """A class's fingerprint, ignoring what it changed by playing, such as a counter or a log."""
    now = fingerprint(cls)
    ended, began = _played.get(cls, (None, now))
    return began if now == ended else now


def note_play(cls: type, began: str) -> None:
    """Records that a class, whose fingerprint was `began`, has just played a run."""
    _played[cls] = fingerprint(cls), began


def _spelt_out(value: object, module: str, seen: set[int], others: set[str]) -> object:
    """The value as plain data. Adds the names of the modules that it draws on to `others`."""

    def each(values: Iterable[object]) -> list[object]:
        return [_spelt_out(part, module, seen, others) for part in tuple(values)]

    if isinstance(value, str | bytes | int | float | range | None):
        return repr(value)
    if isinstance(value, ModuleType):
        others.add(value.__name__)
        return value.__name__
    if isinstance(value, CodeType):
        others.update(op.argval for op in dis.get_instructions(value) if op.opname == "IMPORT_NAME")
        return [value.co_code.hex(), value.co_names, each(value.co_consts)]
    if isinstance(value, tuple):
        return each(value)
    if isinstance(value, set | frozenset):
        return sorted(map(str, each(value)))
    if isinstance(value, staticmethod | classmethod | property):
        return each([value.fget if isinstance(value, property) else value.__func__])
    if isinstance(value, MethodType):
        return [value.__name__, *each([value.__self__])]
    owner = value if isinstance(value, type | FunctionType) else type(value)
    if id(value) in seen or not (owner.__module__ == module or isinstance(value, list | dict)):
        # Of another module's object, such as a built-in bot, only the class and the name count.
        others.add(str(owner.__module__))
        name = inspect.getattr_static(value, "name", None)
        return [owner.__qualname__, name if isinstance(name, str) else None]
    seen.add(id(value))
    if isinstance(value, list | dict):
        return each(value.items() if isinstance(value, dict) else value)
    if isinstance(value, type):
        own = [(k, v) for k, v in vars(value).items() if callable(v) or not k.startswith("__")]
        return each([value.__bases__, *own])
    if not isinstance(value, FunctionType):
        return each([owner, *getattr(value, "__dict__", {}).items()])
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
