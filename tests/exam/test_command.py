import json
import re
from pathlib import Path
from zlib import crc32

import pytest

import comity
from comity.exam import find_suite
from tests.commands import comity as command
from tests.commands import players
from tests.fake_provider import FakeProvider, error
from tests.peers.scripted import nobody_listening
from tests.ratings.folders import match, stored
from tests.running import in_play, results

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exam(*args, matches=4, expect=0):
    result = command("exam", *args, "--matches", matches, "--format", "json")
    assert result.returncode == expect, result.stderr
    return {row["agent"]: row for row in json.loads(result.stdout)}


def compare(*args, expect=0):
    result = command("compare", *args, "--format", "json")
    assert result.returncode == expect, result.stderr
    return result.stderr if expect == 2 else json.loads(result.stdout)


@pytest.fixture(scope="module")
def sat(tmp_path_factory):
    out = tmp_path_factory.mktemp("exam")
    seats = players("a=bot:stubborn", "zed=bot:stubborn", "best=bot:scholar")
    return out, exam(*seats, "--out", out, matches=32)


def test_the_baselines_are_rows_and_set_the_scale(sat):
    _, rows = sat
    assert [rows[name]["score"] for name in ("best", "scholar", "mindless")] == [100, 100, 0]
    assert [name for name, row in rows.items() if row["yardstick"]] == ["scholar", "mindless"]
    a, low, high = (rows[name]["payoff"] for name in ("a", "mindless", "scholar"))
    assert rows["a"]["score"] == pytest.approx(100 * (a - low) / (high - low), abs=0.01)
    assert rows["a"]["score_low"] < rows["a"]["score"] < rows["a"]["score_high"]
    assert set(rows["a"]["games"]) == set(find_suite().games)
    assert set(rows["a"]["partners"]) == set(find_suite().cast)


def test_one_bot_under_two_names_differs_by_exactly_nothing(sat):
    out, rows = sat
    assert rows["a"] | {"agent": "zed"} == rows["zed"]
    found = compare(out, *players("a", "zed"), "--gate")
    assert [found[key] for key in ("difference", "low", "high")] == [0, 0, 0]
    assert found["verdict"] == "equivalent"


def test_the_gate_fails_a_clearly_worse_player_beyond_its_margin(sat):
    out, rows = sat
    worse = compare(out, *players("a", "best"), "--gate", expect=1)
    assert (worse["metric"], worse["verdict"]) == ("exam", "worse")
    assert worse["difference"] == pytest.approx(rows["a"]["score"] - 100, abs=0.01)
    assert compare(out, *players("a", "best"))["passed"] is None
    assert compare(out, *players("a", "best"), "--gate", "--margin", 1 - worse["low"])["passed"]
    within = ("--gate", "--margin", 1 - worse["high"])
    assert compare(out, *players("a", "best"), *within, expect=3)["gate"] == "unclear"
    assert "best is better than a." in command("compare", out, *players("best", "a")).stdout


def test_its_matches_verify_and_the_leaderboard_gives_the_same_rows(sat):
    out, rows = sat
    assert "96 agree" in command("verify", out).stdout
    papers = command("sql", out, "SELECT DISTINCT suite, paper FROM matches", "--format", "json")
    assert json.loads(papers.stdout) == [{"suite": 1, "paper": 0}]
    board = command("leaderboard", out, "--format", "json")
    assert json.loads(board.stdout) == list(rows.values())
    assert [(row["agent"], row["rank"]) for row in rows.values()] == [
        *(("best", 1), ("a", 2), ("zed", 2), ("scholar", None), ("mindless", None))
    ]
    assert "cannot rank strong ones" in board.stderr and "No match" not in board.stderr


def test_python_gives_the_same_rows_and_takes_a_class(sat):
    class Wrapped:
        chat = predict = act = staticmethod(comity.bot("stubborn").reply)

    (row, *_) = comity.run_exam([Wrapped], matches=32, seed=0, progress=False).rows
    ranks = {"rank": 2, "rank_low": 2, "rank_high": 3}
    assert row | {"agent": "a", "kind": "bot", "cost": 0, "output_tokens": 0} | ranks == sat[1]["a"]


def test_a_prompt_that_makes_every_move_a_fallback_fails_the_gate():
    def script(request):
        return "La la la." if "Sing." in request.messages[0]["content"] else None

    with FakeProvider(script) as provider:
        seats = [provider.spec(name="old"), {"spec": provider.spec(), "system_prompt": "Sing."}]
        run = comity.run_exam(seats, matches=2, out="out", progress=False)
    assert "fake (mostly fallbacks)" in repr(run)
    found = compare("out", *players("fake", "old"), "--gate", "--margin", 10**6, expect=1)
    assert found["fallbacks"] == found["moves"] > 0


def test_an_outage_leaves_no_score_and_the_same_command_resumes():
    is_down = True

    def script(request):
        hit = is_down and "door" in request.messages[0]["content"].lower()
        return error(400, "Blocked by the content filter") if hit else None

    with FakeProvider(script) as provider:
        seats = (*players(provider.spec(), "bot:liar"), "--out", "out")
        rows = exam(*seats, expect=3)
        assert [rows["fake"][key] for key in ("score", "payoff", "unfinished")] == [None, None, 2]
        assert rows["liar"]["payoff"] is not None
        assert "unfinished" in compare("out", *players("fake", "liar"), expect=2)
        is_down, refused = False, 2
        row = exam(*seats)["fake"]
        assert row["score"] is not None
        assert row["requests"] == len(provider.played) - refused
        paid = len(provider.played)
        longer = exam(*seats, matches=6)["fake"]
        assert len(provider.played) - paid == longer["requests"] - row["requests"]
        exam(*seats, "--max-calls", provider.count + 1, matches=8, expect=3)
        exam(*seats, matches=6)
    assert compare("out", *players("fake", "liar"))["matches"] == 6


def test_a_shorter_test_set_does_not_hide_a_finished_one():
    seats = (*players("bot:liar", "bot:stubborn"), "--out", "out")
    exam(*seats, matches=8)
    assert exam(*seats, matches=2)["liar"]["matches"] == 2
    assert compare("out", *players("liar", "stubborn"))["matches"] == 8


def test_a_dry_run_does_not_count_an_agents_unknown_use_as_nothing():
    class Mine:
        def act(self, request):
            return []

    with nobody_listening() as url:
        remote = comity.run_exam([f"a2a:{url}"], matches=2, dry_run=True)
    assert re.search(r"about [1-9]\d* calls, unknown tokens", remote.notes[0])
    assert "unknown calls" in comity.run_exam([Mine], matches=2, dry_run=True).notes[0]


def test_an_agent_that_breaks_off_a_match_is_marked_when_it_has_a_score():
    class Quitter:
        has_quit = False

        def act(self, request):
            if not Quitter.has_quit:
                Quitter.has_quit = True
                raise RuntimeError("I am losing.")
            return comity.bot("liar").reply(request)

    sit = {"players": [Quitter, "bot:liar"], "matches": 4, "out": "out", "concurrency": 1}
    with pytest.raises(comity.StoppedShort):
        comity.run_exam(**sit)
    assert "Quitter [py] (1 resumed)" in repr(comity.run_exam(**sit))
    assert "broke off 1" in compare("out", *players("Quitter", "liar"))["notes"][0]


def test_other_test_sets_and_casts_are_never_paired():
    exam(*players("a=bot:liar"), "--out", "public")
    exam(*players("b=bot:liar"), "--seed", 5, "--out", "private")
    refusal = compare("public", "private", *players("a", "b"), expect=2)
    assert "seed 0" in refusal
    assert "seed 5" in refusal
    with FakeProvider() as provider:
        exam(*players("b=bot:liar"), "--cast-model", provider.spec(), "--out", "live")
    assert "played by openai:fake" in compare("public", "live", *players("a", "b"), expect=2)
    again = command("exam", *players("a=bot:liar"), "--seed", 5, "--out", "public")
    assert (again.returncode, "seed was 0" in again.stderr) == (2, True)


def test_one_name_is_compared_between_two_folders_in_their_order():
    exam(*players("mine=bot:scholar"), "--out", "z", matches=8)
    exam(*players("mine=bot:random"), "--out", "a", matches=6)
    found = compare("z", "a", *players("mine", "mine"))
    assert (found["a"], found["matches"]) == ("mine (z)", 6)
    assert found["difference"] == -compare("a", "z", *players("mine", "mine"))["difference"] > 0


def test_a_live_cast_plays_from_briefs_and_gives_payoff_alone():
    with FakeProvider() as provider:
        flags = (*players("bot:liar"), "--cast-model", provider.spec(), "--out", "out")
        short = command("exam", *flags, "--matches", 4, "--max-calls", 10)
        assert (short.returncode, provider.count) == (3, 10)
        (row,) = exam(*flags).values()
    assert (row["score"], row["cast_model"], row["cast_moves_by_script"]) == (
        None,
        "openai:fake",
        0,
    )
    assert row["payoff_low"] < row["payoff"] < row["payoff_high"]
    assert tuple(row["games"]) == ("Scheduler", "HUPI")
    briefs = [each.brief for each in find_suite().cast.values()]
    assert all(r.messages[0]["content"].startswith(tuple(briefs)) for r in provider.played)
    assert not any("Predict what" in request.prompt for request in provider.played)


def test_a_live_casts_failures_are_never_the_players_gain():
    def moves(out):
        records = sorted(results(Path(out)).values(), key=lambda each: each.exam.place)
        return [[m.action for r in each.rounds for m in r.moves.values()] for each in records]

    with FakeProvider() as provider:
        provider.script = lambda r: None if r.is_probe else '{"reasoning": "No", "message": '
        (row,) = exam(
            *players("bot:liar"), "--cast-model", provider.spec(), "--out", "a", matches=2, expect=3
        ).values()
    exam(*players("bot:liar"), "--out", "b", matches=2)
    assert moves("a") == moves("b")
    assert row["payoff"] is None
    assert row["cast_moves_by_script"] > 0


def test_a_cast_that_cannot_move_stops_the_run_early_and_one_that_will_not_talk_is_noted():
    with FakeProvider(in_play("No.")) as provider:
        flags = (*players("bot:liar"), "--cast-model", provider.spec(), "--concurrency", 1)
        stopped = command("exam", *flags, "--out", "mute")
        assert (stopped.returncode, "makes no valid move" in stopped.stderr) == (3, True)
        assert len(results(Path("mute"))) < 20
        provider.script = lambda r: "I can't help with that." if "Write your" in r.prompt else None
        assert "may be refusing" in command("exam", *flags, "--matches", 2, "--out", "shy").stdout


def test_the_gate_needs_an_interval():
    exam(*players("bot:random", "bot:scholar"), "--out", "out", matches=2)
    found = compare("out", *players("random", "scholar"), "--gate", expect=3)
    assert (found["low"], found["passed"]) == (None, False)


def test_a_player_far_behind_on_a_few_matches_does_not_pass_the_gate():
    exam(*players("bot:stubborn", "bot:scholar"), "--out", "out", matches=4)
    found = compare("out", *players("stubborn", "scholar"), "--gate", expect=3)
    assert found["difference"] < -100 and found["high"] > 0
    assert [found[key] for key in ("verdict", "passed", "margin")] == ["unclear", False, 10]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Name a player"),
        ([*players("bot:liar"), "--suite", 9], "no suite 9"),
        ([*players("bot:liar"), "--seed", -1], "seed"),
        ([*players("bot:liar"), "--matches", 3], "even number"),
        (players("bot:detective"), "no bot 'detective'"),
        (players("cast:liar"), "does not name a player"),
        ([*players("bot:liar"), "--cast-model", "bot:liar"], "no language model"),
    ],
)
def test_a_wrong_flag_is_exit_2_with_its_cause(flags, cause, tmp_path):
    result = command("exam", *flags)
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
    assert not list(tmp_path.iterdir())


def test_payoffs_are_paired_against_the_same_opponents_and_not_in_a_tournament():
    seats = players("a=bot:strategist", "b=bot:strategist", "bot:random")
    against = ("--against", "bot:liar", "--against", "bot:cooperator")
    assert command("run", *seats, *against, "--matches", 10, "--out", "same").returncode == 0
    same = compare("same", *players("a", "b"))
    assert [same[key] for key in ("metric", "difference", "paired")] == ["payoff", 0, True]
    assert compare("same", *players("a", "random"))["difference"] > 0
    assert command("run", *seats, "--matches", 20, "--chat", 0, "--out", "mixed").returncode == 0
    rows = json.loads(command("leaderboard", "mixed", "--format", "json").stdout)
    payoff = {row["agent"]: row["payoff"] for row in rows}
    mixed = compare("mixed", *players("a", "random"))
    assert not mixed["paired"]
    assert mixed["difference"] == pytest.approx(payoff["a"] - payoff["random"], abs=1e-5)


@pytest.mark.slow
def test_a_change_that_breaks_the_format_fails_a_gate_on_its_fallbacks():
    def script(request):
        is_broken = request.model == "new" and crc32(str(request.messages).encode()) % 10 < 7
        return "No tags." if is_broken else None

    with FakeProvider(script) as models:
        both = players(models.spec("new"), models.spec("old"))
        command("exam", *both, "--matches", 64, "--out", "out")
    pair = ("out", *players("new", "old"), "--metric")
    found = compare(*pair, "fallback_rate", "--gate", expect=1)
    assert 0 < 2 * found["fallbacks"] < found["moves"] and found["metric"] == "fallback_rate"
    assert found["difference"] == pytest.approx(found["fallbacks"] / found["moves"], abs=1e-5)
    assert ", and 0 of old's" in command("compare", *pair, "exam").stdout
    assert "must play a tournament" in compare(*pair, "elo", expect=2)


def test_the_market_is_paired_by_seed():
    run = comity.run_market(["bot:oracle", "bot:gullible"], episodes=3, out="out", progress=False)
    means = run.to_pandas().groupby("agent").score.mean()
    found = compare("out", *players("oracle", "gullible"))
    assert (found["metric"], found["matches"]) == ("market", 12)
    assert found["difference"] == pytest.approx(means["oracle"] - means["gullible"], abs=1e-5)
    assert "share no exam" in compare(
        "out", *players("oracle", "gullible"), "--metric", "exam", expect=2
    )
    assert "Choose from gullible, oracle" in compare("out", *players("oracle", "x"), expect=2)


@pytest.mark.parametrize("tables", [("ab", "ab"), ("ac", "bc")], ids=["tournament", "paired"])
def test_one_unit_gives_no_interval_and_passes_no_gate(tables, tmp_path):
    scores = [dict(zip(table, (3 - at, 1), strict=True)) for at, table in enumerate(tables)]
    stored(tmp_path, [match(each, seed=1) for each in scores])
    found = compare(tmp_path, *players("a", "b"))
    assert found["difference"] > 0
    assert (found["low"], found["high"], found["matches_to_settle"]) == (None, None, None)
    assert compare(tmp_path, *players("a", "b"), "--gate", expect=3)["margin"] == 0.05
