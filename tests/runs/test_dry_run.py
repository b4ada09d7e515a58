"""What a dry run foresees, and what a run says of its budget before it is spent."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

import comity
from comity.exam.suites import Suite
from comity.runs import estimate
from comity.runs.progress import Progress
from tests.commands import comity as command
from tests.fake_provider import FakeProvider, completion, legal_reply, usage_of
from tests.running import results
from tests.runs.billing import PRICES, Billing, thinking

RUNS = {
    "arena": (comity.run_arena, {"against": "bot:liar", "games": "HUPI", "chat": 0, "matches": 4}),
    "market": (comity.run_market, {"tasks": "resource_acquisition", "episodes": 3}),
    "exam": (comity.run_exam, {"matches": 2}),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("part", RUNS)
def test_a_dry_run_estimates_what_is_left(part):
    function, settings = RUNS[part]
    unit = "episodes" if part == "market" else "matches"

    def run(**more):
        model = {"spec": provider.spec(), "input_price": 1, "output_price": 1}
        return function([model], progress=False, concurrency=1, **settings, **more)

    with FakeProvider() as provider:
        whole = run(dry_run=True).rows[0]
        with pytest.raises(comity.StoppedShort) as stopped:
            run(max_calls=whole["calls"] * 4 // 5)
        paid = len(provider.played)
        dry = run(dry_run=True, max_calls=whole["calls"] - 1)
        left = dry.rows[0]
        assert 0 < left[unit] == whole[unit] - stopped.value.results.progress.finished < whole[unit]
        assert 0 < left["cost"] < whole["cost"]
        assert "for what is left" in repr(dry) and "would stop the run short" in repr(dry)
        assert len(provider.played) == paid
        run()
        assert left["calls"] == pytest.approx(len(provider.played) - paid, abs=2)
    dry = run(dry_run=True)
    assert [dry.rows[0][key] for key in (unit, "calls", "cost")] == [0, 0, 0]
    assert "Nothing is left" in repr(dry)


@pytest.mark.parametrize(("episodes", "left"), [(6, [0, 6]), (40, [34, 40])])
def test_a_plan_too_long_to_list_still_tells_its_players_apart(monkeypatch, episodes, left):
    monkeypatch.setattr(estimate, "_MOST_COUNTED", 4)
    monkeypatch.setattr(estimate, "_SAMPLE_A_PLAYER", 2)
    settings = {"tasks": "resource_acquisition", "out": "run", "progress": False}
    comity.run_market("bot:prober", episodes=6, **settings)
    dry = comity.run_market(
        ["bot:prober", "bot:gullible"], episodes=episodes, dry_run=True, **settings
    )
    assert [row["episodes"] for row in dry.rows] == left


def test_a_dry_run_refuses_the_folder_of_another_run_and_changes_nothing():
    settings = {"games": "HUPI", "out": "run", "progress": False}
    comity.run_arena(["bot:liar", "bot:random"], **settings)
    before = Path("run/run.sqlite").read_bytes()
    with pytest.raises(comity.InputError, match="seed was 0 and is now 1"):
        comity.run_arena(["bot:liar", "bot:random"], seed=1, dry_run=True, **settings)
    assert Path("run/run.sqlite").read_bytes() == before


def test_a_folder_whose_run_ended_before_it_stored_anything_has_all_left():
    Path("run").mkdir()
    Path("run/run.sqlite").touch()
    assert comity.run_market("bot:prober", out="run", dry_run=True).rows[0]["episodes"] == 80


@pytest.mark.parametrize(("budget", "is_warned"), [(1, True), (None, False)])
def test_a_budget_for_a_model_with_no_price_is_warned_of(budget, is_warned):
    dry = comity.run_exam(["openai:odd@http://127.0.0.1:9/v1"], dry_run=True, budget=budget)
    assert any("odd has no price" in note for note in dry.notes) == is_warned


def duel(provider, matches=20, player=PRICES, **settings):
    model = {"spec": provider.spec("alpha"), **player}
    fixed = {"games": "HUPI", "chat": 1, "progress": False, "out": "run"}
    return comity.run_arena([model, "bot:liar"], matches=matches, **fixed | settings)


def figure(pattern, said):
    return float(re.search(pattern, said)[1].replace(",", ""))


def test_a_model_that_is_set_to_reason_is_priced_with_its_thinking():
    with FakeProvider(thinking(1150)) as provider:
        plain, high, never, capped = (
            duel(provider, 2, PRICES | settings, dry_run=True).rows[0]
            for settings in (
                {},
                {"reasoning_effort": "high"},
                {"reasoning_effort": "none"},
                {"max_tokens": 300},
            )
        )
        spent = duel(provider, 2).progress.spent
    assert plain["thinking_cost"] == high["cost"] == pytest.approx(spent, rel=0.25)
    assert never["thinking_cost"] == plain["cost"] < capped["thinking_cost"] < spent / 2


@pytest.mark.parametrize("priced_by", ["the user", "the provider"])
def test_the_folders_calls_replace_the_assumptions(priced_by):
    def mostly_cached(request):
        text = legal_reply(request)
        sent = 2 * usage_of(request, text)["prompt_tokens"]  # a tokenizer that is twice as fine
        used = {"prompt_tokens": sent, "completion_tokens": 400}
        used["prompt_tokens_details"] = {"cached_tokens": sent * 9 // 10}
        if priced_by == "the provider":
            used["cost"] = (sent * 1.9 + 400 * 40) / 1e6
        return completion(text, usage=used)

    prices = PRICES | {"cached_input_price": 1} if priced_by == "the user" else {}
    with FakeProvider(mostly_cached) as provider:
        before = duel(provider, 2, prices).progress.spent
        dry, calls = duel(provider, 10, prices, dry_run=True), len(provider.played)
        after = duel(provider, 10, prices).progress.spent
    assert dry.rows[0]["cost"] == pytest.approx(after - before, rel=0.03)
    assert f"the {calls} calls in the folder" in repr(dry) and "assumes" not in repr(dry)


def test_what_is_left_is_estimated_at_todays_prices():
    with FakeProvider() as provider:
        duel(provider, 2)
        half = {name: price / 2 for name, price in PRICES.items()}
        old, new = (duel(provider, 10, each, dry_run=True).rows[0] for each in (PRICES, half))
    assert new["cost"] == pytest.approx(old["cost"] / 2)


def test_a_dry_run_says_how_many_matches_a_budget_buys_and_what_would_finish():
    with FakeProvider(Billing()) as provider:
        budget = 5 * duel(provider, 2).progress.spent
        whole, said = (repr(duel(provider, dry_run=True, budget=each)) for each in (99, budget))
        with pytest.raises(comity.StoppedShort) as stopped:
            duel(provider, budget=budget)
        duel(provider, budget=figure(r"raise --budget to about \$([\d.]*\d)", said))
    bought = figure(r"short, at about (\d+) matches", said)
    assert bought == pytest.approx(stopped.value.results.progress.finished, abs=1)
    widths = [float(each) for each in re.findall(r"±([\d.]+) in payoff", said)]
    assert widths[1] == pytest.approx(widths[0] * (20 / bought) ** 0.5, rel=0.15)
    assert "stop" not in whole


def test_the_advised_budget_allows_for_how_much_the_finished_matches_differ():
    def headroom(games):
        settings = {"games": games, "out": games[-1]}
        spent = duel(provider, 4, **settings).progress.spent
        dry = duel(provider, dry_run=True, budget=1.01 * spent, **settings)
        advised = figure(r"raise --budget to about \$([\d.]*\d)", repr(dry))
        return (advised - spent) / dry.rows[0]["cost"]

    with FakeProvider() as provider:
        assert headroom(["HUPI"]) < 1.35
        assert headroom(["HUPI", "Coalition", "Survivor"]) > 1.5


@pytest.mark.parametrize("share", [0.6, 1.3])
def test_a_run_heading_past_its_budget_says_so_early_and_once(monkeypatch, share):
    said = []
    with FakeProvider(thinking(400)) as provider:
        whole = duel(provider, out="whole").progress.spent
        provider.requests.clear()
        monkeypatch.setattr(
            Progress, "note", lambda _, text: said.append((text, len(provider.played)))
        )
        with suppress(comity.StoppedShort):
            duel(provider, budget=share * whole, concurrency=2)
    warnings = [(text, calls) for text, calls in said if "budget" in text]
    assert len(warnings) == (share < 1)
    for text, calls in warnings:
        assert calls < len(provider.played) / 2
        assert whole < figure(r"about \$([\d.]+) to finish", text) < 1.5 * whole


@pytest.mark.parametrize("part", ["run", "exam", "market"])
def test_a_budget_too_small_for_any_ranking_is_refused_before_any_call(part):
    with FakeProvider() as provider:
        prices = "".join(f"{name} = {price}\n" for name, price in PRICES.items())
        Path("run.toml").write_text(f'[[players]]\nspec = "{provider.spec()}"\n{prices}')
        others = ["--player", "bot:liar", "--game", "HUPI"] * (part == "run")
        refused = command(part, "run.toml", *others, "--budget", 0.01, "--out", "run")
        assert (refused.returncode, provider.count, Path("run").exists()) == (2, 0, False)
        assert "too small for any ranking" in refused.stderr
        least = figure(r"at least\s+\$([\d.]*\d)", refused.stderr)
        command(part, "run.toml", *others, "--budget", least, "--out", "run")
    assert len(results(Path("run"))) >= 2


def test_a_long_exam_is_estimated_without_dealing_it(monkeypatch):
    dealt, deal = [], Suite._drawn
    monkeypatch.setattr(Suite, "_drawn", lambda *given: dealt.append(1) or deal(*given))
    (row,) = comity.run_exam(["openai:any"], matches=100_000, dry_run=True).rows
    assert row["matches"] == 100_000 and len(dealt) < 3000
