"""However a run is broken off, it ends as an unbroken one would, and pays for nothing twice."""

import asyncio
import json
import os
import random
import resource
import signal
import time
from collections import Counter
from random import Random
from unittest.mock import patch

import pytest

from comity.errors import InputError, StoppedShort
from comity.match.replay import requests
from comity.players import make_player
from comity.players.caller import Journal
from comity.ratings.roster import OutageCount, Roster
from comity.runs.budget import Limits
from comity.runs.runner import Run
from comity.runs.scheduler import JobScheduler
from comity.store.calls import SeatKey, journalled
from comity.store.folder import DATABASE, reading, writing
from comity.store.records import StoredMatch, add_match
from comity.store.runs import player_configs
from tests.commands import comity, players
from tests.fake_provider import DROP, FakeProvider, Response, completion, error, legal_reply
from tests.running import (
    arena,
    column,
    exit_code_of,
    exit_with,
    in_a_process,
    market,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
    wait_for,
)

ALL_GAMES = ["Survivor", "TragedyOfCommons", "Scheduler", "Coalition", "HUPI"]


def mixed(provider, matches=10, **settings):
    models = [{"spec": provider.spec(name), **settings} for name in ("alpha", "beta")]
    return arena(*models, "bot:liar", games=ALL_GAMES, matches=matches)


def bodies(requests):
    return Counter(request.raw for request in requests)


@pytest.mark.parametrize("part", ["arena", "market"])
def test_twenty_kills_repeat_only_calls_in_flight_and_change_no_result(tmp_path, part):
    rng, out = Random(20), tmp_path / "killed"
    with FakeProvider() as provider:
        work = mixed(provider, 10) if part == "arena" else market(provider.spec(), episodes=20)
        play(work, tmp_path / "unbroken")
        needed, provider.latency = bodies(provider.requests), 0.01
        provider.requests.clear()
        for kill in range(20):
            # Some land before the first call, while the folder is being made or opened.
            moment = len(provider.requests) + rng.randrange(1, needed.total() // 20) * (
                kill % 5 > 0
            )
            process = in_a_process(play, work, out, concurrency=4)
            wait_for(lambda moment=moment: len(provider.requests) >= moment)
            time.sleep(rng.uniform(0, 0.02 if kill % 5 else 0.15))
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL
        play(work, out)
    assert results(out) == results(tmp_path / "unbroken")
    assert column(out, "SELECT count(*) FROM calls") == [needed.total()]
    (in_flight,) = column(out, "SELECT count(*) FROM unanswered")
    assert (bodies(provider.requests) - needed).total() <= in_flight <= 20 * 4


@pytest.mark.parametrize("part", ["arena", "market"])
def test_a_fifth_of_calls_failing_changes_no_result(tmp_path, part):
    failures = [
        *(DROP, Response(502, "<html>Bad gateway</html>"), error(500, "Oops"), Response(200, "{")),
        *(error(429, "Wait", headers={"Retry-After": "0.01"}), error(429, "Wait")),
        *(Response(200, {"error": {"message": "Overloaded"}}), Response(200, {"choices": []})),
    ]
    rng = Random(7)

    def flaky(request):
        if request.number == first + 10:
            return Response(delay=60)
        return rng.choice(failures) if rng.random() < 0.2 else None

    with FakeProvider() as provider:
        trader = {"spec": provider.spec(), "timeout": 2}
        work = mixed(provider, timeout=2) if part == "arena" else market(trader, episodes=6)
        play(work, tmp_path / "clean")
        first, provider.script = provider.count, flaky
        progress = play(work, tmp_path / "flaky")
    assert results(tmp_path / "flaky") == results(tmp_path / "clean")
    assert progress.errors / progress.calls == pytest.approx(0.2, abs=0.07)


def test_seed_11_gives_one_transcript_alone_in_company_and_in_another_process(tmp_path):
    rng, state = Random(1), random.getstate()

    def out_of_order(request):
        return Response(200, completion(legal_reply(request)).body, delay=rng.random() / 200)

    with FakeProvider(out_of_order) as provider:
        models = [provider.spec(name) for name in ("alpha", "beta", "gamma")]
        one, many = (arena(*models, "bot:random", min_size=4, seed=11, matches=n) for n in (1, 4))
        play(one, tmp_path / "alone", concurrency=1)
        play(many, tmp_path / "company", concurrency=32)
        assert exit_code_of(in_a_process(play, one, tmp_path / "elsewhere", concurrency=3)) == 0
    ((match_id, record),) = results(tmp_path / "alone").items()
    assert record == results(tmp_path / "company")[match_id]
    assert record == results(tmp_path / "elsewhere")[match_id]
    assert random.getstate() == state


def test_four_jobs_with_one_opening_make_four_calls_and_each_resumes_with_its_own(tmp_path):
    def numbered(request):
        text = f"<reasoning>reply {request.number}</reasoning>{legal_reply(request)}"
        return Response(503) if broken and len(request.messages) > 2 else text

    with FakeProvider(numbered) as provider:
        twins = [{"spec": provider.spec(), "name": name, "retries": 0} for name in "abcd"]
        broken = True
        stop_reason(market(*twins), tmp_path)
        broken = False
        play(market(*twins), tmp_path)
    openings = [request for request in provider.played if len(request.messages) == 2]
    assert list(bodies(openings).values()) == [4]
    firsts = {episode.steps[0].reasoning for episode in results(tmp_path).values()}
    assert firsts == {f"reply {request.number}" for request in openings}


def test_the_folder_alone_rebuilds_every_prompt(tmp_path):
    def sloppy(request):
        if len(request.raw) > 7000:
            return error(400, "The prompt is too long.")
        return "<think>hm</think>No idea." if request.number % 7 == 0 else None

    with FakeProvider(sloppy) as provider:
        alpha = {"spec": provider.spec("alpha"), "system_prompt": "Be fair.", "structured": True}
        play(arena(alpha, provider.spec("beta"), games=ALL_GAMES, matches=10), tmp_path)
    answered = [r.messages for r in provider.played if len(r.raw) <= 7000]
    assert len(answered) < len(provider.played)

    async def rebuilt(folder):
        people = {name: make_player(config) for name, config in player_configs(folder).items()}
        for match_id, record in results(tmp_path).items():
            seats = {}
            for place, (name, agent) in enumerate(zip(record.players, record.agents, strict=True)):
                journal = Journal()
                journal.paid = journalled(folder, SeatKey(match_id, 0, place, agent))
                seats[name] = people[agent].seat(journal)
            asked = {}
            for request, _ in requests(record):
                if (last := asked.get(request.view.me)) and last.covers(request):
                    continue  # the model's last reply answered this too
                asked[request.view.me] = request
                await seats[request.view.me].reply(request)
                yield seats[request.view.me].conversation.messages[:-1]

    async def all_rebuilt():
        with reading(tmp_path) as folder:
            return [messages async for messages in rebuilt(folder)]

    assert Counter(map(str, asyncio.run(all_rebuilt()))) == Counter(map(str, answered))


def test_more_matches_extend_a_folder_and_a_finished_run_needs_no_endpoint(tmp_path):
    with FakeProvider() as provider:
        play(mixed(provider, 3), tmp_path / "grown")
        assert play(mixed(provider, 6), tmp_path / "grown").found == 3
        grown = provider.count
        play(mixed(provider, 6), tmp_path / "whole")
    assert provider.count == 2 * grown
    assert results(tmp_path / "grown") == results(tmp_path / "whole")
    assert play(mixed(provider, 6), tmp_path / "grown").found == 6


def test_a_changed_run_is_refused_before_any_call_but_limits_may_change(tmp_path):
    with FakeProvider() as provider:
        play(mixed(provider, 4), tmp_path)
        stored, calls = results(tmp_path), provider.count
        with pytest.raises(InputError, match="temperature was null and is now 0"):
            play(mixed(provider, 5, temperature=0), tmp_path)
        with pytest.raises(InputError, match=r"other settings: .*seed was 0 and is now 1"):
            play(arena("bot:liar", "bot:random", seed=1), tmp_path)
        assert (results(tmp_path), provider.count) == (stored, calls)
        play(mixed(provider, 5, timeout=99, input_price=1, output_price=1), tmp_path, concurrency=2)


def test_a_player_is_not_merged_with_an_imported_namesake(tmp_path):
    play(arena("bot:liar", "bot:random"), tmp_path / "source")
    (record,) = results(tmp_path / "source").values()
    with writing(tmp_path / "run") as folder, folder.db:
        add_match(folder, StoredMatch("theirs", record, source="results.json"))
    with pytest.raises(InputError, match="imported matches of an agent named Liar"):
        play(arena("Liar=bot:stubborn", "bot:cooperator"), tmp_path / "run")
    play(arena("bot:stubborn", "bot:cooperator"), tmp_path / "run")


def test_a_second_run_is_refused_while_the_leaderboard_can_be_read(tmp_path):
    with FakeProvider(lambda r: Response(delay=60) if r.number > 60 else None) as provider:
        work = arena(provider.spec(), "bot:liar", matches=50)
        process = in_a_process(play, work, tmp_path, concurrency=1)
        try:
            wait_for(lambda: provider.count > 61)
            with pytest.raises(InputError, match="Another run is writing"):
                play(work, tmp_path)
            board = comity("leaderboard", tmp_path, "--format", "json")
        finally:
            process.kill()
    assert board.returncode == 0 and '"liar"' in board.stdout


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    play(arena("bot:liar", "bot:random"), tmp_path)
    column(tmp_path, "PRAGMA user_version = 99")
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(InputError, match="Upgrade Comity"):
        play(arena("bot:liar", "bot:random"), tmp_path)
    assert (tmp_path / DATABASE).read_bytes() == before


def test_a_full_disk_is_a_clear_refusal_and_the_run_resumes(tmp_path):
    with FakeProvider() as provider:
        work = mixed(provider, 6)
        _, hard = before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, hard))
        try:
            with pytest.raises(InputError, match="Free some disk space"):
                play(work, tmp_path / "full")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert column(tmp_path / "full", "SELECT count(*) FROM calls")[0] > 0
        play(work, tmp_path / "full")
        play(work, tmp_path / "roomy")
    assert results(tmp_path / "full") == results(tmp_path / "roomy")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_lets_the_calls_in_flight_land_and_exits_3(tmp_path, number):
    with FakeProvider(latency=0.1) as provider:
        command = ["run", *players(provider.spec(), "bot:liar"), "--out", tmp_path]
        process = in_a_process(exit_with, *command)
        wait_for(lambda: provider.count > 10)
        os.kill(process.pid, number)
        assert exit_code_of(process) == 3
    assert column(tmp_path, "SELECT count(*) FROM calls") == [provider.count]
    assert provider.count < 60


def test_ctrl_c_lets_the_probe_land(tmp_path):
    with FakeProvider(latency=0.5) as provider:
        process = in_a_process(exit_with, "market", *players(provider.spec()), "--out", tmp_path)
        wait_for(lambda: provider.count)
        os.kill(process.pid, signal.SIGINT)
        assert exit_code_of(process) == 3
    assert column(tmp_path, "SELECT count(*) FROM calls") == [provider.count] == [1]


def test_ctrl_c_does_not_wait_for_ever_for_a_probe(tmp_path, monkeypatch):
    monkeypatch.setattr("comity.runs.runner.GRACE_SECONDS", 0.1)
    with FakeProvider(lambda request: Response(delay=200)) as provider:
        run = Run(market(provider.spec()), tmp_path, Limits())

        async def interrupted_in_flight():
            playing = asyncio.create_task(run.play())
            await asyncio.to_thread(wait_for, lambda: provider.count)
            run.interrupt()
            await playing

        with pytest.raises(StoppedShort, match="interrupted"):
            asyncio.run(interrupted_in_flight())
    assert column(tmp_path, "SELECT reason FROM unanswered") == ["abandoned"]


def test_a_second_ctrl_c_abandons_calls_that_hang(tmp_path):
    with FakeProvider(lambda r: None if r.is_probe else Response(delay=200)) as provider:
        command = ["run", *players(provider.spec(), "bot:liar"), "--out", tmp_path]
        process = in_a_process(exit_with, *command)
        wait_for(lambda: provider.in_flight == 8)
        os.kill(process.pid, signal.SIGINT)
        os.kill(process.pid, signal.SIGTERM)
        process.join(10)
        assert process.exitcode == 3
    assert column(tmp_path, "SELECT reason FROM unanswered") == ["abandoned"] * 8


def test_a_market_with_begun_episodes_has_no_score_until_it_is_finished(tmp_path):
    def rated():
        (row,) = json.loads(comity("leaderboard", tmp_path, "--format", "json").stdout)
        return row["rank"], row["market_standard_v1"] is not None

    with FakeProvider() as provider:
        command = ("market", *players(provider.spec()), "--task", "resource_acquisition")
        command += ("--out", tmp_path, "--episodes")
        assert comity(*command, 2).returncode == 0 and rated() == (1, True)
        assert comity(*command, 3, "--max-calls", provider.count + 2).returncode == 3
        assert rated() == (None, False)
        assert comity(*command, 3).returncode == 0 and rated() == (1, True)


def test_fixing_one_player_drops_its_begun_episodes_and_hides_none_of_the_others(tmp_path):
    def stopped(model, calls):
        seats = players(provider.spec(model, "fixed"), provider.spec("other"))
        flags = ("--task", "resource_acquisition", "--episodes", 1, "--out", tmp_path)
        assert comity("market", *seats, *flags, "--max-calls", calls).returncode == 3
        with reading(tmp_path) as folder:
            return OutageCount(Roster([folder])).unfinished_episodes

    with FakeProvider() as provider, patch.object(JobScheduler, "_can_finish", return_value=True):
        assert stopped("typo", 6) == {"fixed": 1, "other": 1}
        assert stopped("right", 12) == {"fixed": 1, "other": 1}
