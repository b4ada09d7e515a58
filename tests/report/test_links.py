"""Addresses, focus and labels on the page, and what it shows of the exam, in a browser."""

import pytest

from comity.report.page import write_report
from tests.commands import comity, players
from tests.ratings.folders import match, stored
from tests.report.pages import column, go, lines_of, shown, tiles_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("exams")]

LLAMAS = [
    f"meta-llama/Meta-Llama-{v}-{size}-Instruct" for v in (3.1, 3.2) for size in ("8B", "70B")
]


@pytest.fixture(scope="module")
def exams(tmp_path_factory):
    base = tmp_path_factory.mktemp("exams")
    seats = players("gpt-5=bot:cooperator", "py:tests.ratings.agents:Babbler")
    comity("exam", *seats, "--seed", 0, "--matches", 32, "--out", base / "long")
    comity("exam", *players("bot:liar"), "--matches", 16, "--out", base / "short")
    return write_report([base / "long", base / "short"], base / "both.html")


def test_an_address_gives_what_was_meant_or_a_message(open_report, bot_run):
    page = open_report(bot_run / "report.html", "leaderboard?game=hupi")
    assert (
        page.get_by_label("Game").input_value() == "HUPI" and not page.get_by_role("alert").count()
    )
    go(page, "matches?game=hupi")
    assert set(column(page, "Matches", "Replay")) == {"HUPI"}
    go(page, "leaderboard?game=chess")
    assert "There is no “chess” here" in page.get_by_role("alert").inner_text()
    go(page, "compare?a=liar&b=nobody")
    assert "nobody" in page.get_by_role("alert").inner_text()
    assert not page.locator(".comparison").count()
    go(page, "compare?a=LIAR&b=random")
    assert "liar minus random" in shown(page)


def test_back_keeps_the_place_of_the_focus(open_report, bot_run):
    page = open_report(bot_run / "report.html")
    link = page.get_by_role("region", name="Head to head").get_by_role("link", name="liar")
    link.press("Enter")
    page.get_by_role("heading", name="liar").wait_for()
    page.go_back()
    page.get_by_role("heading", name="Leaderboard").wait_for()
    assert link.evaluate("(link) => link === document.activeElement")


def test_like_names_can_be_told_in_every_chart_and_typed_into_the_address(open_report, tmp_path):
    names = [*LLAMAS, *(f"model{n}of-a-very-long-name" for n in range(10))]
    records = [match({a: 1, b: 1}) for a in names for b in names if a < b]
    page = open_report(write_report(stored(tmp_path, records * 2)))
    headings = page.locator(".grid thead bdi").all_text_contents()
    assert {"…3.1-8B…", "…3.2-8B…", "…3.1-70B…"} < set(headings) and len(set(headings)) == 14
    # All the points coincide, so most labels find no room.
    labels = page.locator(".point text").all_text_contents()
    numbered = page.locator(".numbers bdi").all_text_contents()
    assert len(set(labels)) == 14 and len(numbered) == sum(map(str.isdigit, labels)) > 0
    go(page, f"player/{LLAMAS[0]}")
    assert page.locator("h1").inner_text() == LLAMAS[0]


def test_the_exam_shows_like_with_like_on_a_scale_that_can_be_seen(open_report, exams):
    page = open_report(exams, "exam")
    assert set(column(page, "Exam standings", "Player")) == {
        "gpt-5",
        "Babbler",
        "scholar",
        "mindless",
    }
    assert any("gpt-5 bot" in line["Player"] for line in lines_of(page, "Exam standings"))
    assert column(page, "By kind of partner", "Player")[-2:] == ["scholar", "mindless"]
    assert "mindless is not 0" in shown(page)
    page.get_by_label("Test set").select_option("1")
    assert column(page, "Exam standings", "Player") == ["liar", "scholar", "mindless"]


def test_an_exam_players_page_has_its_failures_and_no_weakest_partner_by_chance(open_report, exams):
    page = open_report(exams, "player/Babbler")
    assert int(tiles_of(page)["Format errors"].replace(",", "")) > 60
    assert "Weakest kind" not in shown(page)


def test_a_clearly_weakest_partner_links_to_its_matches(open_report, exams, monkeypatch):
    monkeypatch.setattr("comity.ratings.exam.worst_partner", lambda *_: "grudger")
    report = write_report(exams.parent / "long", exams.parent / "weakest.html")
    page = open_report(report, "player/Babbler")
    link = page.locator("section", has_text="Weakest kind").get_by_role("link")
    kind = link.inner_text()
    link.click()
    page.get_by_role("heading", name="Matches").wait_for()
    scores = [line["Final scores"] for line in lines_of(page, "Matches")]
    assert scores and all("Babbler" in each and f"cast:{kind}" in each for each in scores)
