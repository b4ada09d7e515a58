"""Turns a missing optional dependency into the command that installs it."""

from importlib.util import find_spec

from comity.errors import InputError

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
