"""Runs and times processes, under today's source or the last release's.

Both sources are byte-compiled and use the same interpreter and libraries.
"""

import compileall
import io
import os
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import psutil

from benchmarks.speed.table import require
from tests.commands import RELEASE, ROOT

NOW, THEN = "now", "release"
# Measurements are repeated until they have taken this long, or have been made this often.
ENOUGH_SECONDS, MOST_ROUNDS = 3, 5
TIMEOUT_SECONDS = 900


class Finished(NamedTuple):
    """A process that exited with 0. `cpu` includes the processes that it started."""

    cpu: float
    wall: float
    stdout: str
    cwd: Path


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def cpu(self):
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(each.cpu_times()[:4]) for each in family)


class Bench:
    def __init__(self, scratch, quick):
        self.scratch, self.quick = scratch, quick
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch, filter="data")
        # A copy, so that an edit in the checkout cannot change what is being measured.
        self._sources = {NOW: shutil.copytree(ROOT / "src", scratch / NOW), THEN: scratch / "src"}
        for folder in self._sources.values():
            compileall.compile_dir(folder, quiet=1)

    def sized(self, count):
        """A large input's size, which --quick cuts to a tenth."""
        return max(1, count // 10) if self.quick else count

    def new_folder(self):
        return Path(mkdtemp(dir=self.scratch))

    def variables(self, side=NOW):
        """The environment of a child. It inherits no key, proxy or address of a provider."""
        return {
            **{name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
            **dict.fromkeys(("ANTHROPIC_API_KEY", "FAKE_API_KEY"), "not-a-real-key"),
            "PYTHONPATH": os.pathsep.join(map(str, (self._sources[side], ROOT))),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUTF8": "1",
            "XDG_DATA_HOME": str(self.scratch),
            "GRADIO_ANALYTICS_ENABLED": "False",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }

    def python(self, *arguments, side=NOW, cwd=None, stdin=""):
        cwd, command = cwd or self.new_folder(), [sys.executable, *map(str, arguments)]
        cpu, wall = _children_cpu(), time.perf_counter()
        done = subprocess.run(
            command,
            cwd=cwd,
            env=self.variables(side),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        cpu, wall = _children_cpu() - cpu, time.perf_counter() - wall
        require(done.returncode == 0, f"{side}: {command} exited {done.returncode}: {done.stderr}")
        return Finished(cpu, wall, done.stdout, cwd)

    def comity(self, *arguments, **options):
        return self.python("-m", "comity", *arguments, **options)

    @contextmanager
    def started(self, *arguments, side=NOW):
        """Yields a Python process and the file that holds its output. Stops it on leaving."""
        cwd, command = self.new_folder(), [sys.executable, *map(str, arguments)]
        with (cwd / "log").open("w") as log:
            process = psutil.Popen(
                command, cwd=cwd, env=self.variables(side), stdout=log, stderr=log
            )
        try:
            yield process, cwd / "log"
        finally:
            if process.poll() is None:
                process.terminate()
                process.wait(TIMEOUT_SECONDS)

    @contextmanager
    def server(self, *arguments, side=NOW):
        """Yields a Python process once it has said where it serves."""
        with self.started(*arguments, "--port", 0, side=side) as (process, log):
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not (said := re.search(r"Serving on (\S+?)/?\n", log.read_text())):
                require(process.poll() is None and time.monotonic() < deadline, log.read_text())
                time.sleep(0.01)
            yield Server(said[1], process)

    def laps(self, *measurements, rounds=1, most=MOST_ROUNDS):
        """Measures in turn, `rounds` to `most` times, and returns each round's results."""
        began, laps = time.perf_counter(), []
        while len(laps) < (1 if self.quick else most):
            laps.append([measure() for measure in measurements])
            if len(laps) >= rounds and time.perf_counter() - began > ENOUGH_SECONDS:
                break
        return laps

    def least(self, *measurements, **repeats):
        """The least time of each over its laps, since other work can only add to a time."""
        return [min(each) for each in zip(*self.laps(*measurements, **repeats), strict=True)]


def median_lap(laps):
    """Of pairs of rates, the one with the median ratio. Both of a pair met the same noise."""
    return sorted(laps, key=lambda lap: lap[0] / lap[1])[(len(laps) - 1) // 2]


def _children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
