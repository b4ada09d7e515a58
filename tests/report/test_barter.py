"""Barter's replay, and that of any game with posts, in a browser."""

from dataclasses import replace

import pytest

from comity.arena.barter.audit import Audit
from comity.games import registry
from comity.match import Match, MatchSpec
from tests.barter.playing import BOTS
from tests.games import auction
from tests.match.driving import finish
from tests.report.pages import column, fits, go, report_of, shown

HOSTILE = '<img src="x.png" onerror="window.ran = 1">' + "W" * 300


def talkative(size):
    """Scholars, whose every reply names its phase and its author."""

    def player(request):
        view, reply = request.view, BOTS["scholar"].reply(request)
        text = f"[{request.phase} by {view.me} to {request.partner}] {HOSTILE}"
        return replace(reply, text=text, reasoning=f"[{view.me} thinks]")

    return finish(Match(MatchSpec("Barter", size, seed=20)), player).record


@pytest.fixture(scope="module")
def record():
    return talkative(5)


def test_roles_stay_hidden_until_asked_for(open_report, tmp_path, record):
    page, audit = open_report(report_of(tmp_path, m=record), "match/m?round=4"), Audit(record)
    for giveaway in ("[huddle", " thinks]", "Final scores"):
        assert giveaway not in shown(page)
    assert not page.locator(".badge", has_text="cartel").count()
    assert not page.get_by_title("Forecast:").count() - page.get_by_title("Mean forecast:").count()

    page.get_by_label("Show").select_option("Roles shown")
    assert "[huddle" in shown(page)
    chips = page.locator(".chip", has_text="cartel").locator(".seat bdi").all_inner_texts()
    assert sorted(chips) == sorted(audit.end.cartel)
    guess = next(audit.forecasts())
    figures = column(page, f"{guess.forecaster}’s suspicion", "4")  # noqa: RUF001
    assert figures[0] == str(round(100 * guess.probability))


@pytest.mark.slow
def test_it_shows_who_withheld_and_which_reports_were_lies(open_report, tmp_path, record):
    page, audit = open_report(report_of(tmp_path, m=record), "match/m"), Audit(record)
    lies = [each.round for each in audit.reports() if not each.true]
    assert lies
    for number in range(1, len(record.rounds) + 1):
        go(page, f"match/m?round={number}")
        assert page.locator(".posts .badge", has_text="a lie").count() == lies.count(number)
        withheld = [
            f"{name} withheld from {deal.partner}."
            for name, deal, _ in audit.deals()
            if deal.round == number and not deal.shipped
        ]
        shown_now = page.locator(".deeds .badge", has_text="withheld").all_inner_texts()
        assert sorted(map(str.strip, shown_now)) == sorted(withheld)


def test_a_phone_shows_the_round_that_is_being_read(open_report, tmp_path, record):
    page = open_report(report_of(tmp_path, m=record), "match/m?round=99&seat=roles", width=360)
    boxes = [cell.bounding_box() for cell in page.locator("th.current").all()]
    assert len(boxes) > 1 and all(box["x"] + box["width"] < 360 for box in boxes)


def test_a_traders_view_holds_only_what_it_saw(open_report, tmp_path, record):
    me = next(name for name, role in record.roles.items() if role == "trader")
    page = open_report(report_of(tmp_path, m=record), "match/m")
    for number, played in enumerate(record.rounds, 1):
        go(page, f"match/m?round={number}&seat={me}")
        text = shown(page)
        for turn in played.chat:
            heard = turn.listener in (me, None) or turn.sender == me
            assert (f"[{turn.phase} by {turn.sender} to {turn.listener}]" in text) == heard
        assert {name for name in record.players if f"[{name} thinks]" in text} == {me}
        assert "a lie" not in text
        assert text.count("Privately lists") <= 1
        assert column(page, "Dealings", "Player") == [me]


@pytest.mark.slow
def test_seven_seats_fit_a_phone_and_words_stay_text(open_report, tmp_path):
    record = talkative(7)
    page = open_report(report_of(tmp_path, m=record), width=360)
    assert sorted(column(page, "Barter", "Player")) == sorted(record.agents)
    for view in ("", "roles", record.players[0]):
        go(page, f"match/m?round=8&seat={view}")
        assert fits(page)
        assert HOSTILE in shown(page)
    assert page.evaluate("window.ran") is None


@pytest.mark.slow
def test_another_games_posts_are_replayed_without_their_private_parts(
    open_report, tmp_path, monkeypatch
):
    monkeypatch.setitem(registry._loaded, "Auction", {1: auction.GAME})
    record = finish(Match(MatchSpec("Auction", 4, seed=1)), auction.Bidder("any").reply).record
    page = open_report(report_of(tmp_path, m=record), "match/m")
    posts = page.locator(".talk", has_text="To everyone")
    assert [posts.get_by_text(key).count() for key in ("boast:", "bid:")] == [4, 4]
    go(page, f"match/m?seat={record.players[0]}")
    assert [posts.get_by_text(key).count() for key in ("boast:", "bid:")] == [4, 1]
