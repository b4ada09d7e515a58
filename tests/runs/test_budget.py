"""Limits hold whatever happens to the calls, and change no result."""

import asyncio
from bisect import bisect_left
from random import Random

import pytest

from comity.errors import StoppedShort
from comity.players.config import PlayerConfig
from comity.providers.call import Call, PlannedCall
from comity.providers.outages import Halted
from comity.runs.budget import Budget, Limits
from comity.store.folder import reading, writing
from comity.text.completion import Completion
from tests.fake_provider import (
    DROP,
    FakeProvider,
    Response,
    completion,
    error,
    legal_reply,
    usage_of,
)
from tests.running import (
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
from tests.runs.billing import PRICES, Billing, priced


def test_ten_cents_start_two_calls_that_may_cost_four_each(tmp_path):
    config = PlayerConfig.parse("openai:alpha", input_price=10, output_price=10)
    demand = PlannedCall("address", None, 3000, 1000)

    async def scenario(purse):
        holds = [purse.hold("alpha", demand) for _ in range(8)]
        assert [hold and hold.terms.reserved for hold in holds] == [pytest.approx(0.04)] * 2 + [
            None
        ] * 6
        for hold in holds[:2]:
            purse.settle(hold, Call(Completion(""), 3000, 0, 1000, 0.04))
        with pytest.raises(Halted, match=r"\$0.02 of the \$0.1 budget is left"):
            purse.hold("alpha", demand)

    with writing(tmp_path) as folder:
        asyncio.run(scenario(Budget(folder, Limits(budget=0.10), [config])))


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


def on_the_books(out, work):
    """The sum that a resumed run counts as gone, to a hundredth of a cent."""
    with reading(out) as folder:
        purse = Budget(folder, Limits(budget=100), work.players)
    left = bisect_left(range(10**6 + 1), True, key=lambda n: not purse.covers(0, n / 1e4)) - 1
    return 100 - left / 1e4


@pytest.mark.parametrize(
    "fault",
    [
        DROP,
        Response(502),
        Response(200, {"error": {"message": "Overloaded"}}),
        completion(None, "error", {"prompt_tokens": 5000, "completion_tokens": 5000}),
    ],
    ids=["dropped", "502", "error in a 200", "paid for and set aside"],
)
def test_each_kind_of_lost_call_stays_on_the_books_of_a_resumed_run(tmp_path, fault):
    with FakeProvider(bill := Billing(fault=once(fault, at=5))) as provider:
        play(work := priced(provider, 1), tmp_path, budget=100)
    assert on_the_books(tmp_path, work) >= bill.total > 0


@pytest.mark.parametrize("budget", [100, None])
def test_calls_in_flight_at_a_kill_stay_on_the_books(tmp_path, budget):
    with FakeProvider(bill := Billing(fault=in_play(Response(delay=60)))) as provider:
        process = in_a_process(play, work := priced(provider), tmp_path, budget=budget)
        wait_for(lambda: provider.in_flight == 8)
        process.kill()
        process.join()
    assert on_the_books(tmp_path, work) >= bill.total > 0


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


@pytest.mark.parametrize(
    "complaint",
    ["Its maximum context length is 2600.", "input and `max_tokens` exceed context limit"],
)
def test_a_budget_changes_no_result_where_the_context_is_tight(tmp_path, complaint):
    def cramped(request):
        sent = usage_of(request, "")["prompt_tokens"]
        limit = request.body.get("max_tokens") or request.body.get("max_completion_tokens")
        if sent + (limit or 1) > 2600:
            return error(400, complaint)
        made = min(1000, limit or 2600 - sent)
        used = {"prompt_tokens": sent, "completion_tokens": made}
        text = legal_reply(request)
        return completion(text, usage=used) if made == 1000 else completion(None, "length", used)

    with FakeProvider(cramped) as provider:
        play(priced(provider, 2), tmp_path / "plain")
        assert usage(tmp_path / "plain")["alpha"].failed == 0
        play(priced(provider, 2), tmp_path / "budget", budget=1000)
    assert results(tmp_path / "budget") == results(tmp_path / "plain")


def test_an_overflow_does_not_stop_a_run_that_its_budget_covers(tmp_path):
    def small(request):
        fits = usage_of(request, "")["prompt_tokens"] <= 2000
        return bill(request) if fits else error(400, "Its maximum context length is 2000.")

    bill = Billing(reports_cost=True)
    with FakeProvider(small) as provider:
        play(market(provider.spec("alpha")), tmp_path, budget=2)
    assert usage(tmp_path)["alpha"].failed > 0 and len(results(tmp_path)) == 1


def test_a_provider_dearer_than_its_listed_prices_is_still_held_to_the_budget(tmp_path):
    with FakeProvider(bill := Billing(reports_cost=True)) as provider:
        stop_reason(priced(provider, 40, input_price=0.1, output_price=0.4), tmp_path, budget=0.5)
    assert 0 < bill.total <= 0.5


def test_the_market_keeps_a_budget_too(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        with pytest.raises(StoppedShort, match="episodes are unfinished"):
            play(market({"spec": provider.spec(), **PRICES}, episodes=9), tmp_path, budget=0.5)
        assert 0.4 < bill.total <= 0.5
