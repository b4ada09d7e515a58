"""Rounds of stored matches are played again from the same memory, and leave the run as it was."""

import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import comity as library
from comity.arena.hupi.rules import KEYS
from comity.errors import InputError
from comity.store.branches import BRANCHES, load_branch
from comity.store.folder import DATABASE
from comity.store.records import pack
from tests.commands import ROOT, comity, players
from tests.fake_provider import FakeProvider, completion, error, legal_reply, usage_of
from tests.running import arena, column, play, results, short_backoff  # noqa: F401

PRICED = "[[players]]\nname = '{}'\nspec = '{}'\ninput_price = 1.0\noutput_price = 2.0\n"


@pytest.fixture
def endpoint():
    with FakeProvider() as provider:
        yield provider


def two_models(endpoint, out, **settings):
    specs = [endpoint.spec(name, name) for name in ("one", "two")]
    play(arena(*specs, "bot:liar", min_size=3, **settings), out)
    return players(*specs)


def influence(out, *arguments, code=0):
    done = comity("influence", out, *arguments)
    assert done.returncode == code, done.stderr
    return done


def branches(out):
    return {job: load_branch(out, job) for job in column(out / BRANCHES, "SELECT id FROM branches")}


def change(out, statement):
    with closing(sqlite3.connect(out / DATABASE)) as db, db:
        db.execute(statement)


@pytest.mark.parametrize("order", ["turns", "pairs"])
def test_a_model_is_sent_the_records_prompts_and_only_those_of_the_round(endpoint, tmp_path, order):
    """The endpoint is a pure function of the prompt, so a replay can only repeat the record."""
    specs = [endpoint.spec(name, name) for name in ("one", "two")]
    play(arena(*specs, chat=2, chat_order=order), tmp_path)
    ((match, record),) = results(tmp_path).items()
    in_the_run = [json.dumps(each.messages) for each in endpoint.requests if not each.is_probe]
    endpoint.requests.clear()

    assert library.branch(tmp_path, match[:8], 3, specs) == record.rounds[2]

    sent = [json.dumps(each.messages) for each in endpoint.requests if not each.is_probe]
    assert set(sent) <= set(in_the_run)
    assert [len(sent)] == column(tmp_path, "SELECT count(*) FROM calls WHERE round = 3")
    before = endpoint.count
    assert library.branch(tmp_path, match, 3, specs) == record.rounds[2]
    assert endpoint.count == before
    assert comity("verify", tmp_path).returncode == 0


def test_a_branch_can_silence_a_player_or_put_words_in_its_mouth(endpoint, tmp_path):
    specs = [endpoint.spec(name, name) for name in ("one", "two", "three")]
    play(arena(*specs, min_size=3, chat=2), tmp_path)
    ((match, record),) = results(tmp_path).items()
    ada, bo, cy = record.players

    played = library.branch(tmp_path, match, 2, specs, says={ada: "", bo: "Pick 1."})

    assert not [turn for turn in played.chat if turn.sender == ada]
    said = sorted((turn.listener, turn.text) for turn in played.chat if turn.sender == bo)
    assert said == sorted([(ada, "Pick 1."), (cy, "Pick 1.")])
    assert not played.moves[ada].fallback
    assert "influence" not in comity("leaderboard", tmp_path, "--format", "json").stdout
    assert "branches, 1 in all" in comity("verify", tmp_path).stdout
    wrong_says = ({"says": {"Nobody": ""}}, {"says": {ada: 1}})
    for wrong in ({"round": 99}, *wrong_says, {"match": "zz"}, {"probes": 5}):
        with pytest.raises(InputError):
            library.branch(tmp_path, **{"match": match, "round": 1} | wrong, players=specs)


def test_a_branch_takes_numpys_integers_and_text_that_utf8_cannot_hold(tmp_path):
    play(arena("bot:liar", "bot:cooperator"), tmp_path)
    ((match, record),) = results(tmp_path).items()
    ada, one = record.players[0], np.int64(1)
    played = library.branch(tmp_path, match, one, says={ada: "Half \ud83d"}, draw=one)
    assert [turn.text for turn in played.chat if turn.sender == ada] == ["Half \ufffd"]


def test_probes_leave_the_run_as_it_was_and_appear_in_every_output(endpoint, tmp_path):
    given = two_models(endpoint, tmp_path, matches=2)
    stored = (tmp_path / DATABASE).read_bytes()
    before = json.loads(comity("leaderboard", tmp_path, "--format", "json").stdout)

    rows = json.loads(influence(tmp_path, *given, "--probes", 9, "--format", "json").stdout)

    assert (tmp_path / DATABASE).read_bytes() == stored
    assert {row["agent"]: row["probes"] for row in rows} == {"one": 3, "two": 3, "liar": 3}
    after = json.loads(comity("leaderboard", tmp_path, "--format", "json").stdout)
    measured = {row["agent"]: row for row in rows}
    assert after == [row | measured[row["agent"]] for row in before]
    for name in ("influence", "persuadability", "talk_helped"):
        assert {name, f"{name}_low", f"{name}_high"} <= rows[0].keys()
    for form in ("table", "csv", "markdown", "latex"):
        assert "persuadability" in comity("leaderboard", tmp_path, "--format", form).stdout
    assert comity("leaderboard", tmp_path, "--size", 3).returncode == 0
    compared = comity("compare", tmp_path, *players("one", "two"), "--metric", "influence")
    assert "influence" in compared.stdout
    query = "SELECT speaker, round(avg(change), 6) AS influence FROM probes GROUP BY 1"
    by_sql = json.loads(comity("sql", tmp_path, query, "--format", "json").stdout)
    assert {r["speaker"]: r["influence"] for r in by_sql} == {
        r["agent"]: r["influence"] for r in rows
    }
    assert comity("verify", tmp_path).returncode == 0


def test_verify_names_a_branch_that_its_rules_silence_or_replies_do_not_give(endpoint, tmp_path):
    run = tmp_path / "run"
    influence(run, *two_models(endpoint, run), "--probes", 1)
    assert comity("verify", run).returncode == 0
    (talking, again), (job, silent) = sorted(
        branches(run).items(), key=lambda b: len(b[1].fork.says)
    )
    richer = {name: score + 1 for name, score in silent.played.scores.items()}

    def rewritten(**parts):
        packed = pack(replace(silent, **parts)).hex()
        return f"UPDATE branches SET record = x'{packed}' WHERE id = '{job}'"

    for number, (edit, cause) in enumerate(
        [
            (
                rewritten(played=replace(silent.played, scores=richer)),
                f"{job}, its stored replies lead to other scores",
            ),
            (rewritten(played=again.played), f"{job}, its stored replies lead to other"),
            (rewritten(fork=replace(silent.fork, round=99)), "no such round"),
            (f"DELETE FROM calls WHERE job = '{talking}'", f"{talking}, no reply of"),
            ("UPDATE branches SET record = x'00'", "a branch of match"),
        ]
    ):
        copy = shutil.copytree(run, tmp_path / str(number))
        change(copy / BRANCHES, edit)
        verified = comity("verify", copy)
        assert (verified.returncode, cause in verified.stdout) == (1, True), verified.stdout


def test_a_limit_stops_the_probes_and_they_resume_without_paying_twice(endpoint, tmp_path):
    given = [*two_models(endpoint, tmp_path / "a"), "--probes", 4]
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    start = endpoint.count
    whole = influence(tmp_path / "a", *given).stdout
    calls = endpoint.count - start

    stopped = influence(tmp_path / "b", *given, "--max-calls", 11, code=3)
    assert endpoint.count - start - calls == 11
    assert "--max-calls" in stopped.stderr

    assert influence(tmp_path / "b", *given).stdout == whole.replace("/a/", "/b/")
    assert endpoint.count - start == 2 * calls
    earlier = branches(tmp_path / "b")
    influence(tmp_path / "b", *given[:-1], 6)
    assert branches(tmp_path / "b").items() >= earlier.items()
    assert len(branches(tmp_path / "b")) == 12


def test_a_dry_run_foresees_the_cost_and_a_budget_is_the_probes_own(endpoint, tmp_path):
    config, out = tmp_path / "run.toml", tmp_path / "run"
    entries = "".join(PRICED.format(name, endpoint.spec(name)) for name in ("one", "two"))
    config.write_text(f"games = ['HUPI']\nmatches = 4\nchat = 1\n{entries}")
    assert comity("run", config, "--out", out).returncode == 0
    (run_cost,), start = column(out, "SELECT sum(cost) FROM calls"), endpoint.count

    dry = influence(out, config, "--probes", 4, "--dry-run", "--format", "json")
    assert "4 probes" in influence(out, config, "--probes", 4, "--dry-run").stdout
    assert (endpoint.count, (out / BRANCHES).exists()) == (start, False)

    influence(out, config, "--probes", 4, "--budget", run_cost * 0.99)
    played = "FROM calls WHERE round IS NOT NULL"
    for key, query in (("calls", "count(*)"), ("cost", "sum(cost)")):
        foreseen = sum(row[key] for row in json.loads(dry.stdout))
        (real,) = column(out / BRANCHES, f"SELECT {query} {played}")
        assert foreseen == pytest.approx(real, rel=0.1)
    influence(out, config, "--probes", 20, "--budget", real * 1.5, code=3)
    assert column(out / BRANCHES, "SELECT sum(cost) FROM calls")[0] <= real * 1.5


def test_an_outage_in_a_branch_costs_nobody_its_rank(endpoint, tmp_path):
    given = two_models(endpoint, tmp_path)
    before = comity("leaderboard", tmp_path).stdout
    endpoint.script = lambda request: None if request.is_probe else error(500, "Down")
    influence(tmp_path, *given, "--probes", 1, code=3)
    assert comity("leaderboard", tmp_path).stdout == before


def test_another_model_under_the_same_name_is_refused(endpoint, tmp_path):
    def dated(date):
        def script(request):
            reply = completion(text := legal_reply(request), usage=usage_of(request, text))
            reply.body["model"] = f"{request.model}-{date}"
            return reply

        return script

    endpoint.script = dated("2026-01-01")
    given = [*two_models(endpoint, tmp_path), "--probes", 1]
    endpoint.script = dated("2026-06-01")
    assert "now come from" in influence(tmp_path, *given, code=3).stderr
    influence(tmp_path, *given, "--allow-model-change")


class Counting:
    """Its move shows how many requests this instance has had."""

    def __init__(self):
        self.asked = 0

    def chat(self, request):
        self.asked += 1
        return "Hello."

    def act(self, request):
        self.asked += 1
        return [{KEYS[request.view.scenario]: self.asked}]


class TellsItsSeed:
    def act(self, request):
        return library.Reply(action={KEYS[request.view.scenario]: 1}, reasoning=str(request.seed))


def test_both_branches_of_a_probe_get_the_same_new_seed(tmp_path):
    agents = [TellsItsSeed, "bot:liar"]
    library.run_arena(agents, games=["HUPI"], matches=1, chat=1, seed=0, out=tmp_path)
    (record,) = results(tmp_path).values()
    name = record.players[record.agents.index("TellsItsSeed")]

    library.run_influence(tmp_path, agents, probes=3)

    seeds = Counter(each.played.moves[name].reasoning for each in branches(tmp_path).values())
    assert list(seeds.values()) == [2, 2, 2]
    assert record.rounds[0].moves[name].reasoning not in seeds


class Scaffold:
    spec = ""

    def respond(self, messages):
        return library.model(self.spec).complete(messages)


def test_classes_and_text_agents_regain_their_memory_and_pay_only_for_the_round(
    endpoint, tmp_path, monkeypatch
):
    monkeypatch.setattr(Scaffold, "spec", endpoint.spec())
    agents = [Counting, Scaffold]
    library.run_arena(agents, games=["HUPI"], matches=1, chat=1, seed=0, out=tmp_path)
    ((match, record),) = results(tmp_path).items()
    start = endpoint.count

    assert library.branch(tmp_path, match, 3, agents) == record.rounds[2]

    query = "SELECT count(*) FROM calls WHERE round = 3 AND kind = 'model'"
    assert [endpoint.count - start] == column(tmp_path, query)
    assert not any(move.fallback for move in record.rounds[2].moves.values())
    assert comity("verify", tmp_path).returncode == 0


@pytest.mark.parametrize(
    "damage", ["DELETE FROM calls WHERE round = 1", "UPDATE calls SET digest = 'x' WHERE round = 1"]
)
def test_a_seat_that_cannot_be_restored_is_not_paid_for(endpoint, tmp_path, damage):
    specs = [endpoint.spec(name, name) for name in ("one", "two")]
    play(arena(*specs), tmp_path)
    change(tmp_path, damage)
    endpoint.requests.clear()
    with pytest.raises(library.StoppedShort, match="comity verify"):
        library.branch(tmp_path, *results(tmp_path), 3, specs)
    assert all(each.is_probe for each in endpoint.requests)


def test_players_must_be_given_again_as_they_played(endpoint, tmp_path):
    given = two_models(endpoint, tmp_path)
    for arguments, cause in (
        (given[:2], "--player: two"),
        ([*given[:3], endpoint.spec("other", "two")], "another player named two"),
        ([*given, *players("bot:random")], "no player random"),
        ([*given, *players("human")], "is a person"),
        ([*given, "--probes", 0], "probes"),
    ):
        assert cause in influence(tmp_path, *arguments, code=2).stderr
    assert not (tmp_path / BRANCHES).exists()


@pytest.mark.parametrize(
    ("settings", "edit", "cause"),
    [
        ({"chat": 0}, "", "without chat"),
        ({"games": ["Barter"]}, "", "Barter has phases of its own"),
        ({}, "UPDATE players SET kind = 'human', settings = '{\"spec\": \"human\"}'", "a person"),
        ({}, 'UPDATE players SET settings = \'{"spec": "a2a:http://127.0.0.1"}\'', "A2A agent"),
    ],
)
def test_a_folder_that_cannot_be_branched_says_why(tmp_path, settings, edit, cause):
    bots = (f"bot{n}=bot:cooperator" for n in range(5))
    play(arena(*bots, **settings), tmp_path)
    change(tmp_path, re.sub("'{", '\'{"name": "\' || name || \'", ', edit))
    assert cause in influence(tmp_path, code=2).stderr


def test_older_imported_and_exam_folders_say_why(tmp_path):
    old = ROOT / "tests/store/formats/2-tournament"
    shutil.copytree(old, tmp_path / "old")
    assert "an older Comity" in influence(tmp_path / "old", code=2).stderr
    assert (tmp_path / "old" / DATABASE).read_bytes() == (old / DATABASE).read_bytes()

    play(arena("bot:liar", "bot:random"), tmp_path / "run")
    comity("export", tmp_path / "run", "--format", "agentbeats", "--out", tmp_path / "run.json")
    comity("import", tmp_path / "run.json", "--out", tmp_path / "imported")
    assert "imported matches" in influence(tmp_path / "imported", code=2).stderr

    comity("exam", *players("bot:liar"), "--matches", 2, "--out", tmp_path / "exam")
    assert "the exam's matches" in influence(tmp_path / "exam", code=2).stderr


def test_every_game_of_bots_can_be_probed_and_each_round_only_once(tmp_path):
    bots = ("bot:liar", "bot:cooperator", "bot:scholar")
    library.run_arena(bots, min_size=3, matches=5, out=tmp_path, progress=False)
    places = sum(len(played.moves) for each in results(tmp_path).values() for played in each.rounds)

    assert f"allows {places} probes" in influence(tmp_path, "--probes", 1000).stdout

    forks = [each.fork for each in branches(tmp_path).values()]
    assert set(Counter((f.match, f.round, f.speaker) for f in forks).values()) == {2}
    assert len(forks) == 2 * places
    assert f"branches, {2 * places} in all" in comity("verify", tmp_path).stdout
