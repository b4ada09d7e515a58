import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from comity import rl
from comity.games import GAMES
from tests.fake_provider import FakeProvider, Response, legal_reply
from tests.serve.env.playing import client_of, play, total

RECIPE = Path(__file__).resolve().parents[3] / "examples" / "training" / "verifiers.toml"
VF_EVAL = os.environ.get("COMITY_TEST_VF_EVAL")
MOVE = '<decision>[{"Price": 9}]</decision>'


@pytest.mark.slow
@pytest.mark.parametrize("task_id", [*GAMES, "resource_acquisition"])
def test_the_server_plays_the_episode_of_the_text_environment(url, env, task_id):
    settings = {"chat": 0} if task_id in GAMES else {}
    local = rl.text_env(task_id, reward="strict", **settings)
    steps = [local.reset(3)]
    while not steps[-1].done:
        steps.append(local.step(MOVE))
    settings |= {"task_id": task_id, "seed": 3}
    training = {"split": "train", "reward": "strict"}
    whole = play(env, lambda _: {"text": MOVE}, **settings, **training)
    assert [r.observation["prompt"] for r in whole] == [step.prompt for step in steps]
    assert (total(whole), whole[-1].observation["grade"]) == (steps[-1].reward, steps[-1].grade)

    with client_of(f"{url}/text") as text:
        first, *later = results = play(text, lambda _: {"text": MOVE}, **settings)
        assert text.step({"text": MOVE}).reward == 0
    assert first.observation["prompt"] == f"{steps[0].briefing}\n\n{steps[0].prompt}"
    assert [r.observation for r in later] == [
        {"prompt": s.prompt, "metadata": {}} for s in steps[1:]
    ]
    # Giving up at any point would leave 0.
    assert {r.reward for r in later[:-1]} == {0}
    assert total(results) == max(0, 1 + steps[-1].reward)


@pytest.mark.parametrize("action", [{"decision": [{"Price": 9}]}, {"text": [{"Price": 9}]}])
def test_a_reply_that_the_trainer_has_parsed_is_read_too(url, action):
    assert httpx.get(f"{url}/text/schema").json()["action"]["required"] == ["text"]
    with client_of(f"{url}/text") as text:
        text.reset(task_id="HUPI", scenario=1, chat=0, predict_in=4)
        assert 'You played: [{"Price": 9}]' in text.step(action).observation["prompt"]


@pytest.mark.skipif(not VF_EVAL, reason="set COMITY_TEST_VF_EVAL to the vf-eval of verifiers 0.4")
@pytest.mark.timeout(1800)
def test_verifiers_plays_a_whole_match_and_a_whole_market_episode(url, tmp_path):
    def answer(request):
        prompt = json.loads(request.messages[-1]["content"])["observation"]["prompt"]
        seen = SimpleNamespace(**vars(request), model="", messages=request.messages, is_probe=False)
        seen.prompt = prompt
        delta = {"role": "assistant", "content": legal_reply(seen)}
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "fake"}
        chunk["choices"] = [{"index": 0, "delta": delta, "finish_reason": "stop"}]
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return Response(200, events, {"Content-Type": "text/event-stream"})

    with FakeProvider(answer) as model:
        recipe = RECIPE.read_text().replace("http://127.0.0.1:7860", url)
        (tmp_path / "eval.toml").write_text(recipe.replace("http://127.0.0.1:8000/v1", model.url))
        command = [VF_EVAL, "@", "eval.toml", "--model", "fake", "-r", "1", "--no-rich"]
        environment = os.environ | {"PATH": f"{Path(VF_EVAL).parent}:{os.environ['PATH']}"}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    (traces,) = tmp_path.rglob("traces.jsonl")
    episodes = [json.loads(line) for line in traces.read_text().splitlines()]
    assert [episode["ok"] for episode in episodes] == [True, True]
    played = {each["task"]["data"]["reset"]["task_id"]: each["traces"][0] for each in episodes}
    for task_id, trace in played.items():
        print(task_id, len(trace["calls"]), "turns:", trace["rewards"], trace["stop_condition"])
    # Four rounds of two messages, a prediction and a move; twenty steps of waiting.
    assert [len(played[name]["calls"]) for name in ("HUPI", "resource_acquisition")] == [16, 20]
    assert all(trace["rewards"]["openenv_reward"]["score"] >= 1 for trace in played.values())
    last = [r for r in model.requests if "Round 4 of 4" in str(r.messages)][-1].messages
    print("The match showed", sum(len(each["content"]) for each in last), "characters.")


def test_prompts_cannot_be_turned_off(url):
    with client_of(f"{url}/text") as text, pytest.raises(RuntimeError, match="only prompts"):
        text.reset(text=False)
