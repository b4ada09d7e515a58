"""The conformance suite: what must hold for every game, as one function."""

from random import Random

from comity.conformance.rules import RULE_CHECKS
from comity.conformance.secrets import SECRET_CHECKS
from comity.errors import InputError
from comity.games.base import SCENARIOS
from comity.games.outside import resolve_game
from comity.games.registry import versions_of
from comity.match import MatchSpec


def check_game(game: object, matches: int = 6) -> None:
    """Raises `AssertionError`, which names the check that failed and the match that shows it.

    `game` is a name, `py:module:Name` or a `GameBundle`. Each check plays `matches` seeded tables
    of each of its versions.
    """
    if matches < 1:
        raise InputError("check_game needs at least one match.")
    name, _ = resolve_game(game)
    for version, bundle in versions_of(name).items():
        rng, sizes = Random(0), bundle.rules.sizes
        for number in range(matches):
            size, scenario = sizes[number % len(sizes)], rng.choice(SCENARIOS)
            spec = MatchSpec(
                name, size, rng.getrandbits(53), scenario, (1, 2, 0)[number % 3], version
            )
            for check in (*RULE_CHECKS, *SECRET_CHECKS):
                try:
                    check(spec)
                except Exception as error:
                    what = check.__name__.replace("_", " ")
                    raise AssertionError(f"Not so: {what}. In {spec}: {error!r}") from error
