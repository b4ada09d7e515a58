"""What the figures do and do not show, in plain words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from comity.ratings.intervals import Fit, totals
from comity.ratings.results import Results

# A gap of this many standard errors is found by a 95% test four times in five.
_DETECTABLE = 2.8
_MOST_WORTH_PLAYING = 100_000
_MOST_NAMED = 6


def on_groups(groups: Sequence[Sequence[str]]) -> Iterator[str]:
    if len(groups) > 1:
        members = [f"group {n} ({_listed(sorted(each))})" for n, each in enumerate(groups, 1)]
        yield (
            f"These groups never met, and are not ranked against each other: {_listed(members)}. "
            "Play matches that seat members of both."
        )


def on_neighbours(group: Results, order: Sequence[int], elo: Fit) -> Iterator[str]:
    above, variances = elo.clearly_above(), elo.gap_variances()

    def advice(one: int, other: int) -> str:
        gap = elo.values[one] - elo.values[other]
        evidence = _DETECTABLE**2 * variances[one, other] * group.match_count
        if evidence >= gap**2 * (group.match_count + _MOST_WORTH_PLAYING):
            return "level so far"
        # With very few units it is the doubt about the noise itself that hides the gap.
        more = max(evidence / gap**2 - group.match_count, group.match_count / 2, 10)
        return f"about {float(f'{more:.1g}' if more < 100 else f'{more:.2g}'):,.0f} more matches"

    close = [
        f"{group.agents[one]} and {group.agents[other]} ({advice(one, other)})"
        for one, other in pairwise(order)
        if not above[one, other]
    ]
    if close and len(order) > 2 and not above.any():
        everyone = _listed([group.agents[place] for place in order])
        yield f"{everyone} cannot be separated: the matches allow any order."
    if close:
        yield f"Neighbours that cannot be told apart by Elo: {_listed(close, '; ')}."


def on_disagreement(
    agents: Sequence[str], order: Sequence[int], elo: Fit, payoff: Fit
) -> Iterator[str]:
    """Where one of the two is sure of an order, and the other points the opposite way."""
    outscores, outearns = elo.clearly_above(), payoff.clearly_above()
    reversals, doubts = [], []
    for rank, one in enumerate(order):
        richer, maybe_richer = [], []
        for other in order[rank + 1 :]:
            if outearns[other, one] and elo.values[one] - elo.values[other] > 1e-6:
                richer.append(agents[other])
            elif outscores[one, other] and payoff.values[other] - payoff.values[one] > 1e-6:
                maybe_richer.append(agents[other])
        if richer:
            reversals.append(f"{agents[one]} ranks above {_listed(richer)} but earns less")
        if maybe_richer:
            doubts.append(f"{agents[one]} ranks above {_listed(maybe_richer)} but may earn less")
    if found := reversals + doubts:
        yield (
            f"Payoff and Elo disagree: {_listed(found, '; ')}. Elo counts who scored more at "
            "a table, even if both lost by it."
        )


def on_outages(results: Results) -> Iterator[str]:
    if results.outages:
        counts = [f"{agent} ({count:,})" for agent, count in sorted(results.outages.items())]
        yield f"Outages, none of which is scored as a loss: {_listed(counts)}."


def on_setting(results: Results) -> Iterator[str]:
    moves, fallbacks = (
        totals(results.seats["agent"], results.seats[name]) for name in ("rounds", "fallbacks")
    )
    if shares := [
        f"{results.agents[place]} ({fallbacks[place]:,.0f} of {moves[place]:,.0f})"
        for place in fallbacks.nonzero()[0]
    ]:
        yield f"Fallback moves, played for want of a valid reply: {_listed(sorted(shares))}."
    if not results.match_count and not results.episodes:
        yield "No match has finished yet."
    yield from on_outages(results)
    has_text_player = any(results.kinds.get(agent) != "bot" for agent in results.agents)
    if has_text_player and results.matches["with_bots"].all():
        yield "Every match seated a bot. Bots hear only pledges, so persuasion is barely tested."
    if oracles := sorted({each.agent for each in results.episodes} & set(results.yardsticks)):
        yield f"A yardstick (*) knows the vendors' types and is no contestant: {_listed(oracles)}."


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} more"]
    if len(items) == 1:
        return items[0]
    last = " and " if separator == ", " else separator
    return f"{separator.join(items[:-1])}{last}{items[-1]}"
