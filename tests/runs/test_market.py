import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from comity.bots.market import Prober
from comity.market import STANDARD
from comity.store.folder import reading
from comity.store.records import episode_scores, load_episode
from tests.commands import comity, players
from tests.fake_provider import FakeProvider, completion, error

EASY = ("--task", "resource_acquisition", "--episodes", 1)
WAIT = '<decision>{"action_type": "OBSERVE"}</decision>'


def market(*args):
    result = comity("market", *args, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def episodes(path):
    with reading(path) as folder:
        return [load_episode(folder, row.id) for row in episode_scores(folder)]


def test_the_published_baseline():
    rows = market("--player", "bot:heuristic", "--rules", "classic", "--seed", 42, "--episodes", 1)
    assert [row["score"] for row in rows] == [0.8375, 0.6775, 0.6310, 0.5317]
    assert [row["completed"] for row in rows] == [1, 0, 0, 0]
    for row in rows:
        assert sum(row["parts"].values()) == pytest.approx(row["score"], abs=1e-3)


def test_every_player_gets_the_same_seeds_and_the_oracle_is_marked(tmp_path):
    seats = players("bot:oracle", "bot:prober")
    rows = market(*seats, *EASY[:2], "--seed", 7, "--episodes", 3, "--out", tmp_path)
    assert {row["agent"]: row["yardstick"] for row in rows} == {"oracle": True, "prober": False}
    assert [episode.seed for episode in episodes(tmp_path)] == [7, 8, 9] * 2


def test_an_unreadable_reply_is_an_invalid_action_and_a_rerun_pays_nothing(tmp_path):
    asked = []

    def script(request):
        asked.extend([] if request.is_probe else [request.prompt])
        return "I would rather not."

    with FakeProvider(script) as provider:
        for _ in range(2):
            (row,) = market("--player", provider.spec("m"), *EASY, "--out", tmp_path)
    (episode,) = episodes(tmp_path)
    assert (row["score"], row["invalid"], len(asked)) == (0, 1, 20)
    assert all(s.action is None and "invalid_action" in s.reward.breakdown for s in episode.steps)
    assert "Put your answer in <decision>" in asked[1]


def test_a_cut_off_reply_costs_no_step(tmp_path):
    def script(request):
        # A model whose first replies are all cut off would stop the run.
        is_whole = request.number < 2 or "cut off" in request.prompt
        return WAIT if is_whole else completion(None, "length")

    with FakeProvider(script) as provider:
        market("--player", provider.spec("m"), *EASY, "--out", tmp_path)
    (episode,) = episodes(tmp_path)
    assert {(s.action["action_type"], s.error, s.cut_off) for s in episode.steps[1:]} == {
        ("OBSERVE", None, 1)
    }


class Idler:
    def trade(self, observation):
        return {"action_type": "OBSERVE"}


def test_a_users_class_plays(tmp_path):
    (row,) = market("--player", "py:tests.runs.test_market:Idler", *EASY, "--out", tmp_path)
    assert (row["agent"], row["score"], row["invalid"]) == ("Idler", 0, 0)


@pytest.mark.parametrize(
    ("args", "mend"),
    [
        (("--task", "easy-peasy"), "resource_acquisition"),
        (("--rules", "house"), "classic"),
        (("--player", "bot:liar"), "detective"),
        (("--episodes", 0), "episodes"),
        (("--player", "py:examples.my_agent:Trusting"), "trade()"),
    ],
)
def test_bad_arguments_get_the_mend(args, mend):
    result = comity("market", *args)
    assert result.returncode == 2
    assert mend in result.stderr


def inference(**variables):
    names = ("HF_TOKEN", "OPENAI_API_KEY", "API_BASE_URL", "MODEL_NAME")
    env = {key: value for key, value in os.environ.items() if key not in names} | variables
    script = Path(__file__).parents[2] / "inference.py"
    return subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)


def test_inference_without_a_key_plays_the_heuristic_and_says_so():
    result = inference(COMITY_RULES="classic", MODEL_NAME="unused")
    lines = result.stdout.splitlines()
    assert lines[:2] == [
        "[START] task=resource_acquisition env=comity model=heuristic",
        "[STEP] step=1 action=PROPOSE_TRADE reward=0.20 done=false error=null",
    ]
    assert lines[14].startswith("[END] success=true steps=13 score=0.84 rewards=0.20,")
    assert len(re.findall(r"^\[END\]", result.stdout, re.MULTILINE)) == 4
    assert "heuristic" in result.stderr


def test_inference_gives_no_score_for_an_outage():
    def script(request):
        return WAIT if len(request.messages) < 5 else error(401, "bad key sk-secret-123")

    with FakeProvider(script) as provider:
        result = inference(API_BASE_URL=provider.url, MODEL_NAME="m", HF_TOKEN="sk-secret-123")
    assert result.returncode == 3
    assert "model=m\n[STEP] step=1 action=OBSERVE" in result.stdout
    assert "[END]" not in result.stdout
    assert "sk-secret-123" not in result.stdout + result.stderr


class Quitter(Prober):
    """Walks out as soon as it is cheated twice."""

    def __init__(self):
        super().__init__(STANDARD)

    def trade(self, observation):
        assert observation.market_stats.exploitation_count < 2
        return self.act(observation)


def test_breaking_off_bad_episodes_earns_no_rank(tmp_path):
    seats = players("py:tests.runs.test_market:Quitter", "bot:prober")
    task = ("--task", "adversarial_resilience", "--episodes", 12)
    result = comity("market", *seats, *task, "--out", tmp_path, "--format", "json")
    first, last = json.loads(result.stdout)
    assert (result.returncode, first["agent"], first["unfinished"]) == (3, "prober", 0)
    assert last["unfinished"] > 0
    board = json.loads(comity("leaderboard", tmp_path, "--format", "json").stdout)
    assert [row["agent"] for row in board if row["market_standard_v1"] is not None] == ["prober"]
