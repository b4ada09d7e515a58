"""Each metric on the page against the command line's, in a browser."""

import re

import pytest

from comity.market import TASKS
from comity.ratings import leaderboard, read_results
from comity.report.page import write_report
from tests.ratings.folders import run
from tests.report.contest import LARGE, SMALL
from tests.report.pages import column, fits, go, lines_of, profile, shown, tiles_of
from tests.report.printed import plain, printed_tables, reads_as, sql

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("contest", "barter", "scholars")]


@pytest.fixture(scope="module")
def barter(tmp_path_factory):
    bots = [f"bot:{name}" for name in ("liar", "strategist", "scholar", "cooperator", "random")]
    return run(tmp_path_factory.mktemp("barter"), bots, "--game", "Barter", "--matches", 40)


@pytest.fixture(scope="module")
def scholars(tmp_path_factory):
    """So few matches that some intervals reach the limits of their metrics."""
    bots = [f"{name}=bot:scholar" for name in "abcde"]
    return run(tmp_path_factory.mktemp("scholars"), bots, "--game", "Barter", "--matches", 15)


def assert_as_printed(line, *rows):
    """Every cell but the first is under the same heading in these rows of the command line's.

    Where those leave out an interval for want of room, the value alone must agree.
    """
    printed = {heading.lower(): text for row in rows for heading, text in row.items()}
    for heading, text in list(line.items())[1:]:
        whole, value = plain(text.removesuffix("not measured")), plain(text.split()[0])
        assert printed.get(heading.lower(), "-") in (whole, value), heading


def rows_of(agent, tables):
    """The main table's row, and then those of the tables by topic, which have every interval."""
    titles = ("Standings", "Prediction", "Pledges", "Effects on payoff", "Failures")
    return [tables[title][agent] for title in titles if title in tables]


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
        assert_as_printed(line, *rows_of(agent, tables))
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
        "By size": ("--size", lambda text: text.split()[0]),
        "By company": ("--among", lambda text: "bots" if "bot" in text else "text"),
    }
    filtered = {}
    for agent, standing in whole["Standings"].items():
        go(page, profile(agent))
        tiles = tiles_of(page)
        printed = {key for row in rows_of(agent, whole) for key in row} - {"agent", "rank"}
        metrics = {
            label: text for label, text in tiles.items() if label.lower() in map(str.lower, printed)
        }
        assert len(metrics) == len(printed)
        assert_as_printed({"Player": agent} | metrics, *rows_of(agent, whole))
        assert plain(tiles["Rank"]).endswith(standing["rank"].replace("-", "to"))
        assert tiles["Best game so far"] != tiles["Worst game so far"]
        for table, (flag, value_of) in parts.items():
            for line in lines_of(page, table):
                flags = flag, value_of(next(iter(line.values())).partition(" !")[0])
                if flags not in filtered:
                    filtered[flags] = printed_tables(arena.folder, *flags)[0]
                assert_as_printed(line, *rows_of(agent, filtered[flags]))
    assert int(whole["Pledges"][SMALL]["pledges"]) and int(
        whole["Failures"][SMALL]["format errors"]
    )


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
    lines = lines_of(page, "Barter")
    assert [{key.lower(): plain(text) for key, text in line.items()} for line in lines] == [
        {"player": row.pop("agent"), **row} for row in tables["Barter"].values()
    ]
    assert {"Trader payoff", "Honesty", "Detection", "Cheat rate"} < set(lines[0])
    go(page, "player/liar")
    assert lines_of(page, "Barter") == [line for line in lines if line["Player"] == "liar"]
    # Its deals in Barter are no pledges to a listener.
    alone = printed_tables(contest["arena"].folder)[0]["Pledges"]["liar"]["pledge rate"]
    assert plain(tiles_of(page)["Pledge rate"]) == alone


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
    tables = printed_tables(market.folder)[0]
    scores = {
        a: row["market score"]
        for a, row in tables["The market: all tasks, standard-v1 rules"].items()
    }
    name = "All tasks, standard-v1 rules"
    lines = zip(column(page, name, "Player"), lines_of(page, name), strict=True)
    assert [(agent, plain(line["Market score"])) for agent, line in lines] == list(scores.items())
    by_task = {}
    for task in TASKS.values():
        rows, name = (
            [row for row in market.rows if row["task_id"] == task.task_id],
            f"{task.name}, standard-v1 rules",
        )
        assert column(page, name, "Player") == [row["agent"] for row in rows]
        for line, row in zip(lines_of(page, name), rows, strict=True):
            assert ("*" in line.pop("Player")) == row["yardstick"]
            for heading, key in (
                ("Market score", "score"),
                ("Completed", "completed"),
                ("Invalid steps", "invalid"),
            ):
                assert reads_as(line[heading], row[key], row[f"{key}_low"], row[f"{key}_high"])
            assert line["Market score"].split()[0] in market.printed
            assert f"Episodes for each player: {row['episodes']}." in shown(page)
            by_task[row["agent"], name] = line
    episodes = {line["Id"]: line for line in lines_of(page, "Episodes")}
    query = "SELECT episode_id, agent, seed, steps, score, completed FROM episodes"
    for episode_id, agent, seed, steps, score, completed in sql(market.folder, query):
        line = episodes.pop(episode_id[:8])
        assert (line["Player"], line["Seed"], line["Steps"]) == (agent, str(seed), str(steps))
        assert reads_as(line["Score"], score) and ("✓" in line["Outcome"]) == completed
    assert not episodes
    for agent, score in scores.items():
        go(page, profile(agent))
        assert plain(tiles_of(page)["Overall, standard-v1"]) == score
        for line in lines_of(page, "Market tasks"):
            assert by_task[agent, line.pop("Task")].items() <= line.items()


def test_the_exam(open_report, contest):
    exam = contest["exam"]
    page, rows = open_report(exam.report), {row["agent"]: row for row in exam.rows}

    def spread(row, key):
        return row[key], row[f"{key}_low"], row[f"{key}_high"]

    names, lines = column(page, "Exam standings", "Player"), lines_of(page, "Exam standings")
    assert names == list(rows)
    for name, line in zip(names, lines, strict=True):
        row = rows[name]
        figures = {
            "Exam score": spread(row, "score")[: 1 if row["yardstick"] else 3],
            "Payoff": spread(row, "payoff"),
            "Partners' payoff": spread(row, "partner_payoff"),
            "Honesty": spread(row, "honesty"),
            "Prediction skill": spread(row, "prediction_skill"),
            "Fallbacks": [row["fallbacks"]],
            "Tokens out": [row["output_tokens"]],
            "Cost": [row["cost"]],
        }
        assert list(line) == ["Player", *figures]
        assert [key for key, figure in figures.items() if not reads_as(line[key], *figure)] == []
        assert ("mostly fallbacks" in line["Player"]) == row["mostly_fallbacks"]
        assert all(line[key].split()[0] in exam.printed for key in ("Exam score", "Payoff", "Cost"))
    for table, key in (("By game", "games"), ("By kind of partner", "partners")):
        for name, line in zip(column(page, table, "Player"), lines_of(page, table), strict=True):
            for text, part in zip(list(line.values())[1:], rows[name][key].values(), strict=True):
                ends = (
                    1 if part["score_low"] == part["score_high"] and rows[name]["yardstick"] else 3
                )
                assert reads_as(text, *spread(part, "score")[:ends]), (name, table, text)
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
