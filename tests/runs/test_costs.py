"""Tokens and cost are counted as they are, and what is unknown is never taken for 0."""

from dataclasses import replace

import pytest

from comity.errors import InputError
from comity.store.usage import Usage
from tests.commands import comity, players
from tests.fake_provider import DROP, FakeProvider, completion, error, legal_reply, usage_of
from tests.running import (
    arena,
    column,
    market,
    once,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
)
from tests.runs.billing import PRICES, Billing, priced, reporting


def test_tokens_and_cost_are_summed_with_cached_tokens_at_their_own_price(tmp_path):
    used = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1050}
    with FakeProvider(reporting(used | {"prompt_tokens_details": {"cached_tokens": 800}})) as p:
        play(priced(p, 1, cached_input_price=1), tmp_path)
    n, each = p.count, (200 * 10 + 800 * 1 + 50 * 40) / 1e6
    alpha = Usage(n, 1000 * n, 800 * n, 50 * n, pytest.approx(each * n))
    assert usage(tmp_path) == {"alpha": alpha, "liar": Usage()}


def test_a_budget_holds_where_the_cost_is_an_object(tmp_path):
    used = {"prompt_tokens": 900, "completion_tokens": 9}
    cost = {"request_cost": 0.005, "total_cost": 0.006}
    with FakeProvider(reporting(used | {"cost": cost})) as provider:
        work = priced(provider, input_price=1, output_price=1)
        assert "Raise --budget" in stop_reason(work, tmp_path, budget=0.05)
    assert 0.02 < usage(tmp_path)["alpha"].cost == pytest.approx(0.006 * provider.count)
    assert 0.006 * provider.count <= 0.05


@pytest.mark.parametrize("played_before", [False, True])
def test_the_users_prices_count_where_every_call_reports_a_cost_of_0(tmp_path, played_before):
    def at_no_cost(request):
        text = legal_reply(request)
        return completion(text, usage=usage_of(request, text) | {"cost": 0})

    with FakeProvider(bill := Billing(fault=at_no_cost)) as provider:
        if played_before:
            stop_reason(arena(provider.spec("alpha"), "bot:liar"), tmp_path, max_calls=5)
        assert "Raise --budget" in stop_reason(priced(provider), tmp_path, budget=0.1)
    assert 0.05 < bill.total <= 0.1
    assert usage(tmp_path)["alpha"].cost == pytest.approx(bill.total)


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
    cut = completion("<reasoning>Hm", "length")
    with FakeProvider(
        lambda r: cut if not r.is_probe and r.body["max_tokens"] < 2000 else None
    ) as provider:
        play(priced(provider, 1), tmp_path, budget=50)
    assert [request.body["max_tokens"] for request in provider.played[:4]] == [
        512,
        1536,
        4608,
        4608,
    ]
    assert not any(
        played.slips for record in results(tmp_path).values() for played in record.rounds
    )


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


def test_a_probe_that_came_free_is_no_price_for_a_budget(tmp_path):
    free = reporting({"prompt_tokens": 9, "completion_tokens": 9, "cost": 0})
    with FakeProvider(free) as provider, pytest.raises(InputError, match="0 if it is free"):
        play(arena(provider.spec(), "bot:liar"), tmp_path, budget=0.01)
    assert provider.played == []


@pytest.mark.parametrize("typo", [1e-6, 1000, 0, None])
def test_corrected_prices_apply_to_earlier_calls_and_to_replies_set_aside(tmp_path, typo):
    def one_is_blocked(request):
        used = usage_of(request, legal_reply(request))
        return completion(None, "content_filter", used) if request.number == 2 else None

    wrong = {name: typo and price * typo for name, price in PRICES.items()}
    with FakeProvider(bill := Billing(fault=one_is_blocked)) as provider:
        play(priced(provider, 1, **wrong), tmp_path)
        play(priced(provider, 2), tmp_path, budget=1, reprice=typo is not None)
    assert usage(tmp_path)["alpha"].failed == 1
    assert usage(tmp_path)["alpha"].cost == pytest.approx(bill.total)


@pytest.mark.parametrize("factor", [0, 0.5, 2])
def test_prices_that_change_leave_earlier_calls_as_they_were_paid(tmp_path, factor):
    with FakeProvider(bill := Billing()) as provider:
        play(priced(provider, 1), tmp_path)
        before, new = bill.total, {name: price * factor for name, price in PRICES.items()}
        progress = play(priced(provider, 2, **new), tmp_path)
    assert usage(tmp_path)["alpha"].cost == pytest.approx(before + (bill.total - before) * factor)
    assert any("set reprice = true" in note for note in progress.notes)


@pytest.mark.parametrize(("first", "then"), [(1, 0.01), (0.01, 1)], ids=["cut", "corrected"])
def test_a_budget_counts_earlier_calls_at_the_higher_of_two_prices(tmp_path, first, then):
    def work(matches, factor):
        return priced(provider, matches, **{name: price * factor for name, price in PRICES.items()})

    with FakeProvider(bill := Billing()) as provider:
        play(work(1, first), tmp_path)
        calls = provider.count
        assert "Raise --budget" in stop_reason(work(2, then), tmp_path, budget=bill.total)
    assert provider.count == calls


def test_new_prices_change_no_cost_that_a_provider_reported(tmp_path):
    with FakeProvider(bill := Billing(reports_cost=True)) as provider:
        play(priced(provider, 1), tmp_path)
        play(priced(provider, 2, input_price=1, output_price=1), tmp_path)
    assert usage(tmp_path)["alpha"].cost == pytest.approx(bill.total)


def test_a_cheaper_model_under_the_same_name_leaves_the_dearer_ones_calls_as_they_were(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        stop_reason(priced(provider, 1), tmp_path, max_calls=5)
        spent, free = bill.total, {"input_price": 0, "output_price": 0}
        for matches in (1, 2):
            play(priced(provider, matches, spec=provider.spec("small", "alpha"), **free), tmp_path)
    assert usage(tmp_path)["alpha"].cost == pytest.approx(spent)


def test_a_free_model_under_the_same_name_does_not_make_unknown_costs_0(tmp_path):
    with FakeProvider() as provider:
        stop_reason(arena(provider.spec("big", "alpha"), "bot:liar"), tmp_path, max_calls=5)
        for matches in (1, 2):
            play(priced(provider, matches, input_price=0, output_price=0), tmp_path)
    assert usage(tmp_path)["alpha"].cost is None


@pytest.mark.parametrize("typo", [1e-6, 1000, 0])
def test_corrected_prices_apply_to_what_was_set_aside_for_calls_of_unknown_cost(tmp_path, typo):
    def faults(request):
        return {2: DROP, 4: without_usage(request)}.get(request.number)

    def holds(out):
        tables = (
            f"SELECT reserved FROM {table} WHERE cost IS NULL" for table in ("calls", "unanswered")
        )
        return column(out, " UNION ALL ".join(tables))

    wrong = {name: price * typo for name, price in PRICES.items()}
    for name, prices in (("corrected", wrong), ("right", PRICES)):
        with FakeProvider(faults) as provider:
            play(priced(provider, 1, max_tokens=100, **prices), tmp_path / name, concurrency=1)
            play(priced(provider, 1, max_tokens=100), tmp_path / name, budget=1, reprice=True)
    assert holds(tmp_path / "corrected") == holds(tmp_path / "right")
    assert [0.004 < each < 0.1 for each in holds(tmp_path / "right")] == [True, True]


def test_a_price_may_be_corrected_along_with_the_sampling(tmp_path):
    with FakeProvider(bill := Billing()) as provider:
        stop_reason(priced(provider, 1, input_price=10_000), tmp_path, max_calls=3)
        play(priced(provider, 1, max_tokens=100), tmp_path, budget=1, reprice=True)
    assert usage(tmp_path)["alpha"].cost == pytest.approx(bill.total)


def test_a_probe_without_usage_is_sent_again_by_the_next_budgeted_run(tmp_path):
    with FakeProvider(lambda r: without_usage(r) if r.number == 0 else None) as provider:
        with pytest.raises(InputError, match="report no usage"):
            play(priced(provider, 1), tmp_path, budget=1)
        for matches in (1, 2):
            play(priced(provider, matches), tmp_path, budget=1)
    assert sum(request.is_probe for request in provider.requests) == 2


def test_a_lost_request_with_no_known_limit_is_owned_up_to(tmp_path):
    config = tmp_path / "run.toml"
    with FakeProvider(once(DROP)) as provider:
        alpha = f'spec = "{provider.spec("alpha")}"\ninput_price = 1\noutput_price = 1'
        config.write_text(f'games = ["HUPI"]\nmatches = 1\n[[players]]\n{alpha}')
        run = comity("run", config, "--player", "bot:liar", "--out", tmp_path / "run")
    assert "alpha's requests that got no reply may add an unknown sum" in run.stderr
    assert "up to" not in run.stderr


def test_money_spent_on_probes_that_all_failed_is_shown(tmp_path):
    used = {"prompt_tokens": 9, "completion_tokens": 9, "cost": 0.25}
    with FakeProvider(lambda request: completion(None, "content_filter", used)) as provider:
        run = comity("market", *players(provider.spec("alpha")), "--out", tmp_path)
    (row,) = [line.split() for line in run.stderr.splitlines() if line.startswith("alpha ")]
    assert (row[1:3], row[-1]) == (["0", "3"], "$0.7500")


def test_one_players_failed_probe_does_not_waste_anothers(tmp_path):
    def script(request):
        if request.model == "typo":
            return replace(error(404, "No such model"), delay=0.1)
        return replace(completion(legal_reply(request)), delay=0.4 * request.is_probe)

    with FakeProvider(script) as provider:
        with pytest.raises(InputError, match="typo: its model or address is unknown"):
            play(market(provider.spec("alpha"), provider.spec("typo")), tmp_path)
        play(market(provider.spec("alpha"), provider.spec("beta")), tmp_path)
    assert sum(each.is_probe and each.model == "alpha" for each in provider.requests) == 1
