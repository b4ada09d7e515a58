"""Limits hold whatever happens to the calls, and change no result."""

import asyncio
import re
from random import Random

import pytest

from comity import run_exam
from comity.errors import InputError, StoppedShort
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Halted, PlannedCall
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
from tests.peers.scripted import Scripted
from tests.providers.fakes import FakeEndpoint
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
from tests.runs.billing import PRICES, Billing, for_every_protocol, priced, thinking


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
        with pytest.raises(Halted, match=r"budget of \$0.1 does not cover"):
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
    """The sum that a resumed run counts as gone."""
    with reading(out) as folder:
        return Budget(folder, Limits(budget=100), work.players).committed + 1e-9


@for_every_protocol
@pytest.mark.parametrize(
    "fault",
    [
        DROP,
        Response(502),
        Response(200, {"error": {"message": "Overloaded"}}),
        completion(None, "content_filter", {"prompt_tokens": 5000, "completion_tokens": 5000}),
    ],
    ids=["dropped", "502", "error in a 200", "paid for and set aside"],
)
def test_each_kind_of_lost_call_stays_on_the_books_of_a_resumed_run(tmp_path, protocol, fault):
    with FakeEndpoint(protocol, bill := Billing(fault=once(fault, at=5))) as provider:
        play(work := priced(provider, 1), tmp_path, budget=100)
    assert on_the_books(tmp_path, work) >= bill.total > 0


@for_every_protocol
@pytest.mark.parametrize("budget", [100, None])
def test_calls_in_flight_at_a_kill_stay_on_the_books(tmp_path, protocol, budget):
    with FakeEndpoint(protocol, bill := Billing(fault=in_play(Response(delay=60)))) as provider:
        process = in_a_process(play, work := priced(provider), tmp_path, budget=budget)
        wait_for(lambda: provider.in_flight == 8)
        process.kill()
        process.join()
    assert on_the_books(tmp_path, work) >= bill.total > 0


@for_every_protocol
def test_calls_that_time_out_keep_their_hold(tmp_path, protocol):
    with FakeEndpoint(protocol, bill := Billing()) as provider:
        stop_reason(priced(provider, max_tokens=20), tmp_path, max_calls=1)
        bill.fault = lambda request: Response(delay=60)
        work = priced(provider, timeout=0.1, max_tokens=20)
        assert "Raise --budget" in stop_reason(work, tmp_path, budget=0.1)
    assert bill.total <= usage(tmp_path)["alpha"].unconfirmed <= 0.1


@for_every_protocol
def test_a_killed_run_resumes_with_what_is_left_after_its_calls_in_flight(tmp_path, protocol):
    bill = Billing(fault=lambda request: Response(delay=60) if bill.total > 0.7 else None)
    with FakeEndpoint(protocol, bill) as provider:
        work = priced(provider, 40, max_tokens=50)
        process = in_a_process(play, work, tmp_path, budget=1)
        wait_for(lambda: bill.total > 0.7)
        process.kill()
        process.join()
        assert column(tmp_path, "SELECT reserved FROM unanswered WHERE reason IS NULL")
        bill.fault = lambda request: None
        stop_reason(work, tmp_path, budget=1)
    assert 0.9 < bill.total <= 1


SONNET_PRICES = {"input_price": 3, "output_price": 15}


@pytest.mark.slow
@pytest.mark.parametrize("thinks", ["adaptively", "within a fixed budget"])
def test_a_reasoning_claude_under_three_dollars_finishes_after_a_kill(tmp_path, thinks):
    def script(request):
        sent = endpoint.wire[-1][1]["thinking"]
        if thinks != "adaptively" and sent["type"] == "adaptive":
            return error(400, "adaptive thinking is not supported on this model")
        if sent.get("budget_tokens", 0) >= request.body["max_tokens"]:
            return error(400, "`max_tokens` must be greater than `thinking.budget_tokens`")
        return Response(delay=60) if hangs and request.number > 20 else None

    with FakeEndpoint("anthropic", script) as endpoint:
        hangs, work = True, priced(endpoint, reasoning_effort="high", **SONNET_PRICES)
        process = in_a_process(play, work, tmp_path, budget=3)
        wait_for(lambda: endpoint.count > 20 and endpoint.in_flight >= 3, seconds=30)
        process.kill()
        process.join()
        hangs = False
        play(work, tmp_path, budget=3)
    assert len(results(tmp_path)) == 8
    assert 0 < usage(tmp_path)["alpha"].unconfirmed < (0.7 if thinks == "adaptively" else 1.8)
    budgets = {body["thinking"].get("budget_tokens") for _, body in endpoint.wire[1:]}
    assert budgets == ({None} if thinks == "adaptively" else {16_000})


def test_calls_in_flight_never_hold_so_much_that_a_kill_ends_the_run(tmp_path):
    config = PlayerConfig.parse("openai:alpha", **SONNET_PRICES)
    with writing(tmp_path) as folder:
        budget = Budget(folder, Limits(budget=3), [config])
        holds = [budget.hold("alpha", PlannedCall("address", None, 2000, 32_000)) for _ in range(8)]
    assert sum(hold.terms.reserved for hold in holds if hold) == pytest.approx(4 * 0.486)


def test_a_live_cast_learns_one_limit_for_its_model(tmp_path):
    with FakeProvider(thinking(2000)) as provider:
        cast = {"spec": provider.spec("actor"), **PRICES}
        limits = {"budget": 1000, "concurrency": 1, "progress": False}
        run_exam("bot:liar", cast_model=cast, matches=4, out=tmp_path, **limits)
    parts = [used for name, used in usage(tmp_path).items() if name.startswith("cast:")]
    assert len(parts) > 2
    assert sum(used.failed for used in parts) == 2  # at 512 tokens, and at 1,536


@pytest.mark.parametrize("tokens", [20, 400])
@pytest.mark.parametrize(
    "limit", [("budget", 0.15), ("budget", 0.7), ("max_calls", 0), ("max_calls", 40)]
)
def test_a_stop_is_said_once_with_the_limit_that_finishes_the_run(tmp_path, limit, tokens):
    name, flag = limit[0], f"--{limit[0]}".replace("_", "-")
    with FakeProvider(thinking(tokens)) as provider:
        work = priced(provider, 12)
        said = stop_reason(work, tmp_path, **dict([limit]))
        advised = float(re.search(rf"Raise {flag} to about \$?([\d.]+) to finish", said)[1])
        progress = play(work, tmp_path, **{name: advised})
    assert said.count(flag) == 1 and said.count(". ") == 2 and "again" not in said
    assert advised < 1.5 * (progress.spent if name == "budget" else progress.calls)


def test_a_stop_names_both_limits_if_neither_would_do(tmp_path):
    with FakeProvider() as provider:
        both = stop_reason(priced(provider), tmp_path, budget=0.2, max_calls=5)
        one = stop_reason(priced(provider), tmp_path, budget=50, max_calls=5)
    assert re.search(r"Raise --budget to about \S+ and --max-calls to about \d+ to", both)
    assert "Raise --max-calls" in one and "budget" not in one


@pytest.mark.parametrize("limit", [{"budget": 0.6}, {"max_calls": 90}])
def test_a_limit_goes_to_finishing_matches_not_to_starting_them(tmp_path, limit):
    with FakeProvider(latency=0.002) as provider:
        stop_reason(priced(provider, 100, max_tokens=50), tmp_path, concurrency=32, **limit)
    started = column(tmp_path, "SELECT DISTINCT job FROM calls WHERE job NOT LIKE 'probe-%'")
    assert len(started) - 1 <= len(results(tmp_path)) >= 2


@for_every_protocol
def test_max_calls_counts_every_request_over_all_resumes(tmp_path, protocol):
    with FakeEndpoint(protocol, lambda r: Response(503) if r.number % 4 == 0 else None) as p:
        for limit in (0, 10, 10, 25):
            assert "Raise --max-calls" in stop_reason(priced(p), tmp_path, max_calls=limit)
            assert p.count == limit


@pytest.mark.slow
def test_bedrocks_sdk_makes_no_retry_of_its_own(tmp_path, monkeypatch):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "a-test-key")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    paths = []

    class Failing(FakeProvider):
        async def _respond(self, path, headers, raw):
            paths.append(path)
            return Response(500, {"message": "Oops"})

    with Failing() as provider:
        work = arena(f"alpha=inspect:bedrock/amazon.nova-lite-v1:0@{provider.url}", "bot:liar")
        stop_reason(work, tmp_path, max_calls=1)
    assert len(paths) == 1


def test_an_a2a_agent_plays_under_a_budget_only_if_it_is_said_to_be_free(tmp_path):
    with Scripted() as agent:
        player = {"spec": f"alpha=a2a:{agent.url}"}
        with pytest.raises(InputError, match="cost of alpha's calls is unknown"):
            play(arena(player, "bot:liar"), tmp_path, budget=1)
        assert not agent.contexts
        play(arena(player | {"input_price": 0, "output_price": 0}, "bot:liar"), tmp_path, budget=0)
    assert len(results(tmp_path)) == 1


@for_every_protocol
def test_a_budget_never_cuts_a_players_reply_short(tmp_path, protocol):
    def long_winded(request):
        room = request.body["max_tokens"]
        made = min(room, 2000)
        used = {"prompt_tokens": 100, "completion_tokens": made, "total_tokens": 100 + made}
        if room < 2000:
            return completion(None, "length", used)
        return completion(legal_reply(request), usage=used)

    with FakeEndpoint(protocol, long_winded) as provider:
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
