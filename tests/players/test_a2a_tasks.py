"""An agent that keeps no history, and reads only the task in hand."""

import json
import re

import pytest

from comity.bots import find_bot
from comity.games import GAMES, story_of
from comity.games.form import number_text
from comity.market import TASKS, Market
from comity.match import Match, MatchSpec
from comity.runs.market import EpisodeJob
from comity.text.a2a import task_set
from comity.text.formats import written
from comity.text.market import goods
from comity.text.prompts import in_quotes
from tests.peers.scripted import Scripted, played


def tasks_of_a_match(game):
    """Each request, with the task that asks it."""
    match = Match(MatchSpec(game, max(3, GAMES[game].sizes[0]), seed=4, chat=2))
    wordings = {name: task_set("arena") for name in match.players}
    bots = dict(zip(match.players, ["liar", "random", "strategist"] * 3, strict=False))
    while match.pending:
        name, request = next(iter(match.pending.items()))
        wordings[name].leading_to(request)
        targets = request.prediction_forms if request.kind == "predict" else [None]
        for target in targets:
            yield request, wordings[name].asking(request, target)
        match.submit(name, find_bot(bots[name]).reply(request))


def missing_from(task, request):
    view, story = request.view, story_of(request.view)
    needed = [f"You are {view.me}", story.aim(view), story.status(view), f"Round {view.round}"]
    needed += [f"Your score: {number_text(view.score)}", story.before(view, request.phase)]
    needed += [story.rules(view)] * (request.kind == "act")
    if view.played:
        needed.append(story.outcome(view))
        needed += [written(request.moves[-1].action)] * (not request.moves[-1].idle)
    for message in request.messages:
        if message.round == view.round:
            needed += [in_quotes(message.text)] * bool(message.text)
            needed += [written(message.pledge)] * (message.pledge is not None)
            if message.sender != view.me:
                needed += [story.attached(view, message, key) for key in message.data]
    return [each for each in needed if each not in task.message]


@pytest.mark.parametrize("game", GAMES)
def test_every_task_restates_the_state_the_last_outcome_and_this_rounds_talk(game):
    asked = list(tasks_of_a_match(game))
    assert {task.task for _, task in asked} == {"chat", "predict", "act"}
    assert not [missing for request, task in asked if (missing := missing_from(task, request))]


def test_an_agent_with_no_memory_can_outbid_a_pledge_that_came_in_the_last_word():
    def outbid(history):
        task = history[-1]
        pledges = re.findall(r'pledges to play: \[\{"Price": (\d+)', task["message"])
        if task["task"] == "act":
            price = min(10, int(pledges[-1]) + 1) if pledges else "unknown"
            return f"<decision>{json.dumps([{'Price': price}])}</decision>"
        return None

    with Scripted(outbid) as agent:
        record = played(MatchSpec("HUPI", 2, chat=1), [f"a2a:{agent.url}", "bot:cooperator"])
    me = record.players[0]
    assert not any(each.moves[me].fallback for each in record.rounds)
    assert {each.chat[-1].sender == me for each in record.rounds} == {True, False}


def test_every_act_in_the_market_holds_the_goal_the_stock_and_every_vendor():
    task_id = list(TASKS)[-1]
    with Scripted() as agent:
        played(EpisodeJob("", ("p0",), task_id, "standard", 3), [f"a2a:{agent.url}"])
    ((_, *acts, _),) = agent.contexts.values()
    market = Market(task_id)
    seen = market.reset(3)
    assert len(acts) == seen.max_steps
    for act in acts:
        needed = [seen.task_description, goods(seen.own_resources), goods(seen.target_resources)]
        needed += [f"{v.agent_id}: shows {goods(v.visible_resources)}" for v in seen.visible_agents]
        needed += [each.proposal_id for each in seen.pending_proposals]
        assert all(each in act["message"] for each in needed)
        seen = market.step({"action_type": "OBSERVE"}).observation
