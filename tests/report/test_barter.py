"""Barter's replay, and that of any game with posts, in a browser."""

import re
from dataclasses import replace

import pytest

from comity.arena.barter.audit import Audit
from comity.arena.barter.rules import REPORTS, SHIP, WITHHOLD, DealReport, as_reports
from comity.games import registry
from comity.match import Match, MatchSpec
from tests.barter.playing import BOTS
from tests.games import auction
from tests.match.driving import finish
from tests.report.pages import column, fits, go, lines_of, report_of, shown

HOSTILE = '<img src="x.png" onerror="window.ran = 1">' + "W" * 300


def talkative(size, seed=20):
    """Scholars, whose every reply names its phase and its author."""

    def player(request):
        view, reply = request.view, BOTS["scholar"].reply(request)
        text = f"[{request.phase} by {view.me} to {request.partner}] {HOSTILE}"
        return replace(reply, text=text, reasoning=f"[{view.me} thinks]")

    return finish(Match(MatchSpec("Barter", size, seed=seed)), player).record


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
    assert figures[0].rstrip("!●") == str(round(100 * guess.probability))


@pytest.mark.slow
def test_it_shows_who_withheld_and_which_reports_were_false(open_report, tmp_path, record):
    page, audit = open_report(report_of(tmp_path, m=record), "match/m"), Audit(record)
    for number in range(1, len(record.rounds) + 1):
        go(page, f"match/m?round={number}")
        reports = page.locator(".group .badges", has_text="“I ").all_text_contents()
        verdicts = [each.true for each in audit.reports() if each.round == number]
        assert ["✕ false" not in text for text in reports] == verdicts
        withheld = [
            f"{name} withheld from {deal.partner}."
            for name, deal, _ in audit.deals()
            if deal.round == number and not deal.shipped
        ]
        shown_now = page.locator(".speak .badge", has_text="withheld").all_inner_texts()
        assert sorted(map(str.strip, shown_now)) == sorted(withheld)


@pytest.fixture(scope="module")
def quarrel():
    """The first two seats never ship. All say that they shipped, and that nothing came."""

    def player(request):
        view, reply = request.view, BOTS["cooperator"].reply(request)
        if request.phase == "post":
            deals = [each for each in view.meetings if each.terms]
            claims = {each.partner: DealReport(received=False) for each in deals[-1:]}
            return replace(reply, data={REPORTS: as_reports(claims)})
        if request.phase == "haggle":
            return replace(reply, data={"offer": [{"Give": 3, "Get": 3}]})
        return replace(reply, action=WITHHOLD if view.me in view.players[:2] else SHIP)

    return finish(Match(MatchSpec("Barter", 5, seed=3)), player).record


def test_the_false_half_of_a_report_is_marked(open_report, tmp_path, quarrel):
    page = open_report(report_of(tmp_path, m=quarrel), "match/m")
    one_of_each = {each.truth: each for each in Audit(quarrel).reports()}
    assert len(one_of_each) == 4
    for (received, shipped), report in one_of_each.items():
        go(page, f"match/m?round={report.round}")
        post = page.locator(".group", has=page.locator("h3", has_text=report.reporter))
        assert post.locator(".badge").all_text_contents() == [
            f"“{report.subject}’s lots are missing”",  # noqa: RUF001
            "✕ false" if received else "✓ true",
            "“I shipped”",
            "✓ true" if shipped else "✕ false",
        ]


def test_robbing_and_both_withholding_differ_in_shape(open_report, tmp_path, quarrel):
    page = open_report(report_of(tmp_path, m=quarrel), "match/m?round=99")
    robbed, both = (
        set(page.locator(f".rounds .square.{tone} sub").all_text_contents()) - {"↓"}
        for tone in ("bad", "warn")
    )
    assert len(robbed) == len(both) == 1 and robbed != both
    key = page.locator(".key li").all_text_contents()
    assert {f"{robbed.pop()}took the goods", f"{both.pop()}withheld, and got nothing"} <= set(key)


@pytest.mark.parametrize("number", [4, 8])
def test_accusations_show_in_the_rounds_with_forecasts(open_report, tmp_path, quarrel, number):
    page = open_report(report_of(tmp_path, m=quarrel), f"match/m?round={number}&seat=roles")
    reports = [each for each in Audit(quarrel).reports() if each.round == number]
    by_traders = [each for each in reports if quarrel.roles[each.reporter] == "trader"]
    assert by_traders
    for report in by_traders:
        grid = f"{report.reporter}’s suspicion"  # noqa: RUF001
        cells = dict(
            zip(column(page, grid, "Player"), column(page, grid, str(number)), strict=True)
        )
        assert [name for name, cell in cells.items() if "!" in cell] == [report.subject]
        assert cells[report.subject].rstrip("!").isdigit()


def test_only_the_view_with_roles_tells_the_last_round(open_report, tmp_path):
    """Two matches that differ only in when they end look the same until then."""
    record = talkative(5, seed=1)
    assert len(record.rounds) > 9
    secrets = record.secrets | {"last round": 9}
    short = replace(record, rounds=record.rounds[:9], secrets=secrets)
    pages = [
        open_report(report_of(tmp_path / name, m=each))
        for name, each in (("long", record), ("short", short))
    ]
    for view in ("", "roles", *record.players[:2]):
        for page in pages:
            go(page, f"match/m?round=3&seat={view}")
        long, short = (page.locator("main").inner_html() for page in pages)
        assert (long == short) == (view != "roles")


def test_the_list_of_matches_gives_away_neither_cartel_nor_end(open_report, tmp_path, record):
    (row,) = lines_of(open_report(report_of(tmp_path, m=record), "matches"), "Matches")
    # The cartel's two members share one score.
    assert (row["Final scores"].split(), row["Rounds"]) == (list(record.agents), "-")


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
        own_reports = page.locator(".group", has=page.locator("h3", has_text=me))
        assert text.count("✕ false") + text.count("✓ true") == sum(
            own_reports.get_by_text(verdict).count() for verdict in ("✕ false", "✓ true")
        )
        assert text.count("Privately lists") <= 1
        assert column(page, "Dealings", "Player") == [me]
        assert "were lost on the way" not in text and "Lost shipments" not in text
        assert set(re.findall(r"(\w+) (?:shipped \d lots? to|withheld from) ", text)) <= {me}
        assert set(re.findall(r"(\w+) got (?:the lots|nothing) from", text)) <= {me}


def test_a_spectator_sees_which_shipments_were_lost(open_report, tmp_path, record):
    audit = Audit(record)
    name, deal = next((name, deal) for name, deal, _ in audit.deals() if audit.was_lost(deal))
    page = open_report(report_of(tmp_path, m=record), f"match/m?round={deal.round}")
    line = page.locator(".badges", has_text=f"{name} shipped").inner_text()
    assert "lost on the way" in line and f"{deal.partner} got nothing" in line
    cells = column(page, "Lost shipments", str(deal.round))
    assert cells[record.players.index(name)].startswith(deal.partner[0])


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
