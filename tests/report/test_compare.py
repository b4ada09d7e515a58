"""The page that compares two players, against `comity compare`."""

import json
import shlex
from itertools import pairwise, permutations
from shutil import copytree
from urllib.parse import urlencode

import pytest

from comity.providers.call import Outage
from comity.report.page import FULLY_COMPARED, write_report
from comity.store.folder import writing
from comity.store.outages import add_outage
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.ratings.folders import match, stored
from tests.report.contest import LARGE, SMALL
from tests.report.pages import column, embedded, fits, go, shown

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("contest", "exams")]


@pytest.fixture(scope="module")
def exams(tmp_path_factory):
    """One model does well in "a" and badly in "b". "c" and "live" are other test sets."""
    base = tmp_path_factory.mktemp("exams")
    with FakeProvider() as provider:
        sit = ("exam", "--matches", 4, *players(provider.spec("mine")))
        comity(*sit, "--out", base / "a")
        cast = ("--cast-model", provider.spec("actor"))
        comity(*sit, *players("bot:liar"), *cast, "--out", base / "live")
        provider.script = lambda request: None if request.is_probe else "No."
        comity(*sit, *players(provider.spec("twin")), "--out", base / "b")
    comity("exam", "--matches", 4, *players("bot:liar"), "--seed", 7, "--out", base / "c")
    return base


def said(page, metric, first, second):
    go(page, f"compare?{urlencode({'metric': metric, 'a': first, 'b': second})}")
    return page.locator(".comparison :is(h2, p, li, pre)").all_text_contents()


@pytest.mark.parametrize(
    ("kind", "metric", "field", "basis"),
    [
        ("exam", "exam", 4, "the same 32 matches of the exam"),
        ("arena", "payoff", 5, "a tournament of 60 matches"),
        ("against", "payoff", 4, "the same 12 matches"),
        ("market", "market", 5, "the same 8 episodes"),
    ],
)
def test_every_pair_reads_as_comity_compare(open_report, contest, kind, metric, field, basis):
    own = contest[kind]
    page = open_report(own.report, "compare", width=360)
    names = page.get_by_label("First").locator("option").all_text_contents()
    assert len(names) == field
    for pair in permutations(names, 2):
        lines = comity("compare", own.folder, *players(*pair)).stdout.splitlines()
        assert said(page, metric, *pair) == lines != []
    assert basis in said(page, metric, SMALL, LARGE)[2] and fits(page)

    found = json.loads(
        comity("compare", own.folder, *players(SMALL, LARGE), "--format=json").stdout
    )
    zero, low, high, value = page.locator(".difference").evaluate(
        """(chart) => [[".guide", "x1"], [".span", "x1"], [".span", "x2"], ["circle", "cx"]]
            .map(([part, key]) => chart.querySelector(part)[key].baseVal.value)"""
    )
    slope = (high - low) / (found["high"] - found["low"])
    due = [zero + slope * found[key] for key in ("low", "difference")]
    assert slope > 0 and [low, value] == pytest.approx(due, abs=0.01)
    assert "against cost" in shown(page)


def test_the_controls_pick_and_swap_a_pair_in_a_report_of_all_kinds(open_report, contest, tmp_path):
    folders = [contest[kind].folder for kind in ("arena", "exam", "market")]
    folders.append(copytree(folders[0], tmp_path / "copy"))
    page = open_report(write_report(folders, tmp_path / "a.html"), "market")
    page.get_by_role("link", name="Compare two players").click()
    page.get_by_label("First").select_option(SMALL)
    page.get_by_label("Second").select_option(LARGE)
    page.get_by_role("button", name="Swap").click()
    for metric in ("market", "payoff", "exam"):
        page.get_by_label("Results").select_option(metric)
        lines = comity("compare", *folders, *players(LARGE, SMALL), "--metric", metric).stdout
        assert page.locator(".comparison :is(h2, p, li)").all_text_contents() == lines.splitlines()
    # The copy counts once, and the second player's failures are told too.
    alone = comity("compare", folders[0], *players("liar", "Babbler")).stdout.splitlines()
    assert said(page, "payoff", "liar", "Babbler") == alone
    assert "of Babbler's" in alone[-1]


def test_what_compare_refuses_says_why(open_report, contest, exams, tmp_path):
    apart = stored(tmp_path / "apart", [match({"a": 3, "b": 1}), match({"c": 3, "d": 1})])
    broken_off = copytree(contest["market"].folder, tmp_path / "market")
    with writing(broken_off) as folder:
        query = "DELETE FROM episodes WHERE agent = 'prober' AND task LIKE 'resource%' RETURNING id"
        add_outage(folder, folder.db.execute(query).fetchall()[0][0], Outage("prober", "down"))
    folders = [apart, broken_off, exams / "a", exams / "c"]
    page = open_report(write_report(folders, tmp_path / "a.html"))
    for metric, pair, cause in (
        ("payoff", ("a", "d"), "no chain of matches"),
        ("market", ("oracle", "prober"), "broke off some episodes"),
        ("exam", ("mine", "liar"), "cannot be paired"),
    ):
        verdict, reason = said(page, metric, *pair)
        assert verdict == "They cannot be compared." and cause in reason
        assert reason in comity("compare", *folders, *players(*pair)).stderr


def test_a_tournament_of_pooled_versions_gives_no_verdict(open_report, tmp_path):
    stored(tmp_path, [match({"a": 3, "b": 1}, version=version) for version in (1, 99)])
    page = open_report(write_report(tmp_path, pool_versions=True))
    assert "different versions of HUPI" in said(page, "payoff", "a", "b")[1]
    assert "different versions of HUPI" in comity("compare", tmp_path, *players("a", "b")).stderr


def test_one_player_is_compared_between_two_folders(open_report, exams, tmp_path):
    folders = [exams / "a", exams / "b"]
    page = open_report(write_report(folders, tmp_path / "a.html"))
    assert {"mine (a)", "mine (b)"} < set(column(page, "Exam standings", "Player"))
    lines = comity("compare", *folders, *players("mine", "mine")).stdout.splitlines()
    assert said(page, "exam", "mine (a)", "mine (b)") == lines
    assert (
        "Choose from mine (a), mine (b)"
        in comity("compare", *folders, *players("mine", "twin")).stderr
    )
    # Two models that fail alike are level, and are not for that one bot.
    level = said(page, "exam", "mine (b)", "twin")
    assert "+0.0 points" in level[1] and "same bot" not in "".join(level)


def test_under_a_live_cast_the_exam_is_compared_in_payoff(open_report, exams):
    page = open_report(exams / "live" / "report.html")
    assert sorted(column(page, "Exam standings", "Player")) == ["liar", "mine"]
    lines = comity("compare", exams / "live", *players("mine", "liar")).stdout.splitlines()
    assert said(page, "exam", "mine", "liar") == lines and "in payoff" in lines[1]


def test_many_players_keep_their_pairs_few_and_get_the_command_for_the_rest(open_report, tmp_path):
    names = [f"it's {number}" for number in range(40)]
    stored(tmp_path, [match({a: 3, b: 1}) for a, b in pairwise(names)] * 2)
    report = write_report(tmp_path)
    (field,) = embedded(report)["data"]["comparisons"]
    assert len(field["pairs"]) == FULLY_COMPARED * (FULLY_COMPARED - 1) + 4 * (40 - FULLY_COMPARED)
    page, order = open_report(report), field["players"]
    assert order == column(page, "Standings", "Player")
    lines = comity("compare", tmp_path, *players(order[-1], order[0])).stdout.splitlines()
    assert said(page, "payoff", order[-1], order[0]) == lines
    *_, command = said(page, "payoff", order[-1], order[1])
    _, *arguments = shlex.split(command.replace("DIR", str(tmp_path)))
    assert f"{order[-1]} minus {order[1]}" in comity(*arguments).stdout
