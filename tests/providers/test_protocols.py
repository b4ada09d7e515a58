"""What holds for every protocol: the same play, the same limits, and nothing paid for twice."""

import os
import signal
from collections import Counter

import pytest

from comity.errors import InputError
from tests.fake_provider import DROP, Response, completion, error, legal_reply, usage_of
from tests.providers.fakes import PROTOCOLS, FakeEndpoint
from tests.providers.test_faults import OVERFLOW, is_clean, settings_used
from tests.running import (
    all_bytes,
    arena,
    exit_code_of,
    in_a_process,
    in_play,
    play,
    results,
    rounds,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
    wait_for,
)
from tests.runs.billing import PRICES, Billing

KEY = "sk-test-0123456789abcdefWXYZ"
AMBIENT = {
    f"{provider}_{name}": f"X-Ambient: ambient-{name}" if "HEADERS" in name else f"ambient-{name}"
    for provider in ("OPENAI", "ANTHROPIC", "AZURE_OPENAI", "FAKE")
    for name in ("API_KEY", "AUTH_TOKEN", "CUSTOM_HEADERS", "ORG_ID")
}
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("protocol", PROTOCOLS)]


def duel(endpoint, matches=1, **settings):
    return arena(endpoint.player(**settings), "bot:liar", matches=matches)


def paid_twice(endpoint):
    return sum(n - 1 for n in Counter(request.raw for request in endpoint.requests).values())


@pytest.mark.parametrize("structured", [False, True])
def test_a_match_is_played_and_reasoning_stays_private(tmp_path, protocol, structured):
    def thinker(request):
        text = legal_reply(request)
        return completion(text, usage=usage_of(request, text), reasoning_content="SECRET")

    with FakeEndpoint(protocol, thinker) as endpoint:
        play(duel(endpoint, structured=structured, temperature=0.5, max_tokens=300), tmp_path)
    assert ("response_format" in endpoint.played[0].body) == structured
    assert not any(b"SECRET" in request.raw for request in endpoint.requests)
    assert any("SECRET" in turn.reasoning for turn in rounds(tmp_path)[0].chat)
    assert settings_used(tmp_path)[-1] == {"temperature": 0.5, "max_tokens": 300, "served": "alpha"}
    sent = sum(usage_of(request, "")["prompt_tokens"] for request in endpoint.requests)
    assert usage(tmp_path)["alpha"].input_tokens == sent


def test_failing_calls_are_each_counted_and_cost_the_player_nothing(tmp_path, protocol):
    used = {"prompt_tokens": 9, "completion_tokens": 1}
    faults = {
        1: error(429, "Slow down."),
        3: error(500, "ALARM"),
        4: Response(502, "<html>ALARM</html>"),
        6: DROP,
        7: Response(200, {"error": {"message": "ALARM"}}),
        9: completion("ALARM", "content_filter", used),
        11: completion("API Error: 429 ALARM", usage=dict.fromkeys([*used, "total_tokens"], 0)),
    }
    with FakeEndpoint(protocol, lambda request: faults.get(request.number)) as endpoint:
        play(duel(endpoint), tmp_path)
    assert is_clean(tmp_path)
    assert usage(tmp_path)["alpha"].failed == len(faults)
    assert usage(tmp_path)["alpha"].calls + len(faults) == endpoint.count
    assert not any(b"ALARM" in request.raw for request in endpoint.requests)


def test_an_outage_is_unrated_and_resumes(tmp_path, protocol):
    with FakeEndpoint(protocol, lambda r: error(503, "Down") if r.number > 3 else None) as endpoint:
        assert "HTTP 503" in stop_reason(duel(endpoint, retries=1), tmp_path)
        assert (endpoint.count, results(tmp_path)) == (6, {})
        endpoint.script = None
        play(duel(endpoint), tmp_path)
    assert is_clean(tmp_path) and paid_twice(endpoint) == 2


def test_a_cut_off_draft_is_not_played_and_an_overflow_drops_history(tmp_path, protocol):
    def script(request):
        if request.number == 3:
            return completion(legal_reply(request), "length", usage_of(request, "draft"))
        return OVERFLOW if len(request.messages) > 12 else None

    with FakeEndpoint(protocol, script) as endpoint:
        play(duel(endpoint), tmp_path)
    assert [slip.cut_off for played in rounds(tmp_path) for slip in played.slips] == [True]
    assert settings_used(tmp_path)[-1]["dropped"] > 0


def test_a_budget_holds_through_lost_replies_and_resumptions(tmp_path, protocol):
    bill = Billing(fault=lambda request: DROP if request.number % 9 == 5 else None)
    with FakeEndpoint(protocol, bill) as endpoint:
        for budget in (0.15, 0.3):
            assert "--budget" in stop_reason(duel(endpoint, 8, **PRICES), tmp_path, budget=budget)
            assert budget / 2 < bill.total <= budget
        before = endpoint.count
        assert "--max-calls" in stop_reason(duel(endpoint, 8), tmp_path, max_calls=before + 3)
    assert endpoint.count == before + 3


def test_the_cap_on_calls_in_flight_holds(tmp_path, protocol):
    with FakeEndpoint(protocol, latency=0.02) as endpoint:
        stop_reason(duel(endpoint, 6), tmp_path, concurrency=1, max_calls=4)
        assert endpoint.peak == 1
        play(
            arena(endpoint.player(), "bot:liar", matches=4, chat=0),
            tmp_path / "wide",
            concurrency=3,
        )
    assert endpoint.peak == 3


def _play_duel(player, out):
    play(arena(player, "bot:liar", matches=2), out, concurrency=2)


def test_a_killed_run_resumes_and_repeats_only_what_was_in_flight(tmp_path, protocol):
    with FakeEndpoint(protocol, latency=0.01) as endpoint:
        process = in_a_process(_play_duel, endpoint.player(), tmp_path / "killed")
        wait_for(lambda: endpoint.count >= 9)
        os.kill(process.pid, signal.SIGKILL)
        assert exit_code_of(process) == -signal.SIGKILL
        _play_duel(endpoint.player(), tmp_path / "killed")
        assert paid_twice(endpoint) <= 2
        _play_duel(endpoint.player(), tmp_path / "whole")
    assert results(tmp_path / "killed") == results(tmp_path / "whole")


def test_only_the_named_key_is_sent_and_it_is_never_kept(tmp_path, protocol, monkeypatch):
    for name, value in (AMBIENT | {"MY_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    echo = in_play(error(500, f"Bad header: {KEY}"))
    with FakeEndpoint(protocol, echo, key=KEY) as endpoint:
        with pytest.raises(InputError, match="key was refused"):
            play(duel(endpoint), tmp_path)
        reason = stop_reason(duel(endpoint, key_env="MY_KEY", retries=0), tmp_path)
    assert "Bad header" in reason and KEY.encode() not in reason.encode() + all_bytes(tmp_path)
    assert "ambient" not in str(endpoint.headers_seen)
