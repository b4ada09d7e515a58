"""What providers do to a run, and what the run must make of it."""

import json
import socket
from email.utils import formatdate
from time import time

import pytest

from comity.errors import InputError
from comity.providers.errors import retry_after
from comity.runs.scheduler import MAX_OUTAGES
from tests.fake_provider import DROP, FakeProvider, Response, completion, error, legal_reply
from tests.providers import samples
from tests.providers.fakes import FakeEndpoint
from tests.running import (
    arena,
    column,
    in_play,
    market,
    once,
    play,
    results,
    rounds,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
)

ALARM = "upstream exploded"
OVERFLOW = error(
    400, "This model's maximum context length is 900 tokens.", "context_length_exceeded"
)


def duel(provider, matches=1, games=("HUPI",), chat=1, **settings):
    return arena(
        {"spec": provider.spec("alpha"), **settings},
        "bot:liar",
        matches=matches,
        games=games,
        chat=chat,
    )


def settings_used(out):
    return [json.loads(text) for text in column(out, "SELECT settings FROM calls")]


def is_clean(out):
    return rounds(out) and not any(played.slips for played in rounds(out))


def test_refused_settings_are_adapted_once_remembered_and_recorded(tmp_path):
    def strict(request):
        if "max_tokens" in request.body:
            return error(
                400, "Unsupported parameter. Use 'max_completion_tokens'.", param="max_tokens"
            )
        if "temperature" in request.body:
            return error(400, "'temperature' does not support 0.0 with this model.")
        return None

    with FakeProvider(strict) as provider:
        progress = play(duel(provider, 4, max_tokens=300, temperature=0), tmp_path)
        play(duel(provider, 6, max_tokens=300, temperature=0), tmp_path)
    assert usage(tmp_path)["alpha"].failed == 2
    used = {"max_completion_tokens": 300, "adapted": ["max_completion_tokens", "no_temperature"]}
    assert all(each == used for each in settings_used(tmp_path))
    assert any("alpha" in note and "temperature" in note for note in progress.notes)
    assert is_clean(tmp_path)


def test_seats_that_meet_one_refusal_together_adapt_one_step(tmp_path):
    def no_ranges_in_play(request):
        if not request.is_probe and b'"maxItems"' in request.raw:
            return error(400, "Invalid schema for response_format: 'maxItems' is not permitted.")
        return None

    with FakeProvider(no_ranges_in_play, latency=0.005) as provider:
        play(duel(provider, 6, structured=True), tmp_path)
    assert settings_used(tmp_path)[-1]["adapted"] == ["basic_schema"]


@pytest.mark.parametrize(
    ("refused", "complaint", "adapted"),
    [
        (b'"maxLength"', "Invalid schema: maxLength is not permitted", "basic_schema"),
        (b'"json_schema"', "This response_format type is unavailable", "json_object"),
        (b'"response_format"', "Unknown parameter: response_format", "no_response_format"),
        (b'"role": "system"', "System role not supported", "no_system_role"),
        (b'"max_tokens": 9000', "max_tokens is too large: 9000. At most 4096", "fewer_tokens"),
    ],
)
def test_what_an_endpoint_lacks_is_worked_around(tmp_path, refused, complaint, adapted):
    with FakeProvider(lambda r: error(400, complaint) if refused in r.raw else None) as provider:
        play(duel(provider, structured=True, max_tokens=9000), tmp_path)
    assert all(each["adapted"][-1] == adapted for each in settings_used(tmp_path))
    assert not any(refused in request.raw for request in provider.played)
    assert is_clean(tmp_path)


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
def test_a_refused_system_message_opens_the_first_user_turn(tmp_path, protocol):
    def alternating(request):
        return (
            error(400, samples.NO_SYSTEM_ROLE[0])
            if request.messages[0]["role"] == "system"
            else None
        )

    def opening(script, out):
        with FakeEndpoint(protocol, script) as endpoint:
            stop_reason(arena(endpoint.player(), "bot:liar", chat=0), out, max_calls=3)
        return next(each.messages for each in endpoint.requests if "Round 1" in each.prompt)

    system, first = opening(None, tmp_path / "plain")
    (folded,) = opening(alternating, tmp_path / "folded")
    assert folded == {"role": "user", "content": f"{system['content']}\n\n{first['content']}"}
    assert settings_used(tmp_path / "folded")[-1]["adapted"] == ["no_system_role"]


def test_a_refusal_with_no_remedy_is_bad_input_in_the_providers_words(tmp_path):
    with FakeProvider(lambda _: error(400, "Invalid reasoning_effort: hgih")) as provider:
        with pytest.raises(InputError, match=r"alpha.*Invalid reasoning_effort: hgih"):
            play(duel(provider, reasoning_effort="hgih"), tmp_path)
        assert provider.count == 1


def test_retry_after_is_obeyed_by_the_whole_address_and_costs_the_player_nothing(tmp_path):
    limited = error(429, "Slow down.", headers={"Retry-After": "3"})
    with FakeProvider(once(limited)) as provider:
        play(duel(provider, 2), tmp_path, concurrency=1)
    assert provider.requests[2].time - provider.requests[1].time >= 3
    assert is_clean(tmp_path)


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after(formatdate(time() + 100, usegmt=True)) == pytest.approx(100, abs=20)
    assert [retry_after(text) for text in (None, "soon", "-4", "inf", "1.5")] == [0, 0, 0, 0, 1.5]


def test_a_wait_of_hours_stops_the_run_rather_than_hang_it(tmp_path):
    with FakeProvider(in_play(error(429, "Daily limit.", headers={"Retry-After": "7200"}))) as p:
        assert "wait of 7200 s" in stop_reason(duel(p, 20), tmp_path)


FAILURES = {
    "error body": Response(200, {"error": {"message": ALARM, "code": 500}}),
    "error choice": completion(ALARM, finish_reason="error"),
    "no choices": Response(200, {"choices": []}),
    "null choices": Response(200, {"choices": None, "usage": "none"}),
    "not json": Response(200, f"<html>{ALARM}</html>"),
    "nested": Response(200, "[" * 100_000),
    "html 502": Response(502, f"<html>{ALARM}</html>"),
    "dropped": DROP,
    "filtered": completion(ALARM, finish_reason="content_filter"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_call_is_retried_then_left_unrated_and_resumable(tmp_path, failure):
    out, clean = tmp_path / "run", tmp_path / "clean"
    with FakeProvider(lambda r: FAILURES[failure] if r.number > 1 else None) as provider:
        assert "alpha" in stop_reason(duel(provider), out)
        assert provider.count >= 5
        assert results(out) == {}
        assert column(out, "SELECT agent FROM outages") == ["alpha"]
        provider.script = once(FAILURES[failure], at=provider.count)
        play(duel(provider), out)
        play(duel(provider), clean)
    assert results(out) == results(clean)
    assert usage(out)["alpha"].calls == usage(clean)["alpha"].calls
    assert not any(ALARM.encode() in request.raw for request in provider.requests)


FATAL = {
    "key was refused": error(401, "Incorrect API key provided.", "invalid_api_key"),
    "model or address is unknown": error(404, "The model `alpha` does not exist."),
    "is not a valid model": error(400, "alpha is not a valid model ID"),
    "quota": error(429, "You exceeded your current quota.", "insufficient_quota"),
    "credit": Response(200, {"error": {"message": "Pay up", "code": 402}}),
}


@pytest.mark.parametrize("cause", FATAL)
def test_a_fatal_error_in_play_stops_the_run_at_once(tmp_path, cause):
    with FakeProvider(in_play(FATAL[cause])) as provider:
        reason = stop_reason(duel(provider, 200), tmp_path, concurrency=2)
    assert "alpha" in reason and cause in reason
    assert len(provider.played) <= 2


def test_a_mistyped_model_is_found_before_any_match_and_can_be_fixed_in_place(tmp_path):
    def only_alpha(request):
        return None if request.model == "alpha" else FATAL["model or address is unknown"]

    with FakeProvider(only_alpha) as provider:
        with pytest.raises(InputError, match=r"me: its model or address is unknown"):
            play(arena(provider.spec("alhpa", "me"), "bot:liar", "bot:random", matches=9), tmp_path)
        assert results(tmp_path) == {}
        play(arena(provider.spec("alpha", "me"), "bot:liar"), tmp_path)
    assert is_clean(tmp_path)


def test_an_unreachable_endpoint_stops_the_run_before_it_makes_a_folder(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        reason = stop_reason(arena(f"openai:alpha@{url}", "bot:liar"), tmp_path / "run")
    assert f"alpha: cannot connect to {url}" in reason
    assert not (tmp_path / "run").exists()


def test_a_dead_endpoint_is_given_up_while_the_others_finish(tmp_path):
    with FakeProvider(in_play(Response(503))) as dead, FakeProvider() as live:
        players = ({"spec": dead.spec("alpha"), "retries": 0}, live.spec("beta"), "bot:liar")
        work = arena(*players, matches=60, max_size=2, chat=0)
        assert "alpha was given up" in stop_reason(work, tmp_path, concurrency=2)
    assert len(dead.played) <= MAX_OUTAGES + 3
    assert [set(r.agents) for r in results(tmp_path).values()] == [{"beta", "liar"}] * 20


def test_matches_that_always_fail_do_not_keep_a_resumed_run_from_the_rest(tmp_path):
    with FakeProvider() as provider:
        work = duel(provider, 14, retries=0)
        provider.script = in_play(Response(503))
        stop_reason(work, tmp_path, concurrency=1)
        failing = {request.messages[0]["content"] for request in provider.played}
        provider.script = lambda r: Response(503) if r.messages[0]["content"] in failing else None
        stop_reason(work, tmp_path, concurrency=1)
    assert len(results(tmp_path)) == 14 - len(failing) > 0


def test_a_slow_reply_names_the_agent_and_the_timeout(tmp_path):
    with FakeProvider() as provider:
        stop_reason(duel(provider), tmp_path, max_calls=1)
        provider.script = in_play(Response(delay=60))
        reason = stop_reason(duel(provider, timeout=0.1), tmp_path)
    assert "alpha: no reply within its timeout of 0.1 s" in reason
    assert results(tmp_path) == {}


def small_context(chars):
    return lambda r: OVERFLOW if sum(len(m["content"]) for m in r.messages) > chars else None


def test_an_overflow_drops_the_oldest_talk_keeps_outcomes_and_resumes_the_same(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    with FakeProvider(small_context(4500)) as provider:
        work = duel(provider, games=["HUPI"])
        play(work, whole)
        unbroken = [request.messages for request in provider.requests]
        stop_reason(work, broken, max_calls=len(unbroken) - 3)
        play(work, broken)
    fitting = [r.messages for r in provider.requests if not provider.script(r)]
    assert fitting[: len(fitting) // 2] == fitting[len(fitting) // 2 :]
    assert settings_used(whole)[-1]["dropped"] > 0
    assert is_clean(whole)
    last = unbroken[-1]
    assert [message["role"] for message in last[:2]] == ["system", "user"]
    text = "".join(message["content"] for message in last)
    played = len(rounds(whole))
    assert [text.count(f"Round {n} is over") for n in range(1, played)] == [1] * (played - 1)


def test_after_an_overflow_a_trader_is_shown_every_vendor_again(tmp_path):
    with FakeProvider() as provider:
        play(market(provider.spec()), tmp_path / "roomy")
        opening = provider.played[0]
        provider.script = small_context(len(opening.messages[0]["content"]) + 3000)
        play(market(provider.spec()), tmp_path / "tight")
    first_kept = provider.played[-1].messages[1]["content"]
    assert "were dropped" in first_kept
    assert first_kept.count(": shows") == opening.prompt.count(": shows") > 0


def test_a_context_too_small_for_one_prompt_is_an_outage(tmp_path):
    with FakeProvider(in_play(OVERFLOW)) as provider:
        assert "even with no history" in stop_reason(duel(provider), tmp_path)


def test_a_filtered_prompt_is_no_loss(tmp_path):
    with FakeProvider(
        in_play(error(400, "The prompt was filtered.", "content_filter"))
    ) as provider:
        assert "content filter" in stop_reason(duel(provider), tmp_path)
    assert results(tmp_path) == {}


def test_a_models_refusal_is_its_own_reply_and_reaches_no_one(tmp_path):
    with FakeProvider(in_play(completion(None, refusal="I cannot bluff."))) as provider:
        play(duel(provider), tmp_path)
    first = rounds(tmp_path)[0]
    assert sum(move.fallback for move in first.moves.values()) == 1
    assert not any("cannot bluff" in turn.text for turn in first.chat)
    assert "cannot bluff" in column(tmp_path, "SELECT reasoning FROM calls")[-1]


@pytest.mark.parametrize(
    ("text", "finish"),
    [(None, "length"), ("<message>DRAFT</message>", "model_length"), ("<think>DRAFT", "stop")],
)
def test_a_cut_off_reply_is_counted_and_asked_for_again(tmp_path, text, finish):
    cut = completion(text, finish, {"prompt_tokens": 10, "completion_tokens": 70_000})
    with FakeProvider(once(cut)) as provider:
        play(duel(provider), tmp_path)
    assert "cut off" in provider.played[1].prompt
    assert not any("DRAFT" in turn.text for turn in rounds(tmp_path)[0].chat)
    assert [slip.cut_off for played in rounds(tmp_path) for slip in played.slips] == [True]
    assert usage(tmp_path)["alpha"].output_tokens > 70_000


def test_separate_reasoning_and_thinking_parts_stay_private(tmp_path):
    def thinker(request):
        parts = [
            {"type": "thinking", "text": "hush"},
            {"type": "text", "text": legal_reply(request)},
        ]
        return completion(parts, reasoning_content="I will betray them")

    with FakeProvider(thinker) as provider:
        play(arena(provider.spec("alpha"), provider.spec("beta")), tmp_path)
    assert not any(b"betray" in r.raw or b"hush" in r.raw for r in provider.requests)
    assert "betray" in rounds(tmp_path)[0].chat[0].reasoning
    assert is_clean(tmp_path)


def test_a_reply_of_10_mb_is_refused_and_stored_cut(tmp_path):
    with FakeProvider(once("x" * 10**7)) as provider:
        play(duel(provider), tmp_path)
    assert "over the limit" in rounds(tmp_path)[0].slips[0].reason
    assert column(tmp_path, "SELECT max(length(text)) FROM calls")[0] < 10**6


@pytest.mark.parametrize("status", [200, 500])
def test_a_huge_body_is_not_read_to_its_end(tmp_path, status):
    endless = Response(status, b"x" * 17 * 2**20, {"Content-Length": 10**12})
    with FakeProvider(in_play(endless)) as provider:
        assert "over the limit of 16 MiB" in stop_reason(duel(provider, retries=0), tmp_path)
