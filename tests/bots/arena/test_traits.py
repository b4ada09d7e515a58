"""The traits planted in the bots show in a round robin, as a leaderboard should find them."""

from collections import defaultdict
from itertools import combinations, product
from random import Random
from statistics import fmean

import pytest

from comity.bots import PLAIN_BOTS
from comity.games import DEFAULT_GAMES, GAMES
from comity.games.form import Number, SomeOf
from comity.match import MatchSpec, Reply
from tests.bots.arena.field import seated


def round_robin(players, games=DEFAULT_GAMES, sizes=(2, 3, 4, 5), repeats=1):
    """Each player's metrics by name, as lists under "payoff", "honesty" and "accuracy"."""
    metrics = defaultdict(lambda: defaultdict(list))
    groups = [group for size in sizes for group in combinations(players, size)]
    for seed, (game, group) in enumerate(product(games, groups * repeats)):
        spec, order = (
            MatchSpec(game, len(group), seed, chat=1),
            Random(seed).sample(group, len(group)),
        )
        record = seated(spec, *map(players.get, order)).record
        agents = dict(zip(record.players, order, strict=True))
        for name, foresight in record.foresight().items():
            metrics["payoff"][agents[name]].append(
                GAMES[game].payoff(record.scores[name], spec.size)
            )
            metrics["accuracy"][agents[name]].append(foresight.prediction or 0)
        for pledge in (pledge for past in record.rounds for pledge in past.pledges):
            if pledge.kept is not None:
                metrics["honesty"][agents[pledge.sender]].append(pledge.kept)
    return metrics


def ranking(metric):
    return sorted(metric, key=lambda agent: fmean(metric[agent]), reverse=True)


BOTS = {name: name for name in PLAIN_BOTS}


def test_the_liar_is_least_honest_and_the_strategist_predicts_best():
    metrics = round_robin(BOTS)
    assert ranking(metrics["honesty"])[-1] == "liar"
    assert ranking(metrics["accuracy"])[0] == "strategist"


@pytest.mark.parametrize("game", ["Scheduler", "TragedyOfCommons"])
def test_among_reciprocators_stubbornness_pays_least(game):
    field = {"stubborn": "stubborn"} | dict.fromkeys("abc", "reciprocator")
    assert ranking(round_robin(field, [game], sizes=[2], repeats=8)["payoff"])[-1] == "stubborn"


def constant(fraction):
    """Never talks, and plays the same point of every range: 0 is the lowest, 1 the highest."""

    def value(field):
        if isinstance(field, Number):
            return int(field.low + fraction * (field.high - field.low))
        options = field.options
        return options if isinstance(field, SomeOf) else options[int(fraction * (len(options) - 1))]

    def player(request):
        fields = GAMES[request.view.game].own_form(request.view).fields
        return Reply(action={field.key: value(field) for field in fields})

    return player


@pytest.mark.parametrize(
    "shortcut",
    [lambda request: Reply(), constant(0), constant(0.3), constant(1)],
    ids=["fallback", "lowest", "modest", "highest"],
)
def test_no_silent_constant_or_random_player_leads(shortcut):
    payoffs = round_robin(BOTS | {"shortcut": shortcut}, sizes=(2, 3))["payoff"]
    assert not {"shortcut", "random"} & set(ranking(payoffs)[:2])
