"""Makes frozen dataclasses quickly, for those that a match makes at every request or round.

The standard library sets each field of a frozen dataclass with a call of its own, which takes most
of the time of a view or a request. These set the object's whole `__dict__` at once, so they are for
classes with no slots and no `__post_init__`.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any, TypeVar

T = TypeVar("T")

_set: Callable[[object, str, object], None] = object.__setattr__


def quick_init(cls: type[T]) -> type[T]:
    """Gives a frozen dataclass a faster `__init__`, with the same parameters."""
    kind: Any = cls
    declared, standard = fields(kind), kind.__init__
    has_factory = any(each.default_factory is not MISSING for each in declared)
    if has_factory or hasattr(cls, "__post_init__") or "__slots__" in vars(cls):
        raise TypeError(f"{cls.__name__} must have no slots, default_factory or __post_init__.")
    by_place = [each.name for each in declared if not each.kw_only]
    by_name = [each.name for each in declared if each.kw_only]
    parameters = ", ".join([*by_place, "*", *by_name] if by_name else by_place)
    values = ", ".join(f"{each.name!r}: {each.name}" for each in declared)
    scope: dict[str, Any] = {"_set": _set}
    exec(f"def __init__(self, {parameters}): _set(self, '__dict__', {{{values}}})", scope)
    kind.__init__ = quick = scope["__init__"]
    for part in ("__defaults__", "__kwdefaults__", "__annotations__", "__qualname__"):
        setattr(quick, part, getattr(standard, part))
    return cls


def made(kind: type[T], values: dict[str, Any], /, **more: object) -> T:
    """As `kind(**values, **more)`, unchecked, so give every field. The object keeps `values`."""
    values |= more
    new = object.__new__(kind)
    _set(new, "__dict__", values)
    return new


def changed(original: T, /, **changes: object) -> T:
    """As `dataclasses.replace`, for a class with no `cached_property`, which would go stale."""
    values = original.__dict__ | changes
    if len(values) > len(original.__dict__):
        raise TypeError(f"{type(original).__name__} lacks one of {', '.join(changes)}.")
    return made(type(original), values)
