"""A dry run on a folder that is partly or wholly done."""

from pathlib import Path

import pytest

import comity
from comity.runs import estimate
from tests.fake_provider import FakeProvider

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
    monkeypatch.setattr(estimate, "_SAMPLE", 4)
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
