"""Submissions as AgentBeats makes them, and the leaderboard queries over their files."""

import json
from collections import defaultdict
from contextlib import ExitStack
from statistics import fmean

import pytest

from comity.bots import find_bot
from comity.exam import find_suite, play_setup
from comity.serve.green.plan import read_plan
from comity.serve.green.results import AssessmentResults
from comity.store.agentbeats import read_results_file
from comity.store.folder import reading
from comity.store.records import StoredMatch, load_matches
from tests.commands import comity
from tests.exam.scores import grade
from tests.peers.gateway import query, submit
from tests.peers.processes import peer_client
from tests.peers.scripted import purple
from tests.reference import reference_file
from tests.servers import serving_command

BOTS = ("strategist", "liar", "cooperator", "stubborn", "random")


def expected_score(bot, seed, matches):
    return score_of(bot, find_suite().test_set(seed, matches))


def score_of(bot, setups):
    score = grade(setups, [play_setup(setup, find_bot(bot)) for setup in setups])
    return [score.value, score.low, score.high]


def score_in(row):
    return [row["score"], row["score_low"], row["score_high"]]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    with ExitStack() as stack:
        green = stack.enter_context(serving_command("green"))
        send = stack.enter_context(peer_client("sdk03"))
        agents = {name: stack.enter_context(purple(f"bot:{name}")) for name in BOTS}
        alone = {"agent": agents["strategist"]}
        return {
            "whole": submit(send, green, alone, folder / "whole.json", 1, num_instances=4, seed=5),
            "one": submit(send, green, alone, folder / "one.json", 3, num_instances=10),
            "five": submit(send, green, agents, folder / "five.json", 3, num_instances=8, chat=1),
        }


@pytest.mark.slow
def test_one_entrant_takes_the_exam_and_the_query_scores_its_shards_together(files, tmp_path):
    rows = {row["id"]: row for row in query("exam", *files.values())}
    assert rows.keys() == {"one-agent", "whole-agent"}
    shards = [
        each["exam"] for each in json.loads(files["one"].read_text())["results"] if "exam" in each
    ]
    setups = [
        find_suite(2).test_set(int(shard["seed"]), 10)[int(setup["place"])]
        for shard in shards
        for setup in shard["deals"]
    ]
    assert score_in(rows["one-agent"]) == pytest.approx(score_of("strategist", setups), abs=0.3)
    assert [rows["one-agent"][key] for key in ("suite", "paper", "matches")] == [2, "secret", 10]
    beside_the_rows = json.loads(files["whole"].read_text())["results"][-1]["exam"]
    assert score_in(beside_the_rows) == expected_score("strategist", 5, 4)
    assert "gets no score" in comity("import", files["one"], "--out", tmp_path / "shards").stderr
    assert comity("import", files["whole"], "--out", tmp_path / "whole").stderr == ""
    imported = json.loads(comity("leaderboard", tmp_path / "whole", "--format", "json").stdout)
    (score,) = (row["score"] for row in imported if not row["yardstick"])
    assert score == pytest.approx(expected_score("strategist", 5, 4)[0], abs=0.01)


@pytest.mark.slow
def test_five_entrants_play_a_tournament_that_the_queries_read_as_comity_does(files, tmp_path):
    payoffs = defaultdict(list)
    matches = read_results_file(files["five"]).matches
    for record in (match.record for match in matches):
        for agent, name in zip(record.agents, record.players, strict=True):
            payoffs[f"five-{agent}"].append(record.payoff(name))
    assert (len(matches), len(payoffs)) == (8, 5)
    rows = query("payoff", *files.values())
    means = {name: fmean(each) for name, each in payoffs.items()}
    assert {row["id"]: row["payoff"] for row in rows} == pytest.approx(means, abs=1e-3)

    assert comity("import", files["five"], "--out", tmp_path).returncode == 0
    ours = json.loads(comity("leaderboard", tmp_path, "--classic", "--format", "json").stdout)
    classic = {row["id"]: row for row in query("classic", *files.values())}
    assert len(classic) == len(ours)
    for row in ours:
        for figure in ("elo", "prediction", "transparency", "matches"):
            assert classic[f"five-{row['agent']}"][figure] == pytest.approx(row[figure], abs=1e-3)


@pytest.mark.slow
def test_every_file_imports_and_verifies(files, tmp_path):
    result = comity("import", *files.values(), "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert comity("verify", tmp_path).returncode == 0
    counted = comity("sql", tmp_path, "SELECT count(*) n FROM matches", "--format", "json")
    assert json.loads(counted.stdout) == [{"n": 4 + 10 + 8}]
    board = comity("leaderboard", tmp_path, "--format", "json")
    assert {row["agent"] for row in json.loads(board.stdout)} == set(BOTS)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "agents"), [("one", {"agent"}), ("five", set(BOTS))])
def test_the_published_query_reads_them(files, name, agents):
    rows = query(reference_file("agentbeats/leaderboard.sql"), files[name])
    assert {row["agent"].strip('"') for row in rows} >= agents


def exam_file(file, matches, shards, lost=()):
    """The score's part of a submission by a bot, played with no server."""
    results = []
    for index in range(shards):
        config = {"num_instances": matches, "shard_index": index, "num_shards": shards, "seed": 0}
        request = {"participants": {"a/b.c": "http://127.0.0.1:1"}, "config": config}
        plan = read_plan(json.dumps(request), 2000, index)
        finished = {
            game_id: StoredMatch(job.id, play_setup(job.setup, find_bot("liar")))
            for game_id, job in plan.jobs.items()
            if job.place.place not in lost
        }
        results.append(AssessmentResults(plan, finished, []).artifacts()["Results"])
    file.write_text(json.dumps({"participants": {"a/b.c": "id"}, "results": results}))
    return file


# Pairings of one pair are pooled: all of them, a single one, or none.
@pytest.mark.parametrize("pairs", [1, 2, *(n * len(find_suite().pairings) - 1 for n in (2, 3))])
def test_the_exam_query_gives_the_score_and_interval_of_comity_exam(tmp_path, pairs):
    (row,) = query("exam", exam_file(tmp_path / "a.json", 2 * pairs, 3))
    score, low, high = expected_score("liar", 0, 2 * pairs)
    slack = 0.06 + (high - low) / 4000 if pairs > 1 else 0.06  # rounding, and the fit to t
    assert score_in(row) == pytest.approx([score, low, high], abs=slack)
    assert (row["id"], row["fallback_percent"], row["outages"]) == ("id", 0, 0)


def test_the_exam_query_gives_no_score_while_a_match_is_missing(tmp_path):
    (row,) = query("exam", exam_file(tmp_path / "a.json", 8, 2, lost=[3]))
    assert (row["matches"], score_in(row)) == (8, [None] * 3)


@pytest.mark.slow
def test_an_exported_exam_comes_back_as_an_exam(tmp_path):
    sat, file, back = tmp_path / "sat", tmp_path / "exam.json", tmp_path / "back"
    paper = ("--seed", 2**60 + 1, "--matches", 10)
    assert comity("exam", "--player", "bot:liar", *paper, "--out", sat).returncode == 0
    assert comity("export", sat, "--format", "agentbeats", "--out", file).returncode == 0
    assert comity("import", file, "--out", back).stderr == ""
    assert "Imported 0 matches" in comity("import", file, "--out", sat).stdout
    marks = []
    for path in (sat, back):
        with reading(path) as folder:
            records = (match.record for match in load_matches(folder))
            marks.append({r.exam: (r.agents, r.predict_in, r.scores) for r in records})
    assert marks[0] == marks[1]
    assert any(len(set(agents)) < len(agents) for agents, *_ in marks[1].values())
    assert query("classic", file) == []
