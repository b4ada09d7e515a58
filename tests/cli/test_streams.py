"""Commands on a full disk, into a closed pipe, and on a terminal that lacks most letters."""

import io
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import pytest

from comity.cli import main
from comity.store.folder import reading
from tests.commands import COMITY, comity, players

NAMES = ["Zoë 你好", "no\N{NO-BREAK SPACE}break", "👩\N{ZERO WIDTH JOINER}🔬"]
SEATS = players(*(f"{name}=bot:random" for name in NAMES))
RUN = ["run", *SEATS, "--game", "HUPI", "--chat", "0", "--out", "é"]
PRINTING = [
    ["--version"],
    ["--help"],
    RUN,
    [*RUN, "--dry-run"],
    ["market", *players(f"{NAMES[0]}=bot:prober"), "--episodes", "1"],
    ["exam", *SEATS, "--dry-run"],
    *(["leaderboard", "é", "--format", each] for each in ("table", "json", "csv", "latex")),
    *(["sql", "é", "FROM seats", "--format", each] for each in ("table", "json", "csv")),
    ["compare", "é", *players(*NAMES[:2])],
    ["verify", "é"],
    ["report", "é"],
    ["export", "é", "--format", "agentbeats", "--out", "你.json"],
    ["import", "exported.json", "--out", "你"],
]
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("home")):
        assert comity(*RUN).returncode == 0
        comity("export", "é", "--format", "agentbeats", "--out", "exported.json")
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def printed_to(stream, command, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["comity", *command])
        patch.setattr(sys, "stdout", stream)
        main()
    return stop.value.code


@needs_dev_full
@pytest.mark.parametrize("command", PRINTING, ids=ascii)
def test_printing_to_a_full_disk_is_one_line_and_exit_2(command, monkeypatch, capsys):
    with Path("/dev/full").open("w") as full:
        assert printed_to(full, command, monkeypatch) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("Error: No space left on device")


@needs_dev_full
def test_a_real_process_adds_no_complaint_as_it_exits():
    def ended(stdout):
        command = [*COMITY, "sql", "é", "SELECT 1", "--format", "csv"]
        env = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env)
        return done.returncode, len(done.stderr.splitlines())

    with Path("/dev/full").open("w") as full:
        assert ended(full) == (2, 1)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as unread:
        assert ended(unread) == (1, 0)


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "é", "FROM moves"],
        ["report", "é", "--out", "out/kept"],
        ["export", "é", "--format", "agentbeats", "--out", "out/kept"],
        ["export", "é", "--format", "jsonl", "--out", "out"],
        ["export", "é", "--format", "parquet", "--out", "out"],
        ["import", "exported.json", "--out", "imported"],
    ],
    ids=ascii,
)
def test_writing_to_a_full_disk_is_one_line_and_keeps_the_older_file(command):
    Path("out").mkdir(exist_ok=True)
    Path("out/kept").write_text("older")
    _, hard = before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with reading(Path("é")):  # so that SQLite's side files are there already
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, hard))
        try:
            failed = comity(*command)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (2, 1)
    assert {file.name: file.read_text() for file in Path("out").iterdir()} == {"kept": "older"}


@pytest.mark.parametrize("command", PRINTING, ids=ascii)
def test_a_terminal_that_lacks_letters_ends_no_command(command, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    assert printed_to(terminal, command, monkeypatch) == 0
    assert terminal.buffer.getvalue()


@pytest.mark.parametrize(
    ("style", "expected"),
    [("table", "Zoë \\u4f60\\u597d".encode("cp1252")), ("csv", NAMES[0].encode())],
)
def test_sql_loses_no_letter_on_cp1252(style, expected, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    printed_to(terminal, ["sql", "é", "SELECT agent FROM seats", "--format", style], monkeypatch)
    assert expected in terminal.buffer.getvalue()


def test_names_with_a_no_break_space_or_a_joined_emoji_are_kept():
    board = comity("leaderboard", "é", "--format", "csv").stdout
    assert all(name in board for name in NAMES)


def test_the_threads_of_a_program_that_called_main_still_print(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["comity", *RUN])
    with pytest.raises(SystemExit):
        main()
    with ThreadPoolExecutor() as threads:
        threads.submit(print, "afterwards")
    assert capsys.readouterr().out.endswith("afterwards\n")


def test_a_run_needs_no_stdout(monkeypatch):
    assert printed_to(None, RUN, monkeypatch) == 0
