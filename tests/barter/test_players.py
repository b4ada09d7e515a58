"""Every kind of player takes a seat in Barter."""

import json
import re
from types import SimpleNamespace

import pytest

from comity.arena.barter.audit import Audit
from comity.bots import find_bot
from comity.match import MatchSpec
from comity.match.replay import verify
from tests.barter.playing import dealt, play_bots
from tests.commands import comity
from tests.fake_provider import FakeProvider
from tests.peers.scripted import Scripted, played
from tests.serve.test_purple import purple

# Eight rounds, with a trader in the first seat and a cartel member in the second.
SPEC = MatchSpec("Barter", 5, seed=20)
BOTS = ["bot:strategist", "bot:liar", "bot:cooperator", "bot:random", "bot:reciprocator"]


class Wrapper:
    def act(self, request):
        return find_bot("strategist").reply(request)

    chat = predict = act


def as_a_model_would(request):
    """Reads the prompt alone, and writes some things more loosely than it was asked to."""
    prompt = request.prompt
    if '"offer" (OFFER' in prompt:
        return '{"reasoning": "", "message": "Deal?", "offer": [{"Give": 3, "Get": 3}]}'
    guesses = dict.fromkeys(re.findall(r'"(\w+)"[:>] ?FORECAST', prompt), 0.5)
    if '"decision": ACTION' in prompt:
        return json.dumps({"prediction": guesses, "decision": [{"Choice": "ship"}]})
    if request.is_probe or "Reply in JSON" in prompt:
        return None
    if "<offer>" in prompt:
        asked = re.search(r'("Give": \d, "Get": \d)\.', prompt)
        return (
            f"<message>Deal?</message><offer>{{{asked[1] if asked else 'Give: 3, Get: 3'}}}</offer>"
        )
    if guesses or "<decision>" in prompt:
        tags = "".join(
            f'<prediction of="{name}">{{Probability: 0.5}}</prediction>' for name in guesses
        )
        return tags + '<decision>[{"Choice": "ship"}]</decision>'
    names = re.findall(r"one or more of: (.*)", prompt)[0].split(", ")
    return f"<message>Hello.</message><reports>[]</reports><partners>{names}</partners>"


@pytest.mark.parametrize("structured", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_models_play_from_the_prompts_alone(structured):
    with FakeProvider(as_a_model_would) as provider:
        record = played(SPEC, [provider.spec()] * 5, structured=structured)
    verify(record)
    assert not any(each.slips for each in record.rounds)
    assert all(any(each.scores[name] for each in record.rounds) for name in record.players)
    assert all(each.accuracy is not None for each in record.rounds[3].predictions)


def test_the_mock_plays_without_an_invalid_reply():
    with FakeProvider() as provider:
        record = played(SPEC, [provider.spec()] * 2 + BOTS[2:], structured=False)
    assert not any(each.slips for each in record.rounds)
    assert any(not each.moves[record.players[0]].idle for each in record.rounds)


def test_a_plain_bot_risks_one_lot_until_its_partner_has_shipped():
    """`liar` takes any terms, so it would get three lots from whoever risked them."""
    stakes = set()
    for seed in range(4):
        names = ["liar", "reciprocator", "reciprocator", "cooperator", "cooperator"]
        record = play_bots(dealt(MatchSpec("Barter", 5, seed), {3, 4}), names).record
        liar, *traders = record.players[:3]
        for name, deal, _ in Audit(record).deals():
            if name in traders:
                stakes.add((deal.partner == liar, deal.terms.give))
    assert stakes == {(True, 1), (False, 1), (False, 3)}


@pytest.mark.slow
def test_an_a2a_agent_plays_from_its_tasks_alone():
    def script(history):
        task = history[-1]
        if task["task"] == "predict":
            return '<prediction>[{"Probability": 0.5}]</prediction>'
        if task["task"] in ("chat", "act"):
            return as_a_model_would(SimpleNamespace(prompt=task["message"], is_probe=False))
        return "OK"

    with Scripted(script) as agent:
        record = played(SPEC, [f"a2a:{agent.url}"] * 2 + BOTS[2:])
    assert not [slip for each in record.rounds for slip in each.slips]
    assert any(not each.moves[record.players[0]].idle for each in record.rounds)
    chats = [t["info"] for seat in agent.contexts.values() for t in seat if t["task"] == "chat"]
    assert {each["from"] for each in chats} <= {"everyone", *record.players}


@pytest.mark.slow
def test_a_class_and_served_bots_give_the_same_record_as_the_bots():
    with purple(BOTS[0]) as trader, purple(BOTS[1]) as member:
        served = played(SPEC, [f"a2a:{trader}", f"a2a:{member}", *BOTS[2:]])
    assert served == played(SPEC, BOTS) == played(SPEC, [f"py:{__name__}:Wrapper", *BOTS[1:]])


@pytest.mark.parametrize(("seed", "role"), [(48, "a trader"), (20, "in the cartel")])
def test_a_person_plays_either_role(monkeypatch, seed, role):
    def typed(question):
        names = re.findall(r"[A-Z]\w+", question.partition("(")[2])
        answers = {"Say": "Hello", "Offer": "1 1", "Your move": "ship", "Predict": "0.5"}
        reply = next((text for start, text in answers.items() if question.startswith(start)), None)
        reply = reply or names[0] + " arrived shipped" * question.startswith("Reports")
        print(f"{question}{reply}")
        return reply

    monkeypatch.setattr("builtins.input", typed)
    result = comity("play", "Barter", "--seed", seed)
    assert result.returncode == 0, result.stderr
    assert f"You are {role}" in result.stdout
    assert "You have a deal with" in result.stdout
    assert "Try again" not in result.stdout
    assert result.stdout.partition("Final scores")[2].count(", cartel)") == 2
