"""What the viewer's server answers, and what it leaves alone."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from comity.errors import InputError
from comity.report.calls import NotFound
from comity.report.live import LiveFolders
from comity.runs.exam import ExamRun, exam_work
from comity.serve import rater
from comity.store.folder import DATABASE, glancing, is_being_written, writing
from tests.commands import COMITY, comity
from tests.fake_provider import FakeProvider, Response, error
from tests.peers.scripted import Scripted, task
from tests.report.viewing import asked, request, viewing
from tests.running import arena, column, market, play, results, stop_reason, usage, wait_for
from tests.store.freeze import FORMATS
from tests.store.results import document, game, saved

BOTS = ("bot:liar", "bot:cooperator", "bot:strategist", "bot:random")


def sloppy(request):
    return {3: "No tags.", 5: error(500, "Oops")}.get(request.number % 7)


def links_in(replay):
    """Each part of a standard replay that a seat gave, with that seat and its round."""
    for number, played in enumerate(replay["rounds"], 1):
        for each in (*played["chat"], *played["turns"], *played["predictions"]):
            yield each, each.get("from", each.get("seat")), number


@pytest.mark.parametrize("order", ["turns", "pairs"])
def test_each_message_and_move_leads_to_the_call_that_gave_it(tmp_path, order):
    with FakeProvider(sloppy) as model:
        players = (model.spec("a"), model.spec("b"), "bot:liar")
        play(arena(*players, games=["TragedyOfCommons"], min_size=3, chat_order=order), tmp_path)
    (job,), live = results(tmp_path), LiveFolders([tmp_path])
    replay, messages = live.job(job[:6])["replay"], 0
    for part, seat, number in links_in(replay):
        agent = replay["seats"][seat]["agent"]
        if agent == "liar":
            assert "call" not in part
        elif number <= 2:
            call = live.call(part["call"])
            assert (call["agent"], call["round"]) == (agent, number)
            read = [value for _, value in call["readAs"]]
            if "text" in part:
                messages += 1
                assert part["text"] in call["text"] and part["text"] in read
            elif part["action"] is not None:
                assert part["action"] in read
    assert messages >= 4
    shown = {row["agent"]: (row["calls"], row["failed"]) for row in live.run("", 0)["players"]}
    assert shown == {n: (u.calls, u.failed) for n, u in usage(tmp_path).items() if u.calls}
    refused = live.run("b", 0)["refused"]["rows"]
    assert refused and {live.call(row["id"])["text"] for row in refused} == {"No tags."}
    assert {row["agent"] for row in refused} == {"b"}


def test_a_request_counts_as_failed_once_its_run_is_killed_and_not_before(tmp_path):
    def shown():
        run = live.run("", 0)
        (row,) = run["players"]
        assert len(run["failed"]) == row["failed"]
        return row["failed"], row["unconfirmed"]

    out, config = tmp_path / "run", tmp_path / "run.toml"
    faults = {2: error(500, "Oops"), 4: Response(delay=60)}
    with FakeProvider(lambda request: faults.get(request.number)) as model:
        prices = "input_price = 1\noutput_price = 2"
        config.write_text(f"[[players]]\nspec = '{model.spec('a')}'\n{prices}")
        flags = ["--player", "bot:liar", "--game", "HUPI", "--matches", "1", "--budget", "1"]
        arguments = ["run", config, *flags, "--out", out]
        with subprocess.Popen([*COMITY, *arguments]) as killed:
            try:
                wait_for(lambda: model.count == 5)
                os.utime(out / f"{DATABASE}-wal", (0, 0))  # a reply may take very long
                live = LiveFolders([out])
                failed, before = shown()
                assert failed == 1
            finally:
                killed.kill()
        used = usage(out)["a"]
        assert shown() == (2, used.unconfirmed) and used.unconfirmed > before
        assert comity(*arguments).returncode == 0
    used = usage(out)["a"]
    assert shown() == (used.failed, used.unconfirmed)


def test_asking_whether_a_run_writes_keeps_no_run_out(tmp_path):
    with writing(tmp_path):
        assert is_being_written(tmp_path)
    assert not is_being_written(tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.lock", check_same_thread=False)) as asking:
        asking.executescript("BEGIN; PRAGMA user_version")
        (ending := threading.Timer(0.1, asking.rollback)).start()
        with writing(tmp_path):
            ending.join()


def test_barters_own_replay_links_to_calls_while_it_is_unfinished(tmp_path):
    with FakeProvider(lambda request: "<message>Hello.</message>") as model:
        work = arena(model.spec(), *BOTS, "bot:reciprocator", games=["Barter"])
        stop_reason(work, tmp_path, max_calls=14)
    live = LiveFolders([tmp_path])
    (row,) = live.run("", 0)["unfinished"]
    job = live.job(row["id"])
    linked = {part[1] for part in job["replay"]["parts"] if part[0] == "call"}
    played = [call for call in job["calls"] if call["round"] <= len(job["replay"]["rounds"])]
    assert not job["finished"] and len(linked) > 3
    assert linked >= {call["id"] for call in played if not call["error"]}


def test_an_exams_calls_are_placed_in_the_players_seat(tmp_path):
    with FakeProvider() as model:
        play(exam_work(ExamRun(players=[model.spec()], matches=8, seed=0)), tmp_path)
    live, places = LiveFolders([tmp_path]), set()
    for job, record in results(tmp_path).items():
        place = record.agents.index("fake")
        places.add(place)
        linked = {seat for part, seat, _ in links_in(live.job(job)["replay"]) if "call" in part}
        assert linked == {place}
    assert len(places) > 1


def test_an_unfinished_episode_links_each_step_to_its_call(tmp_path):
    with FakeProvider() as model:
        stop_reason(market(model.spec()), tmp_path, max_calls=4)
    live = LiveFolders([tmp_path])
    (row,) = live.run("", 0)["unfinished"]
    _, *steps = live.job(row["id"])["replay"]["steps"]
    sent = [live.call(step["call"])["messages"] for step in steps]
    assert sent == [each.messages for each in model.played] and row["round"] == 4


def test_a_resumed_agents_moves_lead_to_the_replies_that_were_played(tmp_path):
    def fickle(history):
        if len(remote.contexts) == 1:
            return task("failed", "I am losing.") if len(history) == 12 else None
        return "I take it all back." if len(history) < 12 else None

    with Scripted(fickle) as remote:
        work = arena(f"me=a2a:{remote.url}", "bot:liar")
        stop_reason(work, tmp_path)
        live = LiveFolders([tmp_path])
        assert "I am losing" in live.run("", 0)["unfinished"][0]["outages"][0]["reason"]
        play(work, tmp_path)
    (job,) = results(tmp_path)
    whole = live.job(job)
    calls = [live.call(part["call"]) for part, *_ in links_in(whole["replay"]) if "call" in part]
    assert {call["attempt"] for call in calls} == {0, 1}
    assert not any("take it all back" in call["text"] for call in calls)
    first = [live.call(each["id"]) for each in whole["calls"][:11]]
    received = next(iter(remote.contexts.values()))[:11]
    assert [json.loads(call["messages"][0]["content"]) for call in first] == received
    assert first[0]["kind"] == "background" and whole["invalid"] == 0


@pytest.mark.parametrize("name", sorted(folder.name for folder in FORMATS.glob("[12]*")))
def test_an_old_folder_opens_and_says_that_it_has_no_prompts(tmp_path, name):
    folder = shutil.copytree(FORMATS / name, tmp_path / name)
    before, live = (folder / DATABASE).read_bytes(), LiveFolders([folder])
    run = live.run("", 0)
    listed = [row for kind in ("match", "episode") for row in live.replays(kind, {}, 0)["rows"][:2]]
    jobs = [live.job(row["id"]) for row in (*listed, *run["unfinished"])]
    assert jobs and not run["recordsErrors"] and live.overview()["name"] == name
    for call in (live.call(job["calls"][-1]["id"]) for job in jobs if job["calls"]):
        assert (call["messages"], call["prompt"], call["error"]) == (None, None, None)
    assert (folder / DATABASE).read_bytes() == before


def test_a_list_is_filtered_over_all_its_pages_and_folders(tmp_path):
    for name in "ab":
        play(arena(*BOTS, matches=40, max_size=3, seed=1), tmp_path / name)
    live, records = LiveFolders([tmp_path / "a", tmp_path / "b"]), results(tmp_path / "a")
    filters = {"player": "liar", "size": "2"}
    wanted = {job for job, r in records.items() if "liar" in r.agents and len(r.agents) == 2}
    for given, ids in ((filters, wanted), ({}, set(records))):
        rows = [row["id"] for n in range(4) for row in live.replays("match", given, n)["rows"]]
        assert ids and sorted(rows) == sorted([*ids, *(f"{job}-2" for job in ids)])
    assert live.job(f"{min(wanted)}-2")["id"] == f"{min(wanted)}-2"
    for name in ("", "nothing", f"{min(wanted)}-3"):
        with pytest.raises(NotFound):
            live.job(name)


def test_a_run_that_ends_while_it_is_read_leaves_its_file_whole(tmp_path):
    with writing(tmp_path / "run"):
        pass
    with glancing(tmp_path / "run"):
        play(arena(*BOTS[:2]), tmp_path / "run")
        shutil.copy(tmp_path / "run" / DATABASE, tmp_path)
    assert len(results(tmp_path)) == 1


def test_rating_again_reads_only_what_is_new_and_gives_what_a_fresh_reading_does(tmp_path):
    def grow(matches, episodes):
        for name in "ab":
            play(arena(*BOTS[:3], matches=matches + (name == "a"), seed=1), tmp_path / name)
        play(market("bot:heuristic", episodes=episodes), tmp_path / "a")

    def rated(live):
        data = live.ratings(False)
        del data["highlights"]  # of two that are level, the one read first is shown
        return json.dumps(data, sort_keys=True)

    grow(10, 1)
    paths = [tmp_path / "a", tmp_path / "b"]
    live = LiveFolders(paths)
    before = rated(live)
    grow(14, 2)
    fresh = rated(LiveFolders(paths))
    with writing(paths[0]) as folder, folder.db:
        folder.db.execute("UPDATE matches SET record = x'00' WHERE rowid = 1")
    assert rated(live) == fresh != before
    # A new player may change the others' names, so all is read again.
    play(market("bot:gullible"), paths[1])
    with pytest.raises(InputError, match="damaged"):
        rated(live)


def test_rating_again_forgets_the_rows_that_an_import_has_replaced(tmp_path):
    whole, folder = document(game(1), game(2, 2.5)), tmp_path / "run"
    rows = whole | {"results": whole["results"][-1:]}
    comity("import", saved(tmp_path / "rows.json", rows), "--out", folder)
    live = LiveFolders([folder])
    assert live.ratings(False)["boards"]["||"]["matches"] == 2
    comity("import", saved(tmp_path / "whole.json", whole), "--out", folder)
    assert live.ratings(False)["boards"]["||"]["matches"] == 2


@pytest.mark.parametrize(
    ("is_written", "idle_cores", "gives_way"),
    [(True, 0.4, True), (True, 3, False), (False, 0, False)],
)
def test_rating_gives_way_only_to_a_run_on_a_busy_machine(
    tmp_path, monkeypatch, is_written, idle_cores, gives_way
):
    clock = SimpleNamespace(cpu=0.0, wall=0.0)
    clock.process_time, clock.monotonic = lambda: clock.cpu, lambda: clock.wall
    clock.sleep = lambda seconds: setattr(clock, "wall", clock.wall + seconds + 1e-9)
    monkeypatch.setattr(rater, "time", clock)
    monkeypatch.setattr(rater, "_spare_seconds", lambda: idle_cores * clock.wall)
    with ExitStack() as run:
        run.enter_context(writing(tmp_path))
        if not is_written:
            run.close()
        throttle = rater.Throttle([tmp_path])
        for _ in range(2_000):
            clock.cpu, clock.wall = clock.cpu + 0.01, clock.wall + 0.01
            throttle.pause()
    throttled = (20 - rater.FREE_SECONDS) / rater.SHARE
    assert clock.wall == pytest.approx(throttled if gives_way else 20, rel=0.01)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A viewer that cannot import any extra."""
    out = tmp_path_factory.mktemp("run")
    play(arena(*BOTS[:2], matches=3), out)
    extras = dict.fromkeys(["starlette", "uvicorn", "fastapi", "h11", "a2a", "openenv"])
    code = f"import sys; sys.modules.update({extras}); from comity.cli import program; program()"
    with viewing(out, command=[sys.executable, "-c", code]) as viewer:
        yield out, viewer.url


@pytest.mark.slow
def test_it_rates_the_folder_again_once_that_has_grown(served):
    out, url = served
    wait_for(lambda: asked(url, "ratings").get("stored") == 3)
    tag = request(url, "/api/ratings").getheader("ETag")
    assert request(url, "/api/ratings", **{"If-None-Match": tag}).status == 304
    play(arena(*BOTS[:2], matches=5), out)
    wait_for(lambda: asked(url, "ratings")["boards"]["||"]["matches"] == 5)


def test_it_holds_up_no_checkpoint(served):
    out, url = served
    with writing(out) as folder, closing(sqlite3.connect(out / DATABASE, timeout=0)) as other:
        with folder.db:
            folder.db.execute("INSERT INTO cards VALUES ('a', 'b')")
        assert asked(url, "job", id=column(out, "SELECT id FROM matches")[0])["finished"]
        assert asked(url, "list/match")["rows"] and asked(url, "run")["unfinished"] == []
        wait_for(lambda: other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0, 5)


@pytest.mark.parametrize(
    ("path", "method", "headers", "status"),
    [
        ("/", "GET", {"Host": "localhost:1"}, 200),
        ("/", "GET", {"Host": "other.example"}, 403),
        ("/api/run", "GET", {"Host": "other.example"}, 403),
        ("/api/run", "GET", {"Origin": "http://other.example"}, 403),
        ("/api/run", "GET", {"Origin": "null"}, 403),
        ("/api/run", "POST", {}, 405),
        ("/run.sqlite", "GET", {}, 404),
        ("/api/run?page=-1", "GET", {}, 404),
        ("/api/list/players", "GET", {}, 404),
        ("/api/call?id=%00%ff'.1.x", "GET", {}, 404),
    ],
)
def test_it_answers_only_its_own_pages_questions(served, path, method, headers, status):
    response = request(served[1], path, method, **headers)
    assert response.status == status and "Traceback" not in response.text
    assert response.getheader("X-Content-Type-Options") == "nosniff"
    assert response.getheader("Access-Control-Allow-Origin") is None


def test_it_tells_nothing_without_the_token_of_this_start(served):
    out, url = served
    address, token = url.rsplit("/", 1)
    with viewing(out) as other:
        assert request(other.url, "/").status == 200
        stale = other.url.rsplit("/", 1)[1]
    for start in ("", f"/{stale}", f"/{token[:-1]}", f"/{token}0", "/%ff%C3%A9"):
        for path in ("/", "/api/run", "/api/ratings", "/api/list/match", "/api/job", "/api/call"):
            response = request(address, start + path)
            assert response.status == 403 and "comity view printed" in response.text
            assert token not in response.text
    assert request(url, "").getheader("Location") == f"/{token}/"


def test_a_bad_folder_or_port_is_named(served, tmp_path):
    missing = comity("view", tmp_path / "none")
    assert missing.returncode == 2 and "is not a run folder" in missing.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = comity("view", served[0], "--port", taken.getsockname()[1])
    assert refused.returncode == 2 and refused.stderr.endswith("Change --port.\n")
