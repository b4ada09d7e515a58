"""A model's reasoning: summaries are asked for, and signed items go back to their own seat."""

import json
import os
import re
import signal

import pytest

from comity.errors import InputError
from comity.seeds import identify
from tests.commands import comity
from tests.fake_provider import completion, error, legal_reply, usage_of
from tests.providers.calls import attempt, provider_for
from tests.providers.fakes import FakeEndpoint, anthropic_error
from tests.providers.test_faults import OVERFLOW, is_clean, settings_used
from tests.running import (
    arena,
    column,
    exit_code_of,
    in_a_process,
    in_play,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
    wait_for,
)
from tests.runs.billing import PRICES

SIGNING = ["chat", "responses", "anthropic"]


def seal(messages):
    """A signature for the reply to these messages, and to no others."""
    return f"SEAL{identify([message['content'] for message in messages])}"


def thinker(request):
    text, signature = legal_reply(request), seal(request.messages)
    details = [{"type": "reasoning.text", "text": "Hm.", "signature": signature}]
    thought = {"reasoning_content": "Hm.", "reasoning_details": details, "signature": signature}
    return completion(text, usage=usage_of(request, text), **thought)


def exchanges(endpoint):
    """For each request, the signatures that it handed back and those of its earlier replies."""
    for (_, body), request in zip(endpoint.wire, endpoint.requests, strict=True):
        messages = request.messages
        replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        yield re.findall(r"SEAL\w+", json.dumps(body)), [seal(messages[:n]) for n in replies]


def _play_both_seats(player, out):
    play(arena(player | {"name": "one"}, player | {"name": "two"}), out)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", SIGNING)
def test_each_seat_gets_its_own_reasoning_back_also_after_a_kill(tmp_path, protocol):
    with FakeEndpoint(protocol, thinker, latency=0.01) as endpoint:
        process = in_a_process(_play_both_seats, endpoint.player(), tmp_path)
        wait_for(lambda: endpoint.count >= 9)
        os.kill(process.pid, signal.SIGKILL)
        assert exit_code_of(process) == -signal.SIGKILL
        _play_both_seats(endpoint.player(), tmp_path)
    assert all(handed == earlier for handed, earlier in exchanges(endpoint))
    assert max(len(handed) for handed, _ in exchanges(endpoint)) > 5
    tables = [comity("sql", tmp_path, f"FROM {name}").stdout for name in ("calls", "provenance")]
    assert "Hm." in tables[0] and "SEAL" not in "".join(tables)


@pytest.mark.parametrize(
    ("protocol", "model"), [("responses", "alpha"), ("anthropic", "alpha"), ("chat", "claude")]
)
def test_reasoning_outlives_dropped_turns_unless_it_is_bound_to_them(tmp_path, protocol, model):
    with FakeEndpoint(protocol, lambda r: OVERFLOW if len(r.messages) > 10 else thinker(r)) as end:
        work = arena(end.player(model), "bot:liar")
        stop_reason(work, tmp_path, max_calls=10)
        play(work, tmp_path)
    assert settings_used(tmp_path)[-1]["dropped"] > 0
    if protocol == "responses":
        assert all(len(handed) == len(earlier) for handed, earlier in exchanges(end))
    else:  # Claude refuses a block once the messages before it have changed
        issued = {seal(request.messages) for request in end.requests}
        valid = [(handed, [x for x in all_ if x in issued]) for handed, all_ in exchanges(end)]
        assert all(handed == earlier for handed, earlier in valid)
        assert any(handed for handed, _ in valid[8:])


def test_commentary_and_phases_go_back_in_their_order(tmp_path):
    class Commenting(FakeEndpoint):
        async def _respond(self, path, headers, raw):
            response = await super()._respond(path, headers, raw)
            if output := response.body.get("output"):
                aside = [{"type": "output_text", "text": "Let me see.", "annotations": []}]
                output.insert(1, output[1] | {"phase": "commentary", "content": aside})
            return response

    with Commenting("responses", thinker) as endpoint:
        stop_reason(arena(endpoint.player(), "bot:liar"), tmp_path, max_calls=3)
    items = endpoint.wire[-1][1]["input"]
    kinds = [item.get("phase") or item.get("role") or item["type"] for item in items]
    assert kinds == ["system", "user", "reasoning", "commentary", "final_answer", "user"]


@pytest.mark.slow
def test_inspect_hands_signed_thinking_back(tmp_path):
    with FakeEndpoint("anthropic", thinker) as endpoint:
        spec = f"inspect:anthropic/claude-haiku-4-5@{endpoint.url.removesuffix('/v1')}"
        work = arena({"spec": spec, "max_tokens": 500}, "bot:liar")
        for calls in (3, 5):
            stop_reason(work, tmp_path, max_calls=calls)
    assert [len(handed) for handed, _ in exchanges(endpoint)] == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("protocol", "refusal"),
    [
        ("anthropic", error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")),
        ("responses", error(400, "The encrypted content gAAA could not be verified.")),
        ("responses", error(404, "Item with id 'rs_1' not found.")),
        ("chat", error(400, "property 'reasoning_details' is unsupported")),
    ],
)
def test_reasoning_that_is_refused_is_left_out(tmp_path, protocol, refusal):
    def script(request):
        return refusal if "SEAL" in str(endpoint.wire[-1]) else thinker(request)

    with FakeEndpoint(protocol, script) as endpoint:
        play(arena(endpoint.player(), "bot:liar", chat=0), tmp_path)
    assert is_clean(tmp_path)
    assert settings_used(tmp_path)[-1]["adapted"] == ["no_reasoning_items"]


def test_a_budget_counts_reasoning_that_goes_back_as_input(tmp_path):
    def long_thoughts(request):
        reply = thinker(request)
        sent = reply.body["usage"]["prompt_tokens"] + 9000 * request.raw.count(b"SEAL")
        reply.body["usage"] = {"prompt_tokens": sent, "completion_tokens": 9000}
        return reply

    with FakeEndpoint("chat", long_thoughts) as endpoint:
        player = endpoint.player(max_tokens=9001, **PRICES)
        stop_reason(arena(player, "bot:liar"), tmp_path, budget=100, max_calls=5)
    spare = column(tmp_path, "SELECT most_input - input_tokens FROM calls")
    assert len(spare) == 5 and all(0 <= each < 9000 for each in spare)


def sent(protocol, model, script=None, **settings):
    """The body of one request."""
    with FakeEndpoint(protocol, script) as endpoint:
        attempt(provider_for(endpoint.player(model, **settings)))
    return endpoint.wire[-1][1]


def test_summaries_are_asked_for_without_turning_thinking_on():
    assert sent("responses", "alpha")["reasoning"] == {"summary": "auto"}
    summarized = {"type": "adaptive", "display": "summarized"}
    assert sent("anthropic", "claude-sonnet-5-6")["thinking"] == summarized
    assert "thinking" not in sent("anthropic", "claude-sonnet-4-6")
    off = {"thinking": {"type": "disabled"}}
    assert sent("anthropic", "claude-sonnet-5", extra_body=off)["thinking"] == off["thinking"]


@pytest.mark.parametrize(
    "complaint",
    [
        "Your organization must be verified to generate reasoning summaries.",
        "Unsupported parameter: 'reasoning.effort' is not supported with this model.",
    ],
)
def test_a_model_that_gives_no_summaries_plays_without(tmp_path, complaint):
    def script(request):
        return error(400, complaint) if "reasoning" in endpoint.wire[-1][1] else None

    with FakeEndpoint("responses", script) as endpoint:
        play(arena(endpoint.player(), "bot:liar", chat=0), tmp_path)
    assert settings_used(tmp_path)[-1]["adapted"] == ["no_summary"]


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
def test_a_refusal_of_the_prompt_itself_stops_the_run_at_once(tmp_path, protocol):
    refusal = completion("", "content_filter", {"prompt_tokens": 700, "completion_tokens": 0})
    details = {"type": "refusal", "category": "reasoning_extraction"}
    refusal.body["choices"][0]["stop_details"] = details
    with FakeEndpoint(protocol, in_play(refusal)) as endpoint:
        work = arena(endpoint.player(**PRICES), "bot:liar", matches=20)
        reason = stop_reason(work, tmp_path, concurrency=1)
    assert "reasoning_extraction" in reason and "system_prompt" in reason
    assert (len(endpoint.played), results(tmp_path)) == (1, {})
    assert usage(tmp_path)["alpha"].failed == 1
    assert column(tmp_path, "SELECT input_tokens FROM unanswered WHERE cost > 0") == [700]


def claude(endpoint, lowest):
    """It refuses every way to turn thinking off but `lowest`, and the efforts that it lacks."""

    def script(request):
        body = endpoint.wire[-1][1]
        kind, effort = body["thinking"]["type"], body.get("output_config", {}).get("effort")
        if kind not in ("adaptive", lowest):
            advice = f'Use "thinking.type.{lowest}" and "output_config.effort".'
            complaint = f'"thinking.type.{kind}" is not supported for this model. {advice}'
        elif effort not in (None, "low", "medium", "high"):
            complaint = "output_config.effort: Input should be 'low', 'medium' or 'high'"
        else:
            return None
        return anthropic_error(400, "invalid_request_error", complaint)

    endpoint.script = script


@pytest.mark.parametrize(
    ("effort", "lowest", "used"),
    [("minimal", "adaptive", "low"), ("none", "between_tools", "none")],
)
def test_claude_plays_at_its_lowest_effort(tmp_path, effort, lowest, used):
    with FakeEndpoint("anthropic") as endpoint:
        claude(endpoint, lowest)
        play(arena(endpoint.player(reasoning_effort=effort), "bot:liar", chat=0), tmp_path)
    assert endpoint.wire[-1][1]["thinking"]["type"] == lowest
    assert settings_used(tmp_path)[-1]["reasoning_effort"] == used


@pytest.mark.parametrize(
    ("effort", "values"), [("none", "reasoning_effort to low, medium"), ("most", "be 'low', 'med")]
)
def test_an_effort_that_claude_lacks_is_refused_with_those_that_work(tmp_path, effort, values):
    with FakeEndpoint("anthropic") as endpoint:
        claude(endpoint, "adaptive")
        with pytest.raises(InputError, match=values):
            play(arena(endpoint.player(reasoning_effort=effort), "bot:liar"), tmp_path)
    assert endpoint.count == 1
