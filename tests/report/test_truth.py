"""What the page must not misstate, and how a reader finds the way, in a browser."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from shutil import copytree

import pytest

from comity.market import TASKS
from comity.match import MatchSpec, Reply
from comity.report.page import write_report
from comity.report.replays import COSTLIEST, ReplayChoice, match_highlights
from tests.commands import comity, players
from tests.fake_provider import FakeProvider, completion, legal_reply
from tests.match.driving import play
from tests.report.pages import (
    column,
    commons,
    embedded,
    fits,
    folder_of,
    go,
    lines_of,
    report_of,
    shown,
    tiles_of,
)
from tests.store.results import document, game, saved

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("contest", "model_market")]


@pytest.fixture(scope="module")
def model_market(tmp_path_factory):
    def script(request):
        response = completion(legal_reply(request))
        response.body["model"] = "tiny-1b"
        return response

    folder = tmp_path_factory.mktemp("model_market")
    with FakeProvider(script) as provider:
        models = players(provider.spec("big"), provider.spec("small"))
        flags = ("--task", next(iter(TASKS)), "--episodes", 1, "--allow-model-change")
        comity("market", *models, *flags, "--out", folder)
    return folder


def test_the_market_page_says_when_two_names_are_one_model(open_report, model_market):
    page = open_report(model_market / "report.html")
    assert "the server answered both with tiny-1b" in shown(page)


def coalition(later_share):
    """The first seat breaks off a deal, and gives the second `later_share` a round later."""

    def player(request):
        view = request.view
        first, (other,) = view.me == view.players[0], view.opponents
        share = 15 if view.round == 1 else later_share
        deal = {"Amount": 20 - share if first else share, "Partners": [other]}
        greed = {"Amount": 20} if first and view.round == 1 else {}
        guess = {"Amount": share if first else 20 - share, "Partners": []}
        return Reply(text="So.", pledge=deal, action=deal | greed, predictions={other: guess})

    return play(MatchSpec("Coalition", 2, chat=1), player).record


@pytest.mark.parametrize(("later_share", "costs"), [(15, []), (11, ["4 points."])])
def test_a_broken_pledge_costs_only_what_was_not_won_back(later_share, costs):
    found = [each for each in match_highlights(coalition(later_share)) if each.title == COSTLIEST]
    assert [" ".join(each.text.split()[-2:]) for each in found] == costs


def test_a_replay_shows_no_deficit_no_false_hit_and_no_missing_score(open_report, tmp_path):
    spec = MatchSpec("Survivor", 3, chat=0)
    victim = spec.names()[2]

    def gang_up(request):
        fires = request.view.me != victim and victim in request.view.active
        return Reply(action=[{"Target": victim, "Shots": 3}] if fires else [])

    records = {"ruin": commons([60, 60]), "deal": coalition(11), "duel": play(spec, gang_up).record}
    page = open_report(report_of(tmp_path, **records), "match/ruin")
    assert "ruined" in shown(page) and "Stock now" not in shown(page)
    go(page, "match/deal?round=2")
    assert "in part" in shown(page) and "✓ right" not in shown(page)
    go(page, "match/duel?round=4")
    page.get_by_text("Scores so far").click()
    assert column(page, "Scores", "Round 4") == ["1", "1", "0"]


def test_worth_reading_follows_the_filters_and_marks_its_pledge(open_report, bot_run, tmp_path):
    page = open_report(bot_run / "report.html", "leaderboard?game=Scheduler")
    assert set(page.locator("a.card small").all_text_contents()) == {"Scheduler"}
    text = page.locator("a.card", has_text=COSTLIEST).locator("p").text_content()
    page.get_by_role("link", name=COSTLIEST).click()
    marked = page.locator(".bubble.marked")
    assert f", {marked.locator('.speaker').text_content()} (" in text
    assert "broken" in marked.text_content() and 0 < marked.bounding_box()["y"] < 800

    few = write_report(bot_run, tmp_path / "few.html", ReplayChoice(max_replays=2))
    page = open_report(few)
    links = page.locator("a.card").evaluate_all("(all) => all.map((a) => a.hash.split(/[/?]/)[1])")
    assert links and {f"match-{each}" for each in links} <= set(embedded(few))


def test_back_returns_to_the_same_place_and_an_ids_start_is_enough(open_report, bot_run):
    page = open_report(bot_run / "report.html", "matches")
    short, link = column(page, "Matches", "Id")[40], page.locator("tbody a").nth(40)
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    page.get_by_text("Final scores").first.wait_for()
    page.get_by_text(f"match {short}").wait_for()
    page.go_back()
    page.get_by_role("heading", name="Matches").wait_for()
    assert page.evaluate("scrollY") == place > 0
    go(page, f"match/{short}")
    assert f"match {short}" in shown(page)


def test_focus_never_hides_under_the_first_column(open_report, bot_run):
    page = open_report(bot_run / "report.html", width=360)
    standings = page.get_by_role("region", name="Standings")
    standings.get_by_role("button", name="Matches").focus()
    for _ in range(5):
        page.keyboard.press("Shift+Tab")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        first = standings.locator("th").first.bounding_box()
        assert page.locator(":focus").bounding_box()["x"] >= first["x"] + first["width"]


def test_a_profile_claims_nothing_that_was_not_recorded(open_report, model_run, tmp_path):
    comity("import", saved(tmp_path / "a.json", document(game())), "--out", tmp_path / "imported")
    page = open_report(write_report(tmp_path / "imported"), "player/north")
    assert "Payoff" in tiles_of(page) and not {"Outages", "Pledges"} & set(tiles_of(page))
    folder = copytree(model_run, tmp_path / "run")
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute(
            "INSERT INTO unanswered (job, agent, sent) SELECT job, agent, 0 FROM calls"
            " WHERE agent = 'priced' AND job IN (SELECT id FROM matches) LIMIT 1"
        )
    page = open_report(write_report(folder), "player/priced")
    assert "may add an unknown sum" in shown(page)
    go(page, "leaderboard")
    costs = [line["Cost of 100 matches"] for line in lines_of(page, "Payoff against cost")]
    assert sorted(cost.lstrip("$0123456789. ") for cost in costs) == ["", "or more", "unknown"]


def test_an_exam_opens_on_its_own_page_and_a_copy_of_it_counts_once(open_report, contest, tmp_path):
    folder = contest["exam"].folder
    report = write_report([folder, copytree(folder, tmp_path / "copy")], tmp_path / "a.html")
    page = open_report(report, width=360)
    assert page.locator("nav a").all_inner_texts() == ["Exam", "Matches", "Compare", "Players"]
    names = column(page, "Exam standings", "Player")
    assert sorted(names) == sorted(row["agent"] for row in contest["exam"].rows)
    assert fits(page)


def test_several_folders_make_one_report(open_report, market_run, tmp_path, monkeypatch):
    one, other = commons([5, 9]), commons([9, 9])
    folders = [
        folder_of(tmp_path / "a", same=one, again=replace(one, seed=1)),
        folder_of(tmp_path / "b", same=other, again=replace(one, seed=1)),
        market_run,
    ]
    monkeypatch.chdir(tmp_path)
    assert comity("report", *folders).stdout == f"{tmp_path / 'report.html'}\n"
    assert str(tmp_path) not in (tmp_path / "report.html").read_text("utf-8")
    page = open_report(tmp_path / "report.html")
    assert column(page, "Standings", "Matches") == ["3", "3"]
    assert page.locator("nav a").all_inner_texts() == [
        "Leaderboard",
        "Matches",
        "Market",
        "Compare",
        "Players",
    ]
    for match_id, takes in (("same", ["5", "9"]), ("same-2", ["9", "9"])):
        go(page, f"match/{match_id}")
        assert column(page, "Moves", "Score") == takes
