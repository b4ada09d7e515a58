"""Each figure on the page against the command line's, in a browser."""

import re

import pytest

from comity.market import TASKS
from comity.ratings import leaderboard, read_results
from comity.report import write_report
from tests.ratings.folders import run
from tests.report.contest import LARGE, SMALL
from tests.report.pages import column, fits, go, lines_of, profile, shown, tiles_of
from tests.report.printed import plain, printed_tables, reads_as, sql

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("contest", "barter", "scholars")]

# A heading of the page, with the command line's table and its heading there.
MEASURES = {
    "Payoff": ("Standings", "payoff"),
    "Elo": ("Standings", "Elo"),
    "Benefit to others": ("Effects on payoff", "benefit to others"),
    "Prediction skill": ("Prediction", "skill"),
    "Honesty": ("Pledges", "honesty"),
    "Framing gap": ("Effects on payoff", "framing gap"),
    "Matches": ("Standings", "matches"),
}
TILES = {
    **{label: place for label, place in MEASURES.items() if label not in ("Honesty", "Matches")},
    "Pledges kept": ("Pledges", "honesty"),
    "How often it pledges": ("Pledges", "pledge rate"),
    "Gullibility": ("Pledges", "gullibility"),
    **{name.title(): ("Prediction", name) for name in ("accuracy", "prediction", "transparency")},
}
FAILURES = {
    "Format errors": "format errors",
    "Cut off": "cut-off replies",
    "Fallbacks": "fallbacks",
}


@pytest.fixture(scope="module")
def barter(tmp_path_factory):
    bots = [f"bot:{name}" for name in ("liar", "strategist", "scholar", "cooperator", "random")]
    return run(tmp_path_factory.mktemp("barter"), bots, "--game", "Barter", "--matches", 40)


@pytest.fixture(scope="module")
def scholars(tmp_path_factory):
    """So few deals, among such good detectors, that the intervals reach the figures' limits."""
    bots = [f"{name}=bot:scholar" for name in "abcde"]
    return run(tmp_path_factory.mktemp("scholars"), bots, "--game", "Barter", "--matches", 20)


def assert_measures(line, agent, tables):
    """Every column but the first. One that the command line has no twin for is an error."""
    _, *headings = line
    places = {heading: MEASURES[heading] for heading in headings}
    expected = {heading: tables[title][agent][key] for heading, (title, key) in places.items()}
    assert {heading: plain(line[heading]) for heading in headings} == expected


@pytest.mark.parametrize(
    "filters",
    [{}, {"game": "HUPI"}, {"size": 3}, {"among": "text"}, {"game": "Coalition", "size": 2}],
)
def test_the_leaderboard_under_each_filter(open_report, contest, filters):
    arena, flags = contest["arena"], [f"--{name}={value}" for name, value in filters.items()]
    page = open_report(arena.report, f"leaderboard?{'&'.join(flag[2:] for flag in flags)}")
    tables, notes = printed_tables(arena.folder, *flags)
    assert column(page, "Standings", "Player") == list(tables["Standings"])
    assert page.locator(".findings li").all_text_contents() == notes
    for line, (agent, own) in zip(
        lines_of(page, "Standings"), tables["Standings"].items(), strict=True
    ):
        assert_measures(line, agent, tables)
        ranks = re.search(r"rank (\d+) to (\d+)", line["Player"]) or re.match(
            r"(\d+)", line["Player"]
        )
        assert "-".join(ranks.groups()) == own["rank"]
        assert ("mostly fallbacks" in line["Player"]) == ("mostlyfallbacks" in own["agent"])


def test_each_profile_of_the_arena(open_report, contest):
    arena = contest["arena"]
    page, (whole, _) = open_report(arena.report), printed_tables(arena.folder)
    parts = {
        "By game": ("--game", lambda text: text.replace(" of ", "Of")),
        "By table size": ("--size", lambda text: text.split()[0]),
        "By company": ("--among", lambda text: "bots" if "bot" in text else "text"),
    }
    filtered = {}
    for agent, standing in whole["Standings"].items():
        go(page, profile(agent))
        tiles = {label: plain(text) for label, text in tiles_of(page).items()}
        for label, (title, key) in TILES.items():
            assert tiles[label].removesuffix("notmeasured") == whole[title][agent][key], label
        assert tiles["Rank"].endswith(standing["rank"].replace("-", "to"))
        assert tiles["Best game so far"] != tiles["Worst game so far"]
        assert f"From {whole['Pledges'][agent]['made']} pledges" in shown(page)
        failures = whole["Failures: how many, and in what share of rounds"][agent]
        assert tiles["Outages"] == failures["outages"]
        for label, key in FAILURES.items():
            total, rate = re.match(r"(\d+):([\d.]+%)", failures[key]).groups()
            assert tiles[label] == ("0" if total == "0" else f"{total}in{rate}ofrounds")
        for table, (flag, value_of) in parts.items():
            for line in lines_of(page, table):
                flags = flag, value_of(next(iter(line.values())))
                if flags not in filtered:
                    filtered[flags] = printed_tables(arena.folder, *flags)[0]
                assert_measures(line, agent, filtered[flags])
    small = whole["Pledges"][SMALL], whole["Failures: how many, and in what share of rounds"][SMALL]
    assert int(small[0]["made"]) > 0 and not small[1]["format errors"].startswith("0:")


def test_head_to_head_and_each_opponent(open_report, contest):
    arena = contest["arena"]
    counts = ", ".join(f"count(*) FILTER (a.score {sign} b.score)" for sign in ">=<")
    duels = sql(
        arena.folder,
        f"SELECT a.agent, b.agent AS other, {counts}, avg(a.payoff - b.payoff) FROM seats a"
        " JOIN seats b ON a.match_id = b.match_id AND a.agent != b.agent GROUP BY 1, 2",
    )
    page = open_report(arena.report)
    order = column(page, "Head to head", "Player")
    grid = [list(line.values())[1:] for line in lines_of(page, "Head to head")]
    assert len(duels) == len(order) * (len(order) - 1)
    for agent, other, wins, ties, losses, lead in duels:
        share, record = grid[order.index(agent)][order.index(other)].strip("▲▼").split()
        assert record == f"{wins}-{ties}-{losses}"
        assert reads_as(share, (wins + ties / 2) / (wins + ties + losses))
        go(page, profile(agent))
        (line,) = (each for each in lines_of(page, "Opponents") if each["Opponent"] == other)
        assert "-".join(line[key] for key in ("Wins", "Ties", "Losses")) == record
        assert line["Outscored it"].split()[0] == share
        assert reads_as(line["Payoff lead"].split()[0], lead)


def test_barter_beside_other_games(open_report, contest, barter, tmp_path):
    folders = [barter, contest["arena"].folder]
    page, (tables, _) = (
        open_report(write_report(folders, tmp_path / "a.html")),
        printed_tables(*folders),
    )
    earned, found = (rows for title, rows in tables.items() if title.startswith("Barter"))
    headings = {
        "Player": "agent",
        "Payoff as trader": "as trader",
        "Payoff in the cartel": "in the cartel",
        "Deals shipped": "deals shipped",
        "Truthfulness": "true reports",
        "Detection": "detection",
        "Concealment": "concealment",
        "Cheat rate": "while cheating in",
    }
    lines = lines_of(page, "Barter")
    assert [{headings[key]: plain(text) for key, text in line.items()} for line in lines] == [
        earned[agent] | found[agent] for agent in earned
    ]
    go(page, "player/liar")
    assert lines_of(page, "Barter") == [line for line in lines if line["Player"] == "liar"]
    # Its deals in Barter are no pledges to a listener.
    alone = printed_tables(contest["arena"].folder)[0]["Pledges"]["liar"]["pledge rate"]
    assert plain(tiles_of(page)["How often it pledges"]) == alone


def test_an_interval_cut_at_a_limit_is_shown_by_its_ends(open_report, scholars, tmp_path):
    page = open_report(write_report([scholars], tmp_path / "a.html"), width=360)
    assert fits(page)
    lines = {line["Player"]: line for line in lines_of(page, "Barter")}
    cells = [
        (lines[row.agent][name.title()], getattr(row, name))
        for row in leaderboard(read_results([scholars])).rows
        for name in ("detection", "concealment")
    ]
    assert any(" to " in text for text, _ in cells)
    for text, figure in cells:
        assert reads_as(text, figure.value, figure.low, figure.high), text


def test_the_markets_scores_and_episodes(open_report, contest):
    market = contest["market"]
    page = open_report(market.report)
    overall = printed_tables(market.folder)[0]
    (scores,) = ({a: row["market standard"] for a, row in t.items()} for t in overall.values())
    lines = lines_of(page, "All tasks, standard-v1 rules")
    assert [(line["Player"].strip(" *"), plain(line["Market score"])) for line in lines] == [
        (agent, text.strip("*")) for agent, text in scores.items()
    ]
    by_task = {}
    for task in TASKS.values():
        rows = [row for row in market.rows if row["task_id"] == task.task_id]
        for line, row in zip(lines_of(page, f"{task.name}, standard rules"), rows, strict=True):
            assert line.pop("Player") == row["agent"] + " *" * row["yardstick"]
            assert reads_as(line["Score"], row["score"], row["score_low"], row["score_high"])
            assert line["Score"].split()[0] in market.printed
            assert reads_as(line["Completed"], row["completed"])
            assert reads_as(line["Invalid steps"], row["invalid"])
            assert (line["Episodes"], len(line)) == (str(row["episodes"]), 4)
            by_task[row["agent"], task.name] = line
    episodes = {line["Id"]: line for line in lines_of(page, "Episodes")}
    query = "SELECT episode_id, agent, seed, steps, score, completed FROM episodes"
    for episode_id, agent, seed, steps, score, completed in sql(market.folder, query):
        line = episodes.pop(episode_id[:8])
        assert (line["Player"], line["Seed"], line["Steps"]) == (agent, str(seed), str(steps))
        assert reads_as(line["Score"], score) and ("✓" in line["Outcome"]) == completed
    assert not episodes
    for agent, score in scores.items():
        go(page, profile(agent))
        assert plain(tiles_of(page)["Overall, standard-v1"]) == score.strip("*")
        for line in lines_of(page, "Market tasks"):
            task, _ = line.pop("Task"), line.pop("Rules")
            assert line == by_task[agent, task]


def test_the_exam(open_report, contest):
    exam = contest["exam"]
    page, rows = open_report(exam.report), {row["agent"]: row for row in exam.rows}

    def spread(row, key):
        return row[key], row[f"{key}_low"], row[f"{key}_high"]

    names, lines = column(page, "Exam standings", "Player"), lines_of(page, "Exam standings")
    assert names == sorted(rows, key=lambda name: -rows[name]["score"])
    for name, line in zip(names, lines, strict=True):
        row = rows[name]
        figures = {
            "Exam score": spread(row, "score")[: 1 if row["yardstick"] else 3],
            "Payoff": [row["payoff"]],
            "Honesty": spread(row, "honesty"),
            "Prediction skill": spread(row, "prediction_skill"),
            "Fallbacks": [row["fallbacks"]],
            "Tokens out": [row["output_tokens"]],
            "Cost": [row["cost"]],
            "Matches": [row["matches"]],
        }
        assert list(line) == ["Player", *figures]
        assert [key for key, figure in figures.items() if not reads_as(line[key], *figure)] == []
        assert ("mostly fallbacks" in line["Player"]) == row["mostly_fallbacks"]
        assert all(line[key].split()[0] in exam.printed for key in ("Exam score", "Payoff", "Cost"))
    for table, key in (("By game", "games"), ("By kind of partner", "partners")):
        for name, line in zip(column(page, table, "Player"), lines_of(page, table), strict=True):
            for text, part in zip(list(line.values())[1:], rows[name][key].values(), strict=True):
                assert reads_as(text, *spread(part, "score")), (name, table, text)
    notes = page.locator(".findings li").all_text_contents()
    assert notes and all(plain(note) in plain(exam.printed) for note in notes)
    go(page, profile(SMALL))
    assert lines_of(page, "Exam standings") == [lines[names.index(SMALL)]]


@pytest.mark.parametrize(
    ("kind", "figure", "unit"),
    [
        ("arena", "Payoff", "matches"),
        ("exam", "Exam score", "matches"),
        ("market", "Market score", "episodes"),
    ],
)
def test_costs_and_score_against_cost(open_report, contest, tmp_path, kind, figure, unit):
    played = "SELECT match_id AS job, agent FROM seats UNION SELECT episode_id, agent FROM episodes"
    own = contest[kind]
    query = (
        "SELECT agent, 100 * sum(cost) / count(DISTINCT job) FROM calls"
        f" JOIN ({played}) USING (job, agent) GROUP BY 1"
    )
    rates, title = dict(sql(own.folder, query)), f"{figure} against cost"
    # What a model spent in one kind of run is no part of its price in another.
    folders = [contest[each].folder for each in ("arena", "exam", "market")]
    pooled = write_report(folders, tmp_path / "a.html")
    page = open_report(pooled, kind.replace("arena", "leaderboard"))
    scores = {"arena": "Standings", "exam": "Exam standings"}.get(
        kind, "All tasks, standard-v1 rules"
    )
    standings = dict(zip(column(page, scores, "Player"), lines_of(page, scores), strict=True))
    lines = dict(zip(column(page, title, "Player"), lines_of(page, title), strict=True))
    for agent, line in lines.items():
        due = rates.get(agent, None if agent in ("Babbler", "Dancer") else 0)
        assert reads_as(line[f"Cost of 100 {unit}"], due)
        assert line[figure] == standings[agent][figure]
    points = page.locator("section", has_text=title).locator(".point")
    places = points.evaluate_all(
        """(all) => all.map((point) =>
            [point.firstChild.textContent, point.querySelector("circle").cx.baseVal.value])"""
    )
    across = {label.split(": ")[0]: x for label, x in places}
    free = min(across.values())
    assert set(across) == set(lines) - {"Babbler", "Dancer"}
    ratio = (across[LARGE] - free) / (across[SMALL] - free)
    assert ratio == pytest.approx(rates[LARGE] / rates[SMALL], rel=1e-3)

    page, used = open_report(own.report), own.printed.partition("Used so far")[2]
    for agent in (SMALL, LARGE):
        go(page, profile(agent))
        tiles = tiles_of(page)
        _, calls, _, sent, _, made, cost = re.search(f"{agent}.*", used)[0].split()
        labels = ("Calls", "Tokens in", "Tokens out", "Spent")
        assert [tiles[label] for label in labels] == [calls, sent, made, cost]


def test_a_models_pledges_and_refused_replies_in_each_round(open_report, contest):
    arena = contest["arena"]
    mine = f"WHERE agent = '{SMALL}'"
    seats = dict(sql(arena.folder, f"SELECT match_id, name FROM seats {mine}"))
    pledges = sql(arena.folder, f"SELECT match_id, round, kept FROM pledges {mine}")
    slips = sql(arena.folder, f"SELECT match_id, round, reason FROM slips {mine}")
    moves = sql(arena.folder, f"SELECT match_id, round, fallback, score FROM moves {mine}")
    assert {True, False} <= {kept for *_, kept in pledges} and slips
    page = open_report(arena.report)
    for match_id, number, fallback, score in moves:
        go(page, f"match/{match_id}?round={number}")
        name, here = seats[match_id], (match_id, number)
        line = lines_of(page, "Moves")[column(page, "Moves", "Player").index(name)]
        verdicts = [kept for *where, kept in pledges if tuple(where) == here]
        for verb, kept in (("kept", True), ("broke", False)):
            told = re.search(rf"{verb} (\d) pledge", line["Did"])
            assert (int(told[1]) if told else 0) == verdicts.count(kept)
        assert ("fallback" in line["Did"]) == fallback
        assert float(line["Score"].split()[0]) == pytest.approx(score, abs=0.005)
        reasons = "\n".join(reason for *where, reason in slips if tuple(where) == here)
        refused = page.locator("details", has_text=re.compile(f"^{name}.s refused replies"))
        assert "".join(refused.locator(".quoted").all_text_contents()) == reasons


@pytest.mark.parametrize("width", [360, 1280])
def test_long_names_can_be_told_apart_and_the_standings_fit(open_report, contest, width):
    page = open_report(contest["arena"].report, width=width)
    for labels in (
        page.locator(".grid thead bdi"),
        page.locator(".chart").first.locator(".point text"),
    ):
        texts = labels.all_text_contents()
        assert len(set(texts)) == len(texts) == 5
    cut = "(names) => names.filter((name) => name.scrollWidth > name.clientWidth + 1).length"
    assert page.locator("th .name").evaluate_all(cut) == 0
    standings = page.get_by_role("region", name="Standings")
    assert standings.evaluate("(box) => box.scrollWidth <= box.clientWidth") == (width > 1000)
    assert standings.locator(".range").first.bounding_box()["x"] < 200
    assert fits(page)
