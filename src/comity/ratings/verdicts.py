"""What the figures do and do not show, in plain words."""

from collections.abc import Iterator, Sequence

from comity.ratings.ranking import Ranking, figure_words
from comity.ratings.results import Results

# A gap of this many standard errors is found by a 95% test four times in five.
_DETECTABLE = 2.8
MOST_WORTH_PLAYING = 100_000
_MOST_NAMED = 6


def on_groups(groups: Sequence[Sequence[str]]) -> Iterator[str]:
    if len(groups) > 1:
        members = [f"group {n} ({listed(sorted(each))})" for n, each in enumerate(groups, 1)]
        yield (
            f"These groups never met, and are not ranked against each other: {listed(members)}. "
            "Play matches that seat members of both."
        )


def on_neighbours(ranking: Ranking, figure: str, results: Results) -> Iterator[str]:
    agents, fit, matches = ranking.agents, ranking.fit, results.match_count
    above, variances = fit.clearly_above(), fit.gap_variances()

    def advice(one: int, other: int) -> str:
        gap = fit.values[one] - fit.values[other]
        evidence = _DETECTABLE**2 * variances[one, other] * matches
        if evidence >= gap**2 * (matches + MOST_WORTH_PLAYING):
            return "level so far"
        # With very few units it is the doubt about the noise itself that hides the gap.
        more = max(evidence / gap**2 - matches, matches / 2, 10)
        return f"about {float(f'{more:.1g}' if more < 100 else f'{more:.2g}'):,.0f} more matches"

    # One unit shows nothing of the scatter that the advice is worked out from.
    can_advise = results.unit_count > 1
    close = [
        f"{agents[at]} and {agents[at + 1]}" + (f" ({advice(at, at + 1)})" if can_advise else "")
        for at in range(len(agents) - 1)
        if not above[at, at + 1]
    ]
    if close and len(agents) > 2 and not above.any():
        yield f"{listed(agents)} cannot be separated: the matches allow any order."
    if close:
        name = figure_words(figure)
        yield f"Neighbours that cannot be told apart by {name}: {listed(close, '; ')}."


def on_disagreement(elo: Ranking, payoff: Ranking) -> Iterator[str]:
    """Where one of the two is sure of an order, and the other points the opposite way."""
    agents, ratings = elo.agents, elo.fit.values
    by_payoff = [payoff.agents.index(agent) for agent in agents]
    earnings = payoff.fit.values[by_payoff]
    outscores = elo.fit.clearly_above()
    outearns = payoff.fit.clearly_above()[by_payoff][:, by_payoff]
    reversals, doubts = [], []
    for one, agent in enumerate(agents):
        richer, maybe_richer = [], []
        for other in range(one + 1, len(agents)):
            if outearns[other, one] and ratings[one] > ratings[other]:
                richer.append(agents[other])
            elif outscores[one, other] and earnings[other] > earnings[one]:
                maybe_richer.append(agents[other])
        if richer:
            reversals.append(f"{agent} has a higher Elo than {listed(richer)} but earns less")
        if maybe_richer:
            doubts.append(f"{agent} has a higher Elo than {listed(maybe_richer)} but may earn less")
    if found := reversals + doubts:
        yield (
            f"Payoff and Elo disagree: {listed(found, '; ')}. Elo counts who scored more at "
            "a table, even if both lost by it."
        )


def on_unfinished(results: Results) -> Iterator[str]:
    if counts := [f"{agent} ({n:,})" for agent, n in sorted(results.unfinished.items())]:
        yield (
            f"Not ranked until the matches that they broke off are finished: {listed(counts)}. "
            "Those may be the ones that they were losing, and nobody's figures include them. "
            "A run is resumed by its own command."
        )


def on_outages(results: Results) -> Iterator[str]:
    if results.outages:
        counts = [f"{agent} ({count:,})" for agent, count in sorted(results.outages.items())]
        yield f"Outages, none of which is scored as a loss: {listed(counts)}."


def on_setting(results: Results) -> Iterator[str]:
    if shares := [
        f"{agent} ({each.made:,} of {each.moves:,})"
        for agent, each in zip(results.agents, results.fallbacks(), strict=True)
        if each.made
    ]:
        yield f"Fallback moves, played for want of a valid reply: {listed(sorted(shares))}."
    if not (results.match_count or results.episodes or results.exam_matches):
        yield "No match has finished yet."
    yield from on_outages(results)
    has_text_player = any(agent not in results.bots for agent in results.agents)
    if has_text_player and results.matches["with_bots"].all():
        yield "Every match seated a bot. Bots ignore words, so persuasion is barely tested."
    if oracles := sorted({each.agent for each in results.episodes} & set(results.yardsticks)):
        yield f"A yardstick (*) knows the vendors' types and is no contestant: {listed(oracles)}."


def listed(items: Sequence[str], separator: str = ", ") -> str:
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} more"]
    if len(items) == 1:
        return items[0]
    last = " and " if separator == ", " else separator
    return f"{separator.join(items[:-1])}{last}{items[-1]}"
