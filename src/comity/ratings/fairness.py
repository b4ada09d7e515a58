"""Where a plan, or a pooling of plans, does not let two players of the arena be compared."""

from collections.abc import Collection, Iterator

import numpy as np

from comity.numerics import Flags
from comity.ratings.fits import fit_payoffs
from comity.ratings.results import Results
from comity.safe_text import listed

# A player lacks a game or size by plan, and not by chance, if it should have had this many there.
_EXPECTED_MATCHES = 5


def on_fixed_seats(results: Results, agents: Collection[str]) -> Iterator[str]:
    """Says so if more matches of the same plan would not tell some of these agents apart."""
    names, among = [a for a in results.in_every_match if a in agents], results.flags(agents)
    if 0 < len(names) < len(agents):
        yield (
            f"No match was played without {listed(names)}, so nothing shows how the others "
            "would fare alone. That leaves the payoffs uncertain until such matches are added."
        )
    elif results.once(fit_payoffs).is_guessed[np.ix_(among, among)].any():
        yield (
            "Most of these matches had fixed seats, as under --required or --against. That leaves "
            "the payoffs uncertain until more matches of an ordinary tournament are added."
        )


def on_other_mixes(results: Results, agents: Collection[str]) -> Iterator[str]:
    """Names those of these agents that were kept out of a game or size that the others played."""
    among = results.flags(agents)
    lacks = np.zeros(len(among), bool)
    for column in ("task", "size"):
        lacks |= _kept_out(results, column, among).any(axis=1)
    if names := sorted(results.agents[at] for at in np.flatnonzero(lacks)):
        yield (
            f"Not all played the same games and sizes, so {listed(names)} cannot be ranked "
            "fairly here. Narrow the table with --game and --size to those that all played."
        )


def shared_matches(results: Results, pair: Collection[str]) -> Flags:
    """The matches of those games and sizes that neither of the two was kept out of."""
    among, shared = results.flags(pair), np.ones(results.match_count, bool)
    for column in ("task", "size"):
        _, lacking = np.nonzero(_kept_out(results, column, among))
        shared &= ~np.isin(results.matches[column], lacking)
    return shared


def _kept_out(results: Results, column: str, among: Flags) -> Flags:
    """[agent, value] says that one of `among` has no match there, unlike the rest of them."""
    counts = results.match_counts.sum(axis=2 if column == "task" else 1) * among[:, None]
    own = counts.sum(axis=1, keepdims=True)
    expected = own * counts.sum(axis=0) / np.maximum(own.sum() - own, 1)
    kept_out: Flags = (counts == 0) & (expected >= _EXPECTED_MATCHES)
    return kept_out
