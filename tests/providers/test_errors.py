"""What one response becomes: a reply, another try, or a stop."""

import gzip
import json

import pytest

from comity.providers.call import Fatal, Misconfigured, Overflow, Retry
from tests.fake_provider import FakeProvider, Response, completion, error
from tests.providers import samples
from tests.providers.calls import learnt, one_call
from tests.providers.fakes import messages_reply, responses_reply
from tests.running import arena, in_play, results, stop_reason

USED = {"prompt_tokens": 9, "completion_tokens": 5}
DRAFT = '<decision>[{"Amount": 9}]</decision>'


@pytest.mark.parametrize("name", samples.WAITS)
def test_a_passing_error_is_retried_after_the_wait_that_it_asks_for(name):
    response, seconds = samples.WAITS[name]
    with pytest.raises(Retry) as retry:
        one_call(response)
    assert (retry.value.pause, retry.value.billed) == (seconds, False)


@pytest.mark.parametrize("name", samples.NO_CREDIT)
def test_a_quota_or_cap_that_will_not_pass_stops_the_run(name):
    with pytest.raises(Fatal, match="credit is used up"):
        one_call(samples.NO_CREDIT[name])


@pytest.mark.parametrize("name", samples.OVERFLOWS)
def test_an_overflow_is_known_in_each_providers_words(name):
    with pytest.raises(Overflow):
        one_call(samples.OVERFLOWS[name], max_tokens=4096)


def test_a_cap_on_max_tokens_that_mentions_the_context_is_no_overflow():
    assert learnt(samples.GROQ_LIMIT, max_tokens=30_000).most_tokens == 8192


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("words", samples.NO_SYSTEM_ROLE)
def test_a_templates_complaint_about_roles_folds_the_system_message(status, words):
    assert learnt(error(status, words)).adapted == ("no_system_role",)


def test_a_model_that_takes_temperature_or_top_p_keeps_the_temperature():
    either = error(400, "`temperature` and `top_p` cannot both be specified for this model.")
    assert learnt(either, temperature=0, top_p=0.9).adapted == ("no_top_p",)


@pytest.mark.parametrize(
    "finish", ["length", "model_length", "max_tokens", "MAX_TOKENS", "token_limit", "time_limit"]
)
def test_every_word_for_a_cut_marks_the_draft(finish):
    assert one_call(completion(DRAFT, finish, USED)).completion.truncated


@pytest.mark.parametrize(
    "finish", ["stop", "eos", "eos_token", "end", "", None, "end_turn", "STOP"]
)
def test_clean_stops(finish):
    said = one_call(completion(DRAFT, finish, USED)).completion
    assert (said.text, said.truncated) == (DRAFT, False)


@pytest.mark.parametrize("finish", ["preempted", "unfinished", "MALFORMED_FUNCTION_CALL"])
def test_a_reply_that_ends_for_an_unknown_reason_is_not_played(finish):
    with pytest.raises(Retry, match=finish):
        one_call(completion(DRAFT, finish, USED))


@pytest.mark.parametrize(
    "reply",
    [
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "SECRET"}]},
                {"type": "text", "text": "Hi"},
            ]
        ),
        completion("Hi", reasoning="SECRET"),
        completion("Hi", reasoning_details=[{"type": "reasoning.text", "text": "SECRET"}]),
    ],
    ids=["Mistral", "vLLM", "OpenRouter"],
)
def test_thinking_in_any_field_is_stored_as_reasoning(reply):
    said = one_call(reply).completion
    assert (said.text, said.reasoning) == ("Hi", "SECRET")


def test_commentary_in_a_response_is_private():
    body = responses_reply(completion("Hi", usage=USED).body | {"model": "m"})
    aside = [{"type": "output_text", "text": "SECRET"}]
    body["output"].insert(0, body["output"][0] | {"phase": "commentary", "content": aside})
    said = one_call(Response(200, body), "responses").completion
    assert (said.text, said.reasoning) == ("Hi", "SECRET")


def test_a_response_that_fills_its_limit_is_cut_off_whatever_its_status():
    body = responses_reply(completion(DRAFT, usage=USED).body | {"model": "m"})
    assert one_call(Response(200, body), "responses", max_tokens=5).completion.truncated


def test_anthropics_cache_counts_are_part_of_the_prompt():
    body = messages_reply(completion("Hi", usage=USED).body | {"model": "m"})
    body["usage"] |= {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}
    call = one_call(Response(200, body), "anthropic")
    assert (call.input_tokens, call.cached_tokens) == (129, 100)
    assert call.settings["cache_write_tokens"] == 20


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
def test_a_gzipped_response_is_counted_after_decompression(protocol):
    bomb = gzip.compress(b" " * 2**20) * 64
    with pytest.raises(Retry, match="over the limit of 16 MiB"):
        one_call(Response(200, bomb, {"Content-Encoding": "gzip"}), protocol)


def test_a_small_gzipped_response_is_read():
    small = gzip.compress(json.dumps(completion("Hi").body).encode())
    assert one_call(Response(200, small, {"Content-Encoding": "gzip"})).completion.text == "Hi"


def stream(*events):
    lines = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Response(
        200, f": hello\n\n{lines}data: [DONE]\n\n", {"Content-Type": "text/event-stream"}
    )


def chunk(finish=None, **delta):
    return {"model": "m-1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def test_a_stream_that_was_not_asked_for_is_read():
    chunks = (
        chunk(reasoning_content="SECRET"),
        chunk(content="H"),
        chunk(content="i"),
        chunk("stop"),
    )
    call = one_call(stream(*chunks, {"choices": [], "usage": USED}))
    assert (call.completion.text, call.completion.reasoning) == ("Hi", "SECRET")
    assert (call.output_tokens, call.settings["served"]) == (5, "m-1")
    whole = responses_reply(completion("Hi", usage=USED).body | {"model": "m"})
    events = {"type": "response.created"}, {"type": "response.completed", "response": whole}
    assert one_call(stream(*events), "responses").completion.text == "Hi"


@pytest.mark.parametrize("last", [chunk(content="!"), {"error": {"message": "It broke."}}])
def test_a_stream_that_breaks_off_is_no_reply(last):
    with pytest.raises(Retry):
        one_call(stream(chunk(content=DRAFT), last))


def test_a_stream_of_messages_is_named_as_the_cause():
    with pytest.raises(Misconfigured, match="streams"):
        one_call(stream({"type": "message_start"}), "anthropic")


ZERO = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


@pytest.mark.parametrize(
    "text",
    [
        "API Error: 429 rate limit exceeded",
        "[Error] upstream request failed",
        "The model is overloaded.",
        '{"error": {"message": "It broke."}}',
    ],
)
def test_an_error_sent_as_a_reply_with_no_tokens_is_no_reply(text):
    with pytest.raises(Retry):
        one_call(completion(text, usage=ZERO))
    assert one_call(completion(text, usage=USED)).completion.text == text


@pytest.mark.parametrize("text", ["<message>My error.</message>", '{"message": "My error."}', "OK"])
def test_a_server_that_counts_no_tokens_still_plays(text):
    assert one_call(completion(text, usage=ZERO)).completion.text == text


@pytest.mark.parametrize("text", ["Service busy, please try again later.", "\u8bf7\u7a0d\u540e"])
def test_uncounted_prose_from_a_server_that_counts_is_an_outage_also_on_resuming(tmp_path, text):
    with FakeProvider(in_play(completion(text, usage=ZERO))) as provider:
        work = arena({"spec": provider.spec(), "retries": 0}, "bot:liar")
        for _ in range(2):
            assert text in stop_reason(work, tmp_path)
    assert not results(tmp_path)
