"""The ways in which a command fails, each with its exit code, and the check for missing extras."""

from collections.abc import Iterable
from importlib.util import find_spec
from numbers import Integral
from typing import Any, TypeGuard

from comity.safe_text import excerpt


class InputError(ValueError):
    """A wrong argument, config or file. The message names the cause and the fix. Exit 2."""


class WrongType(InputError, TypeError):
    """An argument of the wrong type, in a call from Python."""


class StoppedShort(RuntimeError):
    """Work remains, and the same command resumes it. Exit 3."""

    # From Python: the results of what has finished, if anything has.
    results: Any = None


class Disagreement(ValueError):
    """A stored record is not what the rules give. Exit 1."""


def is_whole(number: object) -> TypeGuard[int]:
    """Whether it is an integer, and not a bool. NumPy's count, as they come from data frames."""
    return isinstance(number, Integral) and not isinstance(number, bool)


def no_such(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is none of the choices."""
    known = ", ".join(map(str, choices))
    return InputError(f"There is no {what} {excerpt(name)}. Choose from {known}.")


_MODULES = {
    "openenv": ("openenv", "uvicorn"),
    "a2a": ("a2a", "uvicorn"),
    "rl": ("pettingzoo", "gymnasium"),
    "cluster": ("distributed",),
    "figures": ("matplotlib",),
    "pandas": ("pandas",),
    "inspect": ("inspect_ai",),
}


def how_to_install(extra: str) -> str:
    return f"This needs Comity's {extra} extra. In a checkout, run: pip install '.[{extra}]'"


def require_extra(extra: str) -> None:
    if any(find_spec(module) is None for module in _MODULES[extra]):
        raise InputError(how_to_install(extra))
