"""Run folders that were copied in part, or that lie on a disk without locks."""

import errno
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from comity.providers.outages import Outage
from comity.store.folder import reading, writing
from comity.store.outages import add_outage, outages_in
from tests.commands import COMITY, comity, players
from tests.running import results

RUN = ["run", *players("bot:liar", "bot:random"), "--game", "HUPI", "--chat", 0, "--out"]
# Makes every request for a lock fail, as it does on some network disks.
NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#define REFUSING(name) int name(int file, int command, ...) { \\
    va_list rest; va_start(rest, command); void *argument = va_arg(rest, void *); va_end(rest); \\
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) { \\
        errno = atoi(getenv("LOCK_ERRNO")); return -1; } \\
    return ((int (*)(int, int, ...)) dlsym(RTLD_NEXT, #name))(file, command, argument); }
REFUSING(fcntl)
REFUSING(fcntl64)
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy_as_a_kill_leaves_it(folder):
    """Into `whole`, and into `part` without the side files."""
    with writing(Path(folder)) as opened:
        with opened.db:
            opened.db.execute("INSERT INTO outages VALUES ('newest', 'liar', 'down', 0)")
        shutil.copytree(folder, "whole")
        shutil.copytree(folder, "part", ignore=shutil.ignore_patterns("*-wal", "*-shm", "*.lock"))


def test_a_young_database_without_its_wal_names_the_file_and_advises_no_new_run():
    copy_as_a_kill_leaves_it("run")
    for refused in (comity("leaderboard", "part"), comity(*RUN, "part")):
        assert refused.returncode == 2
        assert "run.sqlite-wal" in refused.stderr and "Run the command" not in refused.stderr
    shutil.copy("whole/run.sqlite-wal", "part")
    assert "down" in comity("sql", "part", "FROM outages").stdout


def test_an_older_database_without_its_wal_opens_with_a_warning_and_resumes_if_asked_twice(caplog):
    comity(*RUN, "run")
    copy_as_a_kill_leaves_it("run")
    assert results(Path("whole")) == results(Path("run")) and not caplog.text
    assert results(Path("part")) == results(Path("run")) and "run.sqlite-wal" in caplog.text
    refused = comity(*RUN, "part", "--matches", 4)
    assert refused.returncode == 2 and "run.sqlite-wal" in refused.stderr
    assert comity(*RUN, "part", "--matches", 4).returncode == 0
    assert len(results(Path("part"))) == 4


def test_a_finished_database_may_be_copied_alone(caplog):
    comity(*RUN, "run")
    Path("copy").mkdir()
    shutil.copy("run/run.sqlite", "copy")
    assert comity(*RUN, "copy", "--matches", 4).returncode == 0 and not caplog.text


def test_a_run_that_filled_its_disk_is_not_said_to_lack_its_wal(caplog):
    _, hard = before = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with writing(Path("run")) as folder:
            for number in range(20):
                add_outage(folder, str(number), Outage("liar", "down"))
            full = Path("run/run.sqlite-wal").stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (full, hard))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    with reading(Path("run")) as folder:
        assert len(outages_in(folder)) == 20 and not caplog.text


def test_a_link_to_a_database_that_is_being_written_finds_its_wal(caplog):
    comity(*RUN, "run")
    Path("linked").mkdir()
    Path("linked/run.sqlite").symlink_to("../run/run.sqlite")
    with writing(Path("run")):
        assert results(Path("linked")) and not caplog.text


def test_an_export_does_not_overwrite_the_database_through_a_link():
    comity(*RUN, "run")
    Path("link.json").symlink_to("run/run.sqlite")
    assert comity("export", "run", "--format", "agentbeats", "--out", "link.json").returncode == 2
    assert results(Path("run"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
@pytest.mark.parametrize("cause", ["ENOLCK", "ENOSYS"])
def test_a_disk_without_locks_is_called_neither_full_nor_busy(cause, tmp_path):
    comity(*RUN, "old")
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-ldl", "-o", "no_locks.so"]
    subprocess.run(build, input=NO_LOCKS, text=True, check=True)
    env = os.environ | {
        "LD_PRELOAD": str(tmp_path / "no_locks.so"),
        "LOCK_ERRNO": str(getattr(errno, cause)),
    }
    for command in ([*RUN, "new"], ["verify", "old"]):
        arguments = [*COMITY, *map(str, command)]
        refused = subprocess.run(arguments, env=env, capture_output=True, text=True)
        assert refused.returncode == 2
        assert "a disk without file locks" in refused.stderr
