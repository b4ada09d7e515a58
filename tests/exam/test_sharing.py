"""An exported exam imports with its score, which is recomputed and never trusted."""

import json
from shutil import copytree

import pytest

from comity.bots import find_bot
from comity.bots.base import play_on
from comity.exam import find_suite
from comity.match import Match
from comity.store.agentbeats import game_entry
from comity.store.records import StoredMatch
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.report.pages import embedded
from tests.store.freeze import FORMATS


def ran(*command):
    result = comity(*command)
    assert result.returncode == 0, result.stderr
    return result


def board(*folders):
    rows = json.loads(ran("leaderboard", *folders, "--format", "json").stdout)
    return {row["agent"]: row for row in rows}


def exported(folder, file):
    ran("export", folder, "--format", "agentbeats", "--out", file)
    return json.loads(file.read_text())


def imported(document, out, name="theirs.json"):
    (file := out.parent / name).write_text(json.dumps(document, sort_keys=True))
    return ran("import", file, "--out", out)


def games(document):
    """By their place in the test set."""
    found = [game for entry in document["results"][:-1] for game in entry.values()]
    return sorted(found, key=lambda game: game["Comity"]["exam"]["place"])


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    out = tmp_path_factory.mktemp("exam") / "theirs"
    with FakeProvider(lambda request: "No idea." if len(request.raw) % 2 else None) as provider:
        ran("exam", *players(provider.spec("alpha")), "--matches", 8, "--out", out)
    return out


@pytest.fixture
def document(theirs, tmp_path):
    return exported(theirs, tmp_path / "exported.json")


def test_it_stands_beside_the_importers_own_with_the_same_metrics(theirs, document, tmp_path):
    ran("exam", *players("bot:liar"), "--matches", 8, "--out", mine := tmp_path / "mine")
    assert imported(document, mine).stderr == ""
    rows, due = board(mine), board(theirs)["alpha"]
    assert set(rows) == {"alpha", "liar", "scholar", "mindless"}
    assert rows["alpha"]["score"] is not None and rows["alpha"]["rank"] is not None
    differing = {key for key in due if rows["alpha"][key] != due[key]}
    assert differing <= {"kind", "output_tokens", "cost", "unconfirmed"} | {
        key for key in due if key.startswith("rank")
    }
    assert "alpha [imported]" in ran("leaderboard", mine).stdout
    compared = ran("compare", mine, *players("alpha", "liar"), "--format", "json")
    assert json.loads(compared.stdout)["matches"] == 8
    ran("verify", mine), ran("report", mine)
    profiles = embedded(mine / "report.html")["data"]["players"]
    assert {each["agent"]: each["kind"] for each in profiles} == {
        "alpha": "imported",
        "liar": "bot",
    }
    # It survives a second trip, and counts once beside the folder that it came from.
    imported(exported(mine, tmp_path / "again.json"), tmp_path / "third")
    assert board(tmp_path / "third")["alpha"]["score"] == due["score"]
    assert set(board(mine, theirs)) == set(rows)


def raise_a_score(document):
    games(document)[0]["Scores"]["alpha"] += 5


def drop_a_match(document):
    dropped = games(document)[-1]
    document["results"] = [each for each in document["results"] if dropped not in each.values()]
    document["results"][-1]["results"] = []


def repeat_a_match(document):
    first, second, *_ = games(document)
    second |= {key: first[key] for key in first if key != "GameID"}


def move_a_match(document):
    first, second, *_ = games(document)
    first["Comity"]["exam"]["place"], second["Comity"]["exam"]["place"] = 1, 0


def change_a_secret(document):
    origin = games(document)[0]["Comity"]
    secrets = json.loads(origin["secrets"])
    origin["secrets"] = json.dumps(dict(zip(secrets, reversed(secrets.values()), strict=True)))


def claim_another_seed(document):
    document["comity"]["exams"][0]["seed"] = "1"
    for game in games(document):
        game["Comity"]["exam"]["paper"] = "1"


def soften_the_cast(document):
    """A legal match with true scores, in which another bot took the cast's seat."""
    old, setup = games(document)[4], find_suite().setup(0, 4)
    agents = tuple(f"cast:{name}" if name else "alpha" for name in setup.cast)
    bots = [find_bot("cooperator" if name else "scholar") for name in setup.cast]
    record = play_on(Match(setup.spec), bots).record(agents)
    forged = game_entry(StoredMatch("0", record), old["GameID"])
    old |= {key: forged[key] for key in ("Rounds", "Scores")}


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (raise_a_score, "its scores are not those that its moves give"),
        (drop_a_match, "1 of its 8 matches are missing"),
        (repeat_a_match, "it takes a place in the test set that is not free"),
        (move_a_match, "it differs from the test set's setup in its cast"),
        (change_a_secret, "it differs from the test set's setup in its secrets"),
        (claim_another_seed, "it differs from the test set's setup in its seed"),
        (soften_the_cast, "the cast did not play as scripted in round 1"),
    ],
)
def test_a_tampered_file_gets_no_score(document, tmp_path, tamper, reason):
    tamper(document)
    out = tmp_path / "copy"
    assert reason in imported(document, out).stderr
    printed = comity("leaderboard", out, "--format", "json")
    assert "The exam of alpha in theirs.json gets no score" in printed.stderr
    assert json.loads(printed.stdout) == []
    assert reason in comity("compare", out, *players("alpha", "liar")).stderr


def test_two_takes_under_one_name_stay_apart(theirs, document, tmp_path):
    ran("exam", *players("alpha=bot:scholar"), "--matches", 8, "--out", other := tmp_path / "other")
    imported(document, out := tmp_path / "both", "one.json")
    imported(exported(other, tmp_path / "x.json"), out, "two.json")
    rows = board(out)
    assert rows["alpha (one.json)"]["score"] == board(theirs)["alpha"]["score"]
    assert rows["alpha (two.json)"]["score"] == 100


def test_a_settled_exam_keeps_its_wider_intervals(tmp_path):
    flags = ("--until-settled", "--margin", 200, "--out", out := tmp_path / "run")
    ran("exam", *players("bot:liar", "bot:stubborn"), *flags)
    imported(exported(out, tmp_path / "x.json"), tmp_path / "copy")
    assert board(tmp_path / "copy")["liar"]["score_low"] == board(out)["liar"]["score_low"]


@pytest.mark.parametrize("is_listed", [True, False])
def test_an_earlier_releases_exam_imports_and_a_live_casts_says_why_not(tmp_path, is_listed):
    for name in ("2-exam", "2-live-exam"):
        document = exported(copytree(FORMATS / name, tmp_path / name), tmp_path / "x.json")
        if not is_listed:  # as that release wrote the file
            del document["comity"]
        notes = imported(document, tmp_path / f"copy-{name}").stderr
        assert ("a model played its cast" in notes) == (name == "2-live-exam")
        ran("verify", tmp_path / f"copy-{name}")
    scores = [
        {a: r["score"] for a, r in board(tmp_path / n).items()} for n in ("2-exam", "copy-2-exam")
    ]
    assert scores[0] == scores[1]
