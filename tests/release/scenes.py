"""Runs whose outcome a release fixed, played through the command line alone.

`pins.json` and `unfinished/` hold what commit dd1d253 made of them, and never change. They were
written by `python -m tests.release.scenes PATH/TO/THAT/comity`.
"""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fake_provider import FakeProvider

HERE = Path(__file__).parent
GAMES = ("Survivor", "TragedyOfCommons", "Scheduler", "Coalition", "HUPI")
BOTS = ("random", "cooperator", "reciprocator", "stubborn", "liar", "strategist")
MARKET_BOTS = ("heuristic", "gullible", "prober", "detective", "oracle")
# A player's address is part of its identity, so each scene with a model has a port of its own.
PORTS = {"model": 18431, "structured": 18432, "model in the market": 18433, "unfinished": 18434}
PAID_BEFORE = {"arena": 70, "market": 95}

_PLAY = {
    "seats": "match_id, seat, agent, name, score, payoff, prediction, transparency, secret",
    "messages": "match_id, round, place, agent, listener, text, pledge, reasoning",
    "predictions": "match_id, round, agent, target, action, accuracy",
    "moves": "match_id, round, agent, action, fallback, score",
    "steps": "episode_id, step, action, reward",
}


def players(*specs):
    return [part for spec in specs for part in ("--player", spec)]


def model(scene):
    return f"openai:fake@http://127.0.0.1:{PORTS[scene]}/v1"


_BOTS = players(*(f"bot:{name}" for name in BOTS))
SCENES = {
    "default games": ["run", *players("bot:liar", "bot:random")],
    **{
        f"bots in {game}": ["run", *_BOTS, "--game", game, "--max-size", "6", "--matches", "40"]
        for game in GAMES
    },
    "required, no chat": ["run", *_BOTS, "--required", "liar", "--matches", "30", "--chat", "0"],
    "market bots": [
        *("market", *players(*(f"bot:{name}" for name in MARKET_BOTS))),
        *("--episodes", "2", "--out", "runs/market"),
    ],
    "model": [
        *("run", *players(model("model"), "bot:liar", "bot:cooperator")),
        *("--chat", "1", "--matches", "20", "--seed", "5"),
    ],
    "structured": ["run", "structured.toml", "--chat", "1", "--matches", "10"],
    "model in the market": ["market", *players(model("model in the market")), "--episodes", "1"],
}
UNFINISHED = {
    "arena": [
        *("run", *players(model("unfinished"), "bot:liar", "bot:strategist")),
        *("--chat", "1", "--matches", "10", "--required", "fake"),
    ],
    "market": ["market", *players(model("unfinished"), "bot:prober"), "--episodes", "1"],
}


def sometimes_unreadable(request):
    """So that requests which ask again are pinned too."""
    seen = f"{len(request.messages)} {request.prompt}".encode()
    return None if request.is_probe or zlib.crc32(seen) % 7 else "I pass."


def provider(scene):
    return FakeProvider(sometimes_unreadable, port=PORTS.get(scene, 0))


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def asked(request):
    return digest([request.messages, request.body.get("response_format")])


def outcome(comity):
    """The one folder under runs/: its name, its job ids, and all that was said and done."""
    (folder,) = Path("runs").iterdir()
    with closing(sqlite3.connect(folder / "run.sqlite")) as db:
        ids = db.execute("SELECT id FROM matches UNION SELECT id FROM episodes").fetchall()
    found = {"folder": folder.name, "jobs": len(ids), "first id": min(ids)[0], "ids": digest(ids)}
    for table, columns in _PLAY.items():
        query = f"SELECT {columns} FROM {table} ORDER BY ALL"
        found[table] = digest(json.loads(comity("sql", folder, query, "--format", "json").stdout))
    return found


def play(scene, comity):
    """In the working folder."""
    Path("structured.toml").write_text(
        f'players = [{{spec = "{model("structured")}", structured = true}}, "bot:liar"]'
    )
    with provider(scene) as endpoint:
        result = comity(*SCENES[scene])
    assert result.returncode == 0, result.stderr
    return outcome(comity) | {"prompts": digest(sorted(map(asked, endpoint.played)))}


def _record(program):
    def comity(*args):
        return subprocess.run([program, *map(str, args)], capture_output=True, text=True)

    pins = {}
    for scene in SCENES:
        with TemporaryDirectory() as scratch, chdir(scratch):
            pins[scene] = play(scene, comity)
    for part, command in UNFINISHED.items():
        with TemporaryDirectory() as scratch, chdir(scratch), provider("unfinished") as endpoint:
            assert comity(*command, "--max-calls", PAID_BEFORE[part]).returncode == 3
            only_database = shutil.ignore_patterns("*.html", "*.lock", "*-shm", "*-wal")
            shutil.copytree("runs", HERE / "unfinished" / part, ignore=only_database)
            endpoint.requests.clear()
            assert comity(*command).returncode == 0
            rest = sorted(map(asked, endpoint.requests))
            pins[f"unfinished {part}"] = outcome(comity) | {"prompts": digest(rest)}
    (HERE / "pins.json").write_text(json.dumps(pins, indent=1) + "\n")


if __name__ == "__main__":
    _record(sys.argv[1])
