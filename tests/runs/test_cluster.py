"""A real Dask cluster on loopback."""

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import time
from dataclasses import replace

import psutil
import pytest

from comity.errors import InputError, StoppedShort
from comity.runs.budget import Limits
from comity.runs.runner import Run
from tests.commands import COMITY, ROOT, players
from tests.fake_provider import FakeProvider, completion, legal_reply
from tests.running import arena, column, market, play, results, stop_reason, wait_for

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


def mixed(provider):
    priced = {"spec": provider.spec("alpha"), "input_price": 10, "output_price": 10}
    free = {"spec": provider.spec("beta"), "input_price": 0, "output_price": 0}
    return arena(priced, free, "bot:liar", "bot:random", games=["HUPI", "Survivor"], matches=12)


def listeners(processes):
    sockets = (each for process in processes for each in process.net_connections("inet"))
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def test_two_workers_give_the_results_of_one_process_though_one_is_killed(tmp_path):
    me, seen = psutil.Process(), {}
    others = set(me.children(recursive=True))

    def callers(provider):
        port = int(provider.url.split(":")[2].removesuffix("/v1"))
        workers = set(me.children(recursive=True)) - others
        return [w for w in workers if any(c.raddr[1:] == (port,) for c in w.net_connections())]

    def kill_a_worker(request):
        if request.number == alone + 40:
            workers = seen["workers"] = callers(provider)
            seen["hosts"] = listeners([me, *workers])
            workers[0].kill()

    with FakeProvider() as provider:
        play(mixed(provider), tmp_path / "alone")
        alone, provider.script, provider.latency, provider.peak = (
            provider.count,
            kill_a_worker,
            0.01,
            0,
        )
        progress = play(mixed(provider), tmp_path / "spread", cluster="local", concurrency=4)
    assert results(tmp_path / "spread") == results(tmp_path / "alone")
    assert len(seen["workers"]) == 2 and seen["hosts"] == {"127.0.0.1"}
    assert any("was lost" in note for note in progress.notes)
    assert column(tmp_path / "spread", "SELECT count(*) FROM calls") == [alone]
    assert provider.count - 2 * alone <= 4


class Forking:
    def __init__(self):
        helper = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
        helper.start()
        helper.terminate()
        helper.join()
        assert helper.exitcode == -signal.SIGTERM

    def trade(self, observation):
        return {"action_type": "OBSERVE"}


def test_local_workers_may_start_processes_and_their_calls_land_when_all_get_sigterm(tmp_path):
    def slow(request):
        return replace(completion(legal_reply(request)), delay=2 * (not request.is_probe))

    def forked():
        return column(tmp_path, "SELECT count(*) FROM episodes") == [4]

    with FakeProvider(slow) as provider:
        specs = players(provider.spec(), f"py:{__name__}:Forking")
        flags = ["--episodes", "1", "--cluster", "local", "--out", tmp_path]
        command = [*COMITY, "market", *specs, *flags]
        with subprocess.Popen(command, start_new_session=True) as process:
            try:
                wait_for(lambda: provider.played and provider.in_flight and forked(), 60)
            finally:
                os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == 3
    assert column(tmp_path, "SELECT count(*) FROM calls") == [provider.count]


def test_an_agent_can_terminate_its_forks_without_a_cluster_too(tmp_path):
    flags = ["--task", "resource_acquisition", "--episodes", "1", "--out", tmp_path]
    command = [*COMITY, "market", *players(f"py:{__name__}:Forking"), *flags]
    assert subprocess.run(command).returncode == 0


def on_a_scheduler(scenario):
    """A scheduler and two workers as a user would start them, but in this process."""

    async def main():
        logging.getLogger("distributed").setLevel(logging.ERROR)
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
        async with (
            distributed.Scheduler(port=0, **local) as scheduler,
            distributed.Worker(scheduler.address, nthreads=1, **local) as one,
            distributed.Worker(scheduler.address, nthreads=1, **local) as other,
        ):

            async def run(work, out, **limits):
                await Run(work, out, Limits(**limits), scheduler.address).play()

            run.workers, run.scheduler = (one, other), scheduler
            await scenario(run)

    asyncio.run(main())


def test_caps_and_limits_hold_across_workers_and_a_run_may_resume_without_them(tmp_path):
    async def scenario(run):
        with pytest.raises(StoppedShort, match="Raise --max-calls"):
            await run(mixed(provider), out, concurrency=3, max_calls=30)
        assert provider.count == 30
        with pytest.raises(StoppedShort, match="Raise --budget"):
            await run(mixed(provider), out, concurrency=3, budget=0.4)
        assert 0.3 < column(out, "SELECT sum(cost) FROM calls")[0] <= 0.4
        await run(market(provider.spec(), "bot:heuristic"), tmp_path / "market", concurrency=3)
        await run(arena("bot:liar", "bot:random", matches=50), tmp_path / "bots")

    out = tmp_path / "run"
    with FakeProvider(latency=0.02) as provider:
        on_a_scheduler(scenario)
        assert provider.peak <= 3
        provider.latency = 0
        play(mixed(provider), out)
        play(mixed(provider), tmp_path / "alone")
        play(market(provider.spec(), "bot:heuristic"), tmp_path / "market alone")
    assert results(out) == results(tmp_path / "alone")
    assert results(tmp_path / "market") == results(tmp_path / "market alone")
    assert [len(results(tmp_path / name)) for name in ("market", "bots")] == [2, 50]


def test_a_worker_without_the_key_or_with_other_rules_is_named(tmp_path):
    async def scenario(run):
        keyed = {"spec": provider.spec(), "key_env": "COMITY_UNSET_KEY"}
        with pytest.raises(InputError, match=r"On the worker tcp://.*Set COMITY_UNSET_KEY"):
            await run(arena(keyed, "bot:liar"), tmp_path)
        work = arena("bot:liar", "bot:random")
        vars(work.players[0])["identity"] = '{"spec": "edited on the driver"}'
        with pytest.raises(InputError, match="another version of the player liar"):
            await run(work, tmp_path)

    with FakeProvider() as provider:
        on_a_scheduler(scenario)


def test_a_worker_with_other_code_for_a_game_plays_none_of_its_matches(tmp_path, monkeypatch):
    code = (ROOT / "tests/games/auction.py").read_text()
    for host in ("driver", "worker"):
        (tmp_path / host).mkdir()
        (tmp_path / host / "mine.py").write_text(code)

    def run(out):
        flags = ["--game", "py:mine:GAME", "--cluster", cluster.scheduler_address, "--out", out]
        command = [*COMITY, "run", *players("bot:liar", "bot:random", "bot:stubborn"), *flags]
        return subprocess.run(command, cwd=tmp_path / "driver", capture_output=True, text=True)

    monkeypatch.chdir(tmp_path / "worker")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        assert run("same").returncode == 0
        (tmp_path / "driver/mine.py").write_text(code.replace('"Points", 0, 9', '"Points", 0, 8'))
        refused = run("edited")
    assert refused.returncode == 2 and "other code for the game py:mine:GAME" in refused.stderr
    assert column(tmp_path / "driver/edited", "SELECT count(*) FROM matches") == [0]


def test_a_cluster_that_is_not_there_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("comity.runs.cluster.CONNECT_SECONDS", 0.3)
    work = arena("bot:liar", "bot:random")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in stop_reason(
            work, tmp_path, cluster=address
        )
    with pytest.raises(InputError, match="Give local"):
        play(work, tmp_path, cluster="nonsense://127.0.0.1:1")


def test_a_run_that_loses_all_its_workers_stops_short(tmp_path, monkeypatch):
    async def scenario(run):
        playing = asyncio.create_task(run(arena("bot:liar", "bot:random", matches=10**9), tmp_path))
        while not (tmp_path / "run.sqlite").exists():
            await asyncio.sleep(0.01)
        for worker in run.workers:
            await worker.close()
        monkeypatch.setattr("comity.runs.cluster.PATIENCE_SECONDS", 0.5)
        with pytest.raises(StoppedShort, match="has had no worker"):
            await playing

    on_a_scheduler(scenario)


def test_a_run_that_loses_its_scheduler_says_so(tmp_path, monkeypatch):
    async def scenario(run):
        playing = asyncio.create_task(run(arena("bot:liar", "bot:random", matches=10**9), tmp_path))
        while not (tmp_path / "run.sqlite").exists():
            await asyncio.sleep(0.01)
        # Dask drops its clients before it stops listening, and ours could reconnect in between.
        for listener in run.scheduler.listeners:
            listener.stop()
        await run.scheduler.close()
        with pytest.raises(StoppedShort, match=r"scheduler at tcp://\S+ was lost"):
            await playing

    monkeypatch.setattr("comity.runs.cluster.CONNECT_SECONDS", 2)
    on_a_scheduler(scenario)
