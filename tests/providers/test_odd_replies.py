import json

import pytest

from comity.providers.call import Retry
from tests.commands import comity
from tests.fake_provider import FakeProvider, Response, completion, error
from tests.providers.calls import learnt, one_call
from tests.providers.fakes import messages_reply, responses_reply

WAIT = '<decision>{"action_type": "OBSERVE"}</decision>'
EASY = ("--task", "resource_acquisition", "--episodes", 1)


@pytest.mark.parametrize(
    "response",
    [
        completion("", "insufficient_system_resource"),
        completion("<decision>[", "abort"),
        completion("", "stop", {"prompt_tokens": 9, "completion_tokens": 0}),
        completion(None, "stop"),
        completion(None, "SAFETY", {"prompt_tokens": 9}),
        completion("<decision>[", "content_filter: PROHIBITED_CONTENT"),
    ],
)
def test_a_providers_abort_is_not_the_models_reply(response):
    with pytest.raises(Retry):
        one_call(response)


def test_silence_that_the_model_was_billed_for_is_its_own_reply():
    silence = completion("", "stop", {"prompt_tokens": 9, "completion_tokens": 1})
    assert one_call(silence).completion.text == ""


def test_a_server_fault_about_its_context_drops_no_history():
    with pytest.raises(Retry, match="endpoint failed"):
        one_call(error(500, "Context size has been exceeded."))


def test_a_quoted_status_is_not_taken_for_a_token_limit():
    complaint = "Error code: 400 - max_tokens exceeds the limit"
    assert learnt(error(400, complaint), max_tokens=9000).most_tokens is None


def config(tmp_path, provider, more=""):
    path = tmp_path / "run.toml"
    path.write_text(f'[[players]]\nspec = "{provider.spec("m")}"\n{more}')
    return path


def test_a_budgets_room_for_replies_yields_before_history_does(tmp_path):
    def script(request):
        if request.body.get("max_tokens", 0) > 4000:
            return error(400, "This model's maximum context length is 8192 tokens.")
        return completion(WAIT, usage={"prompt_tokens": 900, "completion_tokens": 2700})

    with FakeProvider(script) as provider:
        file = config(tmp_path, provider, "input_price = 1\noutput_price = 1")
        result = comity("market", file, *EASY, "--budget", 50, "--out", tmp_path / "run")
    assert result.returncode == 0, result.stderr
    assert len(provider.played[-1].messages) == 40


def test_prices_set_later_cover_the_earlier_calls(tmp_path):
    out = ("--budget", 50, "--out", tmp_path / "run")
    with FakeProvider(lambda request: WAIT) as provider:
        assert comity("market", config(tmp_path, provider), *EASY, *out).returncode == 2
        file = config(tmp_path, provider, "input_price = 1\noutput_price = 1")
        assert comity("market", file, *EASY, *out).returncode == 0
    query = "SELECT count(*) calls, count(cost) priced FROM calls"
    rows = json.loads(comity("sql", tmp_path / "run", query, "--format", "json").stdout)
    assert rows == [{"calls": 21, "priced": 21}]


def test_a_cost_that_comes_as_an_object_counts_its_total():
    cost = {"request_cost": 0.005, "total_cost": 0.006}
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "cost": cost}
    assert one_call(completion("Hi.", usage=usage)).cost == 0.006


def test_a_call_records_the_tier_and_the_speed_that_served_it():
    chat = completion("Hi.", usage={"prompt_tokens": 9, "completion_tokens": 2}).body
    chat["model"] = "alpha"
    for protocol, body in {"chat": chat, "responses": responses_reply(chat)}.items():
        call = one_call(Response(200, body | {"service_tier": "priority"}), protocol)
        assert call.settings["served_tier"] == "priority"
    message = messages_reply(chat)
    message["usage"] |= {"service_tier": "standard", "speed": "fast"}
    settings = one_call(Response(200, message), "anthropic").settings
    assert (settings["served_tier"], settings["served_speed"]) == ("standard", "fast")
