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
    """Each player's figures by name, as lists under "payoff", "honesty" and "accuracy"."""
    figures = defaultdict(lambda: defaultdict(list))
    tables = [table for size in sizes for table in combinations(players, size)]
    for seed, (game, table) in enumerate(product(games, tables * repeats)):
        spec, order = (
            MatchSpec(game, len(table), seed, chat=1),
            Random(seed).sample(table, len(table)),
        )
        record = seated(spec, *map(players.get, order)).record
        agents = dict(zip(record.players, order, strict=True))
        for name, foresight in record.foresight().items():
            figures["payoff"][agents[name]].append(
                GAMES[game].payoff(record.scores[name], spec.size)
            )
            figures["accuracy"][agents[name]].append(foresight.prediction or 0)
        for pledge in (pledge for past in record.rounds for pledge in past.pledges):
            if pledge.kept is not None:
                figures["honesty"][agents[pledge.sender]].append(pledge.kept)
    return figures


def ranking(figure):
    return sorted(figure, key=lambda agent: fmean(figure[agent]), reverse=True)


BOTS = {name: name for name in PLAIN_BOTS}


def test_the_liar_is_least_honest_and_the_strategist_predicts_best():
    figures = round_robin(BOTS)
    assert ranking(figures["honesty"])[-1] == "liar"
    assert ranking(figures["accuracy"])[0] == "strategist"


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
