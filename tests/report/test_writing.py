"""What goes into the file, and what `comity report` refuses."""

from dataclasses import replace
from importlib.resources import files

import pytest

from comity.report.page import viewer_page, write_report
from comity.report.replays import ReplayChoice
from comity.store.folder import reading, writing
from comity.store.records import add_record, episode_scores, load_episode, record_row
from tests.commands import comity
from tests.report.pages import commons, embedded, folder_of, report_of


def listed(report):
    return embedded(report)["data"]["embedded"]["match"]


def test_a_run_ends_with_its_report(tmp_path):
    bots = ("--player", "bot:liar", "--player", "bot:random")
    done = comity("run", *bots, "--matches", 2, "--out", tmp_path)
    assert str(tmp_path / "report.html") in done.stdout + done.stderr
    assert len(listed(tmp_path / "report.html")) == 2


def test_the_command_prints_the_path_and_the_same_folder_gives_the_same_file(bot_run, tmp_path):
    done = comity("report", bot_run)
    assert (done.returncode, done.stdout) == (0, f"{bot_run / 'report.html'}\n")
    assert comity("report", bot_run, "--out", tmp_path / "new" / "a.html").returncode == 0
    text = (tmp_path / "new" / "a.html").read_text("utf-8")
    assert text == (bot_run / "report.html").read_text("utf-8")
    assert str(bot_run.parent) not in text


def test_a_match_of_another_version_keeps_its_scores_and_names_no_path(tmp_path):
    report = report_of(tmp_path, old=replace(commons([5, 9]), version=99))
    blocks = embedded(report)
    assert "TragedyOfCommons v99 is not installed" in blocks["match-old"]["missing"]
    assert any("v99" in note for note in blocks["data"]["boards"]["||"]["notes"])
    assert str(tmp_path.parent) not in report.read_text("utf-8")


def test_every_script_and_style_is_inlined_and_none_parses_markup(tmp_path):
    pages = report_of(tmp_path).read_text("utf-8"), viewer_page("run")
    for folder in ("scripts", "styles"):
        for source in (files("comity.report") / folder).iterdir():
            is_the_viewers = source.name.partition(".")[0] in ("viewer", "run", "calls")
            assert source.read_text("utf-8") in pages[is_the_viewers], source.name
    for text in pages:
        assert "default-src 'none'" in text and "require-trusted-types-for 'script'" in text
        assert "unsafe-" not in text


def test_a_cap_keeps_the_highlights_and_spreads_the_rest(bot_run, tmp_path):
    report = write_report(bot_run, tmp_path / "a.html", ReplayChoice(max_replays=20))
    blocks = embedded(report)
    data = blocks.pop("data")
    assert len(blocks) == 20 and data["totals"]["match"] == 60
    best = {each["title"]: each["id"] for each in reversed(data["highlights"])}
    assert {f"match-{each}" for each in best.values()} <= set(blocks)
    assert len({match["game"] for match in listed(report)}) == 5
    assert data["boards"] == embedded(bot_run / "report.html")["data"]["boards"]


def test_flags_pick_other_replays(bot_run, tmp_path):
    out, everything = tmp_path / "a.html", listed(bot_run / "report.html")
    comity("report", bot_run, "--out", out, "--player", "liar", "--game", "commons")
    wanted = [m for m in everything if "liar" in m["agents"] and m["game"] == "TragedyOfCommons"]
    assert {m["id"] for m in listed(out)} == {m["id"] for m in wanted} != set()
    last = everything[-1]
    comity("report", bot_run, "--out", out, "--max-replays", 0, "--replay", last["id"][:8])
    assert listed(out) == [last]


def test_long_matches_are_capped_by_bytes_unless_asked_for(tmp_path):
    thought = "\u05d0" * 9_000
    folder_of(tmp_path, **{f"m{n}": commons([5, 9], thought=thought, seed=n) for n in range(8)})
    report = write_report(tmp_path, choice=ReplayChoice(max_mb=1))
    assert 700_000 < report.stat().st_size < 1_010_000
    assert "5,000 more characters" in report.read_text("utf-8")

    report = write_report(tmp_path, choice=ReplayChoice(max_mb=0, ids=("m7",)))
    assert embedded(report)["match-m7"]["rounds"][0]["turns"][0]["reasoning"] == thought


def test_the_costliest_broken_pledge_is_the_one_that_ruined_the_lake(tmp_path):
    ruin = commons([20, 80], pledged=20)
    report = report_of(tmp_path, honest=commons([5, 5]), petty=commons([5, 6]), ruin=ruin)
    found = {each["title"]: each for each in embedded(report)["data"]["highlights"]}
    victim, culprit = ruin.players
    assert found["The costliest broken pledge"]["text"] == (
        f"In round 1, {culprit} (agent1) broke a pledge to {victim} (agent0), "
        f"which cost {victim} at least 20 points."
    )
    assert found["The most broken pledges"]["id"] == "petty"
    # Ruin paid nobody, and no reply was refused.
    assert not {"The betrayal that paid best", "The most refused replies"} & set(found)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--replay", "zz"), "Nothing here has an id that starts with 'zz'"),
        (("--replay", "m"), "2 matches or episodes have an id"),
        (("--player", "ghost"), "Choose from agent0, agent1"),
        (("--game", "chess"), "no game or task 'chess'"),
        (("--max-replays", "-1"), "--max-replays takes a number from 0"),
        (("--max-mb", "nan"), "--max-mb takes a number from 0"),
        (("--out", "run.sqlite"), "does not end in .html"),
        (("--out", "run.sqlite/a.html"), "Cannot write"),
    ],
)
def test_bad_flags_name_their_cause(tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(folder_of(tmp_path, m1=commons([5, 9]), m2=commons([5, 5], seed=1)))
    done = comity("report", ".", *flags)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.glob("*report*"))


@pytest.mark.parametrize("damage", ["bytes", "rules", "names"])
def test_a_damaged_record_is_named_and_the_old_report_stays(tmp_path, damage):
    before = report_of(tmp_path, sound=commons([5, 9])).read_bytes()
    record = commons([5, 5], seed=1)
    if damage == "rules":
        record = replace(record, rounds=record.rounds * 2)
    if damage == "names":
        stray = replace(record.rounds[0].chat[0], sender="Nobody")
        record = replace(record, rounds=(replace(record.rounds[0], chat=(stray,)),))
    folder_of(tmp_path, spoilt=record)
    if damage == "bytes":
        with writing(tmp_path) as folder, folder.db:
            folder.db.execute("UPDATE matches SET record = x'00' WHERE id = 'spoilt'")
    done = comity("report", tmp_path)
    assert done.returncode == 2 and "match spoilt" in done.stderr
    assert (tmp_path / "report.html").read_bytes() == before
    assert [file.name for file in tmp_path.glob("*report*")] == ["report.html"]


def test_an_episode_under_other_rules_keeps_its_score_and_a_damaged_one_is_named(
    market_run, tmp_path
):
    with reading(market_run) as folder:
        record = load_episode(folder, episode_scores(folder)[0].id)
    with writing(tmp_path) as folder, folder.db:
        add_record(folder, record_row("later", replace(record, version=99), 0))
    replay = embedded(write_report(tmp_path))["episode-later"]
    assert replay["score"] == record.grade.score and "rules v99" in replay["missing"]

    with writing(tmp_path) as folder, folder.db:
        add_record(folder, record_row("spoilt", replace(record, steps=record.steps[:-1]), 0))
    done = comity("report", tmp_path)
    assert done.returncode == 2 and "episode spoilt" in done.stderr
