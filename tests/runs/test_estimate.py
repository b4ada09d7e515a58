import asyncio
from collections import Counter

import pytest

from comity.runs.config import Tournament
from comity.runs.estimate import estimate
from comity.runs.plan import matches_by_size, planned_matches
from comity.runs.rehearsal import REPLY_TOKENS
from tests.fake_provider import FakeProvider, legal_reply
from tests.running import arena, market, play, usage

PRICES = {"input_price": 2, "cached_input_price": 0.2, "output_price": 8}


def as_long_as_assumed(request):
    reply = legal_reply(request).replace("I offer you", "word " * 48)
    return reply.replace("It seems best.", "x" * (4 * REPLY_TOKENS - len(reply)))


@pytest.mark.parametrize("part", ["arena", "market"])
def test_the_estimate_is_what_a_full_length_run_then_takes(tmp_path, part):
    def padded(request):
        return as_long_as_assumed(request).ljust(4 * REPLY_TOKENS - 4, ".")

    with FakeProvider(padded) as provider:
        model = {"spec": provider.spec("alpha"), **PRICES}
        others = (provider.spec("beta"), provider.spec("gamma"))
        work = arena(model, *others, matches=4) if part == "arena" else market(model)
        expected = asyncio.run(estimate(work))[0]
        assert provider.headers_seen == []
        play(work, tmp_path)
    used = usage(tmp_path)["alpha"]
    assert expected.calls == used.calls - 1  # the probe
    assert expected.input_tokens == pytest.approx(used.input_tokens, rel=0.1)
    assert expected.cost == pytest.approx(used.cost, rel=0.1)
    assert expected.cached_cost < expected.cost


@pytest.mark.parametrize("required", [[], ["p0"]])
@pytest.mark.parametrize("matches", [100, 400, None, 1000])
def test_sizes_are_counted_as_the_plan_deals_them(required, matches):
    players = [f"p{n}=bot:random" for n in range(6)]
    tournament = Tournament(players=players, required=required, matches=matches)
    dealt = Counter(table.spec.size for table in planned_matches(tournament))
    assert matches_by_size(tournament) == pytest.approx(dealt, abs=3)
