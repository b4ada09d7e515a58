"""The scripted endpoint of tests/fake_provider.py, speaking each protocol.

A script sees every request as a chat completion and answers with one, so one test serves all
protocols. test_shapes.py holds what is sent and answered here to the official SDKs' types.
"""

import json
from dataclasses import replace

from tests.fake_provider import FakeProvider, Response, error

PROTOCOLS = ("chat", "responses", "azure", "azure responses", "anthropic", "inspect")
API_VERSION = "2024-10-21"
_ANTHROPIC_ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


class FakeEndpoint(FakeProvider):
    """`wire` holds the path and the body of each request as it was really sent."""

    def __init__(self, protocol="chat", script=None, translate=True, **options):
        super().__init__(script, **options)
        self.protocol, self._translate, self.wire = protocol, translate, []

    def player(self, model="alpha", **settings):
        root = self.url.removesuffix("/v1")
        spec = {
            "azure": f"azure:{model}@{root}?api-version={API_VERSION}",
            "azure responses": f"azure:{model}@{root}",
            "anthropic": f"anthropic:{model}@{root}",
            "inspect": f"inspect:openai-api/fake/{model}@{self.url}",
            "gemini": f"openai:{model}@{root}/v1beta/openai",
        }.get(self.protocol, self.spec(model))
        api = {"api": "responses"} if "responses" in self.protocol else {}
        return {"spec": spec, "name": model, **api, **settings}

    async def _respond(self, path, headers, raw):
        if "/models" in path:
            return await super()._respond("/v1/models", self._bearing(headers), raw)
        if path.endswith("/count_tokens"):  # Inspect asks Anthropic how long a thought was
            return Response(200, {"input_tokens": 1})
        body = json.loads(raw)
        self.wire.append((path, body))
        dated = f"/openai/deployments/{body['model']}/chat/completions?api-version={API_VERSION}"
        expected, to_chat, from_chat = {
            "responses": ("/v1/responses", _from_responses, responses_reply),
            "azure": (dated, dict, dict),
            "gemini": ("/v1beta/openai/chat/completions", dict, dict),
            "azure responses": ("/openai/v1/responses", _from_responses, responses_reply),
            "anthropic": ("/v1/messages", _from_messages, messages_reply),
        }.get(self.protocol, ("/v1/chat/completions", dict, dict))
        if path != expected:
            return error(404, "Resource not found")
        chat = json.dumps(to_chat(body)).encode()
        response = await super()._respond("/v1/chat/completions", self._bearing(headers), chat)
        if not (self._translate and isinstance(response.body, dict)):
            return response
        if response.body.get("choices"):
            return replace(response, body=from_chat({"model": body["model"]} | response.body))
        if self.protocol == "anthropic" and "error" in response.body:
            kind = _ANTHROPIC_ERRORS.get(response.status, "invalid_request_error")
            return anthropic_error(response.status, kind, response.body["error"]["message"])
        return response

    def _bearing(self, headers):
        if "azure" not in self.protocol:
            return headers
        return headers | {"authorization": headers.get("api-key", "")}


def anthropic_error(status, kind, message):
    return Response(status, {"type": "error", "error": {"type": kind, "message": message}})


def _chat_request(body, messages, max_tokens, shape):
    kept = {
        key: body[key] for key in ("model", "temperature", "top_p", "service_tier") if key in body
    }
    limit = {"max_tokens": max_tokens} if max_tokens else {}
    schema = {"response_format": {"json_schema": shape}} if "schema" in shape else {}
    return {**kept, "messages": messages, **limit, **schema}


def _text(content):
    return content if isinstance(content, str) else "".join(x.get("text", "") for x in content)


def _from_responses(body):
    messages = [
        {"role": item["role"], "content": _text(item["content"])}
        for item in body["input"]
        if item["type"] == "message" and item.get("phase") != "commentary"
    ]
    shape = body.get("text", {}).get("format", {})
    return _chat_request(body, messages, body.get("max_output_tokens"), shape)


def _from_messages(body):
    system = [{"role": "system", "content": body["system"]}] if "system" in body else []
    messages = [each | {"content": _text(each["content"])} for each in system + body["messages"]]
    shape = body.get("output_config", {}).get("format", {})
    return _chat_request(body, messages, body["max_tokens"], shape)


def responses_reply(chat):
    (choice,), used = chat["choices"], chat.get("usage")
    message, output = choice["message"], []
    if thought := message.get("reasoning_content"):
        summary = [{"type": "summary_text", "text": thought}]
        sealed = {"encrypted_content": message.get("signature", "signed")}
        output.append({"id": "rs_1", "type": "reasoning", "summary": summary, **sealed})
    if message["content"]:
        content = [{"type": "output_text", "text": message["content"], "annotations": []}]
        item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
        output.append(item | {"content": content} | ({"phase": "final_answer"} if thought else {}))
    reason = {"length": "max_output_tokens", "stop": None}.get(
        choice["finish_reason"], choice["finish_reason"]
    )
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": chat["model"],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": output,
        "service_tier": chat.get("service_tier"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "usage": used
        and {
            "input_tokens": used["prompt_tokens"],
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": used["completion_tokens"],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": used["prompt_tokens"] + used["completion_tokens"],
        },
    }


def messages_reply(chat):
    (choice,), used = chat["choices"], chat.get("usage")
    message, content = choice["message"], []
    if thought := message.get("reasoning_content"):
        signature = message.get("signature", "signed")
        content.append({"type": "thinking", "thinking": thought, "signature": signature})
    if message["content"]:
        content.append({"type": "text", "text": message["content"]})
    reasons = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": chat["model"],
        "content": content,
        "stop_reason": reasons[choice["finish_reason"]],
        "stop_details": choice.get("stop_details"),
        "usage": used
        and {"input_tokens": used["prompt_tokens"], "output_tokens": used["completion_tokens"]},
    }
