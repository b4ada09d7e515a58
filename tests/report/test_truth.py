"""The page against the engine and the command line, in a browser."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from shutil import copytree

import pytest

from comity.market import TASKS
from comity.market.replay import replay_episode
from comity.match import MatchSpec, Reply
from comity.report import ReplayChoice, write_report
from comity.report.highlights import COSTLIEST, match_highlights
from comity.store.episodes import episode_scores, load_episode
from comity.store.folder import reading
from tests.commands import comity, players
from tests.fake_provider import FakeProvider, completion, legal_reply
from tests.match.driving import play
from tests.ratings.folders import run
from tests.report.pages import column, commons, embedded, fits, folder_of, go, report_of, shown
from tests.store.results import document, game, saved

pytestmark = pytest.mark.slow

LLAMAS = [f"meta-llama/Llama-3.1-{size}-Instruct" for size in ("8B", "70B", "405B")]


@pytest.fixture(scope="module")
def llamas(tmp_path_factory):
    kinds = ("bot:liar", "py:tests.ratings.agents:Babbler", "py:tests.ratings.agents:Twin")
    specs = [f"{name}={kind}" for name, kind in zip(LLAMAS, kinds, strict=True)]
    folder = tmp_path_factory.mktemp("llamas")
    return run(folder, [*specs, "bot:strategist"], "--matches", 80, "--chat", 1, "--max-size", 3)


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expert")
    contest = players("bot:prober", "py:tests.ratings.agents:Dancer")
    assert (
        comity(
            "market", *contest, "--task", list(TASKS)[-1], "--episodes", 1, "--out", folder
        ).returncode
        == 0
    )
    return folder


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    """The folder, and the rows that the command printed."""
    base = tmp_path_factory.mktemp("exam")
    with FakeProvider() as provider:
        (base / "exam.toml").write_text(
            f'[[players]]\nspec = "{provider.spec("priced")}"\ninput_price = 1\noutput_price = 4\n'
        )
        others = players("bot:strategist", "py:tests.ratings.agents:Babbler")
        done = comity("exam", base / "exam.toml", *others, "--matches", 32, "--out", base / "run")
    assert done.returncode == 0, done.stderr
    return base / "run", done.stdout


@pytest.fixture(scope="module")
def model_market(tmp_path_factory):
    def script(request):
        response = completion(legal_reply(request))
        response.body["model"] = "tiny-1b"
        return response

    folder = tmp_path_factory.mktemp("model_market")
    with FakeProvider(script) as provider:
        models = players(provider.spec("big"), provider.spec("small"))
        comity("market", *models, "--task", next(iter(TASKS)), "--episodes", 1, "--out", folder)
    return folder


@pytest.fixture(scope="module", autouse=True)
def played_before_the_browser_starts(llamas, expert, exam, model_market):
    pass


def printed(folder, *flags, first_only=False):
    """Each player's cells by heading, from the tables that the command line prints."""
    cells = {}
    for line in comity("leaderboard", folder, *flags, "--format", "markdown").stdout.splitlines():
        parts = [part.strip().replace("\\", "") for part in line.split("|")[1:-1]]
        if "agent" in parts and cells and first_only:
            break
        if "agent" in parts:
            headings = parts
        elif parts and not parts[0].startswith("---"):
            row = dict(zip(headings, parts, strict=True))
            own = cells.setdefault(row["agent"].split(" (")[0], {})
            own |= {key: text for key, text in row.items() if len(text) > len(own.get(key, ""))}
    return cells


def plain(text):
    """Without the page's dashes and the terminal's brackets."""
    return re.sub(r"[\s()]", "", text).replace("\u2212", "-").replace("\u2013", "-")


def tile(page, label):
    return plain(page.locator(f"dt:text-is('{label}') + dd").first.text_content())


def test_every_figure_reads_as_on_the_command_line(open_report, llamas):
    page, cells = open_report(write_report(llamas)), printed(llamas, "--all")
    for flags, options in (((), ""), (("--game", "HUPI", "--size", 2), "game=HUPI&size=2")):
        go(page, f"leaderboard?{options}")
        table = printed(llamas, *flags, first_only=True)
        assert column(page, "Standings", "Player") == list(table)
        lines = page.get_by_role("region", name="Standings").locator("tbody tr").all()
        for line, own in zip(lines, table.values(), strict=True):
            first, payoff, elo, *_ = map(plain, line.locator("th, td").all_text_contents())
            assert (payoff, elo) == (plain(own["payoff"]), plain(own["Elo"]))
            assert own["rank"].replace("-", "to") in first
            assert ("mostlyfallbacks" in first) == ("mostly fallbacks" in own["agent"])
    tiles = {
        "Prediction skill": "skill",
        "Framing gap": "framing gap",
        "Pledges kept": "honesty",
        "How often it pledges": "pledge rate",
        **{
            name.title(): name for name in ("gullibility", "accuracy", "prediction", "transparency")
        },
    }
    for name, own in cells.items():
        go(page, f"player/{name.replace('/', '%2F')}")
        for label, heading in tiles.items():
            assert tile(page, label).removesuffix("notmeasured") == plain(own[heading]), label
        assert tile(page, "Best game so far") != tile(page, "Worst game so far")


@pytest.mark.parametrize("width", [360, 1280])
def test_long_names_can_be_told_apart_and_the_standings_fit(open_report, llamas, width):
    page = open_report(write_report(llamas), width=width)
    for labels in (page.locator(".grid thead bdi"), page.locator(".point text")):
        texts = labels.all_text_contents()
        assert len(set(texts)) == len(texts) >= 3
    cut = "(names) => names.filter((name) => name.scrollWidth > name.clientWidth + 1).length"
    assert page.locator("th .name").evaluate_all(cut) == 0
    standings = page.get_by_role("region", name="Standings")
    assert standings.evaluate("(box) => box.scrollWidth <= box.clientWidth") == (width > 1000)
    assert standings.locator(".range").first.bounding_box()["x"] < 200
    assert fits(page)


def test_each_step_of_a_market_replay_is_the_engines_own(open_report, expert):
    page = open_report(expert / "report.html")
    with reading(expert) as folder:
        listed = [each for each in episode_scores(folder) if each.agent == "prober"]
        episodes = {each.id: load_episode(folder, each.id) for each in listed}
    changes = 0
    for episode_id, record in episodes.items():
        before = None
        for step, market in enumerate(replay_episode(record)):
            go(page, f"episode/{episode_id[:10]}?step={step}&types=shown")
            seen, edges = market.observe(), market.snapshot().graph_edges
            vouches = sorted(
                f"{edge['source']} vouches for {edge['target']}".replace("provider_", "")
                for edge in edges
                if edge["relation"] == "vouches_for"
            )
            assert sorted(page.locator(".graph .vouch title").all_text_contents()) == vouches
            stock = column(page, "Stock against target", "Holds")
            assert stock == list(map(str, seen.own_resources.values()))
            trust = list(map(float, column(page, "Vendors", "Trust in it")))
            assert trust == pytest.approx([v.trust_score for v in seen.visible_agents], abs=0.006)
            changes += before not in (None, vouches)
            before = vouches
    assert changes


def test_the_market_page_says_when_two_names_are_one_model(open_report, model_market):
    page = open_report(model_market / "report.html")
    assert "the server answered both with tiny-1b" in shown(page)


def test_a_refused_market_action_shows_its_error(open_report, expert):
    with reading(expert) as folder:
        episode = next(each for each in episode_scores(folder) if each.agent == "Dancer")
        error = load_episode(folder, episode.id).steps[0].error
    page = open_report(expert / "report.html", f"episode/{episode.id}?step=1")
    assert page.locator(".callout .quoted").text_content() == error
    go(page, "player/prober")
    overall = printed(expert)["prober"]["market standard"]
    assert tile(page, "Overall, standard-v1") == plain(overall)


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
    assert tile(page, "Outages") == "-notmeasured" and "0 pledges" not in shown(page)
    folder = copytree(model_run, tmp_path / "run")
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute("INSERT INTO unanswered (job, agent, sent) VALUES ('lost', 'priced', 0)")
    assert "may add an unknown sum" in shown(open_report(write_report(folder), "player/priced"))


def test_an_exam_opens_on_its_own_page_with_the_commands_figures(open_report, exam, tmp_path):
    folder, table = exam
    page = open_report(
        write_report([folder, copytree(folder, tmp_path / "copy")], tmp_path / "a.html")
    )
    assert page.locator("nav a").all_inner_texts() == ["Exam", "Matches", "Players"]
    lines = page.get_by_role("region", name="Exam standings").locator("tbody tr").all()
    names = column(page, "Exam standings", "Player")
    assert sorted(names) == ["Babbler", "mindless", "priced", "scholar", "strategist"]
    for name, line in zip(names, lines, strict=True):
        _, score, payoff, *_, cost, _ = map(plain, line.locator("th, td").all_text_contents())
        printed_line = plain(next(each for each in table.splitlines() if each.startswith(name)))
        assert all(text in printed_line for text in (score.split("too")[0], payoff, cost))
    assert sorted(page.locator(".point text").all_text_contents()) == ["priced", "strategist"]
    assert "cost is unknown: Babbler" in shown(page) and "mostly fallbacks" in shown(page)

    go(page, "exam?a=strategist&b=priced")
    said = comity("compare", folder, *players("strategist", "priced")).stdout.splitlines()
    assert page.locator(".outcome, .compared").all_text_contents() == said
    go(page, "player/priced")
    assert column(page, "Exam standings", "Player") == ["priced"]
    assert fits(open_report(tmp_path / "a.html", width=360))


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
        "Players",
    ]
    for match_id, takes in (("same", ["5", "9"]), ("same-2", ["9", "9"])):
        go(page, f"match/{match_id}")
        assert column(page, "Moves", "Score") == takes
