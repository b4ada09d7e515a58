"""Every two players who shared a match and a role, set against each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from comity.ratings.elo import Pairs
from comity.ratings.intervals import Averager, Estimate
from comity.ratings.results import Results


@dataclass(frozen=True)
class Duel:
    """`share` counts a tie as half a win. `payoff_gap` is the agent's less the opponent's."""

    agent: str
    opponent: str
    wins: int
    ties: int
    losses: int
    share: Estimate
    payoff_gap: Estimate


def pairs_of(results: Results) -> Pairs:
    first, second = results.meetings()
    agent, score = results.seats["agent"].astype(np.intp), results.seats["score"]
    rivals = results.are_rivals(first, second)
    uncompared = agent[first[~rivals]], agent[second[~rivals]]
    first, second = first[rivals], second[rivals]
    won = (np.sign(score[first] - score[second]) + 1) / 2
    table, size, unit = (results.per_seat(name)[first] for name in ("table", "size", "unit"))
    repeats = np.maximum(np.bincount(table)[table] / (size * (size - 1) / 2), 1)
    return Pairs(agent[first], agent[second], won, unit, repeats, uncompared)


def linked_groups(results: Results) -> list[Results]:
    """The matches of each group whose members are linked by matches, the largest group first."""
    if not results.match_count:
        return []
    agent, players = results.seats["agent"], len(results.agents)
    host = agent[np.cumsum(results.matches["size"], dtype=np.intp) - 1]
    links = (np.ones(len(agent)), (agent, np.repeat(host, results.matches["size"])))
    count, label = connected_components(coo_array(links, (players, players)), directed=False)
    if count == 1:
        return [results]
    groups = [results.select(label[host] == number) for number in range(count)]
    return sorted(groups, key=lambda each: (-len(each.agents), -each.match_count, min(each.agents)))


def head_to_head(results: Results) -> list[Duel]:
    """Both directions of each pair that met, in the order of their names."""
    duels = [duel for place in range(len(results.agents)) for duel in _duels_of(results, place)]
    return sorted(duels, key=lambda each: (each.agent, each.opponent))


def _duels_of(results: Results, place: int) -> Iterator[Duel]:
    agent, score, payoff = (results.seats[name] for name in ("agent", "score", "payoff"))
    own_seat = np.full(results.match_count, -1)
    match = np.repeat(np.arange(results.match_count), results.matches["size"])
    own_seat[match[agent == place]] = np.flatnonzero(agent == place)
    theirs = np.flatnonzero((own_seat[match] >= 0) & (agent != place))
    theirs = theirs[results.are_rivals(own_seat[match[theirs]], theirs)]
    mine, opponent, players = own_seat[match[theirs]], agent[theirs], len(results.agents)
    lead, each = np.sign(score[mine] - score[theirs]), np.ones(len(mine))
    averager = Averager(opponent, results.matches["unit"][match[theirs]], players)
    shares = averager.shares((lead + 1) / 2, each)
    gaps = averager.gaps(payoff[mine] - payoff[theirs], each)
    counts = (np.bincount(opponent[lead == sign], None, players).tolist() for sign in (1, 0, -1))
    for name, wins, ties, losses, share, gap in zip(
        results.agents, *counts, shares, gaps, strict=True
    ):
        if share and gap:
            yield Duel(results.agents[place], name, wins, ties, losses, share, gap)
