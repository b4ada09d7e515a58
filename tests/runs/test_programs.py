"""A `py:` or A2A player gets no stale result, no seed that it can guess, and no match twice."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import comity
from comity import Market
from comity.runs.arena import match_jobs
from comity.runs.config import Tournament
from comity.runs.exam import ExamRun, exam_jobs
from comity.seeds import is_secret, secret_seed
from comity.user_code import source_hash
from tests.commands import COMITY, players
from tests.commands import comity as command
from tests.running import results

AGENT = """
class Mine:
    def act(self, request):
        from pack.brain import reply
        return reply(request)

    chat = predict = act
"""
BRAIN = "import comity\nfrom . import settings\nreply = comity.bot(settings.BOT).reply"
SHORT = ("--game", "HUPI", "--chat", 0, "--matches", 4)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Watcher:
    """Plays as a bot, notes the seeds that it is given, and fails while `down` is set."""

    seeds, down = [], 0

    def __init__(self):
        self.seed = None

    def act(self, request):
        if self.seed is None:
            self.seed = request.seed
            self.seeds.append(request.seed)
        if len(self.seeds) <= self.down:
            raise RuntimeError("down")
        return comity.bot("cooperator").reply(request)

    def trade(self, observation):
        self.seeds.append(observation) if observation.step_number == 0 else None
        return {"action_type": "OBSERVE"}


WATCHER = f"py:{__name__}:Watcher"


@pytest.fixture(autouse=True)
def seeds(monkeypatch):
    monkeypatch.setattr(Watcher, "seeds", [])
    return Watcher.seeds


def write_agent(bot):
    Path("pack").mkdir(exist_ok=True)
    Path("mine.py").write_text(AGENT)
    Path("pack/brain.py").write_text(BRAIN)
    Path("pack/settings.py").write_text(f"BOT = {bot!r}")


def test_an_edit_to_an_imported_module_never_leaves_the_old_score():
    def exam(*flags):
        arguments = ["exam", "--player=py:mine:Mine", "--matches=16", "--format=json", *flags]
        return subprocess.run([*COMITY, *arguments], capture_output=True, text=True)

    write_agent("scholar")
    assert json.loads(exam("--out=kept").stdout)[0]["score"] == pytest.approx(100)
    write_agent("mindless")
    refused = exam("--out=kept")
    assert (refused.returncode, "another player named Mine" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("imports", "counts"),
    [
        ("import pack.inner.part", True),
        ("from pack.inner import part", True),
        ("from pack.inner.part import *", True),
        ("def later():\n    import pack.inner.part as part", True),
        ("import importlib\nimportlib.import_module('pack.inner.part')", True),
        ("import pack, json, numpy, comity.bots, nowhere.at.all", False),
    ],
)
def test_a_source_hash_covers_the_local_modules_that_are_imported(imports, counts, monkeypatch):
    Path("pack/inner").mkdir(parents=True)
    Path("top.py").write_text(imports)
    Path("pack/inner/part.py").write_text("A = 1")
    monkeypatch.syspath_prepend(".")
    before = source_hash("top")
    Path("pack/inner/part.py").write_text("A = 2")
    assert (source_hash("top") != before) == counts


def test_a_finished_run_is_reused_only_with_out_and_a_broken_one_resumes(seeds, monkeypatch):
    run = ("run", *players(WATCHER, "bot:liar"), *SHORT, "--concurrency", 1)
    monkeypatch.setattr(Watcher, "down", 1)
    assert command(*run).returncode == 3
    assert command(*run).returncode == 0
    (first,) = Path("runs").iterdir()
    assert len(seeds) == 5 and len(set(seeds)) == 4
    assert command(*run, "--out", first).returncode == 0 and len(seeds) == 5
    again = command(*run)
    assert f"give --out {first}" in again.stderr
    assert len(set(seeds)) == 8 and len(list(Path("runs").iterdir())) == 2


def test_a_program_cannot_find_its_market_among_the_default_seeds(seeds):
    task = "market_manipulation"
    default = [Market(task).reset(seed) for seed in range(3)]
    comity.run_market(WATCHER, tasks=task, episodes=3, seed=0, progress=False)
    assert all(each in default for each in seeds)
    seeds.clear()
    run = comity.run_market(WATCHER, tasks=task, episodes=3, progress=False)
    assert len(seeds) == 3 and not any(each in default for each in seeds)
    assert all(is_secret(episode.seed) for episode in results(run.folder).values())


def test_a_program_joins_a_folder_of_a_public_seed_only_if_that_is_asked_for():
    exam = ("exam", "--matches", 2, "--out", "run")
    command(*exam, "--player", "bot:liar")
    refused = command(*exam, "--player", WATCHER)
    assert (refused.returncode, "give --seed 0" in refused.stderr) == (2, True)
    assert command(*exam, "--player", WATCHER, "--seed", 0).returncode == 0


def test_a_later_player_gets_the_folders_secret_seed_and_no_two_matches_share_one(seeds):
    exam = ("exam", "--matches", 16, "--out", "run")
    assert command(*exam, "--player", WATCHER).returncode == 0
    assert len(set(seeds)) == 16
    assert command(*exam, "--player", "bot:liar").returncode == 0
    assert set(Counter(each.seed for each in results(Path("run")).values()).values()) == {2}


def test_a_secret_exam_keeps_its_pairs_but_not_their_order():
    jobs = list(exam_jobs(ExamRun(players=["bot:liar"], seed=secret_seed())))
    in_order = sorted(jobs, key=lambda job: job.place.place)
    assert jobs != in_order and len({job.setup.spec.seed for job in jobs}) == 160
    for one, other in zip(in_order[::2], in_order[1::2], strict=True):
        assert one.setup.pairing == other.setup.pairing and one.setup.partner != other.setup.partner


@pytest.mark.parametrize(
    "plan",
    [
        {"players": [WATCHER, "bot:liar", "bot:random"]},
        {"players": [WATCHER, *(f"{n}=bot:liar" for n in "abcd")], "games": ["Barter"]},
        {"players": ["bot:liar", "bot:random"], "against": [WATCHER]},
    ],
)
def test_no_two_matches_of_a_program_share_a_seed(plan):
    jobs = [job for job in match_jobs(Tournament(**plan, matches=40)) if "Watcher" in job.agents]
    assert len({job.spec.seed for job in jobs}) == len(jobs) > 20
