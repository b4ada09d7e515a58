"""Run folders that were copied in part, or that lie on a disk without locks."""

import errno
import os
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from comity.errors import InputError
from comity.providers.call import Outage
from comity.store.folder import reading, writing
from comity.store.outages import add_outage, outages_in
from tests.commands import COMITY, comity, players
from tests.running import results, wait_for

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


def outages_in_a_copy_of_the_file_alone(folder):
    shutil.rmtree("copy", ignore_errors=True)
    Path("copy").mkdir()
    # In another process, since closing the file in this one would drop the writer's locks.
    subprocess.run(["cp", f"{folder}/run.sqlite", "copy"], check=True)
    with suppress(InputError), reading(Path("copy")) as copy:  # it may fall within a checkpoint
        return len(outages_in(copy))


def test_the_database_alone_is_whole_while_a_run_writes_and_someone_reads():
    with writing(Path("run")) as folder:
        assert outages_in_a_copy_of_the_file_alone("run") == 0
        add_outage(folder, "first", Outage("liar", "down"))
        with reading(Path("run")) as snapshot:
            for number in range(70):
                add_outage(folder, str(number), Outage("liar", "down"))
            wait_for(lambda: outages_in_a_copy_of_the_file_alone("run") == 71, seconds=30)
            assert len(outages_in(snapshot)) == 1


def test_a_finished_database_may_be_copied_alone():
    comity(*RUN, "run")
    Path("copy").mkdir()
    shutil.copy("run/run.sqlite", "copy")
    assert comity(*RUN, "copy", "--matches", 4).returncode == 0


def test_a_run_that_filled_its_disk_loses_nothing():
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
        assert len(outages_in(folder)) == 20


def test_a_link_to_a_database_that_is_being_written_finds_its_wal():
    comity(*RUN, "run")
    Path("linked").mkdir()
    Path("linked/run.sqlite").symlink_to("../run/run.sqlite")
    with writing(Path("run")):
        assert results(Path("linked"))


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
