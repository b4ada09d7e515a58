"""`--until-settled`, and a run folder that takes in another player."""

import json
import re
import signal
from collections import Counter
from itertools import pairwise
from random import Random
from shutil import copytree

import numpy as np
import pytest

import comity
from comity.errors import StoppedShort
from comity.runs.arena import arena_work
from comity.runs.batches import work_in
from comity.runs.board import FIRST_BLOCKS
from comity.runs.config import Tournament
from comity.stats import sequential, student
from tests.commands import ROOT, players
from tests.commands import comity as command
from tests.fake_provider import FakeProvider
from tests.running import column, exit_with, in_a_process, results, wait_for

BOTS = players("bot:random", "bot:cooperator", "bot:strategist")
QUICK = ("--game", "Scheduler", "--chat", 1)
SETTLED = ("--until-settled", "--margin", 0.15)


def printed(*arguments):
    result = command(*arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def run(*arguments, code=0):
    result = command("run", *arguments)
    assert result.returncode == code, result.stderr
    return result


def seats(records):
    return Counter(agent for record in records for agent in record.agents)


def compared(folder, first, second, *flags):
    return printed("compare", folder, *players(first, second), *flags)


def verdicts(folder, margin):
    """What `compare` says of every two neighbours on the leaderboard."""
    order = [row["agent"] for row in printed("leaderboard", folder) if row["rank"]]
    return [compared(folder, *pair, "--margin", margin)["verdict"] for pair in pairwise(order)]


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    out = tmp_path_factory.mktemp("settled")
    assert "Settled" in run(*BOTS, *QUICK, *SETTLED, "--out", out).stderr
    return out


def test_the_boundary_is_crossed_as_rarely_as_it_says_where_students_is_crossed_often():
    draws = np.random.default_rng(0).standard_normal((1000, 1500))
    count = np.arange(1, 1501)
    means = draws.cumsum(1) / count
    variances = ((draws**2).cumsum(1) - count * means**2)[:, 4:] / (count[4:] - 1)
    scores, freedom = abs(means[:, 4:]) / np.sqrt(variances / count[4:]), count[4:] - 1.0
    assert 0.02 < (scores > sequential(2).gap(freedom)).any(1).mean() <= 0.05
    assert (scores > student(freedom)).any(1).mean() > 0.4


def test_a_settled_run_has_a_verdict_on_all_neighbours_and_plays_no_more(settled, tmp_path):
    assert set(verdicts(settled, 0.15)) <= {"better", "equivalent"}
    out = copytree(settled, tmp_path / "again")
    run(*BOTS, *QUICK, *SETTLED, "--out", out)
    assert results(out) == results(settled)


def test_later_commands_know_that_the_run_looked_at_its_results(settled, tmp_path):
    forgetful = copytree(settled, tmp_path / "forgetful")
    column(forgetful, "DROP TABLE batches")
    for ask in (
        lambda out: compared(out, "random", "cooperator"),
        lambda out: {
            k.removeprefix("payoff_"): v for k, v in printed("leaderboard", out)[0].items()
        },
    ):
        wide, narrow = (found["high"] - found["low"] for found in map(ask, (settled, forgetful)))
        assert 1.4 < wide / narrow < 2.5
    assert "--until-settled" in command("leaderboard", settled).stdout


@pytest.mark.slow
def test_a_limit_exits_3_with_the_margin_reached_and_a_higher_one_goes_on_alike(settled, tmp_path):
    stopped = run(*BOTS, *QUICK, *SETTLED, "--matches", 25, "--out", tmp_path, code=3)
    assert len(results(tmp_path)) == 25 and "cooperator" in stopped.stdout
    assert "Raise" in stopped.stderr and "not settled at a margin of 0.15" in stopped.stderr
    run(*BOTS, *QUICK, *SETTLED, "--out", tmp_path)
    assert results(tmp_path) == results(settled)


def test_the_margin_that_is_said_to_be_reached_is_enough_and_a_little_less_is_not(tmp_path):
    twins = (*players("a=bot:random", "b=bot:random"), *QUICK, "--until-settled", "--out", tmp_path)
    said = run(*twins, "--matches", 45, code=3).stderr
    reached = float(said.split("The margin reached is ")[1].split()[0].rstrip("."))
    run(*twins, "--matches", 45, "--margin", reached * 0.9, code=3)
    run(*twins, "--matches", 45, "--margin", reached)


def test_a_settled_run_that_is_killed_at_random_gives_the_same_matches_and_table(tmp_path):
    with FakeProvider() as provider:
        flags = [*players(provider.spec("alpha"), "bot:cooperator", "bot:random"), "--chat", 0]
        flags += ["--game", "Scheduler", "--until-settled", "--margin", 0.2, "--max-calls", 10**5]
        run(*flags, "--out", tmp_path / "unbroken")
        needed, rng, out = provider.count, Random(1), tmp_path / "killed"
        assert column(tmp_path / "unbroken", "SELECT count(*) FROM batches")[0] > 3
        for share in sorted(rng.uniform(0.1, 0.9) for _ in range(4)):
            concurrency = ("--concurrency", rng.randint(1, 6))
            process = in_a_process(exit_with, "run", *flags, *concurrency, "--out", out)
            wait_for(lambda share=share: provider.count >= needed * (1 + share))
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL
        run(*flags, "--concurrency", 32, "--out", out)
    assert results(out) == results(tmp_path / "unbroken")
    assert printed("leaderboard", out) == printed("leaderboard", tmp_path / "unbroken")
    assert provider.count <= 2 * needed + 4 * 6


@pytest.mark.parametrize("part", ["run", "exam", "market"])
def test_a_paid_player_needs_a_limit_and_a_margin_must_be_above_0(part, tmp_path):
    with FakeProvider() as provider:
        paid = (part, *players(provider.spec(), "bot:random" if part != "market" else "bot:prober"))
        for flags, cause in [
            (["--until-settled"], "needs a limit"),
            (["--until-settled", "--max-calls", 9, "--margin", 0], "above 0"),
            (["--until-settled", "--max-calls", 9, "--margin", "nan"], "above 0"),
            (["--margin", 0.1], "needs --until-settled"),
            (["--gate", "fake"], "needs --until-settled"),
            (["--until-settled", "--max-calls", 9, "--gate", "nobody"], "exactly two players"),
        ]:
            refused = command(*paid, *flags, "--out", tmp_path / "out")
            assert refused.returncode == 2 and cause in refused.stderr, refused.stderr
        assert command(*paid, "--until-settled", "--margin", 1, "--dry-run").returncode == 0
        assert not provider.count and not (tmp_path / "out").exists()


def test_against_plays_each_candidate_only_as_far_as_its_place_needs(tmp_path):
    candidates = players("a=bot:cooperator", "b=bot:reciprocator", "c=bot:random")
    opponents = ("--against", "x=bot:cooperator", "--against", "y=bot:strategist")
    run(*candidates, *opponents, *QUICK, "--until-settled", "--out", tmp_path)
    played = seats(results(tmp_path).values())
    assert played["c"] < played["a"] == played["b"]
    assert verdicts(tmp_path, 0.05) == ["equivalent", "better"]


def test_the_exam_stops_as_soon_as_the_gate_can_tell(tmp_path):
    exam = comity.run_exam(["bot:scholar", "bot:stubborn"], until_settled=True, out=tmp_path)
    assert {row["matches"] for row in exam.rows} < {32, 64}
    assert command("compare", tmp_path, *players("scholar", "stubborn"), "--gate").returncode == 0
    assert command("compare", tmp_path, *players("stubborn", "scholar"), "--gate").returncode == 1


@pytest.mark.slow
def test_a_run_with_a_gate_stops_when_that_is_decided_and_not_when_the_order_is(tmp_path):
    versions = players("old=bot:cooperator", "new=bot:random")
    opponents = ("--against", "bot:reciprocator", "--against", "bot:strategist")

    def gate_after(out, first, second, *flags, code=0):
        margin = ("--margin", 0.5)
        run(
            *versions,
            *opponents,
            *QUICK,
            "--until-settled",
            *margin,
            *flags,
            "--out",
            out,
            code=code,
        )
        gate = command("compare", out, *players(first, second), *margin, "--gate")
        return gate.returncode, len(results(out))

    code, ordered = gate_after(tmp_path / "a", "new", "old")
    assert code == 3 and compared(tmp_path / "a", "new", "old")["verdict"] == "worse"
    limit = ("--matches", ordered // 2)
    assert gate_after(tmp_path / "a", "new", "old", "--gate", "new", *limit, code=3) == (3, ordered)
    code, decided = gate_after(tmp_path / "a", "new", "old", "--gate", "new")
    assert code == 0 and decided > ordered
    code, early = gate_after(tmp_path / "b", "old", "new", "--gate", "old")
    assert code == 0 and early < ordered


def test_a_budget_that_would_not_settle_level_players_is_warned_of_once(tmp_path):
    with FakeProvider() as provider:
        player = '[[players]]\nspec = "{}"\ninput_price = 1\noutput_price = 1\n'
        config = tmp_path / "run.toml"
        config.write_text("".join(player.format(provider.spec(name)) for name in "ab"))
        flags = (config, "--game", "Scheduler", "--chat", 0, "--out", tmp_path / "out")
        flags += ("--until-settled", "--margin", 0.1, "--budget", 0.3)
        said, dry = run(*flags, code=3).stderr, run(*flags, "--dry-run").stdout
    assert len(results(tmp_path / "out")) > FIRST_BLOCKS  # so it has looked in several batches
    (warned,) = re.findall(r"Evenly matched players would take about \$([\d.]+)", said)
    (needed,) = re.findall(r"raise --budget to about \$(\d+(?:\.\d+)?)", dry)
    assert float(warned) == pytest.approx(float(needed), rel=0.25)


def test_an_exam_that_stops_within_a_batch_keeps_the_result_of_those_before(tmp_path):
    with FakeProvider() as provider:
        exam = {"until_settled": True, "margin": 1, "out": tmp_path, "progress": False}
        with pytest.raises(StoppedShort, match="--matches"):
            comity.run_exam([provider.spec()], matches=32, **exam)
        with pytest.raises(StoppedShort, match="margin reached") as stopped:
            comity.run_exam([provider.spec()], max_calls=provider.count + 30, **exam)
    (row,) = (row for row in stopped.value.results.rows if row["kind"] != "bot")
    assert row["matches"] == 32 and row["score"] is not None


def test_the_market_settles_and_leaves_out_whom_it_does_not_rank(tmp_path):
    bots = ["bot:detective", "twin=bot:detective", "bot:heuristic", "bot:oracle"]
    settings = {"tasks": ["coalition_building"], "until_settled": True, "margin": 0.1}
    market = comity.run_market(bots, out=tmp_path, **settings)
    episodes = {row["agent"]: row["episodes"] for row in market.rows}
    assert episodes["oracle"] <= episodes["heuristic"] < episodes["detective"] == episodes["twin"]
    assert compared(tmp_path, "twin", "detective", "--margin", 0.1)["verdict"] == "equivalent"


@pytest.mark.slow
def test_a_player_joins_a_settled_folder_and_gets_most_of_the_new_matches(settled, tmp_path):
    out, before = copytree(settled, tmp_path / "board"), results(settled)
    run(*BOTS, *players("bot:stubborn"), *QUICK, "--until-settled", "--margin", 0.3, "--out", out)
    added = [record for job, record in results(out).items() if job not in before]
    assert before.items() <= results(out).items()
    assert seats(added)["stubborn"] > 0.8 * len(added)
    assert set(verdicts(out, 0.3)) <= {"better", "equivalent"}
    missing = run(*BOTS, *QUICK, *SETTLED, "--out", out, code=2)
    assert "stubborn, who is not named" in missing.stderr


@pytest.mark.parametrize("length", [(), ("--matches", 30)])
def test_a_player_joins_a_run_of_fixed_length_and_catches_up(length, tmp_path):
    run(*BOTS, *QUICK, *length, "--out", tmp_path)
    before, joined = results(tmp_path), (*BOTS, *players("bot:liar"), *QUICK, *length)
    foreseen = comity.run_arena(
        [*BOTS[1::2], "bot:liar"],
        games=["Scheduler"],
        chat=1,
        matches=length[1] if length else None,
        out=tmp_path,
        dry_run=True,
    )
    for _ in range(2):
        run(*joined, "--out", tmp_path)
        added = [record for job, record in results(tmp_path).items() if job not in before]
        level = seats(before.values()).total() / 3
        assert len(added) == seats(added)["liar"] == pytest.approx(level, abs=1)
    assert {row["agent"]: row["matches"] for row in foreseen.rows} == seats(added)
    assert "--until-settled" not in command("leaderboard", tmp_path).stdout
    run(*BOTS, *players("bot:liar"), *QUICK, "--matches", 90, "--out", tmp_path)
    assert len(results(tmp_path)) == 90


def test_the_dry_run_of_a_long_board_counts_the_new_players_share(tmp_path):
    settings = {"games": ["Scheduler"], "chat": 1, "out": tmp_path, "progress": False}
    comity.run_arena(BOTS[1::2], matches=12, **settings)
    foreseen = comity.run_arena([*BOTS[1::2], "bot:liar"], matches=2100, dry_run=True, **settings)
    counted = {row["agent"]: row["matches"] for row in foreseen.rows}
    plan = Tournament(players=[*BOTS[1::2], "bot:liar"], games=["Scheduler"], chat=1, matches=2100)
    jobs = work_in(tmp_path, plan, arena_work(plan)).jobs()
    assert counted == seats(jobs) - seats(results(tmp_path).values())


def test_a_player_joins_a_run_that_its_limit_stopped_and_no_call_is_made_twice(tmp_path):
    with FakeProvider() as provider:
        models = [provider.spec(name) for name in ("alpha", "beta", "gamma", "delta")]
        flags = ("--game", "HUPI", "--chat", 0, "--matches", 200, "--out", tmp_path)
        run(*players(*models[:3]), *flags, "--max-calls", 250, code=3)
        before = results(tmp_path)
        begun = set(column(tmp_path, "SELECT job FROM calls WHERE job NOT LIKE 'probe%'"))
        assert begun > before.keys()
        run(*players(*models), *flags, "--max-calls", 350, code=3)
    added = [record for job, record in results(tmp_path).items() if job not in before]
    assert seats(added)["delta"] >= len(added) - 1 > 5
    assert column(tmp_path, "SELECT count(*) FROM calls WHERE attempt = 0") == [provider.count]
    assert begun <= set(column(tmp_path, "SELECT id FROM matches"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((*BOTS, "--required", "random"), "would never settle"),
        ((*BOTS[:2], "--against", "bot:liar"), "needs two players"),
    ],
)
def test_a_run_that_could_never_settle_is_refused(flags, cause, tmp_path):
    assert cause in run(*flags, "--until-settled", "--out", tmp_path, code=2).stderr


def test_a_full_folder_takes_no_player_until_its_limit_is_raised(settled):
    flags = (*BOTS, *players("bot:liar"), *QUICK, *SETTLED, "--matches", 10, "--out", settled)
    assert "Raise --matches" in run(*flags, code=2).stderr


def test_an_unsettled_run_of_a_program_resumes_in_its_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copytree(ROOT / "examples", "examples")
    flags = (*players("py:examples.my_agent:Trusting", "bot:random"), *QUICK, "--until-settled")
    for matches in (4, 6):
        run(*flags, "--matches", matches, code=3)
    (folder,) = (tmp_path / "runs").iterdir()
    assert len(results(folder)) == 6


def test_other_settings_are_still_refused_on_a_board(settled):
    for flags in (("--seed", 1), ("--max-size", 2), ("--against", "bot:stubborn")):
        refused = run(*BOTS, *players("bot:liar"), *QUICK, *flags, "--out", settled, code=2)
        assert "other settings" in refused.stderr
