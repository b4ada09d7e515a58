"""A user's own class, at its worst."""

import importlib
import json
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from comity.errors import InputError
from tests.commands import COMITY, comity, players
from tests.fake_provider import FakeProvider
from tests.running import all_bytes, arena, column, play, results, stop_reason, wait_for

BID = '[{"Price" if request.view.scenario == 1 else "Door": 3}]'


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """Writes the body of a class to the working folder, and returns its spec."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(body):
        source = textwrap.indent(textwrap.dedent(body), "    ")
        head = "import asyncio, os, sys, threading, time\nclass Mine:\n"
        (tmp_path / "mine.py").write_text(head + source)
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()
        return "py:mine:Mine"

    yield write
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("def act(self, request): 1 / 0", "ZeroDivisionError: division by zero (mine.py, line 3)"),
        ("def act(self, request): sys.exit(7)", "SystemExit: 7"),
        ("async def act(self, request): sys.exit(7)", "SystemExit: 7"),
        ("def act(self, request): raise TimeoutError('mine')", "TimeoutError: mine"),
        ("def act(self, request): next(iter(()))", "StopIteration"),
        ("def __init__(self, needed): ...\ndef act(self, request): ...", "TypeError"),
    ],
)
def test_an_agent_that_fails_is_named_and_loses_nothing(tmp_path, agent, body, said):
    assert f"Mine: {said}" in stop_reason(arena(agent(body), "bot:liar"), tmp_path / "run")
    assert results(tmp_path / "run") == {}


@pytest.mark.parametrize(
    "body",
    [
        "def act(self, request): time.sleep(5)",
        "async def act(self, request): time.sleep(5)",
        "async def act(self, request): await asyncio.sleep(5)",
        "def __init__(self): time.sleep(5)\ndef act(self, request): ...",
    ],
)
def test_a_slow_agent_is_named_with_its_timeout(tmp_path, agent, body):
    reason = stop_reason(arena({"spec": agent(body), "timeout": 0.1}, "bot:liar"), tmp_path / "run")
    assert "Mine: no reply within its timeout of 0.1 s" in reason


def test_an_agent_stays_on_the_thread_that_made_it_and_threads_do_not_pile_up(tmp_path, agent):
    spec = agent(f"""
        def __init__(self):
            self.thread = threading.current_thread()
        def act(self, request):
            assert self.thread is threading.current_thread() and threading.active_count() < 30
            return {BID}
    """)
    play(arena(spec, "bot:liar", matches=40, chat=0), tmp_path / "run", concurrency=2)
    assert len(results(tmp_path / "run")) == 40


def test_an_agent_that_prints_and_hangs_spoils_neither_stdout_nor_the_exit(tmp_path, agent):
    spec = agent("""
        print("on import")
        def __init__(self):
            Mine.made = self.number = getattr(Mine, "made", 0) + 1
        async def trade(self, observation):
            print("from Python", file=sys.__stdout__)
            os.write(1, b"from C")
            if self.number == 2:
                await asyncio.to_thread(self.babble)
            return {"action_type": "OBSERVE"}
        def babble(self):
            while True:
                print("for ever", flush=True)
                time.sleep(0.001)
    """)
    config = f'tasks = "resource_acquisition"\nepisodes = 2\n[player]\nspec = "{spec}"\ntimeout = 2'
    (tmp_path / "run.toml").write_text(config)
    command = [*COMITY, "market", "run.toml", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 3
    assert [row["episodes"] for row in json.loads(done.stdout)] == [1]
    assert all(said in done.stderr for said in ("on import", "from Python", "from C", "for ever"))


def test_an_agent_is_sent_its_match_again_and_the_model_beside_it_is_not_paid_again(
    tmp_path, agent
):
    spec = agent(f"""
        played = 0
        def act(self, request):
            assert request.view.played == self.played
            self.played += 1
            return {BID}
    """)
    out = tmp_path / "run"
    with FakeProvider() as provider:
        stop_reason(arena(spec, provider.spec()), out, max_calls=8)
        play(arena(spec, provider.spec()), out)
        paid = provider.count
        play(arena(spec, provider.spec()), tmp_path / "whole", max_calls=paid)
    assert results(out) == results(tmp_path / "whole")
    assert column(out, "SELECT count(*) FROM calls") == [paid] == [provider.count - paid]


def test_an_edited_agent_gets_no_stale_results_but_a_broken_one_can_be_mended(tmp_path, agent):
    out = tmp_path / "run"
    stop_reason(arena(agent("def act(self, request): 1 / 0"), "bot:liar"), out)
    play(arena(agent(f"def act(self, request): return {BID}"), "bot:liar"), out)
    with pytest.raises(InputError, match="another player named Mine: source was"):
        play(arena(agent("def act(self, request): return []"), "bot:liar"), out)


WAITS = {
    "pool": "ThreadPoolExecutor().submit(threading.Event().wait).result()",
    "thread": "(own := threading.Thread(target=time.sleep, args=[999], daemon=False)).start(); "
    "own.join()",
    "process": "(own := Process(target=time.sleep, args=[999])).start(); own.join()",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("waits", "is_terminated"), [*((each, False) for each in WAITS), ("pool", True)]
)
def test_an_agent_that_waits_for_ever_on_a_thread_of_its_own_lets_the_process_end(
    agent, waits, is_terminated
):
    spec = agent(f"""
        def trade(self, observation):
            from concurrent.futures import ThreadPoolExecutor
            from multiprocessing import Process
            open("waiting", "w").close()
            {WAITS[waits]}
    """)
    Path("run.toml").write_text(
        f'player = {{spec = "{spec}", timeout = {999 if is_terminated else 0.5}}}'
    )
    command = [*COMITY, "market", "run.toml", "--task", "resource_acquisition", "--episodes", "1"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        if is_terminated:
            wait_for(Path("waiting").exists)
            process.send_signal(signal.SIGTERM)
        _, said = process.communicate(timeout=100)
    finally:
        process.kill()
    assert process.returncode == 3
    assert ("interrupted" if is_terminated else "Mine: no reply within its timeout") in said


@pytest.mark.parametrize("out", [[], ["--out", "runs/mine"]])
@pytest.mark.parametrize("on_import", [False, True])
def test_an_agent_that_changes_the_working_folder_loses_no_result(tmp_path, agent, on_import, out):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    leave = f"os.chdir({str(elsewhere)!r})"
    spec = agent(f"{leave * on_import}\ndef act(self, request):\n    {leave}\n    return {BID}")
    command = ["run", *players(spec, "bot:liar"), "--game", "HUPI", "--chat", 0, *out]
    done = comity(*command)
    assert done.returncode == 0 and "Mine" in done.stdout
    (folder,) = (tmp_path / "runs").iterdir()
    assert (folder / "report.html").exists() and not list(elsewhere.iterdir())
    assert "2 matches were already in" in comity(*command, "--out", folder).stderr


def test_numpy_values_in_a_reply_do_not_end_the_run(tmp_path, agent):
    spec = agent(f"""
        import numpy
        from comity import Reply
        def chat(self, request):
            return self.Reply(text="Hi", pledge=self.numpy.ones(2), reasoning=self.numpy.ones(2))
        def predict(self, request):
            return self.numpy.ones(2)
        def act(self, request):
            return self.Reply(action={BID}, reasoning=self.numpy.arange(3))
        def trade(self, observation):
            return self.Reply(action=self.numpy.ones(2), reasoning=self.numpy.arange(3))
    """)
    seats = players(spec, "bot:liar")
    assert comity("run", *seats, "--game", "HUPI", "--chat", 1, "--out", "a").returncode == 0
    query = "SELECT DISTINCT reasoning, fallback FROM moves WHERE agent = 'Mine'"
    assert comity("sql", "a", query, "--format", "csv").stdout.endswith("\n[0 1 2],False\n")
    assert comity("market", *players(spec), "--episodes", 1, "--out", "a").returncode == 0
    assert comity("verify", "a").returncode == 0


@pytest.mark.parametrize(
    "body",
    [
        "def act(self, request): raise ValueError(os.environ['OPENAI_API_KEY'])",
        "async def act(self, request): raise ValueError(os.environ['OPENAI_API_KEY'])",
        "raise ValueError(os.environ['OPENAI_API_KEY'])",
        "def act(self, request): raise ValueError(os.environ['PGPASSWORD'])",
        "def act(self, request): return os.environ['OPENAI_API_KEY']",
        "def act(self, request): return []\ndef chat(self, request): return os.environ['HF_TOKEN']",
        "def act(self, request):\n    from comity import Reply\n"
        "    os.environ['HF_TOKEN'] += '-loaded-late'\n"
        "    return Reply(action=[{'Price': 3, 'Door': 3}], reasoning=os.environ['HF_TOKEN'])",
    ],
)
def test_a_key_that_no_player_is_set_to_use_is_hidden_too(tmp_path, agent, monkeypatch, body):
    key = f"sk-{tmp_path.name}-{'x' * 60}"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("HF_TOKEN", f"hf_{key}")
    monkeypatch.setenv("PGPASSWORD", f"{key[:20]}-of-a-database")
    table = ("--game", "HUPI", "--matches", 1, "--chat", 1, "--out", "run")
    done = comity("run", *players(agent(body), "bot:liar"), *table)
    shown = (done.stdout + done.stderr).encode()
    everything = shown + (all_bytes(tmp_path / "run") if done.returncode != 2 else b"")
    assert b"[key]" in everything
    assert key[:20].encode() not in everything and b"loaded-late" not in everything


def test_a_file_that_an_agent_leaves_open_is_flushed_at_exit(tmp_path, agent):
    spec = agent(f"""
        log = open("log.txt", "w")
        def act(self, request):
            self.log.write("asked")
            return {BID}
    """)
    match = ["--game", "HUPI", "--matches", "1", "--chat", "0"]
    subprocess.run([*COMITY, "run", *players(spec, "bot:liar"), *match], check=True)
    assert "asked" in (tmp_path / "log.txt").read_text()
