"""Faults of a server's or an account's set-up. None may be rated as a model's poor play."""

import pytest

from comity.errors import InputError
from comity.providers.model_names import answers_to, same_model
from tests.commands import comity
from tests.fake_provider import FakeProvider, Response, completion, error, legal_reply, usage_of
from tests.providers import samples
from tests.providers.fakes import FakeEndpoint
from tests.providers.test_faults import duel, is_clean, settings_used
from tests.running import (
    arena,
    column,
    in_play,
    once,
    play,
    results,
    rounds,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
)

PRICES = {"input_price": 1, "output_price": 1}


def slips(out):
    return [slip for played in rounds(out) for slip in played.slips]


def tokens(messages):
    return sum(len(message["content"]) for message in messages) // 4


def test_a_run_plays_where_models_cannot_be_listed(tmp_path):
    class ChatOnly(FakeProvider):
        async def _respond(self, path, headers, raw):
            refusal = error(401, "Invalid bearer token", "authentication_error")
            return refusal if path == "/v1/models" else await super()._respond(path, headers, raw)

    with ChatOnly() as provider:
        play(duel(provider), tmp_path)
    assert is_clean(tmp_path)


def ollama(context):
    """It keeps the system message and the newest others that fit, and counts only those."""

    def script(request):
        system, *rest = request.messages
        while len(rest) > 1 and tokens([system, *rest]) > context:
            rest.pop(0)
        text = legal_reply(request).replace("It seems best.", "It seems best. " * 30)
        lost = " LOST" * (len(rest) + 1 < len(request.messages))
        used = {"prompt_tokens": tokens([system, *rest]), "completion_tokens": 20}
        return completion(text, usage=used, reasoning=f"Hm.{lost}")

    return script


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.slow
def test_a_server_that_silently_drops_old_messages_is_found_out(tmp_path, structured):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    with FakeProvider(ollama(1200 if structured else 2048)) as provider:
        work = duel(provider, chat=3, structured=structured)
        progress = play(work, whole)
        stop_reason(work, broken, max_calls=provider.count - 3)
        play(work, broken)
    assert any("OLLAMA_CONTEXT_LENGTH" in note for note in progress.notes)
    assert any(each.get("silent_overflow") for each in settings_used(whole))
    assert settings_used(whole)[-1]["dropped"] > 0
    thoughts = column(whole, "SELECT reasoning FROM calls")
    assert sum("LOST" in each for each in thoughts) <= len(thoughts) // 10
    assert is_clean(whole) and is_clean(broken)


def test_a_context_that_silently_cuts_even_one_prompt_is_an_outage(tmp_path):
    capped = in_play(completion("Hi", usage={"prompt_tokens": 256, "completion_tokens": 2}))
    with FakeProvider(capped) as provider:
        player = {"spec": f"ollama:alpha@{provider.url}", "system_prompt": "Be good. " * 200}
        assert "OLLAMA_CONTEXT_LENGTH" in stop_reason(arena(player, "bot:liar"), tmp_path)
    assert results(tmp_path) == {}


@pytest.mark.parametrize("quirk", ["constant", "counts the schema", "changes upstream"])
@pytest.mark.slow
def test_counts_that_fall_for_another_reason_drop_nothing(tmp_path, quirk):
    def script(request):
        sent, more = tokens(request.messages), {}
        if quirk == "counts the schema":
            sent += len(str(request.body["response_format"])) // 3
        elif quirk == "changes upstream":
            sent, more = sent + request.number % 2 * 500, {"provider": str(request.number % 2)}
        elif not request.is_probe:
            sent = 900
        used = {"prompt_tokens": sent, "completion_tokens": 9}
        return Response(200, completion(legal_reply(request), usage=used).body | more)

    with FakeProvider(script) as provider:
        play(duel(provider, structured=True), tmp_path)
    assert usage(tmp_path)["alpha"].failed == 0


def test_an_output_limit_given_as_an_error_is_a_cut_off_reply_that_may_be_billed(tmp_path):
    with FakeProvider(once(samples.OUTPUT_LIMIT, at=3)) as provider:
        play(duel(provider, max_tokens=500, **PRICES), tmp_path, budget=5)
    assert [slip.cut_off for slip in slips(tmp_path)] == [True]
    assert "adapted" not in settings_used(tmp_path)[-1]
    assert column(tmp_path, "SELECT reserved FROM calls WHERE cost IS NULL")[0] > 0


NOTHING = completion("", "length", {"prompt_tokens": 700, "completion_tokens": 0})


@pytest.mark.parametrize(
    "cut", [samples.OUTPUT_LIMIT, NOTHING, samples.GROQ_CUT_JSON], ids=["OpenAI", "LiteLLM", "Groq"]
)
def test_a_budgets_own_limit_grows_until_the_reasoning_fits(tmp_path, cut):
    with FakeProvider(lambda r: cut if r.body["max_tokens"] < 4000 else None) as provider:
        play(duel(provider, **PRICES), tmp_path, budget=5)
    assert is_clean(tmp_path)
    assert usage(tmp_path)["alpha"].failed == 2
    assert "dropped" not in settings_used(tmp_path)[-1]


def test_a_cut_with_no_tokens_is_an_overflow_if_it_comes_again(tmp_path):
    with FakeProvider(lambda r: NOTHING if tokens(r.messages) > 1100 else None) as provider:
        play(duel(provider), tmp_path / "tight")
        provider.script = once(NOTHING, at=provider.count + 5)
        play(duel(provider), tmp_path / "fluke")
        provider.script = in_play(NOTHING)
        assert "before its first token" in stop_reason(duel(provider), tmp_path / "always")
    assert is_clean(tmp_path / "tight") and settings_used(tmp_path / "tight")[-1]["dropped"]
    assert is_clean(tmp_path / "fluke") and "dropped" not in settings_used(tmp_path / "fluke")[-1]
    assert results(tmp_path / "always") == {}


def test_max_tokens_falls_to_what_the_key_affords_until_credit_is_added(tmp_path):
    def low(request):
        return samples.affords(3000) if request.body.get("max_tokens", 65536) > 3000 else None

    with FakeProvider(low) as provider:
        progress = play(duel(provider), tmp_path)
        used = settings_used(tmp_path)[-1]
        provider.script = None
        play(duel(provider, 2), tmp_path)
    assert used["adapted"] == ["low_credit"] and 2000 < used["max_tokens"] <= 3000
    assert any("afford" in note for note in progress.notes)
    assert "max_tokens" not in provider.requests[-1].body


def test_a_reply_that_low_credit_cuts_off_is_no_invalid_reply(tmp_path):
    cut = completion("<decision>", "length", {"prompt_tokens": 700, "completion_tokens": 27})

    def low(request):
        return cut if "max_tokens" in request.body else in_play(samples.affords(30))(request)

    with FakeProvider(low) as provider:
        assert "Add credit" in stop_reason(duel(provider), tmp_path)
        provider.script = None
        play(duel(provider), tmp_path)
    assert is_clean(tmp_path)


def test_json_that_the_provider_rejects_is_an_invalid_reply_and_is_asked_for_again(tmp_path):
    with FakeProvider(once(samples.GROQ_BAD_JSON)) as provider:
        work = duel(provider, structured=True)
        stop_reason(work, tmp_path, max_calls=4)
        play(work, tmp_path)
    assert [slip.reason for slip in slips(tmp_path)] == ["It was not the JSON that was asked for."]
    assert "not accepted" in provider.requests[2].prompt
    assert "adapted" not in settings_used(tmp_path)[-1]
    assert not any(b"SECRET" in request.raw for request in provider.requests)


_COUNTED = {"prompt_tokens": 700, "completion_tokens": 300}
NO_ANSWER = {
    "reasoning_content": completion(
        None, usage=_COUNTED, reasoning_content="<message>Hi</message>"
    ),
    "neither content nor reasoning": completion(None, usage=_COUNTED),
    "Raise max_tokens": completion(None, "length", _COUNTED, reasoning_content="Hm"),
    "reasoning uses them up": completion("<think>Hm", "length", _COUNTED),
}


@pytest.mark.parametrize("cause", NO_ANSWER)
@pytest.mark.slow
def test_a_model_that_never_gets_an_answer_through_stops_the_run(tmp_path, cause):
    with FakeProvider(lambda _: NO_ANSWER[cause]) as provider:
        work = duel(provider, 12)
        with pytest.raises(InputError, match=cause):
            play(work, tmp_path)
        provider.script = in_play(NO_ANSWER[cause])
        for _ in range(3):
            assert cause in stop_reason(work, tmp_path, concurrency=2)
        assert results(tmp_path) == {}
        assert provider.count < 40
        provider.script = None
        play(work, tmp_path)
    assert not any(move.fallback for played in rounds(tmp_path) for move in played.moves.values())


def test_a_model_that_has_answered_may_be_silent(tmp_path):
    def silent_once(request):
        return completion(None, usage=usage_of(request, "")) if request.number == 4 else None

    with FakeProvider(silent_once) as provider:
        play(duel(provider), tmp_path)
    assert usage(tmp_path)["alpha"].failed == 0


def test_moves_that_alone_land_in_reasoning_are_not_rated(tmp_path):
    def moves_vanish(request):
        if "Choose your action" not in request.prompt:
            return None
        return completion(None, usage=usage_of(request, "x" * 99), reasoning_content="Hm")

    with FakeProvider(moves_vanish) as provider:
        assert "reasoning_content" in stop_reason(duel(provider), tmp_path)
    assert results(tmp_path) == {}


def test_a_reply_that_the_context_cuts_off_costs_history_and_not_the_move(tmp_path):
    def small_context(request):
        sent = tokens(request.messages)
        if sent + 700 <= 1801:
            return None
        return completion(
            "<think>Hm", "length", {"prompt_tokens": sent, "completion_tokens": 1801 - sent}
        )

    with FakeProvider(small_context) as provider:
        play(duel(provider), tmp_path)
    assert slips(tmp_path) and settings_used(tmp_path)[-1]["dropped"]
    assert not any(move.fallback for played in rounds(tmp_path) for move in played.moves.values())


def served_as(name):
    def script(request):
        text = legal_reply(request)
        body = completion(text, usage=usage_of(request, text)).body
        return Response(200, body | {"model": name(request)})

    return script


OLD, NEW = "alpha-2026-01-01", "alpha-2026-06-01"


@pytest.mark.parametrize("cluster", [None, pytest.param("local", marks=pytest.mark.slow)])
def test_a_change_of_model_stops_the_run_unless_it_is_allowed(tmp_path, cluster):
    def models():
        return {each["served"] for each in settings_used(tmp_path)}

    with FakeProvider(served_as(lambda r: OLD if r.number < 5 else NEW)) as provider:
        work = duel(provider, **PRICES)
        for _ in range(2):
            reason = stop_reason(work, tmp_path, cluster=cluster)
            assert OLD in reason and NEW in reason and "--allow-model-change" in reason
        assert models() == {OLD}
        assert len(column(tmp_path, "SELECT cost FROM unanswered WHERE cost > 0")) == 2
        progress = play(work, tmp_path, allow_model_change=True)
    assert models() == {OLD, NEW}
    assert any(OLD in note and NEW in note for note in progress.notes)


@pytest.mark.slow
def test_the_flag_allows_a_change_of_model(tmp_path):
    with FakeProvider(served_as(lambda r: OLD if r.number < 5 else NEW)) as provider:
        command = ["market", "--player", provider.spec(), "--episodes", 1, "--out", tmp_path]
        command += ["--task", "resource_acquisition"]
        assert comity(*command).returncode == 3
        assert comity(*command, "--allow-model-change").returncode == 0


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("claude-x-20250929", "Claude-X", True),
        ("llama3", "llama3:latest", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-4o", "gpt-4o-mini", False),
    ],
)
def test_an_alias_and_its_dated_name_are_one_model(one, other, same):
    assert same_model(one, other) == same


def test_another_model_that_answers_from_the_first_call_stops_the_run(tmp_path):
    with FakeProvider(served_as(lambda _: "beta")) as provider:
        assert "asks for alpha, but the reply comes from beta" in stop_reason(
            duel(provider), tmp_path
        )
        assert results(tmp_path) == {}
        play(duel(provider), tmp_path, allow_model_change=True)
    assert is_clean(tmp_path)


def test_an_azure_deployment_may_have_any_name(tmp_path):
    with FakeEndpoint("azure", served_as(lambda _: "gpt-6-luna")) as endpoint:
        play(arena(endpoint.player("prod-east"), "bot:liar"), tmp_path)
    assert is_clean(tmp_path)


@pytest.mark.parametrize("protocol", ["chat", "responses", "anthropic"])
@pytest.mark.parametrize("first", [0, 4])
def test_a_gateways_fallback_is_a_change_of_model(tmp_path, protocol, first):
    def gateway(request):
        reply = served_as(lambda _: "alpha")(request)
        reply.headers["x-litellm-attempted-fallbacks"] = int(request.number >= first)
        return reply

    with FakeEndpoint(protocol, gateway) as endpoint:
        work = arena(endpoint.player(), "bot:liar")
        assert "fell back from alpha" in stop_reason(work, tmp_path)
        assert results(tmp_path) == {}
        play(work, tmp_path, allow_model_change=True)
    assert settings_used(tmp_path)[-1]["served"] == "alpha (fallback)"


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-5.4-mini", "gpt-5.4-mini-2026-03-17", True),
        ("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-sonnet-20250929", True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", True),
        ("mistral-large-latest", "mistral-large-2411", True),
        ("gemini-3.5-flash", "models/gemini-3.5-flash-preview-05-20", True),
        ("Qwen/Qwen3-8B:together", "qwen3-8b", True),
        ("qwen3", "/models/Qwen3-8B-Q4_K_M.gguf", True),
        ("qwen3", "Qwen3-0.6B-Q8_0.gguf", True),
        ("gpt-5.4", "gpt-5.4-mini", False),
        ("gpt-5", "gpt-5.4", False),
        ("claude-sonnet-5", "claude-sonnet-5-5", False),
        ("claude-opus-4-5", "claude-opus-5-4", False),
        ("qwen3:32b", "qwen3:8b", False),
        ("llama-3.1-8b", "/models/Qwen3-8B-Q4_K_M.gguf", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
    ],
)
def test_a_server_may_name_the_model_in_its_own_way(asked, served, same):
    assert answers_to(asked, served) == same


def test_two_players_that_one_model_answers_are_named(tmp_path):
    with FakeProvider(served_as(lambda _: "tiny-1b")) as provider:
        specs = provider.spec("alpha"), provider.spec("beta")
        two = play(arena(*specs), tmp_path / "two", allow_model_change=True)
        specs = provider.spec("tiny"), provider.spec("tiny", "again")
        alike = play(arena(*specs), tmp_path / "alike")
    assert "alpha and beta name different models, but tiny-1b answers for both." in two.notes
    assert alike.notes == []


@pytest.mark.slow
def test_a_filter_that_blocks_one_game_lets_the_others_finish(tmp_path):
    def no_shooting(request):
        return error(400, "Filtered.", "content_filter") if b"Shots" in request.raw else None

    with FakeProvider(no_shooting) as provider:
        work = duel(provider, 30, games=["Survivor", "HUPI"], chat=0)
        reason = stop_reason(work, tmp_path, concurrency=8)
    assert "alpha in Survivor: its provider's content filter" in reason
    assert set(results(tmp_path)) == {job.id for job in work.jobs() if job.spec.game == "HUPI"}
