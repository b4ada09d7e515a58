"""An import drops nothing and doubles nothing, or says that it did."""

import json
import tracemalloc
from copy import deepcopy
from dataclasses import replace
from itertools import permutations
from unicodedata import normalize

import pytest

from comity.report.page import write_report
from comity.seeds import identify
from comity.store.agentbeats import read_results_file
from comity.store.agentbeats.layout import read_entries
from comity.store.folder import reading, writing
from comity.store.records import StoredMatch, add_match, load_matches
from tests.commands import comity, players
from tests.ratings.folders import json_rows, rated
from tests.report.pages import embedded
from tests.store.results import document, game, rows, saved


def imported(folder, *contents):
    files = [saved(folder.with_name(f"{n}.json"), each) for n, each in enumerate(contents)]
    result = comity("import", *files, "--out", folder)
    assert result.returncode == 0, result.stderr
    return result


def records(folder):
    with reading(folder) as run:
        return [match.record for match in load_matches(run)]


def respelt(value, names, spell):
    """Every key and text that is one of `names`, spelt another way."""
    if isinstance(value, dict):
        return {respelt(k, names, spell): respelt(v, names, spell) for k, v in value.items()}
    if isinstance(value, list):
        return [respelt(each, names, spell) for each in value]
    return spell(value) if isinstance(value, str) and value in names else value


def hupi(score):
    def played(number):
        prices = {"Al": 10, "Bo": 9}
        return {
            "Round": number,
            "Actions": {n: {"action": {"Price": p}} for n, p in prices.items()},
        }

    rounds = [played(number) for number in range(1, 5)]
    entry = game(3, 7) | {"Game": "HUPI", "Scenario": 1, "Rounds": rounds}
    return entry | {"Scores": {"north": score, "south": 0}}


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda name: f"\u00a0{name} "])
def test_every_name_is_matched_in_any_case_and_spacing(tmp_path, spell):
    entry = game()
    odd = respelt(entry, {"Al", "Bo", "north", "south"}, spell)
    odd["Participants"] = entry["Participants"]
    content = document(entry)
    content["results"][0] = {"Game1": odd}
    (clean,) = read_results_file(saved(tmp_path / "clean.json", document(entry))).matches
    found = read_results_file(saved(tmp_path / "odd.json", content))
    assert [(match.id, match.record) for match in found.matches] == [(clean.id, clean.record)]
    assert found.notes == []


def test_one_agent_spelt_two_ways_is_one_agent_unless_both_share_a_table(tmp_path):
    shouted = respelt(game(3, 3), {"north"}, str.upper)
    result = imported(tmp_path / "one", document(game(1, 1), game(2, 2), shouted))
    assert {name: row.matches for name, row in rated(tmp_path / "one")[0].items()} == {
        "north": 3,
        "south": 3,
    }
    assert "'NORTH' is read as 'north'" in result.stderr
    imported(
        tmp_path / "two", {"results": [{"Game1": respelt(game(), {"south"}, lambda _: "North")}]}
    )
    assert set(rated(tmp_path / "two")[0]) == {"north", "North"}


def test_what_belongs_to_nobody_is_counted_in_a_note(tmp_path):
    entry = game()
    first = entry["Rounds"][0]
    first["Chats"]["x"] = [
        {"from": "Cy", "to": "Bo", "message": "Who am I?"},
        {"from": "Bo", "to": "Al", "message": "I promise.", "pledge": "the moon"},
    ]
    first["Predictions"]["Al"]["Cy"] = {"prediction": []}
    entry["PredAccuracy"]["east"] = 1
    content = {"results": [{"Game1": entry}]}
    notes = read_results_file(saved(tmp_path / "a.json", content)).notes
    assert [note.split(" left out")[0] for note in notes] == [
        f"a.json: {what}"
        for what in ("chat messages", "pledges", "prediction metrics", "predictions")
    ]
    assert all(note.endswith(": 1.") for note in notes)


@pytest.mark.parametrize(
    "text",
    [
        '{"results": [{"Game1": GAME, "Game1": OTHER}]}',
        '{"results": [{"Game1": GAME}], "Results": [{"Game2": OTHER}]}',
    ],
)
def test_a_key_that_is_given_twice_is_refused(tmp_path, text):
    text = text.replace("GAME", json.dumps(game())).replace("OTHER", json.dumps(game(2, 2)))
    (tmp_path / "a.json").write_text(text)
    result = comity("import", tmp_path / "a.json", "--out", tmp_path / "run")
    assert (result.returncode, "twice" in result.stderr) == (2, True)


def test_the_order_of_entries_and_rounds_does_not_matter(tmp_path):
    first, second = game(1, 1), hupi(4) | {"GameID": 1}
    first["Rounds"][0]["Chats"] = {}
    shards = [*document(first)["results"], *document(second)["results"]]
    expected = read_results_file(saved(tmp_path / "a.json", {"results": shards})).matches
    numbered_in_text = [each | {"Round": str(each["Round"])} for each in first["Rounds"]]
    backwards = {"Game1": first | {"Rounds": numbered_in_text[::-1]}}
    joined = [shards[0] | shards[1], shards[2] | shards[3]]
    for entries in (*permutations([backwards, *shards[1:]]), joined):
        found = read_results_file(saved(tmp_path / "a.json", {"results": list(entries)}))
        assert sorted(found.matches, key=str) == sorted(expected, key=str)
        assert found.notes == []


@pytest.mark.parametrize("rows_first", [True, False])
def test_a_file_and_its_rows_alone_count_once(tmp_path, rows_first):
    whole = document(game(1, 1), hupi(4))
    alone = whole["results"][-1]["results"]
    result = imported(tmp_path / "run", *([alone, whole] if rows_first else [whole, alone]))
    assert [len(record.rounds) for record in records(tmp_path / "run")] == [4, 4]
    assert "result rows" in result.stderr
    assert "Imported 0 matches" in imported(tmp_path / "run", alone, whole).stdout


def test_rows_and_their_whole_matches_in_two_folders_count_once_or_are_named(tmp_path):
    whole = document(game(1, 1), hupi(4))
    imported(tmp_path / "whole", whole)
    imported(tmp_path / "rows", whole["results"][-1]["results"])
    standings, notes = rated(tmp_path / "rows", tmp_path / "whole")
    assert (standings, "count once: 2 left out" in notes) == (rated(tmp_path / "whole")[0], True)
    imported(tmp_path / "more", rows(game(1)) + rows(hupi(2)))
    standings, notes = rated(tmp_path / "more", tmp_path / "whole")
    assert (standings["north"].matches, "may count twice: 1." in notes) == (4, True)


def test_an_outage_that_the_release_imported_is_known_again_by_its_job(tmp_path):
    content = document(game())
    content["results"][-1]["outages"] = [{"game_id": 7, "agent": "north", "left_out": True}]
    imported(tmp_path / "run", content)
    content["results"][-1]["outages"][0]["job"] = "abc"
    imported(tmp_path / "run", content)
    north = rated(tmp_path / "run")[0]["north"]
    assert (north.outages, north.unfinished) == (1, 1)


def test_rows_that_may_be_doubles_are_named(tmp_path):
    result = imported(tmp_path / "run", rows(game(1)), rows(game(1)) + rows(hupi(4)))
    assert len(records(tmp_path / "run")) == 3
    assert "like others there in every value: 1" in result.stderr


@pytest.mark.parametrize("edited", [respelt(game(), {"Café at nine?"}, str.upper), game(1, None)])
def test_a_copy_with_other_words_or_no_time_is_not_doubled_unseen(tmp_path, edited):
    result = imported(tmp_path / "run", document(game()), document(edited))
    assert "like others in every value: 1" in result.stderr


def test_two_matches_that_differ_only_in_their_moves_are_kept_apart(tmp_path):
    one = hupi(4) | {"Timestamp": None}
    other = deepcopy(one)
    other["Rounds"][0]["Actions"]["Bo"]["action"] = {"Price": 2}
    for _ in range(2):
        imported(tmp_path / "run", document(one), document(other))
    assert len(records(tmp_path / "run")) == 2


@pytest.mark.parametrize("timestamp", [1.5, None])
def test_a_file_that_the_release_misread_still_counts_once(tmp_path, timestamp):
    """It dropped a chat from "al", which changed the id, and doubled rows that came first."""
    entry = game(1, timestamp)
    for played in entry["Rounds"]:
        played["Chats"]["Bo,Al"][0]["from"] = "al"
    content = {"results": document(entry)["results"][::-1]}
    (match,) = read_results_file(saved(tmp_path / "a.json", content)).matches
    mute = replace(match.record, rounds=tuple(replace(r, chat=()) for r in match.record.rounds))
    rows_id = identify(read_entries(json.dumps(content)).batches[0].digest(), 1)
    with writing(tmp_path / "old") as folder, folder.db:
        add_match(folder, StoredMatch("earlier", mute, timestamp, None, "a.json"))
        add_match(folder, StoredMatch(rows_id, replace(mute, rounds=()), None, None, "a.json"))
    for _ in range(2):
        assert "Imported 0 matches" in imported(tmp_path / "old", content).stdout
        assert records(tmp_path / "old") == [match.record]


def test_what_a_file_never_recorded_is_not_measured(tmp_path):
    imported(tmp_path / "unlisted", document(game()))
    listed = document(game())
    listed["results"][-1]["Outages"] = []
    imported(tmp_path / "listed", listed)
    never = ("outages", "pledges", "fallbacks", "format_errors", "pledge_rate")
    assert {row[key] for row in json_rows(tmp_path / "unlisted") for key in never} == {None}
    assert [row["outages"] for row in json_rows(tmp_path / "listed")] == [0, 0]


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("absent", [-1, None])
def test_a_missing_prediction_figure_is_not_0_and_moves_no_other(tmp_path, whole, absent):
    def entry(number, rival, figure):
        played = game(number, number) | {"PredAccuracy": {"north": number / 10, "south": figure}}
        return respelt(played, {"south"}, lambda _: rival)

    entries = [entry(1, "south", 0.9), entry(2, "south", 0.5), entry(4, "east", absent)]
    content = document(*entries)
    imported(tmp_path / "run", content if whole else content["results"][-1]["results"])
    standard = {row["agent"]: row for row in json_rows(tmp_path / "run")}
    assert (standard["east"]["prediction"], standard["east"]["accuracy"]) == (None, None)
    # The lowest figure given is 0.1 and the highest 0.9.
    assert standard["south"]["prediction"] == pytest.approx((0.7 - 0.1) / 0.8)


@pytest.mark.parametrize(("left_out", "ranked"), [(True, False), (False, True)])
def test_an_outage_that_a_second_try_made_good_costs_no_rank(tmp_path, left_out, ranked):
    content = document(game())
    content["results"][-1]["outages"] = [{"game_id": 1, "agent": "NORTH", "left_out": left_out}]
    imported(tmp_path / "run", content)
    north = rated(tmp_path / "run")[0]["north"]
    assert (north.outages, north.payoff_rank is not None) == (1, ranked)


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (hupi(400), "north is given a score of 400, and its rounds give 4"),
        (hupi(3), "north is given a score of 3, and its rounds give 4"),
        (hupi(1) | {"Rounds": hupi(1)["Rounds"][:3]}, "score of 1, and its rounds give 3 already"),
        (hupi(400) | {"Rounds": []}, "its scores add up to 400, and a match can reach 4 at most"),
    ],
)
def test_a_score_that_cannot_be_true_is_named_everywhere_and_rated_nowhere(tmp_path, entry, reason):
    assert reason in imported(tmp_path / "run", document(game(), entry)).stderr
    imported(tmp_path / "clean", document(game()))
    standings, notes = rated(tmp_path / "run")
    assert standings == rated(tmp_path / "clean")[0]
    assert reason in notes
    query = "SELECT count(payoff) AS n FROM seats WHERE game = 'HUPI'"
    assert comity("sql", tmp_path / "run", query, "--format", "csv").stdout == "n\n0\n"
    blocks = embedded(write_report(tmp_path / "run")).values()
    assert sum(reason in block.get("missing", "") for block in blocks) == 1


def test_provenance_that_utf8_cannot_hold_is_still_imported(tmp_path):
    content = document(game()) | {"provenance": {"comity": "9", "games": ["HUPI \ud800"]}}
    (tmp_path / "a.json").write_text(json.dumps(content))
    assert comity("import", tmp_path / "a.json", "--out", tmp_path / "run").returncode == 0
    assert "HUPI \ufffd" in comity("leaderboard", tmp_path / "run", "--format", "markdown").stdout


def test_a_file_over_the_limit_is_refused_by_its_size(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(600 * 10**6)
    tracemalloc.start()
    refused = comity("import", tmp_path / "huge.json", "--out", tmp_path / "run")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (refused.returncode, "limit of 512 MiB" in refused.stderr) == (2, True)
    assert peak < 100 * 10**6


def test_an_export_keeps_its_seat_order_when_a_tool_sorts_its_keys(tmp_path):
    played, file = tmp_path / "played", tmp_path / "export.json"
    bots = players("bot:liar", "bot:random", "bot:stubborn")
    comity("run", *bots, "--matches", 6, "--chat", 0, "--out", played)
    comity("export", played, "--format", "agentbeats", "--out", file)
    imported(tmp_path / "run", json.loads(json.dumps(json.loads(file.read_text()), sort_keys=True)))
    seatings = [[each.agents for each in records(run)] for run in (played, tmp_path / "run")]
    assert any(list(agents) != sorted(agents) for agents in seatings[0])
    assert seatings[1] == seatings[0]


def test_rows_saved_with_decomposed_accents_count_once(tmp_path):
    forms = (normalize(form, "Zoë") for form in ("NFD", "NFC"))
    files = [respelt(rows(game()), {"north"}, lambda _, name=name: name) for name in forms]
    imported(tmp_path / "run", *files)
    assert [each.agents for each in records(tmp_path / "run")] == [("Zoë", "south")]
