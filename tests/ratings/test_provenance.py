"""What the results say of where they came from, and of the models that really answered."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import duckdb
import pytest

from comity.providers.call import Outage
from comity.ratings.reading import on_provenance
from comity.report.page import write_report
from comity.store.folder import writing
from comity.store.outages import add_outage
from comity.store.provenance import Provenance
from comity.store.records import remove_match
from tests.commands import comity, players
from tests.fake_provider import FakeProvider, completion, error, legal_reply
from tests.ratings.folders import json_rows, rated, run

SHORT = ("--game", "HUPI", "--chat", 0, "--max-size", 2)
SAME_MODEL = "big and small name different models, but the server answered both with tiny-1b"


def edit(folder, statement):
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute(statement)


@pytest.fixture(scope="module")
def swapped(tmp_path_factory):
    """The server refuses a temperature, and answers whatever is asked for with one model."""

    def script(request):
        if "temperature" in request.body:
            return error(400, "Unsupported parameter: 'temperature'", param="temperature")
        response = completion(legal_reply(request))
        response.body["model"] = "tiny-1b"
        return response

    base = tmp_path_factory.mktemp("swapped")
    private = 'system_prompt = "my recipe"\nextra_body = {top_k = 20, user = "my name"}'
    with FakeProvider(script) as provider:
        (base / "run.toml").write_text(
            f'[[players]]\nspec = "{provider.spec("big")}"\ntemperature = 0.3\ntop_p = 0.9\n'
            f'{private}\n[[players]]\nspec = "{provider.spec("small")}"\n'
        )
        out = ("--out", base / "run")
        result = comity("run", base / "run.toml", *SHORT, *out, "--allow-model-change")
    assert result.returncode == 0, result.stderr
    assert SAME_MODEL in " ".join(result.stdout.split())
    return base / "run"


def test_two_names_for_one_model_are_named_in_the_report_and_after_an_import(swapped, tmp_path):
    assert SAME_MODEL in (swapped / "report.html").read_text("utf-8")
    comity("export", swapped, "--format", "agentbeats", "--out", tmp_path / "a.json")
    comity("import", tmp_path / "a.json", "--out", tmp_path / "copy")
    assert SAME_MODEL in rated(tmp_path / "copy")[1]
    assert [row["served"] for row in json_rows(tmp_path / "copy")] == [["tiny-1b"]] * 2


def test_comparing_two_names_for_one_model_says_so(swapped):
    result = comity("compare", swapped, "--player", "big", "--player", "small")
    assert result.returncode == 0 and SAME_MODEL in result.stderr


def test_a_model_that_changed_in_mid_run_is_noted(swapped, tmp_path):
    folder = shutil.copytree(swapped, tmp_path / "run")
    assert "several models" not in rated(folder)[1]
    edit(folder, "UPDATE calls SET settings = '{}' WHERE agent = 'big' AND number = 1")
    edit(folder, """UPDATE calls SET settings = '{"served": "tiny-1b-0613"}' WHERE number = 2""")
    assert "several models" not in rated(folder)[1]
    # As format 1 has it: no name where the model is the one that was asked for.
    edit(folder, "UPDATE calls SET digest = NULL")
    assert "big was served by several models, which are pooled: big, tiny-1b" in rated(folder)[1]


@pytest.mark.parametrize(
    ("first", "second", "notes"),
    [
        (("big", "tiny-1b"), ("small", "maker/Small.gguf"), ["a asked for big, and the server"]),
        (("big", "tiny-1b"), ("small", "Tiny-1B:latest"), ["a and b name different models"]),
        (("gpt-4o", "gpt-4o-2024-08-06"), ("gpt-4o-2024-08-06",) * 2, []),
    ],
)
def test_a_note_needs_another_model_and_not_just_another_name(first, second, notes):
    entrants = [
        {"name": name, "kind": "openai", "model": asked, "served": [{"model": served, "calls": 1}]}
        for name, (asked, served) in (("a", first), ("b", second))
    ]
    found = on_provenance(Provenance(comity="1", players=entrants))
    assert [note[: len(start)] for note, start in zip(found, notes, strict=True)] == notes


@pytest.mark.parametrize("style", ["agentbeats", "jsonl", "parquet"])
def test_every_export_says_what_was_really_used(swapped, tmp_path, style):
    out = tmp_path / {"agentbeats": "a.json", "jsonl": "a.jsonl", "parquet": "it's.parquet"}[style]
    assert comity("export", swapped, "--format", style, "--out", out).stdout == f"{out}\n"
    if style == "agentbeats":
        about = json.loads(out.read_text())["provenance"]
    elif style == "parquet":
        query = "SELECT value FROM parquet_kv_metadata(?)"
        with duckdb.connect() as db:
            about = json.loads(db.execute(query, [str(out)]).fetchone()[0])
    else:
        row = json.loads((tmp_path / "a.provenance.jsonl").read_text())
        about = {key: json.loads(row[key]) for key in ("games", "runs", "players")}
        about |= {"comity": row["comity"], "first": row["first_result"]}
    (arena,), (big, _) = about["runs"], about["players"]
    assert (about["comity"], about["games"]) == (version("comity"), ["HUPI v1"])
    assert about["first"].startswith(time.strftime("%Y-", time.gmtime()))
    assert (arena["programs"]["comity"], list(arena["versions"])) == (about["comity"], ["prompts"])
    assert (big["model"], big["served"]) == ("big", [{"model": "tiny-1b", "calls": 8}])
    assert (big["settings"]["top_p"], "temperature" in big["settings"]) == ([0.9], False)
    assert big["settings"]["extra_body"][0]["top_k"] == 20


def test_pages_and_tables_give_the_provenance_but_nothing_private(swapped, tmp_path):
    comity("export", swapped, "--format", "agentbeats", "--out", tmp_path / "a.json")
    flags = [("--format", "latex"), ("--format", "markdown"), ("--all",)]
    texts = [comity("leaderboard", swapped, *each).stdout for each in flags]
    for text in (*texts, write_report(swapped).read_text("utf-8")):
        for fact in (f"Comity {version('comity')}", "HUPI v1", "prompts v", "tiny-1b (8 calls)"):
            assert fact in " ".join(text.split())
    for text in (*texts, (tmp_path / "a.json").read_text()):
        assert not any(private in text for private in ("127.0.0.1", "my recipe", "my name"))


def test_market_episodes_under_two_versions_are_noted_when_ranked_together(tmp_path):
    flags = (*players("bot:heuristic"), "--task", "resource_acquisition", "--episodes", 1)
    for seed in (0, 1):
        comity("market", *flags, "--seed", seed, "--out", tmp_path / str(seed))

    def notes_with(versions):
        changed = f"json_set(settings, '$.versions', json('{json.dumps(versions)}'))"
        edit(tmp_path / "1", f"UPDATE runs SET settings = {changed}")
        return rated(tmp_path / "0", tmp_path / "1")[1]

    assert "versions" not in notes_with({"prompts": 2})
    assert "bot:heuristic are pooled in the market: v1 and v2" in notes_with({"bots": 2})
    resumed = comity("market", *flags[:-1], 2, "--seed", 1, "--out", tmp_path / "1")
    assert (resumed.returncode, "other versions" in resumed.stderr) == (2, True)


def test_a_player_that_was_mended_before_it_finished_anything_is_ranked(tmp_path):
    down = players("me=py:tests.ratings.agents:Down", "bot:random")
    assert comity("run", *down, *SHORT, "--out", tmp_path).returncode == 3
    run(tmp_path, ["me=py:tests.ratings.agents:Twin", "bot:random"], *SHORT)
    me = rated(tmp_path)[0]["me"]
    assert (me.unfinished, me.payoff_rank is None) == (0, False)
    comity("export", tmp_path, "--format", "agentbeats", "--out", tmp_path / "a.json")
    assert '"left_out": true' not in (tmp_path / "a.json").read_text()
    with writing(tmp_path) as folder:
        (job,) = folder.db.execute("SELECT id FROM matches").fetchone()
        remove_match(folder, job)
        add_outage(folder, job, Outage("me", "again"))
    assert rated(tmp_path)[0]["me"].payoff_rank is None


def test_a_market_player_that_broke_off_its_last_seed_has_no_score(tmp_path):
    flags = ("--task", "resource_acquisition", "--episodes", 3, "--out", tmp_path)
    comity("market", *players("bot:heuristic"), *flags)
    assert rated(tmp_path)[0]["heuristic"].market
    with writing(tmp_path) as folder:
        (job,) = folder.db.execute("DELETE FROM episodes WHERE seed = 2 RETURNING id").fetchall()[0]
        add_outage(folder, job, Outage("heuristic", "down"))
    standings, notes = rated(tmp_path)
    assert (standings["heuristic"].market, "until its run is finished" in notes) == ({}, True)
    assert "rank  agent" in comity("leaderboard", tmp_path, "--rank-by", "market").stdout


def test_the_citation_gives_this_version():
    citation = (Path(__file__).parents[2] / "CITATION.cff").read_text()
    assert f"\nversion: {version('comity')}\n" in citation
