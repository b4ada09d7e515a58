"""Calls fill each address's cap and never pass it, and no address holds up another."""

import asyncio
import os
import time
from dataclasses import replace
from multiprocessing import active_children
from threading import Thread

import pytest

from comity.players.caller import Endpoints
from comity.players.config import PlayerConfig
from comity.providers.call import Call, PlannedCall
from comity.runs import runner
from comity.runs.budget import Budget, Limits
from comity.runs.jobs import Probe
from comity.runs.journal import RunJournal
from comity.runs.progress import Progress
from comity.runs.runner import Run
from comity.runs.served_models import ServedModels
from comity.store.folder import writing
from comity.text.completion import Completion
from tests.fake_provider import FakeProvider, Response, completion, error, legal_reply
from tests.running import arena, column, in_a_process, market, play, results, stop_reason, wait_for


def stuck(request):
    return None if request.is_probe else Response(delay=200)


def finished(out):
    return column(out, "SELECT count(*) FROM matches")[0]


def play_until(condition, work, out, **limits):
    """Then a little longer, to see that no more calls start."""
    process = in_a_process(play, work, out, **limits)
    try:
        wait_for(condition)
        time.sleep(0.1)
    finally:
        process.kill()
        process.join()


def test_each_address_has_its_own_cap_which_its_models_share(tmp_path):
    with FakeProvider(stuck) as one, FakeProvider(stuck) as other:
        work = market(one.spec("alpha"), one.spec("beta"), other.spec("gamma"), episodes=9)
        play_until(lambda: min(one.peak, other.peak) >= 3, work, tmp_path, concurrency=3)
    assert (one.peak, other.peak) == (3, 3)


@pytest.mark.parametrize(("chat", "at_once"), [(1, 2), (0, 4)])
def test_disjoint_pairs_chat_at_once_and_all_seats_predict_at_once(tmp_path, chat, at_once):
    with FakeProvider(stuck) as provider:
        work = arena(
            *(provider.spec(name) for name in "abcd"), min_size=4, chat=chat, chat_order="pairs"
        )
        play_until(lambda: len(provider.played) >= at_once, work, tmp_path)
    assert len(provider.played) == at_once


def test_a_rate_limit_spaces_all_requests_to_its_address(tmp_path):
    with FakeProvider() as provider:
        limited = {"spec": provider.spec("alpha"), "requests_per_minute": 1200}
        stop_reason(market(limited, provider.spec("beta"), episodes=9), tmp_path, max_calls=22)
    # The probes were answered before the first of these twenty was sent.
    assert provider.requests[21].time - provider.requests[1].time >= 19 * 0.05


def test_a_stuck_address_holds_up_no_match_that_does_not_use_it(tmp_path):
    with FakeProvider(stuck) as slow, FakeProvider() as fast:
        players = (slow.spec("slow"), fast.spec("fast"), "bot:liar", "bot:random")
        work = arena(*players, matches=60, max_size=2, chat=0)
        play_until(lambda: fast.count > 50 and finished(tmp_path) == 30, work, tmp_path)
    assert slow.peak == 8
    assert not any("slow" in record.agents for record in results(tmp_path).values())


def test_seats_that_wait_for_a_stuck_player_do_not_close_their_own_address(tmp_path):
    with FakeProvider(stuck) as slow, FakeProvider() as fast:
        work = arena(slow.spec("slow"), fast.spec("fast"), "bot:liar", matches=60, max_size=2)
        opens = [("slow", "fast")]
        waiting = [job for job in work.jobs() if job.spec.conversations(job.agents, 1) == opens]
        jobs = [*waiting, *(job for job in work.jobs() if "slow" not in job.agents)]
        work = replace(work, jobs=lambda: jobs, total=len(jobs))

        async def until_the_others_end():
            run = Run(work, tmp_path, Limits(concurrency=2))
            playing = asyncio.create_task(run.play())
            async with asyncio.timeout(60):
                while run.progress.finished < 20:
                    await asyncio.sleep(0.01)
            playing.cancel()

        asyncio.run(until_the_others_end())
    assert len(waiting) >= 3 and slow.peak == 2
    assert finished(tmp_path) == 20


def test_a_stuck_address_does_not_take_all_of_a_py_players_places(tmp_path):
    with FakeProvider(stuck) as slow:
        players = (slow.spec("slow"), "py:tests.ratings.agents:Twin", "bot:liar")
        work = arena(*players, matches=60, max_size=2, required=["Twin"])
        play_until(lambda: slow.played and finished(tmp_path) == 30, work, tmp_path)
    assert not any("slow" in record.agents for record in results(tmp_path).values())


@pytest.mark.parametrize("cause", ["rate limit", "Retry-After"])
def test_calls_that_waited_for_money_still_heed_their_address(tmp_path, cause):
    def first_is_slow(request):
        if request.number == 1 and cause == "Retry-After":
            return replace(error(429, "Wait", headers={"Retry-After": "0.3"}), delay=0.1)
        used = {"prompt_tokens": 1, "completion_tokens": 1}
        return replace(completion(legal_reply(request), usage=used), delay=request.number == 1)

    with FakeProvider(first_is_slow) as provider:
        # The budget covers one call at a time.
        dear = {"spec": provider.spec(), "max_tokens": 10**5, "input_price": 0, "output_price": 10}
        rate = {"requests_per_minute": 600} if cause == "rate limit" else {}
        play_until(
            lambda: provider.count > 6, market(dear | rate, episodes=6), tmp_path, budget=1.5
        )
    least = 1 + 4 * 0.1 if rate else 0.1 + 0.3
    assert provider.requests[6].time - provider.requests[1].time >= least


def test_bots_quick_episodes_do_not_count_towards_the_pace(tmp_path):
    with FakeProvider() as provider:
        progress = play(market(provider.spec(), "bot:heuristic", "bot:prober"), tmp_path / "mixed")
    assert (progress.done, progress.paced) == (3, 1)
    assert play(market("bot:heuristic", "bot:prober"), tmp_path / "bots").paced == 2


@pytest.mark.parametrize(
    ("other", "limits", "is_sorted"),
    [
        ("bot:liar", {}, True),
        ("bot:liar", {"max_calls": 10**6}, False),  # a run cut short must be a fair sample
        ("py:tests.ratings.agents:Twin", {}, False),  # it could learn from the order
    ],
)
def test_only_the_last_quarter_of_a_plan_starts_longest_first(tmp_path, other, limits, is_sorted):
    with FakeProvider() as provider:
        work = arena(provider.spec(), other, games=["Coalition", "Survivor"], matches=16)
        play(work, tmp_path / "many", concurrency=3, **limits)
        play(work, tmp_path / "one", concurrency=1)
    games = {job.id: job.spec.game for job in work.jobs()}
    query = "SELECT id FROM matches ORDER BY finished - seconds"
    started = [games[job] for job in column(tmp_path / "many", query)]
    planned, longest_first = list(games.values()), ["Survivor"] * 2 + ["Coalition"] * 2
    assert planned[12:] != longest_first
    assert started == (planned[:12] + longest_first if is_sorted else planned)
    assert results(tmp_path / "many") == results(tmp_path / "one")


def test_several_cores_give_the_results_of_one(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MIN_JOBS", 1)
    work = arena("bot:random", "bot:liar", "bot:strategist", games=["Survivor", "HUPI"], matches=60)
    play(work, tmp_path / "one")
    before = os.times().children_user
    play(work, tmp_path / "two", cores=2)
    assert os.times().children_user > before
    assert results(tmp_path / "two") == results(tmp_path / "one")


def test_a_killed_core_loses_no_match(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MIN_JOBS", 1)
    work, others = arena("bot:random", "bot:liar", matches=40), set(active_children())

    def kill_one():
        wait_for(lambda: set(active_children()) - others)
        (set(active_children()) - others).pop().kill()

    (killer := Thread(target=kill_one)).start()
    play(work, tmp_path, cores=2)
    killer.join()
    assert finished(tmp_path) == 40


def test_calls_queued_before_the_last_jobs_start_are_not_left_to_the_end(tmp_path):
    async def order_served(run_journal):
        served, planned = [], PlannedCall("address")

        async def call(name, expected):
            (journal,) = run_journal.journals(Probe(name, ("alpha",)))
            journal.place.order, journal.place.calls_left = 99, expected

            async def send(_):
                served.append(name)
                await asyncio.sleep(0.01)
                return Call(Completion(""))

            await journal.call(0, planned, send)

        calls = [asyncio.create_task(call(name, 1)) for name in ("flying", "queued")]
        await asyncio.sleep(0)
        run_journal.longest_first = True
        await asyncio.gather(*calls, call("short", 5), call("long", 50))
        return served

    with writing(tmp_path) as folder:
        budget = Budget(folder, Limits(), [PlayerConfig.parse("openai:alpha")])
        served = ServedModels(folder, [], progress := Progress(100), allow_change=False)
        run_journal = RunJournal(folder, budget, Endpoints(1), progress, served)
        assert asyncio.run(order_served(run_journal)) == ["flying", "queued", "long", "short"]
