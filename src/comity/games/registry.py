"""Finds a game by name and version.

A game is installed through an entry point, named as `py:module:Name`, or handed over in Python.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, NoReturn

from comity.errors import Disagreement, InputError, no_such
from comity.games.base import AnyGame, Game, Story, View
from comity.games.metrics import Metric, check_metrics
from comity.games.replay_view import ReplayView
from comity.games.tables import GameTable
from comity.seeds import identify
from comity.user_code import described, fingerprint, load_object, refuse_stale, source_hash

ENTRY_POINT_GROUP = "comity.games"
# What a run plays when it names no game. Plans and folder names depend on these and their order.
DEFAULT_GAMES = ("Survivor", "TragedyOfCommons", "Scheduler", "Coalition", "HUPI")
_ALIASES = {"commons": "TragedyOfCommons"}


@dataclass(frozen=True)
class GameBundle:
    """One version of a game, with all that is needed to play it.

    The built-in bots choose among the moves of its `Playbook`. Each `Bot` in `bots` plays this
    game in place of the built-in bot that has the same name.
    """

    rules: AnyGame
    story: Story[Any]
    playbook: Any = None
    bots: Sequence[Any] = ()
    metrics: Sequence[Metric] = ()
    tables: Sequence[GameTable] = field(default=(), kw_only=True)
    replay: ReplayView | None = field(default=None, kw_only=True)


BundlesByVersion = dict[int, GameBundle]

_loaded: dict[str, BundlesByVersion] = {}


class _NewestRules(Mapping[str, AnyGame]):
    """Maps each game's name to its newest rules, the default games first. Imports are lazy."""

    def __iter__(self) -> Iterator[str]:
        names = {*_installed(), *_loaded}
        return iter(sorted(names, key=game_order))

    def __len__(self) -> int:
        return len({*_installed(), *_loaded})

    def __contains__(self, name: object) -> bool:
        return name in _loaded or name in _installed()

    def __getitem__(self, name: str) -> AnyGame:
        if name not in self:
            raise KeyError(name)
        return find_game(name)


GAMES = _NewestRules()


def game_order(name: str) -> tuple[int, str]:
    """A sort key that does not depend on which games are installed."""
    return DEFAULT_GAMES.index(name) if name in DEFAULT_GAMES else len(DEFAULT_GAMES), name


def versions_of(name: str) -> BundlesByVersion:
    """Every version of the game with this name, in any case."""
    if name not in _loaded:
        name = spelt_as_in(GAMES, name) or _refuse_unknown(name)
    if name not in _loaded:
        _loaded[name] = _load(name, _installed()[name])
    return _loaded[name]


def spelt_as_in(known: Collection[str], name: str) -> str | None:
    """The one of these games that a user means by `name`."""
    wanted = name.strip().casefold()
    meant = (each for each in known if each.casefold() == wanted or each == _ALIASES.get(wanted))
    return name if name in known else next(meant, None)


def find_bundle(name: str, version: int | None = None) -> GameBundle:
    """The game in this version, or in its newest."""
    known = versions_of(name)
    if version is not None and version not in known:
        raise InputError(
            f"There is no version {version} of {name} here, only "
            f"{', '.join(map(str, sorted(known)))}. Choose one of those, or upgrade the package "
            "that it comes from."
        )
    return known[max(known) if version is None else version]


def find_game(name: str, version: int | None = None) -> AnyGame:
    return find_bundle(name, version).rules


def installed_game(name: str, version: int) -> AnyGame | None:
    """The rules that a record was played under, if they can be had here."""
    try:
        return find_game(name, version) if name in GAMES else None
    except InputError:
        return None


def bundle_of(view: View) -> GameBundle:
    try:
        return _loaded[view.game][view.version]
    except KeyError:  # the view came from another process
        return find_bundle(view.game, view.version)


def game_of(view: View) -> AnyGame:
    return bundle_of(view).rules


def story_of(view: View) -> Story[Any]:
    return bundle_of(view).story


@contextmanager
def blaming_game(name: str, part: str) -> Iterator[None]:
    """Turns an error in a game's own table or replay view into an `InputError` that names it."""
    try:
        yield
    except Disagreement:
        raise
    except Exception as error:
        raise InputError(f"{name}'s {part} failed: {described(error, __file__)}.") from error


def built_in_games() -> list[str]:
    """The names of the games that come with Comity."""
    installed = _installed().items()
    names = (name for name, entries in installed if entries[0].module.startswith("comity."))
    return sorted(names, key=game_order)


def add_game(given: object, origin: str) -> str:
    """Adds a game for this process alone, in place of any that was added under its name."""
    name, versions = _checked(given, origin)
    if taken := spelt_as_in(_installed(), name):
        if versions_of(taken) != versions:
            raise InputError(f"{origin} is named {name}, as an installed game is. Rename it.")
    else:
        _loaded[name] = versions
    return name


@cache
def _installed() -> dict[str, list[EntryPoint]]:
    found = defaultdict(list)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        found[entry.name].append(entry)
    return dict(found)


def _load(name: str, entries: list[EntryPoint]) -> BundlesByVersion:
    entry, *rivals = entries
    if rivals:
        raise InputError(
            f"Both {entry.value} and {rivals[0].value} are installed as the game {name}. "
            "Uninstall one."
        )
    try:
        given = entry.load()
    except Exception as error:
        raise InputError(
            f"The game {name} cannot be loaded from {entry.value}: {type(error).__name__}: "
            f"{error}. Fix or uninstall its package."
        ) from error
    own_name, versions = _checked(given, entry.value)
    if own_name != name:
        raise InputError(f"The entry point {name} leads to {own_name}. Give both the same name.")
    return versions


def _checked(given: object, origin: str) -> tuple[str, BundlesByVersion]:
    bundles: Sequence[Any] = given if isinstance(given, list | tuple) and given else [given]
    for each in bundles:
        if not (
            isinstance(each, GameBundle)
            and isinstance(each.rules, Game)
            and isinstance(each.story, Story)
        ):
            raise InputError(
                f"{origin} is not a game. It must be GameBundle(rules, story, playbook), or a "
                "list of them with one for each version."
            )
        if each.playbook is None and not each.bots:
            raise InputError(f"{origin} needs a Playbook, or bots of its own.")
        each.rules.check_declarations()
        check_metrics(each.metrics, each.rules.roles, origin)
        _check_extras(each)
    versions = {each.rules.version: each for each in bundles}
    names = {each.rules.name for each in bundles}
    if len(names) > 1 or len(versions) < len(bundles):
        raise InputError(f"{origin} must list one game, with each of its versions once.")
    return names.pop(), versions


def _check_extras(bundle: GameBundle) -> None:
    name, tables = bundle.rules.name, bundle.tables
    if not (isinstance(tables, list | tuple) and all(isinstance(t, GameTable) for t in tables)):
        raise InputError(f"{name}'s tables must be a list of GameTable.")
    if not isinstance(bundle.replay, ReplayView | None):
        raise InputError(f"{name}'s replay must be an instance of a ReplayView.")
    if len({table.name for table in tables}) < len(tables):
        raise InputError(f"Two of {name}'s tables have the same name. Rename one.")
    for table in tables:
        table.check_declaration(name)


def _refuse_unknown(name: str) -> NoReturn:
    if not _installed().keys() >= set(DEFAULT_GAMES):
        raise InputError("Comity's own games are not registered. Install it again: pip install .")
    raise no_such("game", name, GAMES)


PREFIX = "py:"


class GameSource(NamedTuple):
    """Where a game that is not installed comes from.

    `spec` is None if other processes cannot load it. `code` is a hash that changes with any edit.
    """

    spec: str | None
    code: str


def load_game(spec: str) -> str:
    """Loads the game that `py:module:Name` names into this process, and returns its name."""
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
    if name in _installed():
        return name, None
    # Hash its code: it is being worked on, so its version number cannot be relied on.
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
