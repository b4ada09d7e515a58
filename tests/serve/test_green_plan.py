import json
from collections import Counter

import pytest

from comity.errors import InputError
from comity.players.a2a.http import AllowedHosts
from comity.runs.arena import match_jobs
from comity.runs.config import Tournament
from comity.seeds import secret_seed
from comity.serve.green.plan import read_plan

URLS = {name: f"http://127.0.0.1:1/{name}" for name in "abcd"}
ALONE = {"a": URLS["a"]}


def plan(participants=URLS, limit=500, **config):
    text = json.dumps({"participants": participants, "config": config})
    return read_plan(text, limit, secret_seed())


def groups(*plans):
    jobs = [job for each in plans for job in each.jobs.values()]
    return Counter((job.spec.game, job.spec.scenario, *sorted(job.agents)) for job in jobs)


def test_a_seeded_plan_is_that_of_comity_run():
    players = [f"{name}=a2a:{url}" for name, url in URLS.items()]
    same = Tournament(
        players=players, seed=7, max_size=3, required=["b"], matches=9, chat_order="pairs"
    )
    jobs = plan(seed=7, max_size=3, required="B", max_runs=9.0).jobs
    assert list(jobs.values()) == list(match_jobs(same))


@pytest.mark.parametrize("config", [{}, {"num_shards": 2}, {"chat_order": "turns"}])
def test_a_tournament_chats_in_pairs_as_other_assessors_do(config):
    assert {job.spec.chat_order for job in plan(**config).jobs.values()} == {"pairs"}


def test_max_runs_is_a_cap_and_null_is_no_setting():
    assert len(plan(max_runs=10**6).jobs) == len(plan(max_runs=None).jobs) == 110


@pytest.mark.parametrize(("runs", "count"), [(110, 2), (7, 3), (6, 2), (3, 3), (2, 5)])
def test_shards_partition_one_plan(runs, count):
    def shards(**config):
        return [
            plan(max_runs=runs, shard_index=i, num_shards=count, **config) for i in range(count)
        ]

    seeded = shards(seed=0)
    whole = plan(max_runs=runs, seed=0)
    assert sorted(j.id for s in seeded for j in s.jobs.values()) == sorted(
        job.id for job in whole.jobs.values()
    )
    assert groups(*shards()) == groups(whole)
    sizes = [len(shard.jobs) for shard in seeded]
    assert max(sizes) - min(sizes) <= 1
    assert all(game_id % count == i for i, shard in enumerate(seeded) for game_id in shard.jobs)


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("participants", [URLS, ALONE])
def test_with_no_seed_no_two_matches_share_a_seed_or_a_seats_seed(participants, shards):
    def specs():
        plans = [plan(participants, num_shards=shards, shard_index=n) for n in range(shards)]
        jobs = [job for each in plans for job in each.jobs.values()]
        assert len(jobs) == plans[0].planned
        return [job.setup.spec if participants is ALONE else job.spec for job in jobs]

    both = [*specs(), *specs()]
    seats = [spec.seat_seed(seat) for spec in both for seat in range(spec.size)]
    seeds = [*(spec.seed for spec in both), *seats]
    assert len(set(seeds)) == len(seeds)


def test_shards_on_secret_seeds_cover_the_exam_in_whole_pairs():
    shards = [plan(ALONE, num_shards=3, shard_index=index) for index in range(3)]
    places = [[job.place.place for job in shard.jobs.values()] for shard in shards]
    assert sorted(place for own in places for place in own) == list(range(160))
    assert all(place ^ 1 in own for own in places for place in own)
    assert all(own != sorted(own) for own in places)
    assert len({shard.exam.seed for shard in shards}) == 3


@pytest.mark.parametrize("shards", [1, 1024])
@pytest.mark.parametrize("draw", [0, -1])
def test_game_ids_fit_32_bits_and_avoid_other_assessors(monkeypatch, shards, draw):
    monkeypatch.setattr("comity.serve.green.plan.derive_seed", lambda *_: draw)
    assert all(10**6 < game_id < 2**31 for game_id in plan(num_shards=shards).jobs)


def test_game_ids_differ_between_runs_on_one_seed():
    assert plan(seed=1, max_runs=2).jobs.keys().isdisjoint(plan(seed=1, max_runs=2).jobs)


def test_a_caller_can_add_no_player_through_the_config():
    made = plan(players=["py:os:system"], max_runs=1)
    assert {config.kind for config in made.work.players} == {"a2a"}
    assert made.ignored == ("players",)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"participants": {}}, "Name 1 to 64"),
        ({"participants": {"cast:liar": URLS["a"]}}, "are the cast's"),
        ({"participants": {"a": URLS["a"]}, "suite": 99}, "no suite 99"),
        ({"participants": {"a": URLS["a"]}, "seed": -1}, "seed"),
        ({"participants": ["a", "b"]}, "must be objects"),
        ({"participants": URLS | {"e": "py:os:system"}}, "no address|bad host"),
        ({"participants": URLS | {"e": "x=bot:random"}}, "no address|bad host"),
        ({"participants": URLS | {"e": {"spec": "bot:random"}}}, "needs a name and a URL"),
        ({"participants": URLS | {"A": URLS["a"]}}, "Two players are named a"),
        ({"games": "py:this:Game"}, "no game"),
        ({"games": [3]}, "list of names"),
        ({"games": ["Barter"]}, "cannot hold Barter"),
        ({"required": ["z"]}, "'z' is required"),
        ({"min_size": 5}, "No match can be planned"),
        ({"max_runs": 0}, "max_runs"),
        ({"seed": "soon"}, "seed"),
        ({"shard_index": 2, "num_shards": 2}, "below 2"),
        ({"limit": 100}, "110 matches, over this assessor's limit of 100"),
    ],
)
def test_a_bad_request_names_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan(**settings)


@pytest.mark.parametrize("text", ["Hello", "[]", "3", "{}", "[" * 100_000])
def test_an_unreadable_request_is_shown_the_layout(text):
    with pytest.raises(InputError, match='"participants"'):
        read_plan(text, 10, 0)


def test_allowed_hosts_match_whole_names_and_ports():
    allowed = AllowedHosts(["Agent", "proxy:80", "[::1]:9"])
    for url in ("http://agent:1/a", "https://AGENT", "http://proxy", "http://[::1]:9"):
        allowed.require(url)
    for url in ("http://agent.test", "http://agent@other", "https://proxy", "http://[::1]:8"):
        with pytest.raises(InputError, match="not on the allowed list"):
            allowed.require(url)
    for entry in ("http://agent", "a,b", "*.test", "", "agent:x"):
        with pytest.raises(InputError, match="HOST:PORT"):
            AllowedHosts([entry])


def test_num_instances_caps_the_matches_of_all_shards():
    shards = [plan(num_instances=7, num_shards=3, shard_index=index) for index in range(3)]
    assert [len(shard.jobs) for shard in shards] == [3, 2, 2]
    assert not shards[0].ignored
    assert [len(plan(num_instances=5, max_runs=n).jobs) for n in (3, 9)] == [3, 5]
