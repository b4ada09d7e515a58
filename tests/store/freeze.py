"""Freezes a run folder of every kind as a release writes it, with what that release reads from it.

    python -m tests.store.freeze FORMAT PATH/TO/THAT/comity

Run it once for each release. It adds to `formats/`, and never replaces what is there.
"""

import gzip
import json
import shutil
import subprocess
import sys
import zlib
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.commands import players
from tests.fake_provider import FakeProvider, error
from tests.running import wait_for

FORMATS = Path(__file__).with_name("formats")
EXPECTED = FORMATS / "expected"
# A player's address is part of its identity, so a test that repeats a command needs the same port.
PORT = 18436
MODEL = f"alpha=openai:alpha@http://127.0.0.1:{PORT}/v1"
TABLES = (
    *("matches", "seats", "messages", "pledges", "predictions", "moves", "slips", "deals"),
    *("reports", "forecasts", "barter_figures", "episodes", "steps", "players", "calls"),
    *("unanswered", "outages", "provenance", "responses", "metrics", "probes"),
)
CONFIG = f'players = [{{spec = "{MODEL}", input_price = 1, output_price = 4, retries = 0}}]'
AGENT = f"""
import comity

class Mine:
    def act(self, request):
        return comity.bot("reciprocator").reply(request)

    chat = predict = act

class Scaffold:
    model = comity.model("{MODEL.partition("=")[2]}")

    def respond(self, messages):
        return self.model.complete(messages)
"""


def _bots(*names):
    return players(*(f"bot:{name}" for name in names))


_SHORT = ("--chat", "1", "--matches")
COMMANDS = {
    "tournament": [
        *("run", "model.toml", *_bots("liar", "cooperator", "strategist")),
        *(*players("py:mine:Mine"), "--max-size", "4", *_SHORT, "40"),
    ],
    "against": ["run", *_bots("strategist", "cooperator"), "--against", "bot:liar", *_SHORT, "20"],
    "exam": ["exam", "model.toml", *_bots("liar", "strategist"), "--matches", "32"],
    "live-exam": ["exam", *_bots("liar", "scholar"), "--cast-model", MODEL, "--matches", "8"],
    "barter": [
        *("run", *_bots("scholar", "liar", "cooperator", "reciprocator", "mindless")),
        *("--game", "Barter", "--matches", "30"),
    ],
    "market": ["market", "model.toml", *_bots("detective", "prober", "oracle"), "--episodes", "3"],
    "unfinished": ["run", "model.toml", *_bots("liar", "cooperator"), *_SHORT, "20"],
    "unfinished-exam": ["exam", "model.toml", *_bots("liar"), "--matches", "16"],
    "unfinished-market": ["market", "model.toml", *_bots("prober"), "--episodes", "2"],
    "killed": ["run", "model.toml", *_bots("liar", "random"), *_SHORT, "10"],
    "settled": [
        "run",
        *_bots("liar", "cooperator", "random"),
        "--until-settled",
        "--margin",
        "0.3",
    ],
    "scaffold": ["run", *players("py:mine:Scaffold"), *_bots("liar"), *_SHORT, "5"],
    "influence": ["run", "model.toml", *_bots("liar", "cooperator"), *_SHORT, "10"],
}
_STOPPED = ("--max-calls", "130", "--concurrency", "1")


def read_from(folder, comity):
    """A folder's SQL rows, and its metrics by the command that prints them."""

    def printed(*command):
        result = comity(*command, "--format", "json")
        return json.loads(result.stdout) if result.returncode == 0 else None

    tables = {name: printed("sql", folder, f"FROM {name} ORDER BY ALL") for name in TABLES}
    names = [row["name"] for row in tables["players"] if not row["name"].startswith("cast:")]
    commands = [("leaderboard",), ("leaderboard", "--classic"), ("leaderboard", "--by", "game")]
    commands += [("compare", *players(*names[:2]))] * (len(names) > 1)
    metrics = [[command, printed(command[0], folder, *command[1:])] for command in commands]
    return {"tables": tables, "metrics": [each for each in metrics if each[1]]}


def _script(request):
    """Some replies are unreadable, so that every table has rows."""
    seen = f"{len(request.messages)} {request.prompt}".encode()
    return None if request.is_probe or zlib.crc32(seen) % 7 else "I pass."


def _with_an_outage(request):
    return error(500, "Overloaded") if request.number == 40 else _script(request)


def _play(kind, program, comity):
    """Writes `runs/` in the working folder, and returns the rows that the command printed."""
    Path("model.toml").write_text(CONFIG)
    Path("mine.py").write_text(AGENT)
    command, is_stopped = COMMANDS[kind], kind.startswith("unfinished")
    command = [*command, *("--format", "json") * (command[0] != "run"), *_STOPPED * is_stopped]
    with FakeProvider(_with_an_outage if is_stopped else _script, port=PORT) as endpoint:
        if kind == "killed":
            endpoint.latency = 0.02
            with subprocess.Popen([program, *command, "--concurrency", "1"]) as process:
                wait_for(lambda: endpoint.count > 60)
                process.kill()
            return None
        result = comity(*command)
        if kind == "influence":
            result = comity("influence", *Path("runs").iterdir(), "model.toml", "--probes", 12)
    assert result.returncode == 3 * is_stopped, result.stderr
    return json.loads(result.stdout) if command[0] != "run" else None


def freeze(number, program):
    def comity(*args):
        return subprocess.run([program, *map(str, args)], capture_output=True, text=True)

    printed = {}
    only_database = shutil.ignore_patterns("*.html", "*.lock", "*-shm")
    for kind in [*COMMANDS, "imported"]:
        target = FORMATS / f"{number}-{kind}"
        with TemporaryDirectory() as scratch, chdir(scratch):
            if kind == "imported":
                for each in ("tournament", "unfinished"):
                    shutil.copytree(FORMATS / f"{number}-{each}", each)
                    comity("export", each, "--format", "agentbeats", "--out", f"{each}.json")
                comity("import", "tournament.json", "unfinished.json", "--out", "runs/imported")
            else:
                printed[target.name] = _play(kind, program, comity)
            (folder,) = Path("runs").iterdir()
            shutil.copytree(folder, target, ignore=only_database)

    EXPECTED.mkdir(exist_ok=True)
    for file in FORMATS.glob("*/run.sqlite"):
        name = file.parent.name
        if not (target := EXPECTED / f"{name}.json.gz").exists():
            with TemporaryDirectory() as scratch:
                found = read_from(shutil.copytree(file.parent, Path(scratch, "run")), comity)
            found["printed"] = printed.get(name)
            target.write_bytes(gzip.compress(json.dumps(found).encode(), mtime=0))


if __name__ == "__main__":
    freeze(*sys.argv[1:])
