"""Games that are not installed: named as `py:module:Name`, or handed over in Python."""

from typing import NamedTuple

from comity.errors import InputError
from comity.games.registry import add_game, find_game, is_installed, versions_of
from comity.seeds import identify
from comity.user_code import fingerprint, load_object, refuse_stale, source_hash

PREFIX = "py:"


class GameSource(NamedTuple):
    """`spec` is None for a game that other processes cannot load. `code` changes with an edit."""

    spec: str | None
    code: str


def load_game(spec: str) -> str:
    """Adds the game to this process, and returns its name."""
    detail = spec.strip()[len(PREFIX) :]
    if (found := load_object(detail, "Name")) is None:
        module, _, name = detail.rpartition(":")
        raise InputError(f"The module {module} has no {name}. Check the name.")
    return add_game(found, spec)


def resolve_game(given: object) -> tuple[str, GameSource | None]:
    """The name of a game as a user gives it, and where it comes from unless it is installed."""
    spec = given.strip() if isinstance(given, str) else None
    if spec is None:
        name = add_game(given, "A game in games")
    elif spec.lower().startswith(PREFIX):
        name = load_game(spec)
    else:
        name, spec = find_game(spec).name, None
    if is_installed(name):
        return name, None
    # Unlike an installed game, it is being worked on, and its version cannot be relied on.
    parts = [
        part
        for bundle in versions_of(name).values()
        for part in (bundle.rules, bundle.story, bundle.playbook, *bundle.bots)
    ]
    if spec is None:
        return name, GameSource(None, identify([fingerprint(part) for part in parts]))
    modules = {spec[len(PREFIX) :].rpartition(":")[0], *(type(p).__module__ for p in parts)}
    own = sorted(module for module in modules if module.partition(".")[0] != "comity")
    for module in own:
        refuse_stale(module)
    return name, GameSource(spec, identify([source_hash(module) for module in own]))
