"""Payoff where the plan fixes who sits in a match, as `--required` and `--against` do."""

import pytest

from comity.ratings import read_results
from comity.ratings.compare import compare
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
    assert lead(required).matches_to_settle is None
    assert "No match was played without stubborn" in rated(required)[1]
    assert "No match was played without" not in rated(required, many)[1]


@pytest.fixture(scope="module")
def against(tmp_path_factory):
    flags = ("--against", "bot:liar", "--against", "bot:stubborn", "--matches", 150, "--seed", 1)
    return run(tmp_path_factory.mktemp("against"), FIELD[:2], *flags, "--chat", 1)


def test_candidates_and_opponents_are_rated_against_those_whom_they_met(against):
    results, (rows, _) = read_results(against), rated(against)
    for agent, row in rows.items():
        earned = results.seats["payoff"][results.seats_of[agent]].mean()
        assert row.payoff.value == pytest.approx(earned, abs=0.03) and width(row.payoff) < 0.3
    assert abs(rows["cooperator"].benefit.value + rows["strategist"].benefit.value) < 0.1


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
