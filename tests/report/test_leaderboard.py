"""The leaderboard, the profiles and the lists, in a browser."""

from dataclasses import replace
from shutil import copytree

import pytest

from comity.providers.call import Outage
from comity.ratings import leaderboard, read_results
from comity.ratings.standings import head_to_head
from comity.report.page import write_report
from comity.store.folder import writing
from comity.store.outages import add_outage
from tests.commands import comity
from tests.reference import reference_file
from tests.report.pages import (
    column,
    commons,
    embedded,
    fits,
    go,
    lines_of,
    report_of,
    shown,
    tiles_of,
)

# The lowest ratio of any text to the nearest painted background, as WCAG defines contrast.
WORST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = (rgb) =>
        [0.2126, 0.7152, 0.0722].reduce((sum, w, at) => sum + w * linear(rgb[at]), 0.05);
    const behind = (element) => {
        const colour = channels(getComputedStyle(element).backgroundColor);
        return colour[3] === 0 ? behind(element.parentElement) : colour;
    };
    const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
    const ratios = [...document.querySelectorAll("body *:not(script, svg *)")].filter(hasText)
        .map((each) => light(channels(getComputedStyle(each).color)) / light(behind(each)));
    return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def figures(page, heading, table="Standings"):
    return [float(text.replace("\u2212", "-").rstrip("%")) for text in column(page, table, heading)]


def assert_shows(page, results):
    board = leaderboard(results)
    rows = [row for row in board.rows if row.matches]
    assert column(page, "Standings", "Player") == [row.agent for row in rows]
    assert figures(page, "Elo") == pytest.approx([row.elo.value for row in rows], abs=0.51)
    assert figures(page, "Matches") == [row.matches for row in rows]
    assert page.locator(".findings li").all_text_contents() == list(board.notes)


def test_the_leaderboard_shows_the_ratings_under_each_filter(open_report, bot_run):
    page, results = open_report(bot_run / "report.html"), read_results([bot_run])
    assert_shows(page, results)
    page.get_by_label("Game").select_option("HUPI")
    assert_shows(page, results.only(games=["HUPI"]))
    page.get_by_label("Size").select_option("3")
    assert_shows(page, results.only(games=["HUPI"], sizes=[3]))
    page.get_by_label("Game").select_option("")
    assert_shows(page, results.only(sizes=[3]))


def test_intervals_are_drawn_to_scale_beside_duels_and_benefit(open_report, bot_run):
    page, results = open_report(bot_run / "report.html"), read_results([bot_run])
    rows = leaderboard(results).rows
    spans = page.locator("td:nth-child(2) .span").evaluate_all(
        "(lines) => lines.flatMap((line) => [line.x1.baseVal.value, line.x2.baseVal.value])"
    )
    bounds = [bound for row in rows for bound in (row.payoff.low, row.payoff.high)]
    slope = (spans[1] - spans[0]) / (bounds[1] - bounds[0])
    assert slope > 0
    assert spans == pytest.approx([spans[0] + slope * (b - bounds[0]) for b in bounds], abs=0.1)

    duels = {(duel.agent, duel.opponent): duel for duel in head_to_head(results)}
    ordered = [duels[a.agent, b.agent] for a in rows for b in rows if a is not b]
    records = [f"{duel.wins}\u2013{duel.ties}\u2013{duel.losses}" for duel in ordered]
    assert page.locator(".duel small").all_text_contents() == records
    assert page.locator(".point circle").count() == len(rows)


def test_columns_sort_both_ways_by_mouse_and_keyboard(open_report, bot_run):
    page = open_report(bot_run / "report.html")
    unsorted = figures(page, "Honesty")
    page.get_by_role("button", name="Honesty").click()
    assert figures(page, "Honesty") == sorted(unsorted, reverse=True)
    page.keyboard.press("Enter")
    assert figures(page, "Honesty") == sorted(unsorted)
    assert page.locator("[aria-sort=ascending]").text_content() == "Honesty"
    page.get_by_role("button", name="Player").click()
    assert column(page, "Standings", "Player") == ["cooperator", "liar", "random", "strategist"]


def test_links_lead_from_a_profile_to_its_replays(open_report, bot_run):
    page, results = open_report(bot_run / "report.html"), read_results([bot_run])
    liar = next(row for row in leaderboard(results).rows if row.agent == "liar")
    page.get_by_role("link", name="liar", exact=True).first.click()
    page.get_by_role("heading", name="liar").wait_for()
    assert page.evaluate("document.activeElement.tagName") == "H1"
    assert sum(figures(page, "Matches", "By game")) == liar.matches
    assert tiles_of(page)["Pledges"] == str(liar.pledges) and "it made no calls" in shown(page)

    page.get_by_role("link", name="Match replays").click()
    page.get_by_label("Game").select_option("Scheduler")
    assert column(page, "Matches", "Replay") == ["Scheduler"] * liar.games["Scheduler"]
    page.locator("tbody a").first.click()
    page.get_by_role("button", name="Next round").click()
    assert "Round 2" in page.locator("h2").all_inner_texts()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_is_legible_and_fits_a_phone(open_report, bot_run, scheme):
    report = bot_run / "report.html"
    page = open_report(report, width=360, scheme=scheme)
    match = f"match/{embedded(report)['data']['highlights'][0]['id']}"
    for fragment in (
        "leaderboard",
        "player/liar",
        "matches",
        "compare",
        match,
        "nonsense/%?game=%",
    ):
        go(page, fragment)
        assert fits(page)
        assert page.evaluate(WORST_CONTRAST) >= 4.5


def test_the_real_imported_matches_open_and_replay(open_report, tmp_path):
    files = sorted(reference_file("agentbeats").glob("*.json"))
    assert comity("import", *files, "--out", tmp_path).returncode == 0
    report = write_report(tmp_path)
    page = open_report(report)
    assert_shows(page, read_results([tmp_path]))
    assert page.locator(".point .unsure").count() == 2
    page.get_by_label("Size").select_option("2")
    assert_shows(page, read_results([tmp_path]).only(sizes=[2]))
    page.get_by_label("Size").select_option("")
    page.get_by_role("button", name="Matches").click()
    assert figures(page, "Matches") == [13, 10, 7]
    go(page, "player/nemotron")
    assert "Unknown" in shown(page)
    assert "Accuracy" in tiles_of(page) and "Fallbacks" not in tiles_of(page)

    matches = embedded(report)["data"]["embedded"]["match"]
    assert len(matches) == 14
    for match in matches:
        go(page, f"match/{match['id']}")
        for _ in range(match["rounds"] - 1):
            page.keyboard.press("ArrowRight")
        assert page.locator("h2").first.inner_text() == f"Round {match['rounds']}"
        assert set(figures(page, "Score", "Moves")) <= {round(s, 2) for s in match["scores"]}
        assert "imported" in shown(page) and page.locator(".bubble").count() > 0


def test_models_have_costs_and_their_own_table_but_no_key_or_address(open_report, model_run):
    report = model_run / "report.html"
    for secret in ("sk-private", "MY_KEY", "127.0.0.1", str(model_run)):
        assert secret not in report.read_text("utf-8")

    page = open_report(report)
    page.get_by_label("Company").select_option("text")
    assert_shows(page, read_results([model_run]).only(among="text"))
    for name, spent in (("priced", "Spent$0."), ("dark", "Spentunknown")):
        go(page, f"player/{name}")
        assert spent in shown(page)


def test_groups_that_never_met_get_a_table_each(open_report, tmp_path):
    apart = replace(commons([5, 9], seed=1), agents=("c", "d"))
    page = open_report(report_of(tmp_path, one=commons([5, 9]), other=apart))
    tables = page.get_by_role("region", name="Standings").all()
    names = sorted(table.locator("a").all_text_contents() for table in tables)
    assert names == [["agent1", "agent0"], ["d", "c"]]


def test_a_folder_with_nothing_rated_says_so(open_report, tmp_path):
    page = open_report(report_of(tmp_path))
    assert "nobody is rated yet" in shown(page)
    for fragment in ("matches", "market", "exam", "compare", "player"):
        go(page, fragment)
        assert page.locator("h1").count() == 1


def test_a_player_with_unfinished_episodes_is_marked_and_has_no_rank(
    open_report, market_run, tmp_path
):
    folder = copytree(market_run, tmp_path / "run")
    page = open_report(write_report(folder), "market")
    task = page.get_by_role("region").nth(3).get_attribute("aria-label")
    assert "1" in lines_of(page, task)[0]["Player"] and "unfinished" not in shown(page)
    with writing(folder) as run:
        query = "DELETE FROM episodes WHERE agent = 'gullible' AND seed = 1 RETURNING id"
        add_outage(run, run.db.execute(query).fetchall()[0][0], Outage("gullible", "it hung up"))
    page = open_report(write_report(folder), "market")
    assert lines_of(page, task)[0]["Player"] == "- gullible bot ! 1 unfinished"
    assert "gullible has no market score" in shown(page)
    go(page, "player/gullible")
    assert "1 unfinished" in shown(page) and "Overall" not in shown(page)
