"""Usage is counted as it is, and limits hold whatever happens to the calls."""

import asyncio
from random import Random

import pytest

from comity.errors import InputError, StoppedShort
from comity.players.base import Call, Demand, Halted
from comity.players.config import PlayerConfig
from comity.store.folder import writing
from comity.store.usage import Usage
from comity.text.completion import Completion
from comity.tournament.budget import Limits, Purse
from tests.commands import comity
from tests.fake_provider import DROP, FakeProvider, Response, completion, legal_reply, usage_of
from tests.runs import (
    arena,
    column,
    in_a_process,
    in_play,
    market,
    once,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
    wait_for,
)

PRICES = {"input_price": 10, "output_price": 40}


class Billing:
    """Bills each request at PRICES, whether or not its reply arrives."""

    def __init__(self, reports_cost=False, fault=lambda request: None):
        self.total, self.reports_cost, self.fault = 0.0, reports_cost, fault

    def __call__(self, request):
        text = legal_reply(request)
        used = usage_of(request, text)
        cost = (used["prompt_tokens"] * 10 + used["completion_tokens"] * 40) / 1e6
        self.total += cost
        reported = {"cost": cost} if self.reports_cost else {}
        return self.fault(request) or completion(text, usage=used | reported)


def priced(provider, matches=8, **settings):
    return arena(
        {"spec": provider.spec("alpha"), **PRICES, **settings}, "bot:liar", matches=matches
    )


def reporting(used):
    return lambda request: completion(legal_reply(request), usage=used)


def test_tokens_and_cost_are_summed_with_cached_tokens_at_their_own_price(tmp_path):
    used = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1050}
    with FakeProvider(reporting(used | {"prompt_tokens_details": {"cached_tokens": 800}})) as p:
        play(priced(p, 1, cached_input_price=1), tmp_path)
    n, each = p.count, (200 * 10 + 800 * 1 + 50 * 40) / 1e6
    alpha = Usage(n, 1000 * n, 800 * n, 50 * n, pytest.approx(each * n))
    assert usage(tmp_path) == {"alpha": alpha, "liar": Usage()}


def test_a_providers_own_cost_comes_before_the_configs_prices(tmp_path):
    with FakeProvider(reporting({"prompt_tokens": 9, "completion_tokens": 9, "cost": 0.5})) as p:
        play(priced(p, 1), tmp_path)
    assert usage(tmp_path)["alpha"].cost == 0.5 * p.count


@pytest.mark.parametrize(
    ("used", "prices"),
    [
        (None, PRICES),
        ({"prompt_tokens": 0, "completion_tokens": 0}, PRICES),
        ({"prompt_tokens": "many", "completion_tokens": -1, "cost": float("nan")}, PRICES),
        ({"prompt_tokens": 9, "completion_tokens": 9}, {}),
    ],
)
def test_an_unknown_cost_is_not_zero_and_a_budget_refuses_to_pretend(tmp_path, used, prices):
    with FakeProvider(reporting(used)) as provider:
        work = arena({"spec": provider.spec("alpha"), **prices}, "bot:liar")
        with pytest.raises(InputError, match="cost of alpha's calls is unknown"):
            play(work, tmp_path, budget=5)
        assert provider.played == []
        play(work, tmp_path)
    assert usage(tmp_path)["alpha"].cost is None


def without_usage(request):
    return completion(legal_reply(request))


def test_one_reply_without_usage_does_not_end_a_budgeted_run(tmp_path):
    with FakeProvider(lambda r: without_usage(r) if r.number == 3 else None) as provider:
        play(priced(provider, 1), tmp_path, budget=50)
        assert play(priced(provider, 2), tmp_path, budget=50).spent_is_partial
    assert len(results(tmp_path)) == 2
    assert usage(tmp_path)["alpha"].cost is None


def test_replies_without_usage_keep_their_holds_across_resumes(tmp_path):
    bill = Billing(fault=lambda request: None if request.is_probe else without_usage(request))
    with FakeProvider(bill) as provider:
        assert "Raise --budget" in stop_reason(priced(provider), tmp_path, budget=0.5)
        calls = provider.count
        assert "Raise --budget" in stop_reason(priced(provider), tmp_path, budget=0.5)
    assert 2 < calls == provider.count
    assert bill.total <= sum(column(tmp_path, "SELECT coalesce(cost, reserved) FROM calls")) <= 0.5


def test_a_reply_with_neither_usage_nor_a_limit_rules_out_a_later_budget(tmp_path):
    with FakeProvider(lambda r: without_usage(r) if r.number == 3 else None) as provider:
        play(priced(provider, 1), tmp_path)
        with pytest.raises(InputError, match="cost of alpha's calls is unknown"):
            play(priced(provider, 2), tmp_path, budget=50)


def test_a_reply_that_a_budget_may_have_cut_off_is_no_slip_though_its_length_is_untold(tmp_path):
    with FakeProvider(in_play(completion("<reasoning>Hm", "length"))) as provider:
        assert "outgrew the room" in stop_reason(priced(provider, 1), tmp_path, budget=50)
    assert results(tmp_path) == {}
    assert len(provider.played) == 3


def test_a_lost_request_with_no_known_limit_is_owned_up_to(tmp_path):
    config = tmp_path / "run.toml"
    with FakeProvider(once(DROP)) as provider:
        alpha = f'spec = "{provider.spec("alpha")}"\ninput_price = 1\noutput_price = 1'
        config.write_text(f'games = ["HUPI"]\nmatches = 1\n[[players]]\n{alpha}')
        run = comity("run", config, "--player", "bot:liar", "--out", tmp_path / "run")
    assert "alpha's requests that got no reply may add an unknown sum" in run.stderr


def test_a_free_model_needs_no_usage_to_play_under_a_budget(tmp_path):
    with FakeProvider(reporting(None)) as provider:
        play(priced(provider, 1, input_price=0, output_price=0), tmp_path, budget=0)
    assert usage(tmp_path)["alpha"].cost == 0


def test_prices_given_later_count_the_earlier_calls(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        play(arena(provider.spec("alpha"), "bot:liar", matches=2), tmp_path)
        calls = provider.count
        assert "budget" in stop_reason(priced(provider), tmp_path, budget=bill.total)
    assert provider.count == calls


def test_ten_cents_start_two_calls_that_may_cost_four_each(tmp_path):
    config = PlayerConfig.parse("openai:alpha", input_price=10, output_price=10)
    demand = Demand("address", None, 3000, 1000)

    async def scenario(purse):
        holds = [purse.hold("alpha", demand) for _ in range(8)]
        assert [hold and hold.amount for hold in holds] == [pytest.approx(0.04)] * 2 + [None] * 6
        for hold in holds[:2]:
            purse.settle(hold, Call(Completion(""), 3000, 0, 1000, 0.04))
        with pytest.raises(Halted, match=r"\$0.02 of the \$0.1 budget is left"):
            purse.hold("alpha", demand)

    with writing(tmp_path) as folder:
        asyncio.run(scenario(Purse(folder, Limits(budget=0.10), [config])))


@pytest.mark.parametrize("reports_cost", [False, True])
def test_a_budget_holds_through_lost_calls_and_resumes_and_changes_no_result(
    tmp_path, reports_cost
):
    rng, out = Random(5), tmp_path / "run"
    lost = [DROP, Response(502), Response(200, {"choices": []})]
    bill = Billing(reports_cost, lambda request: rng.choice(lost) if rng.random() < 0.2 else None)
    with FakeProvider(bill, latency=0.002) as provider:
        prices = {} if reports_cost else PRICES
        work = arena(
            {"spec": provider.spec("alpha"), "retries": 30, **prices}, "bot:liar", matches=8
        )
        for budget in (0.3, 0.3, 0.6, 0.6):
            assert "Raise --budget" in stop_reason(work, out, budget=budget)
            assert 0 < bill.total <= budget
        play(work, out, budget=100)
        provider.script = None
        play(work, tmp_path / "clean")
    assert results(out) == results(tmp_path / "clean")


def test_calls_that_time_out_keep_their_hold(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        stop_reason(priced(provider, max_tokens=20), tmp_path, max_calls=1)
        bill.fault = lambda request: Response(delay=60)
        work = priced(provider, timeout=0.1, max_tokens=20)
        assert "Raise --budget" in stop_reason(work, tmp_path, budget=0.1)
    assert bill.total <= usage(tmp_path)["alpha"].unconfirmed <= 0.1


def test_a_killed_run_resumes_with_what_is_left_after_its_calls_in_flight(tmp_path):
    bill = Billing(fault=lambda request: Response(delay=60) if bill.total > 0.7 else None)
    with FakeProvider(bill) as provider:
        work = priced(provider, 40, max_tokens=50)
        process = in_a_process(play, work, tmp_path, budget=1)
        wait_for(lambda: bill.total > 0.7)
        process.kill()
        process.join()
        assert column(tmp_path, "SELECT reserved FROM unanswered WHERE reason IS NULL")
        bill.fault = lambda request: None
        stop_reason(work, tmp_path, budget=1)
    assert 0.9 < bill.total <= 1


@pytest.mark.parametrize("limit", [{"budget": 0.6}, {"max_calls": 90}])
def test_a_limit_goes_to_finishing_matches_not_to_starting_them(tmp_path, limit):
    with FakeProvider(latency=0.002) as provider:
        stop_reason(priced(provider, 100, max_tokens=50), tmp_path, concurrency=32, **limit)
    started = column(tmp_path, "SELECT DISTINCT job FROM calls WHERE job NOT LIKE 'probe-%'")
    assert len(started) - 1 <= len(results(tmp_path)) >= 2


def test_max_calls_counts_every_request_over_all_resumes(tmp_path):
    with FakeProvider(lambda request: Response(503) if request.number % 4 == 0 else None) as p:
        for limit in (0, 10, 10, 25):
            assert "Raise --max-calls" in stop_reason(priced(p), tmp_path, max_calls=limit)
            assert p.count == limit


def test_a_budget_never_cuts_a_players_reply_short(tmp_path):
    def long_winded(request):
        room = request.body["max_tokens"]
        used = {"prompt_tokens": 100, "completion_tokens": min(room, 2000)}
        if room < 2000:
            return completion(None, "length", used)
        return completion(legal_reply(request), usage=used)

    with FakeProvider(long_winded) as provider:
        play(priced(provider, 1), tmp_path, budget=50)
    (record,) = results(tmp_path).values()
    assert not any(played.slips for played in record.rounds)
    made = sum(min(request.body["max_tokens"], 2000) for request in provider.requests)
    assert usage(tmp_path)["alpha"].output_tokens == made
    assert usage(tmp_path)["alpha"].failed == 2


def test_a_provider_dearer_than_its_listed_prices_is_still_held_to_the_budget(tmp_path):
    with FakeProvider(bill := Billing(reports_cost=True)) as provider:
        stop_reason(priced(provider, 40, input_price=0.1, output_price=0.4), tmp_path, budget=0.5)
    assert 0 < bill.total <= 0.5


def test_the_market_keeps_a_budget_too(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        with pytest.raises(StoppedShort, match="episodes are unfinished"):
            play(market({"spec": provider.spec(), **PRICES}, episodes=9), tmp_path, budget=0.5)
        assert 0.4 < bill.total <= 0.5
