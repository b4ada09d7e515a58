"""An outside game's own SQL table and replay view, with no file of Comity changed."""

import json
from dataclasses import replace

import pytest

from comity import check_game
from comity.authoring import GameTable
from comity.authoring import replay_view as rv
from comity.errors import InputError
from comity.games import registry
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.games.auction_extras import BIDS, GAME, AuctionReplay, bids_in
from tests.report.pages import column, go, shown

NAMED = ("--game", "py:tests.games.auction_extras:GAME")


@pytest.fixture(autouse=True)
def forget_the_game():
    registry._loaded.pop("Auction", None)
    yield
    registry._loaded.pop("Auction", None)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, seats = (
        tmp_path_factory.mktemp("run"),
        players("bot:liar", "bot:random", "bot:stubborn"),
    )
    assert comity("run", *seats, *NAMED, "--matches", 6, "--out", folder).returncode == 0
    with reading(folder) as stored:
        return folder, {match.id: match.record for match in load_matches(stored)}


def test_its_table_is_in_sql_and_exports(run, tmp_path):
    folder, records = run
    query = "SELECT match_id, sum(points) total FROM bids GROUP BY 1"
    rows = json.loads(comity("sql", folder, query, "--format", "json", *NAMED).stdout)
    assert {row["match_id"]: row["total"] for row in rows} == {
        match_id: sum(sum(bids_in(played).values()) for played in record.rounds)
        for match_id, record in records.items()
    }
    registry._loaded.pop("Auction")
    comity("export", folder, "--format", "parquet", "--out", tmp_path, *NAMED)
    assert {"bids.parquet", "deals.parquet"} <= {each.name for each in tmp_path.iterdir()}


def test_without_the_game_a_folder_says_what_it_cannot_show(run, tmp_path):
    folder, _ = run
    lacking = comity("sql", folder, "FROM bids")
    assert (lacking.returncode, "Not installed: Auction v1" in lacking.stderr) == (2, True)
    exported = comity("export", folder, "--format", "jsonl", "--out", tmp_path)
    assert (exported.returncode, "Not installed: Auction v1" in exported.stderr) == (0, True)
    assert [(tmp_path / f"{n}.jsonl").read_text() for n in ("deals", "reports", "forecasts")] == [
        ""
    ] * 3
    assert comity("report", folder, "--out", tmp_path / "r.html").returncode == 0
    assert "Auction v1 is not installed" in (tmp_path / "r.html").read_text()


def test_its_replay_view_is_drawn_as_text_and_keeps_secrets(run, open_report):
    folder, records = run
    match_id, record = next(iter(records.items()))
    page = open_report(folder / "report.html")
    assert "The keenest bidding" in shown(page)
    go(page, f"match/{match_id}")
    assert "<b>The bids</b>" in shown(page) and shown(page).count("Mine!") == 3
    assert column(page, "Bids", "Player") == []
    me, bids = record.players[1], bids_in(record.rounds[0])
    go(page, f"match/{match_id}?seat={me}")
    assert [column(page, "Bids", number) for number in "12"] == [[str(bids[me])], [""]]
    go(page, f"match/{match_id}?seat=roles")
    assert column(page, "Bids", "1") == [str(bids[name]) for name in record.players]
    assert page.locator(".group .badge", has_text="shill").count() == 1


def test_it_conforms():
    check_game(GAME, matches=2)


def with_rows(*rows):
    return replace(GAME, tables=[GameTable("bids", "share DOUBLE", lambda record: rows)])


def with_page(*parts, pages=None):
    class View(AuctionReplay):
        def rounds(self, record):
            return [parts] * (pages or len(record.rounds))

    return replace(GAME, replay=View())


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (with_rows((0.5, 1)), "is no row of 1 values"),
        (with_rows((float("nan"),)), "nan does not fit the column share DOUBLE"),
        (with_rows(("half",)), "'half' does not fit"),
        (replace(GAME, tables=[replace(BIDS, name="seats")]), "a table seats, as Comity has"),
        (replace(GAME, tables=[replace(BIDS, name="deals")]), "a table deals, as"),
        (with_page("Text", pages=99), "99 pages for"),
        (with_page(7), "text and parts, not int"),
        (with_page(rv.Badge("Won", "gold onclick")), "a tone is one of"),
        (with_page(rv.SeenBy("Nobody", "Text")), "Nobody"),
        (with_page(rv.Row("Ada", [])), "a Row"),
    ],
)
def test_a_faulty_table_or_view_is_caught_and_named(run, tmp_path, game, cause):
    with pytest.raises(AssertionError, match=cause):
        check_game(game, matches=1)
    results = (
        comity("sql", run[0], "FROM bids"),
        comity("report", run[0], "--out", tmp_path / "r.html"),
    )
    failed = [" ".join(each.stderr.split()) for each in results if each.returncode == 2]
    assert failed and "Auction" in failed[0] and cause in failed[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tables": BIDS}, "must be a list of GameTable"),
        ({"tables": [BIDS, BIDS]}, "the same name"),
        ({"tables": [replace(BIDS, name="bids; DROP")]}, "needs a name in lower case"),
        ({"tables": [replace(BIDS, columns="points NUMBER")]}, "a type from TEXT"),
        ({"tables": [replace(BIDS, columns="match_id TEXT")]}, "a name of its own"),
        ({"replay": AuctionReplay}, "an instance of a ReplayView"),
    ],
)
def test_a_wrong_declaration_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        check_game(replace(GAME, **changes))
