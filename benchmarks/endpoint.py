"""A fake provider in another process, and whole runs against it."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests import fake_provider
from tests.commands import COMITY, players
from tests.running import column

MODELS = ("alpha", "beta", "gamma", "delta", "epsilon")


class Timing(NamedTuple):
    """In seconds, from the command's imports to its report."""

    calls: int
    wall: float
    cpu: float


@contextmanager
def endpoint(latency):
    """Yields its base URL."""
    command = [sys.executable, fake_provider.__file__, "--latency", str(latency)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        yield peer.stdout.readline().strip()


def specs(url):
    return [f"openai:{model}@{url}" for model in MODELS]


def timed_run(latency, concurrency, matches, env=None):
    """Five models share one endpoint, with the default games, sizes and chat."""
    with endpoint(latency) as url, tempfile.TemporaryDirectory() as out:
        options = ["--matches", str(matches), "--concurrency", str(concurrency), "--out", out]
        command = [*COMITY, "run", *players(*specs(url)), *options]
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run(command, capture_output=True, check=True, env=env)
        wall, cpu = time.perf_counter() - wall, children_cpu() - cpu
        return Timing(column(Path(out), "SELECT count(*) FROM calls")[0], wall, cpu)


def children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
