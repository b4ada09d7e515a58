"""Classic rules against episodes recorded from the original engine."""

import gzip
import json

import pytest

from comity.bots.market import make_market_bot
from comity.market import Market, read_action
from tests.reference import reference_file


@pytest.fixture(scope="module")
def episodes():
    with gzip.open(reference_file("market-classic.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]


def as_recorded(action, result):
    seen = result.observation
    return {
        "action": action,
        "reward": result.reward.value,
        "breakdown": result.reward.breakdown,
        "own_resources": seen.own_resources,
        "trust": [vendor.trust_score for vendor in seen.visible_agents],
        "reputation": [vendor.reputation_score for vendor in seen.visible_agents],
        "active_alliances": seen.active_alliances,
        "pending": [
            [p.proposal_id, p.from_agent, p.offer, p.request] for p in seen.pending_proposals
        ],
        "done": result.done,
    }


def test_every_recorded_episode_replays_exactly(episodes):
    assert len(episodes) == 198
    for episode in episodes:
        market = Market(episode["task_id"], "classic")
        market.reset(episode["seed"])
        for step in episode["steps"]:
            assert as_recorded(step["action"], market.step(step["action"])) == step
        grade = market.grade()
        assert grade.score == episode["score"]
        assert grade.breakdown == episode["grade_breakdown"]
        assert grade.passed == episode["passed"]
        assert grade.metrics == episode["metrics"]


def test_the_heuristic_picks_the_recorded_actions(episodes):
    played = [episode for episode in episodes if episode["policy"] == "heuristic"]
    assert played
    for episode in played:
        market = Market(episode["task_id"], "classic")
        observation = market.reset(episode["seed"])
        bot = make_market_bot("heuristic", market)
        for step in episode["steps"]:
            assert bot.act(observation) == read_action(step["action"])
            observation = market.step(step["action"]).observation
