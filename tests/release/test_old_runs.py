"""A stored run goes on where it stopped, or is refused before any call and left as it was."""

import sys
from pathlib import Path
from shutil import copytree

import pytest

from tests.commands import comity
from tests.fake_provider import FakeProvider
from tests.running import column
from tests.store.freeze import AGENT, COMMANDS, CONFIG, FORMATS, PORT
from tests.store.results import document, game, saved

_FAKE = ("--player", "openai:fake@http://127.0.0.1:18434/v1")
OLD_RUNS = {
    **{
        f"2-{kind}": run
        for kind, run in COMMANDS.items()
        if (FORMATS / f"2-{kind}").exists() and kind not in ("against", "barter")
    },
    "1-unfinished-market": ["market", *_FAKE, "--player", "bot:prober", "--episodes", 1],
    "1-unfinished": [
        *("run", *_FAKE, "--player", "bot:liar", "--player", "bot:strategist"),
        *("--chat", 1, "--matches", 10, "--required", "fake"),
    ],
}


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.toml").write_text(CONFIG)
    Path("mine.py").write_text(AGENT)
    yield
    sys.modules.pop("mine", None)


def test_no_frozen_run_is_paid_for_again():
    """One test, since all of it needs the same port."""
    with FakeProvider(port=PORT) as endpoint:
        check_that_old_runs_wait_for_a_new_folder(endpoint)
        check_that_current_runs_keep_their_replies(endpoint)


def check_that_current_runs_keep_their_replies(endpoint):
    replies = "SELECT json_array(job, seat, number) FROM calls"
    for kind in ("tournament", "exam", "market", "unfinished", "unfinished-exam", "killed"):
        folder = copytree(FORMATS / f"3-{kind}", Path(kind))
        stored, sent = column(folder, replies), endpoint.count
        resumed = comity(*COMMANDS[kind], "--out", folder)
        assert resumed.returncode == 0, (kind, resumed.stderr)
        now = column(folder, replies)
        assert set(stored) <= set(now) and len(set(now)) == len(now)
        assert len(now) - len(stored) == endpoint.count - sent
        assert (len(now) > len(stored)) == (kind in ("unfinished", "unfinished-exam", "killed"))


def check_that_old_runs_wait_for_a_new_folder(endpoint):
    for name, command in OLD_RUNS.items():
        folder = copytree(FORMATS / name, Path("runs", name))
        stored = (folder / "run.sqlite").read_bytes()
        for flags in ((), ("--out", folder), ("--dry-run",)):
            refused = comity(*command, *flags)
            assert refused.returncode == 2, (name, refused.stderr)
            assert "install that release" in refused.stderr
        assert f"{folder} holds a run of Comity 0." in comity(*command, "--out", folder).stderr
        assert (folder / "run.sqlite").read_bytes() == stored
    assert not endpoint.headers_seen
    assert len(list(Path("runs").iterdir())) == len(OLD_RUNS)
    anew = (*COMMANDS["unfinished"], "--matches", 2, "--out", "runs/anew")
    assert comity(*anew).returncode == 0 and endpoint.count


def test_an_old_folder_stops_neither_another_run_nor_one_of_bots():
    for name in ("2-against", "2-unfinished"):
        copytree(FORMATS / name, Path("runs", name))
    assert comity(*COMMANDS["against"], "--matches", 2).returncode == 0
    assert comity(*COMMANDS["unfinished"], "--seed", 1, "--dry-run").returncode == 0


@pytest.mark.parametrize(
    ("name", "code"), [("1-unfinished", 2), ("2-unfinished", 2), ("2-imported", 0)]
)
def test_an_import_leaves_an_old_run_for_its_release_to_finish(name, code):
    folder = copytree(FORMATS / name, Path(name))
    stored = (folder / "run.sqlite").read_bytes()
    imported = comity("import", saved(Path("new.json"), document(game())), "--out", folder)
    assert imported.returncode == code, imported.stderr
    assert ((folder / "run.sqlite").read_bytes() == stored) == bool(code)
