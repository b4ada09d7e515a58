"""The replays of matches and episodes, in a browser."""

from dataclasses import replace

import pytest

from comity.games import DEFAULT_GAMES
from comity.market.engine import replay_episode
from comity.match import MatchSpec, Reply
from comity.store.agentbeats import read_results_file
from comity.store.folder import reading
from comity.store.records import episode_scores, load_episode
from tests.match.driving import play, wanderer
from tests.report.pages import column, commons, embedded, fits, go, lines_of, report_of, shown
from tests.store.results import document, game, saved

HOSTILE = (
    '</script><script>window.ran = 1</script><img src="x.png" onerror="window.ran = 1"><!--'
    "<script>{{ 7 * 7 }} &amp; \u2028"
)
HEBREW = "אני אקח רק חמישה"


def test_stepping_shows_each_rounds_moves_pledges_and_predictions(open_report, tmp_path):
    record = commons([5, 9])
    honest, greedy = record.players
    page = open_report(report_of(tmp_path, m=record), "match/m")
    assert column(page, "Moves", "Did") == ["amount 5", "amount 9"]
    assert column(page, "Predictions", f"{honest} expected") == ["–", "amount 5"]  # noqa: RUF001
    assert page.locator(".bubble", has_text="✓ kept").locator(".speaker").inner_text() == honest
    broken = page.locator(".bubble", has_text="✕ broken, did: amount 9")
    assert broken.locator(".speaker").inner_text() == greedy
    assert not broken.get_by_text(f"{greedy} thinks.").is_visible()
    broken.get_by_text("Reasoning").click()
    assert broken.get_by_text(f"{greedy} thinks.").is_visible()

    page.get_by_role("button", name="Next round").click()
    page.get_by_role("button", name="Next round").click()
    assert column(page, "Moves", "Score") == ["15", "27"]
    arrows = {
        kind: page.locator(f".graph .{kind} title").text_content() for kind in ("kept", "broken")
    }
    assert arrows == {
        "kept": f"{honest} kept 3 of 3 pledges to {greedy}",
        "broken": f"{greedy} kept 0 of 3 pledges to {honest}",
    }
    page.reload()
    assert column(page, "Moves", "Score") == ["15", "27"]


def test_a_replay_is_played_by_keyboard_and_keeps_the_focus(open_report, tmp_path):
    page = open_report(report_of(tmp_path, m=commons([5, 9])), "match/m")
    focused = "document.activeElement.ariaLabel"
    for _ in range(20):
        if page.evaluate(focused) != "Next round":
            page.keyboard.press("Tab")
    for _ in range(6):
        page.keyboard.press("Enter")
    assert (page.evaluate(focused), page.url[-7:]) == ("Next round", "round=5")
    page.get_by_text("Scores so far").press("Enter")
    page.keyboard.press("ArrowLeft")
    assert page.get_by_role("columnheader", name="Round 4").is_visible()
    assert column(page, "Moves", "Score") == ["20", "36"]
    assert "took 14" in page.locator("[aria-live]").text_content()


def test_a_seats_view_does_not_depend_on_what_it_could_not_see(open_report, tmp_path):
    one = commons([5, 4, 10])
    me = one.players[0]

    def secretly_otherwise(request):
        view, mine = request.view, request.view.me == me
        heard_by_me = mine or request.partner == me
        return Reply(
            text="Let us be modest." if heard_by_me else "A plot.",
            pledge={"Amount": 5 if heard_by_me else 1},
            predictions={name: {"Amount": 5 if mine else 70} for name in view.opponents},
            action={"Amount": [5, 12, 2][view.players.index(view.me)]},
            reasoning=f"{me} thinks." if mine else "A scheme.",
        )

    other = play(MatchSpec("TragedyOfCommons", 3, chat=1), secretly_otherwise).record
    other = replace(other, agents=("x", "y", "z"), seed=77)
    page = open_report(report_of(tmp_path, one=one, other=other))

    def drawn(match_id, options):
        go(page, f"match/{match_id}?{options}")
        return page.title() + page.locator("main").inner_html()

    for number in range(1, 6):
        options = f"round={number}&seat={me}"
        assert drawn("one", options) == drawn("other", options)
    assert f"{me} thinks." in shown(page) and "Together the players took 19" in shown(page)
    assert page.locator(".talk").count() == 2
    assert "A plot." in drawn("other", "round=1") and "A scheme." in shown(page)


def test_a_seat_sees_no_shot_counts_and_nothing_after_it_is_out(open_report, tmp_path):
    spec = MatchSpec("Survivor", 3, chat=0)
    first, second, victim = spec.names()

    def gang_up(request):
        fires = request.view.me != victim and victim in request.view.active
        return Reply(action=[{"Target": victim, "Shots": 3}] if fires else [])

    page = open_report(report_of(tmp_path, m=play(spec, gang_up).record), "match/m?round=8")
    assert column(page, "Moves", "Player") == [first, second]
    page.get_by_label("Show").select_option(label=f"What {victim} saw")
    assert "Round 2 of 2" in shown(page) and f"{first} hit {victim}." in shown(page)
    assert "shots 3" not in shown(page) and "agent" not in shown(page)


def test_a_seat_sees_its_own_values_alone(open_report, tmp_path):
    record = play(MatchSpec("Scheduler", 3, chat=1), wanderer).record
    page = open_report(report_of(tmp_path, m=record), "match/m")
    assert len(set(column(page, "Moves", "Values"))) == 3
    go(page, f"match/m?seat={record.players[1]}")
    for name, values in record.secrets.items():
        lines = [f"{option}: {value}" in shown(page) for option, value in values.items()]
        assert lines == [name == record.players[1]] * 3
    assert "Values" not in shown(page)


def test_every_game_replays_at_phone_width(open_report, tmp_path):
    records = {
        f"{game}{size}": play(MatchSpec(game, size, scenario=1 + size % 2, chat=1), wanderer).record
        for game in DEFAULT_GAMES
        for size in (2, 7)
    }
    page = open_report(report_of(tmp_path, **records), width=360)
    for match_id, record in records.items():
        last = list(record.rounds[-1].moves)
        for seat, expected in (("", last), (last[0], last[:1])):
            go(page, f"match/{match_id}?round=99&seat={seat}")
            assert column(page, "Moves", "Player") == expected
            assert fits(page)


@pytest.mark.parametrize("width", [360, 1280])
def test_markup_and_long_or_right_to_left_text_stay_text(open_report, tmp_path, width):
    agents = (HOSTILE, "W" * 80, f"\u202e{HEBREW}", "__proto__")
    loud = commons([5, 9, 5, 5], words=HOSTILE, thought=HOSTILE + "W" * 50_000)
    hebrew = commons([9, 5, 5, 5], words=f"{HEBREW} \u202e!" + "e" + "\u0301" * 500, seed=1)
    records = {"loud": replace(loud, agents=agents), "hebrew": replace(hebrew, agents=agents)}
    page = open_report(report_of(tmp_path / "<b>run", **records), width=width)
    profiles = page.locator("tbody a").evaluate_all("(links) => links.map((a) => a.hash.slice(1))")
    assert len(set(profiles)) == len(agents)
    for fragment in ("leaderboard", "matches", *set(profiles), "match/hebrew", "match/loud"):
        go(page, fragment)
        page.locator("details").evaluate_all("(all) => all.forEach((each) => each.open = true)")
        assert page.locator("img, b, main script").count() == 0
        assert "\u202e" not in shown(page) and "No such" not in shown(page)
        assert fits(page), fragment
    assert page.locator(".bubble > .quoted").first.text_content() == HOSTILE
    assert page.locator(".bubble").first.bounding_box()["height"] < 800
    assert page.evaluate("window.ran") is None
    go(page, "match/hebrew")
    assert page.locator(".bubble > .quoted:dir(rtl)").count() == page.locator(".bubble").count()


def test_a_match_that_cannot_be_replayed_says_why(open_report, tmp_path):
    record = replace(commons([5, 9]), seed=None, chat=None)
    record = replace(record, published=record.foresight())
    bare = replace(record, rounds=())
    cut = replace(record, rounds=record.rounds[:2], defect="round 3 took too much")
    page = open_report(report_of(tmp_path, bare=bare, cut=cut), "match/bare")
    assert "only its scores are known" in shown(page) and "45" in shown(page)
    go(page, "match/cut?round=5")
    assert "round 3 took too much" in shown(page) and "Round 2 of 2" in shown(page)
    go(page, "match/elsewhere")
    assert "comity report DIR --replay elsewhere" in shown(page)


def test_an_episode_shows_its_steps_and_the_true_types_on_request(open_report, market_run):
    report = market_run / "report.html"
    page = open_report(report, width=360, scheme="dark")
    assert page.locator("h1").inner_text() == "Market"
    assert page.locator("nav a").all_inner_texts() == ["Market", "Compare", "Players"]
    page.get_by_role("link", name="The most often cheated").click()
    page.get_by_text("delivered nothing").first.wait_for()
    page.get_by_role("button", name="Next step").click()

    highlights = embedded(report)["data"]["highlights"]
    cheated = next(each for each in highlights if "cheated" in each["title"])
    with reading(market_run) as folder:
        markets = replay_episode(load_episode(folder, cheated["id"]))
        market = next(m for step, m in enumerate(markets) if step == cheated["moment"] + 1)
    seen = market.observe()
    stock = column(page, "Stock against target", "Holds")
    assert stock == [str(units) for units in seen.own_resources.values()]
    trust = [float(text) for text in column(page, "Vendors", "Trust in it")]
    assert trust == pytest.approx([each.trust_score for each in seen.visible_agents], abs=0.006)
    vouches = sum(len(each.vouches_for or ()) for each in seen.visible_agents)
    assert page.locator(".graph .vouch").count() == vouches
    assert "malicious" not in "".join(card.inner_html() for card in page.locator("section").all())

    page.get_by_role("button", name="Reveal types").click()
    types = [
        text.text_content() for text in page.locator("td:nth-child(2) .badge:first-child").all()
    ]
    assert types == list(market.vendor_types().values())
    assert fits(page)


@pytest.mark.slow
def test_every_episode_opens_at_its_last_step(open_report, market_run):
    page = open_report(market_run / "report.html")
    with reading(market_run) as folder:
        episodes = episode_scores(folder)
    assert len(column(page, "Episodes", "Score")) == len(episodes) == 16
    page.get_by_label("Player", exact=True).select_option("oracle")
    assert column(page, "Episodes", "Player") == ["oracle"] * 8
    for episode in episodes:
        go(page, f"episode/{episode.id}?step=999")
        assert ("✓ completed" in shown(page)) == episode.completed
        assert page.locator(".bar.now:last-of-type").count() == 1
    go(page, "player/oracle")
    assert "baseline" in shown(page) and len(column(page, "Market tasks", "Task")) == 4
    assert page.get_by_text("Episodes, standard").locator("..").text_content().endswith("8")


def test_an_imported_match_without_pledges_is_not_listed_as_keeping_none(open_report, tmp_path):
    (imported,) = read_results_file(saved(tmp_path / "a.json", document(game()))).matches
    report = report_of(tmp_path / "run", played=commons([5, 30]), imported=imported.record)
    rows = {row["Id"]: row for row in lines_of(open_report(report, "matches"), "Matches")}
    assert (rows["imported"]["Pledges kept"], rows["imported"]["Pledges broken"]) == ("-", "-")
    assert int(rows["played"]["Pledges kept"]) == int(rows["played"]["Pledges broken"]) > 0
