"""A person as a stored and rated player."""

import json
import os
import re
import select
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.commands import COMITY, comity, players
from tests.fake_provider import FakeProvider
from tests.running import column, results
from tests.terminal.test_play import from_the_hint

CTRL_C, CTRL_D = "\x03", "\x04"


class Terminal:
    """A command in a pseudo-terminal of its own, where Ctrl-C is a signal."""

    def __init__(self, *arguments):
        pty, fcntl, termios = map(pytest.importorskip, ("pty", "fcntl", "termios"))
        self._master, slave = pty.openpty()
        self.process = subprocess.Popen(
            [*COMITY, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.shown, self.questions = "", []

    def play(self, answer):
        """Answers each question until the command ends, and returns its exit code."""
        try:
            while select.select([self._master], [], [], 120)[0] and (more := self._read()):
                self.shown += more
                if self.shown.endswith(" > "):
                    self.questions.append(self.shown.rpartition("\n")[2])
                    typed = answer(self.questions)
                    if typed == CTRL_C:  # input() misses a signal between its prompt and its read
                        time.sleep(0.5)
                    os.write(self._master, (typed + "\n" * typed.isprintable()).encode())
            return self.process.wait(10)
        finally:
            self.process.kill()
            os.close(self._master)

    def _read(self):
        try:
            return os.read(self._master, 65_536).decode(errors="replace").replace("\r", "")
        except OSError:  # how Linux tells that the other end has closed
            return ""


def test_a_persons_exam_survives_leaving_and_is_reported_beside_a_bots(tmp_path):
    exam = ("exam", *players("Ada=human", "bot:reciprocator"), "--matches", 4, "--out", tmp_path)
    exam += ("--seed", 2**32)  # on some seeds it would leave in the middle of a reply

    def until(count, key):
        return lambda asked: key if len(asked) > count else from_the_hint(asked[-1])

    first = Terminal(*exam)
    assert first.play(until(3, CTRL_C)) == 3, first.shown
    second = Terminal(*exam)
    assert second.play(until(2, CTRL_D)) == 3, second.shown
    assert second.questions[0] == first.questions[-1]
    assert "your earlier replies stand" in second.shown
    assert re.search(r'You said to \w+: "Hello there"', second.shown)
    assert len(column(tmp_path, "SELECT 1 FROM replies")) >= 2
    last = Terminal(*exam)
    assert last.play(until(1_000, CTRL_D)) == 0, last.shown
    assert last.questions[0] == second.questions[-1]

    prompts = last.shown[: last.shown.rindex(" > ")]
    assert "\x1b" not in prompts
    assert "cast:" not in prompts
    assert prompts.count("Finished so far") == 4
    assert "Traceback" not in first.shown + second.shown + last.shown
    assert not column(tmp_path, "SELECT 1 FROM outages")
    rows = json.loads(comity("leaderboard", tmp_path, "--format", "json").stdout)
    assert {row["agent"] for row in rows if row["score"] is not None} >= {"Ada", "reciprocator"}
    assert re.search(
        r"Ada \[human\].*\n(.*\n)*.*reciprocator|reciprocator.*\n(.*\n)*.*Ada \[human\]", last.shown
    )
    page = (tmp_path / "report.html").read_text()
    assert '"Ada"' in page and '"reciprocator"' in page
    assert comity("verify", tmp_path).returncode == 0


@contextmanager
def typing(answer):
    """Answers in this process, and gives the questions."""
    asked = []

    def typed(question):
        asked.append(question)
        return answer(question)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("builtins.input", typed)
        yield asked


def test_a_person_plays_one_match_at_a_time_and_has_no_time_limit(tmp_path):
    (config := tmp_path / "run.toml").write_text('[[players]]\nspec = "human"\ntimeout = 0.01')

    def slowly(question):
        time.sleep(0.02)
        return from_the_hint(question)

    with FakeProvider() as provider, typing(slowly):
        options = ("--game", "HUPI", "--chat", 1, "--matches", 3, "--out", tmp_path / "out")
        run = comity("run", config, "--player", provider.spec("m"), *options)
    assert run.returncode == 0, run.stderr
    for match in run.stderr.split("Finished so far")[1:]:
        assert re.findall(r"Round (\d) is over", match) == list("1234")
    assert run.stderr.count("Finished so far") == 3
    assert "human [human]" in run.stdout
    assert any('says to you: "Hello there"' in request.prompt for request in provider.played)


def test_a_persons_market_episode_is_resumed_and_scored(tmp_path):
    typed = iter(
        [
            *("accept 99", "trade alpha 2 compute for 3 storage", "/quit"),
            *("t a 1 data for 1 stor", "trade beta 3 data for 3 api", "done"),
        ]
    )
    command = ["market", "--player", "human", "--task", "resource_acquisition", "--episodes", 1]
    command += ["--seed", 42, "--out", tmp_path, "--format", "json"]
    with typing(lambda question: next(typed)):
        assert comity(*command).returncode == 3
        finished = comity(*command)
    (episode,) = results(tmp_path).values()
    assert [step.error for step in episode.steps] == [None] * 4
    assert json.loads(finished.stdout)[0]["score"] == pytest.approx(0.95)
    assert "Your score: 0.950" in finished.stderr
    assert "vendors were" not in finished.stderr


def test_a_person_gets_a_secret_seed_and_a_dry_run_asks_nothing(tmp_path):
    with typing(lambda question: "/quit") as asked:
        assert comity("exam", "--player", "human", "--dry-run").returncode == 0
        assert not asked
        assert comity("exam", "--player", "human", "--out", tmp_path).returncode == 3
    assert json.loads(*column(tmp_path, "SELECT settings FROM runs"))["seed"] >= 2**32


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("run", *players("a=human", "b=human")), "would share one terminal"),
        (("exam", "--player", "human", "--cluster", "local"), "have no terminal"),
        (("exam", "--player", "human:Ada"), "Write human, or NAME=human"),
        (("play", "HUPI", "--player", "human"), "only in comity run, exam and market"),
    ],
)
def test_a_person_is_refused_where_that_cannot_work(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = comity(*arguments)
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert not list(tmp_path.iterdir())
