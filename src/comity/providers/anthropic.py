"""Anthropic's Messages API, through the official SDK."""

from collections.abc import Callable
from typing import Any

import anthropic
import httpx2

from comity.providers.base import Provider
from comity.providers.call import Call
from comity.providers.errors import error_reply
from comity.providers.http import HttpResponse, Transport
from comity.providers.json_values import (
    count,
    events,
    parsed,
    present,
    string,
    table,
    text_and_thinking,
)
from comity.providers.outages import Misconfigured
from comity.providers.replies import finished_call, served_as, usage_call
from comity.providers.request import Address, ModelRequest, Sampling

# The API wants a limit with every request. Thinking counts toward it.
DEFAULT_MAX_TOKENS = 32_000
_ANSWER_TOKENS = 8_192
# Tokens by effort, for a model without adaptive thinking. The API takes none below 1,024.
THINKING_BUDGETS = {"low": 1_024, "medium": 4_096}
_HIGH_THINKING_BUDGET = 16_000
_CACHED = {"cache_control": {"type": "ephemeral"}}

_Headers = dict[str, str]


class AnthropicMessages(Provider):
    impossible = frozenset({"max_completion_tokens", "basic_schema", "json_object"})
    default_max_tokens = DEFAULT_MAX_TOKENS

    def __init__(self, player: str, address: Address, sampling: Sampling) -> None:
        super().__init__(player, address, sampling)
        thinking = table((sampling.extra_body or {}).get("thinking"))
        if self.max_tokens is None and (
            thinking or sampling.reasoning_effort not in (None, "none")
        ):
            # A budget's smaller limit would change how much the model may think.
            answer_too = (count(thinking.get("budget_tokens")) or 0) + _ANSWER_TOKENS
            self.max_tokens = max(DEFAULT_MAX_TOKENS, answer_too)
        self._transport = Transport(player, address.base_url, self.secret)
        self._sdk = anthropic.AsyncAnthropic(
            # With a key given, the SDK looks for no other in the environment or on disk.
            api_key=self.secret.key or "none",
            base_url=address.base_url.removesuffix("/v1"),
            max_retries=0,
            timeout=None,
            open_telemetry=False,
            http_client=httpx2.AsyncClient(
                transport=_Bridge(self._transport, self._headers), trust_env=False
            ),
        )

    async def send(self, request: ModelRequest) -> Call:
        body = self.with_extra_body(self._body(request))
        status, headers, raw = await self._request("/v1/messages", body)
        answer = parsed(raw)
        if not 200 <= status < 300 or answer.get("error"):
            raise error_reply(status, headers, answer, raw)
        if not answer and events(raw):
            reason = "its server streams although it was not asked to. Turn that off there"
            raise Misconfigured(self.player, reason, usage_call(None, None, None, None))
        usage = table(answer.get("usage"))
        fresh, read, written, made = (
            count(usage.get(f"{kind}_tokens"))
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        text, thinking = text_and_thinking(answer.get("content"))
        used = usage_call(sum(filter(None, (fresh, read, written))), read, written, made)
        return finished_call(
            self.player,
            served_as(used, usage.get("service_tier"), usage.get("speed")),
            string(answer.get("stop_reason")),
            text=text,
            reasoning=thinking,
            made=made,
            served=answer.get("model"),
        )

    async def health_check(self) -> None:
        await self._request("/v1/models", None)

    async def close(self) -> None:
        await self._transport.close()

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        """Marks the last prompt for caching, so that the next call reads the conversation back."""
        cached = {} if "no_cache" in request.adapted else _CACHED
        *earlier, last = request.messages.each
        system = earlier.pop(0)["content"] if earlier and earlier[0]["role"] == "system" else None
        marked = {"role": "user", "content": [{"type": "text", "text": last["content"], **cached}]}
        thinking, output = _thinking(request)
        if request.schema is not None:
            schema = anthropic.transform_schema(request.schema)
            output["format"] = {"type": "json_schema", "schema": schema}
        return present(
            {
                "model": self.address.model,
                "max_tokens": request.max_tokens,
                "system": system,
                "messages": [*earlier, marked],
                "temperature": request.temperature,
                "top_p": request.top_p,
                "thinking": thinking,
                "output_config": output or None,
            }
        )

    def _headers(self, headers: _Headers) -> _Headers:
        """What is sent in place of the headers that the SDK made."""
        key = self.secret.key
        if not self.address.is_home:  # the SDK adds whatever ANTHROPIC_CUSTOM_HEADERS holds
            headers = {name: headers[name] for name in ("accept", "anthropic-version")}
            headers["content-type"] = "application/json"
            if key:
                headers["authorization"] = f"Bearer {key}"
        if key and "x_api_key" in self.dialect.adapted:
            headers.pop("authorization", None)
            headers["x-api-key"] = key
        headers.pop("accept-encoding", None)
        return headers

    async def _request(self, path: str, body: dict[str, Any] | None) -> HttpResponse:
        """A POST, or a GET. The SDK's typed methods would walk every message on every call."""
        try:
            if body is None:
                response = await self._sdk.get(path, cast_to=httpx2.Response)
            else:
                response = await self._sdk.post(path, cast_to=httpx2.Response, body=body)
        except anthropic.APIStatusError as error:
            response = error.response
        except anthropic.APIConnectionError as error:
            raise error.__cause__ or error from None
        return HttpResponse(response.status_code, response.headers, response.content)


def _thinking(request: ModelRequest) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """The fields `thinking` and `output_config`."""
    effort = request.reasoning_effort
    if effort in (None, "none"):
        return ({"type": "disabled"} if effort else None), {}
    if "thinking_budget" not in request.adapted:
        return {"type": "adaptive", "display": "summarized"}, {"effort": effort}
    budget = min(
        THINKING_BUDGETS.get(effort, _HIGH_THINKING_BUDGET), (request.max_tokens or 0) // 2
    )
    return {"type": "enabled", "budget_tokens": max(budget, THINKING_BUDGETS["low"])}, {}


class _Bridge(httpx2.AsyncBaseTransport):
    """Sends the SDK's requests as all others go: by the same proxies, certificates and limits."""

    def __init__(self, transport: Transport, rewrite: Callable[[_Headers], _Headers]) -> None:
        self._transport, self._rewrite = transport, rewrite

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = self._rewrite(dict(request.headers))
        body = request.content if request.method == "POST" else None
        status, theirs, raw = await self._transport.request(str(request.url), headers, body)
        wanted = ("content-type", "retry-after", "retry-after-ms")
        kept = {name: theirs[name] for name in wanted if name in theirs and theirs[name].isascii()}
        return httpx2.Response(status, headers=kept, content=raw)
