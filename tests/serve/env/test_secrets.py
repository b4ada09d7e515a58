"""Nothing hidden reaches a client before its episode ends."""

import json

import pytest

from comity.games import GAMES
from comity.market import TASKS, Market
from comity.rl.settings import CAST, FIRST_TRAINING_SEED, SCRIPTED
from comity.rl.splits import OPPONENTS
from comity.seeds import derive_seed
from comity.serve.sockets import SERVER_FAULT
from tests.serve.env.playing import OBSERVE, as_data, client_of, play, play_on


def leaves(value):
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return {leaf for part in parts for leaf in leaves(part)}
    return {value}


@pytest.mark.parametrize("task_id", ["market_manipulation", "Scheduler", "Survivor"])
@pytest.mark.parametrize("route", ["ws", "http"])
def test_seed_types_and_seating_come_only_at_the_end(env, http, task_id, route):
    def exchange(path, body):
        if route == "http":
            reply = http.post(path, json=body).json()
            return reply, http.get("/state").json()
        result = env.reset(**body) if path == "/reset" else env.step(body)
        return vars(result), env.state()

    sent = [exchange("/reset", {"task_id": task_id, "structured": True})]
    while not sent[-1][0]["done"]:
        sent.append(exchange("/step", as_data(sent[-1][0]["observation"])))
    before, at_the_end = json.loads(json.dumps(sent[:-1])), list(sent[-1])

    seed = sent[-1][1]["seed"]
    assert seed >= FIRST_TRAINING_SEED
    for hidden in (seed, *(derive_seed(seed, "seat", place) for place in range(3))):
        assert str(hidden) not in json.dumps(before)
    secrets = {"honest", "selfish", "malicious", "fallbacks", *SCRIPTED}
    assert not secrets & leaves(before)
    assert len(secrets & leaves(at_the_end)) > 1
    assert all(state["copy_key"] is None for _, state in sent)


@pytest.mark.parametrize("task_id", ["market_manipulation", "Scheduler"])
def test_the_revealed_seed_replays_the_episode(env, task_id):
    first = play(env, task_id=task_id, structured=True)
    assert play(env, task_id=task_id, structured=True, seed=env.state()["seed"]) == first
    env.reset(task_id=task_id)
    assert env.state()["seed"] is None


def test_the_order_of_opponents_is_not_the_seating(env):
    seatings = set()
    for seed in range(12):
        results = play(env, task_id="Coalition", seed=seed, chat=0, opponents=["liar", "stubborn"])
        last = results[-1].observation
        seatings.add(tuple(map(last["grade"]["opponents"].get, last["view"]["players"])))
    assert len(seatings) > 3


@pytest.mark.parametrize("split", OPPONENTS)
def test_a_split_has_its_own_seeds_and_opponents(env, http, split):
    met = set()
    for seed in (*range(6), None):
        results = play(env, task_id="Coalition", split=split, seed=seed, size=7, chat=0)
        met |= set(results[-1].observation["grade"]["opponents"].values())
        assert (env.state()["seed"] >= FIRST_TRAINING_SEED) == (split == "train")
    assert met == set(CAST if split == "train" else OPPONENTS[split])

    assert {"name": split, "type": split} in http.get("/comity/splits").json()
    listed = http.post("/comity/tasks", json={"split": split}).json()["tasks"]
    assert [env.reset(**each).observation["task_id"] for each in listed] == [*TASKS, *GAMES]
    assert http.post("/comity/task", json={"split": split, "index": 4}).json()["task"] == listed[4]
    assert http.post("/comity/num_tasks", json={"split": "other"}).status_code == 400


@pytest.mark.parametrize("task_id", ["adversarial_resilience", "TragedyOfCommons"])
def test_a_copy_goes_on_from_the_same_step_and_leaves_the_original_alone(url, env, http, task_id):
    settings = {"task_id": task_id, "seed": 8, "split": "train", "structured": True}
    whole = play(env, **settings)
    env.reset(**settings)
    for result in whole[:5]:
        env.step(as_data(result.observation))
    key = env.state()["copy_key"]
    with client_of(url) as twin:
        strayed = play_on(twin, twin.reset(copy_key=key), lambda _: OBSERVE)
        followed = play_on(twin, twin.reset(copy_key=key))
        assert (followed[0].observation, followed[0].reward) == (whole[5].observation, None)
        assert strayed[1:] != followed[1:] == whole[6:]
        assert http.post("/reset", json={"copy_key": key}).json()["prompt"]
        assert play_on(env, whole[5]) == whole[5:]
        env.reset()
        with pytest.raises(RuntimeError, match="No episode has this copy_key"):
            twin.reset(copy_key=key)


def test_a_bugs_text_goes_to_the_log_alone(env, http, monkeypatch, caplog):
    def broken(self, action):
        raise KeyError("gamma is malicious")

    env.reset()
    http.post("/reset")
    monkeypatch.setattr(Market, "step", broken)
    with pytest.raises(RuntimeError, match=SERVER_FAULT):
        env.step(OBSERVE)
    assert http.post("/step", json=OBSERVE).json() == {"detail": SERVER_FAULT}
    assert "gamma is malicious" in caplog.text
