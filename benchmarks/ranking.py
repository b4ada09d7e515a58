"""What a ranking costs, and whether a settled one is true. It exits with 1 if a limit is missed.

Run it from the checkout: python -m benchmarks.ranking
"""

import sys
from collections import Counter, deque
from functools import cache
from math import inf
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.stats import chisquare

from benchmarks.estimates import TOLERANCE, foreseen_cost
from benchmarks.ranking_checks.plans import (
    as_released,
    by_openskill,
    calls_to_order,
    tournament_of,
    until_settled,
)
from benchmarks.ranking_checks.pools import FIELDS, EqualPool, Pool, play
from comity import run_arena
from comity.bots import ARENA_BOTS, PLAIN_BOTS
from comity.games import DEFAULT_GAMES
from comity.runs.plan import planned_matches

# The release's dry run of the default plan for six models.
RELEASED_CALLS = 88_920
IN_ORDER = 0.9
DEFAULT_MARGIN, WIDE_MARGIN = 0.05, 0.2
# A test finds a gap of this many standard errors four times in five.
DETECTABLE = 2.8


class Row(NamedTuple):
    """One measured figure. A row with no limit is always met."""

    check: str
    limit: str
    measured: str
    is_met: bool = True


def at_most(check, value, limit, spec=".2f"):
    return Row(check, f"≤ {limit:{spec}}", f"{value:{spec}}", value <= limit)


def default_plan():
    with TemporaryDirectory() as out:
        models = [f"openai:model-{number}@http://127.0.0.1:9/v1" for number in range(6)]
        calls = sum(row["calls"] for row in run_arena(models, out=out, dry_run=True).rows)
    check = f"six models' default plan, {calls:,} calls, over the release's"
    yield at_most(check, calls / RELEASED_CALLS, 0.45)


def calls_needed(plan, pool, players, runs, *settings, most=inf):
    truth = cache(lambda mix: pool.truth(players, dict(mix)))
    started = [plan(pool, players, seed, *settings) for seed in range(runs)]
    return calls_to_order(started, lambda mix: truth(tuple(mix.items())), IN_ORDER, most)


def cost_of_order(name, turns, pairs, players, runs):
    """Calls to put most pairs in order, against the release and against OpenSkill."""

    def over(whose, limit, patience, plan, pool):
        """A rival is followed up to `patience` times Comity's calls."""
        calls = calls_needed(plan, pool, players, runs, most=patience * ours)
        ratio = ours / min(calls, patience * ours)
        row = at_most(f"{name}: those calls over {whose}", ratio, limit)
        return row._replace(measured=f"< {row.measured}") if calls == inf else row

    ours = calls_needed(until_settled, turns, players, runs, DEFAULT_MARGIN)
    yield Row(f"{name}: calls to put {IN_ORDER:.0%} of pairs in order", "", f"{ours:,.0f}")
    yield over("the release's plan and order", 1 / 5, 50, as_released, pairs)
    yield over("OpenSkill's matchmaking", 1, 2, by_openskill, turns)


def last_look(*arguments):
    return deque(until_settled(*arguments), maxlen=1)[0]


def validity(name, pool, players, runs, margin=WIDE_MARGIN, joins_later=0):
    """How often a settled run calls a player better that is not, and its intervals are true."""
    looks = [last_look(pool, players, seed, margin, joins_later) for seed in range(runs)]
    truth = pool.truth(players, looks[0].mix)
    gaps, pairs = np.subtract.outer(truth, truth), np.triu_indices(len(players), 1)
    wrong, own, apart = [], [], []
    for fit in (look.fit for look in looks):
        wrong.append((fit.clearly_above() & (gaps <= 0)).any())
        own += [e.low <= true <= e.high for e, true in zip(fit.estimates(), truth, strict=True)]
        misses = abs(np.subtract.outer(fit.values, fit.values) - gaps)
        apart.append((misses <= fit.gap_margins())[pairs].all())
    yield at_most(f'{name}: settled runs with any false "better"', np.mean(wrong), 0.05, ".1%")
    for what, held in (("players' intervals", own), ("runs in which all differences'", apart)):
        check = f"{name}: {what} {'that' if held is own else 'intervals'} hold the truth"
        yield Row(check, "≥ 93%", f"{np.mean(held):.1%}", np.mean(held) >= 0.93)


def joining(pool, players, runs):
    """What it costs to add the last player to a settled folder."""

    def calls(field, joins_later):
        looks = (last_look(pool, field, seed, WIDE_MARGIN, joins_later) for seed in range(runs))
        return sum(look.calls for look in looks)

    ratio = (calls(players, 1) - calls(players[:-1], 0)) / calls(players, 0)
    yield Row("calls to add that sixth, over settling all six anew", "", f"{ratio:.2f}")


def early_stop(equal, runs):
    """Two players two margins apart, against a test that finds one margin four times in five."""
    rng = Random(0)
    duels = [equal.draw(game, [0, 1], rng) for game in DEFAULT_GAMES * 400]
    spread = np.std([each.payoffs[0] - each.payoffs[1] for each in duels])
    fixed = (DETECTABLE * spread / DEFAULT_MARGIN) ** 2 * np.mean([each.calls for each in duels])
    ahead = equal.with_leads({0: 2 * DEFAULT_MARGIN})
    calls = np.mean([last_look(ahead, [0, 1], seed, DEFAULT_MARGIN).calls for seed in range(runs)])
    yield at_most("calls to settle twice the margin, over a fixed-length test", calls / fixed, 0.5)


def seats(matches):
    """Plays the plan among copies of each plain bot, whose customs go by the order of the seats."""
    tournament = tournament_of(range(6), 0).model_copy(update={"matches": matches})
    planned, gains, firsts = list(planned_matches(tournament)), [], Counter()
    by_player = np.zeros((len(planned), 6))
    for at, each in enumerate(planned):
        players = [*map(int, each.agents)]
        match = play(each.spec, players, [ARENA_BOTS[PLAIN_BOTS[at % len(PLAIN_BOTS)]]] * 6)
        by_player[at, players] = match.payoffs - np.mean(match.payoffs)
        gains.append(match.payoffs[0] - match.payoffs[-1])
        firsts[each.spec.size, each.spec.speaking_order(1)[0]] += 1
    scores = abs(by_player.sum(0)) / np.sqrt((by_player**2).sum(0))
    check = "identical bots: the largest lead that its seats give a player, in standard errors"
    yield at_most(check, scores.max(), 2.64)  # Bonferroni's 5% among six
    counts = [[firsts[size, seat] for seat in range(size)] for size in tournament.sizes]
    expected = [np.mean(each) for each in counts for _ in each]
    chance = chisquare(np.concatenate(counts), expected, ddof=len(counts) - 1).pvalue
    yield Row("every seat speaks first as often: p", "≥ 0.01", f"{chance:.2f}", chance >= 0.01)
    reach = 1.96 * np.std(gains) / np.sqrt(len(gains))
    check = "identical bots: payoff of the first seat minus the last"
    yield Row(check, "", f"{np.mean(gains):+.3f} ±{reach:.3f}")


def foresight(*size):
    error = abs(foreseen_cost(*size).after_a_tenth - 1)
    yield at_most("error of the cost foreseen after a tenth of a run", error, TOLERANCE, ".0%")


def rows(pool_of=Pool):
    yield from default_plan()
    pools, ten = {name: pool_of(bots, "turns") for name, bots in FIELDS.items()}, [*range(10)]
    for name, bots in FIELDS.items():
        yield from cost_of_order(name, pools[name], pool_of(bots, "pairs"), ten, runs=60)
    equal = EqualPool(FIELDS["graded"][2], repeats=60)
    yield from validity("six equal players", equal, ten[:6], runs=100)
    yield from validity("six close players", pools["graded"], ten[2:8], runs=100)
    yield from validity(
        "five held out, then a sixth", pools["held out"], ten[:6], 60, joins_later=1
    )
    yield from joining(pools["held out"], ten[:6], runs=20)
    yield from early_stop(equal, runs=60)
    yield from foresight()
    yield from seats(1120)


def main(found):
    print("| check | limit | measured |\n|---|---|---|")
    missed = False
    for row in found:
        missed |= not row.is_met
        measured = row.measured if row.is_met else f"**{row.measured}** MISSED"
        print(f"| {row.check} | {row.limit} | {measured} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(rows()))
