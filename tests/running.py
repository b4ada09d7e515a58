"""Plays runs without the command line, and reads back what they stored."""

import asyncio
import multiprocessing
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from comity.errors import StoppedShort
from comity.players import caller
from comity.runs.arena import arena_work
from comity.runs.budget import Limits
from comity.runs.config import Tournament
from comity.runs.market import MarketRun, market_work
from comity.runs.runner import Run
from comity.store.folder import DATABASE, reading
from comity.store.records import episode_scores, load_episode, load_matches
from comity.store.usage import usage_by_agent
from tests.commands import comity


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.001)


def arena(*players, **settings):
    """By default, one short match."""
    defaults = {"games": ["HUPI"], "matches": 1, "chat": 1}
    return arena_work(Tournament(players=players, **defaults | settings))


def market(*players, **settings):
    defaults = {"tasks": ["resource_acquisition"], "episodes": 1}
    return market_work(MarketRun(players=players, **defaults | settings))


def play(work, out, cluster=None, cores=1, **limits):
    run = Run(work, out, Limits(**limits), cluster, cores)
    asyncio.run(run.play())
    return run.progress


def stop_reason(work, out, **limits):
    with pytest.raises(StoppedShort) as stopped:
        play(work, out, **limits)
    return str(stopped.value)


def results(out):
    with reading(out) as folder:
        episodes = {each.id: load_episode(folder, each.id) for each in episode_scores(folder)}
        return {match.id: match.record for match in load_matches(folder)} | episodes


def rounds(out):
    return [played for record in results(out).values() for played in record.rounds]


def usage(out):
    with reading(out) as folder:
        return usage_by_agent(folder)


def column(out, query):
    with closing(sqlite3.connect(out / DATABASE)) as db:
        return [row[0] for row in db.execute(query)]


def all_bytes(out):
    """Everything in the folder, with the compressed records spelt out."""
    return b"".join(file.read_bytes() for file in out.iterdir()) + repr(results(out)).encode()


def in_a_process(function, *arguments, **options):
    """Forked from a process that has done the slow imports, so it starts at once."""
    context = multiprocessing.get_context("forkserver")
    ours = [
        "cli.running",
        "cli.leaderboard",
        "report",
        "providers.openai",
        "players.model",
    ]
    context.set_forkserver_preload(["pytest", *(f"comity.{name}" for name in ours)])
    process = context.Process(target=function, args=arguments, kwargs=options)
    process.start()
    return process


def exit_with(*arguments):
    sys.exit(comity(*arguments).returncode)


def exit_code_of(process):
    process.join()
    return process.exitcode


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


def once(response, at=1):
    """A script that gives this response to one request. Request 0 is the probe."""
    return lambda request: response if request.number == at else None


def in_play(response):
    """A script that gives this response to every request but the probe."""
    return lambda request: None if request.is_probe else response
