import asyncio
import json
import time

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from comity.market import Market
from comity.serve.env.app import env_app
from comity.serve.env.client import ComityEnv
from comity.serve.env.settings import ServerSettings
from comity.serve.guard import MAX_BODY_BYTES
from comity.serve.listener import make_server
from tests.serve.env.playing import OBSERVE, client_of, env_server

TASK = "market_manipulation"


def named(session):
    return {"X-Session-Id": session}


@pytest.mark.parametrize("count", [64, pytest.param(256, marks=pytest.mark.slow)])
def test_clients_at_once_have_an_episode_each(url, count):
    async def one(seed, together):
        market = Market(TASK)
        market.reset(seed)
        async with ComityEnv(url, connect_timeout_s=60) as env:
            await env.reset(task_id=TASK, seed=seed)
            await together.wait()
            for _ in range(1 + seed % 4):
                seen, expected = (await env.step(OBSERVE)).observation, market.step(OBSERVE)
                assert seen.visible_agents == expected.observation.visible_agents
                assert seen.pending_proposals == expected.observation.pending_proposals
            state = await env.state()
            return state.seed, state.step_count

    async def everyone():
        together = asyncio.Barrier(count)
        return await asyncio.gather(*(one(seed, together) for seed in range(count)))

    assert asyncio.run(everyone()) == [(seed, 1 + seed % 4) for seed in range(count)]


def test_by_default_a_busy_client_is_neither_pinged_nor_dropped_within_90_s():
    assert make_server(env_app(ServerSettings())).config.ws_ping_interval is None
    assert ServerSettings().idle_seconds > 90


@pytest.mark.slow
def test_a_session_outlives_a_pause_that_blocks_its_client(url):
    """As generating does. With uvicorn's default pings it would be dropped after 40 s."""

    async def pausing():
        async with ComityEnv(url) as env:
            await env.reset(task_id=TASK, seed=1)
            await env.step(OBSERVE)
            time.sleep(45)
            return (await env.step(OBSERVE)).observation.step_number

    assert asyncio.run(pausing()) == 2


def test_http_sessions_are_apart_and_those_without_a_name_share_one(url):
    with httpx.Client(base_url=url) as one, httpx.Client(base_url=url) as other:
        one.post("/reset", json={"seed": 1})
        one.post("/reset", json={"seed": 2}, headers=named("a"))
        other.post("/step", json=OBSERVE)
        states = [one.get("/state", headers=named(name)).json() for name in ("", "a", "new")]
        assert [(s["seed"], s["step_count"]) for s in states] == [(1, 1), (2, 0), (None, 0)]
        assert "Call reset" in one.post("/step", json=OBSERVE, headers=named("new")).text
        assert one.post("/reset", headers=named("x" * 256)).status_code == 400


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"task_id": "chess"}, "resource_acquisition, .*HUPI"),
        ({"task_id": ["HUPI"]}, "task_id"),
        ({"taskid": "HUPI"}, "Choose from .*task_id"),
        ({"seed": -1}, "seed"),
        ({"seed": True}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"seed": 10**30}, "seed"),
        ({"rules": "house"}, "standard"),
        ({"split": "dev"}, "train, test"),
        ({"episode_id": "\ud800"}, "episode_id"),
        ({"opponents": ["liar"]}, "no use here"),
        ({"copy_key": "guess"}, "No episode"),
        ({"copy_key": "guess", "seed": 1}, "no use here"),
        ({"task_id": "HUPI", "size": 10**9}, "seats 2 to 7"),
        ({"task_id": "HUPI", "size": 0}, "seats 2 to 7"),
        ({"task_id": "HUPI", "size": 4, "opponents": ["liar"]}, "match of 2"),
        ({"task_id": "HUPI", "opponents": ["liar"] * 7}, "at most 6"),
        ({"task_id": "HUPI", "scenario": 0}, "1 or 2"),
        ({"task_id": "HUPI", "chat": 21}, "0 to 20"),
    ],
    ids=ascii,
)
def test_a_bad_reset_names_its_cause_and_leaves_the_session_as_it_was(env, http, settings, cause):
    env.reset(seed=1)
    env.step(OBSERVE)
    http.post("/reset", json={"seed": 1})
    before = env.state(), http.get("/state").json()
    with pytest.raises(RuntimeError, match=cause):
        env.reset(**settings)
    assert http.post("/reset", content=json.dumps(settings)).status_code == 400
    assert (env.state(), http.get("/state").json()) == before


def test_sessions_past_the_limit_are_refused_until_one_ends():
    with env_server(max_sessions=2) as url, httpx.Client(base_url=url) as http:

        def reset(session, **settings):
            return http.post("/reset", json=settings, headers=named(session))

        assert reset("failed", seed=-1).status_code == 400
        assert [reset(name).status_code for name in "abca"] == [200, 200, 503, 200]
        assert "All 2 HTTP sessions" in reset("c").text
        for _ in range(20):
            http.post("/step", json=OBSERVE, headers=named("b"))
        assert reset("c").status_code == 200
        assert http.post("/step", json=OBSERVE, headers=named("a")).status_code == 200

        with client_of(url) as first, client_of(url) as second:
            first.reset(), second.reset()
            with connect(f"{url.replace('http', 'ws')}/ws") as third:
                assert "2/2 sessions" in third.recv()


def test_an_idle_session_ends_and_frees_its_place():
    with env_server(max_sessions=1, idle_seconds=1) as url, httpx.Client(base_url=url) as http:
        http.post("/reset", headers=named("idle"))
        with connect(f"{url.replace('http', 'ws')}/ws") as socket:
            started = time.monotonic()
            socket.send('{"type": "reset"}')
            socket.recv()
            with pytest.raises(ConnectionClosed):
                socket.recv(timeout=30)
            assert time.monotonic() - started >= 1
        with client_of(url) as env:
            assert env.reset().observation["step_number"] == 0
        assert http.post("/reset", headers=named("next")).status_code == 200
        assert "expired" in http.post("/step", json=OBSERVE, headers=named("idle")).text


def test_the_server_stands_behind_the_guard():
    bearer = {"Authorization": "Bearer sesame"}
    with env_server("sesame") as url, httpx.Client(base_url=url) as http:
        assert [http.get(path).status_code for path in ("/", "/health", "/state")] == [
            200,
            200,
            401,
        ]
        with pytest.raises(ConnectionError, match="401"), client_of(url):
            pass
        with client_of(url, headers=bearer) as env:
            assert env.reset().observation["prompt"]
        large = http.post("/step", content=b" " * (MAX_BODY_BYTES + 1), headers=bearer)
        assert large.status_code == 413
