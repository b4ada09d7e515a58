"""Runs other people's kind of agents and clients, each on its own version of a2a-sdk."""

import asyncio
import fcntl
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SDKS = ("sdk03", "sdk1")


def python_for(sdk):
    """0.3 cannot be installed beside 1.x, so it gets a venv, built once for each lock file."""
    if sdk == "sdk1":
        return Path(sys.executable)
    # Inside .venv, since `openenv validate` refuses a symlink anywhere else in the checkout.
    venv, lock = ROOT / ".venv" / "a2a03", Path(__file__).with_name("sdk03.lock")
    python, stamp = venv / "bin" / "python", venv / lock.name
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # test workers may get here together
        if not (python.exists() and stamp.exists() and stamp.read_text() == lock.read_text()):
            uv = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
            subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, venv], check=True)
            subprocess.run([uv, "pip", "install", "-q", "-p", python, "-r", lock], check=True)
            shutil.copy(lock, stamp)
    return python


@contextmanager
def _running(sdk, *arguments):
    command = [python_for(sdk), "-m", f"tests.peers.{sdk}", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"OTEL_INSTRUMENTATION_A2A_SDK_ENABLED": "false", "PYTHONWARNINGS": "ignore"}
    with subprocess.Popen(command, cwd=ROOT, env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def peer_agents(sdk, agents, latency=0):
    """Yields a URL. The agents are at /0, /1 and so on, and all they were sent is at /contexts."""
    with _running(sdk, "agent", "--agents", agents, "--latency", latency) as process:
        url = process.stdout.readline().strip()
        assert url, f"the {sdk} agent did not start"
        yield url


@contextmanager
def peer_client(sdk):
    """Yields a function that sends one JSON message, and returns how the exchange ended."""
    if sdk == "sdk1":  # this process has that version already
        from tests.peers.sdk1 import converse

        yield lambda url, body, **options: asyncio.run(converse(url, json.dumps(body), **options))
        return
    with _running(sdk, "client") as process:

        def send(url, body, **options):
            request = {"url": url, "text": json.dumps(body), **options}
            print(json.dumps(request), file=process.stdin, flush=True)
            line = process.stdout.readline()
            assert line, f"the {sdk} client failed"
            return json.loads(line)

        yield send
