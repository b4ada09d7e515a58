"""Ratings where a plan fixes who sits in a match, or where players had different plans."""

import pytest

from comity import InputError, run_exam, run_market
from comity.ratings import read_results
from comity.ratings.compare import compare
from comity.store.folder import writing
from tests.commands import comity
from tests.ratings.folders import rated, run, width

FIELD = ["bot:cooperator", "bot:strategist", "bot:liar", "bot:stubborn", "bot:random"]


def test_a_required_player_is_not_misjudged_with_confidence(tmp_path):
    def lead(*folders):
        return compare(read_results(folders), "stubborn", "random")

    flags = ("--matches", 500, "--chat", 1, "--seed", 1)
    truth = lead(run(tmp_path / "all", FIELD, *flags)).lead.value
    required = run(tmp_path / "required", FIELD, *flags, "--required", "stubborn")
    others = [each for each in FIELD if each != "bot:stubborn"]
    few, many = (run(tmp_path / str(n), others, "--matches", n, "--chat", 1) for n in (4, 150))
    for folders in ([required], [required, few], [required, many]):
        found = lead(*folders).lead
        assert found.low < truth < found.high and abs(found.value - truth) < 0.15, folders
    assert width(lead(required, many).lead) < width(lead(required).lead) / 2
    assert lead(required).matches_to_settle is None is lead(required, few).matches_to_settle
    assert "had fixed seats" in rated(required, few)[1]
    assert "No match was played without stubborn" in rated(required)[1]
    assert "payoffs uncertain" not in rated(required, many)[1]


@pytest.fixture(scope="module")
def against(tmp_path_factory):
    flags = ("--against", "bot:liar", "--against", "bot:stubborn", "--matches", 150, "--seed", 1)
    return run(tmp_path_factory.mktemp("against"), FIELD[:2], *flags, "--chat", 1)


def test_candidates_and_opponents_are_rated_against_those_whom_they_met(against):
    results, (rows, _) = read_results(against), rated(against)
    for agent, row in rows.items():
        earned = results.seats["payoff"][results.seats_of[agent]].mean()
        assert row.payoff.value == pytest.approx(earned, abs=0.03) and width(row.payoff) < 0.3
    kind, shrewd = rows["cooperator"].benefit, rows["strategist"].benefit
    assert kind.low > 0 > shrewd.high and kind.value == pytest.approx(-shrewd.value)


def test_a_candidate_is_not_told_apart_from_an_opponent(against):
    found = compare(read_results(against), "cooperator", "stubborn")
    said = " ".join(found.lines(gated=True))
    assert (found.verdict, found.gate) == ("unclear", "unclear")
    assert "enter both with --player" in said and "Play more" not in said


def test_an_import_keeps_the_opponents_also_when_it_is_passed_on(against, tmp_path):
    def shown(folder):
        return [(a, r.rank, r.payoff, r.benefit, r.opponent) for a, r in rated(folder)[0].items()]

    source = against
    for copy in (tmp_path / "first", tmp_path / "second"):
        comity("export", source, "--format", "agentbeats", "--out", f"{copy}.json")
        comity("import", f"{copy}.json", "--out", source := copy)
        assert shown(copy) == shown(against)


def test_two_matches_of_others_hardly_move_a_candidate(against, tmp_path):
    more = run(tmp_path, ["bot:cooperator", "bot:random"], "--matches", 2, "--chat", 1)
    before, after = (rated(*each)[0]["strategist"].payoff for each in ([against], [against, more]))
    assert after.value == pytest.approx(before.value, abs=0.02)


def test_one_bot_on_different_games_is_compared_on_those_that_both_played(tmp_path):
    def played(name, seed, *games):
        flags = [flag for game in games for flag in ("--game", game)]
        specs = [f"{name}=bot:cooperator", "bot:reciprocator", "bot:strategist"]
        return run(tmp_path / name, specs, *flags, "--matches", 120, "--chat", 1, "--seed", seed)

    both, one = played("both", 1, "Survivor", "Coalition"), played("one", 2, "Coalition")
    found = compare(read_results([both, one]), "both", "one")
    assert found.lead.low < 0 < found.lead.high and "counts: Coalition," in found.notes[0]
    assert "so one cannot be ranked fairly" in rated(both, one)[1]
    assert "fairly" not in rated(both)[1]
    with pytest.raises(InputError, match="different games or sizes"):
        compare(read_results([one, played("other", 3, "Survivor")]), "one", "other")


def test_more_episodes_of_one_task_do_not_tilt_a_market_comparison(tmp_path):
    def market(name, **settings):
        bots = ["bot:prober", "bot:gullible"]
        return run_market(bots, out=tmp_path / name, progress=False, **settings).folder

    whole, easy = market("a", episodes=4), market("b", episodes=40, tasks=["resource_acquisition"])
    alone, pooled = (compare(read_results(f), "prober", "gullible") for f in (whole, [whole, easy]))
    assert pooled.lead == alone.lead and "72 episodes on seeds" in pooled.notes[0]


def test_a_stopped_longer_exam_does_not_hide_a_finished_one(tmp_path):
    short, long = (
        run_exam(["bot:liar"], matches=n, out=tmp_path / str(n), progress=False).folder
        for n in (8, 12)
    )
    assert [t.match_count for t in read_results([short, long]).others] == [12 * 3]
    with writing(long) as folder, folder.db:
        folder.db.execute("DELETE FROM matches WHERE rowid = (SELECT max(rowid) FROM matches)")
    (table,) = read_results([short, long]).others
    assert (table.match_count, table.withheld) == (8 * 3, [])
