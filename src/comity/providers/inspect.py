"""Any model that Inspect AI can call: on Bedrock, Vertex and the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    Content,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ResponseSchema,
    get_model,
)
from inspect_ai.util import JSONSchema

from comity.errors import InputError
from comity.providers.address import Address
from comity.providers.base import Provider
from comity.providers.call import COSTLY, Call, Retry
from comity.providers.errors import REASONING_EXTRACTION, ErrorReply, error_reply
from comity.providers.json_values import Json, count, table
from comity.providers.replies import finished_call, served_as, usage_call
from comity.providers.request import ModelRequest, ModelSettings
from comity.providers.secret import Secret

_ROLES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
# Inspect turns these errors into a reply whose text is the error's.
_ERRORS = {"model_length": "context length exceeded", "content_filter": "content filter"}
# What these SDKs add to every request, whichever provider Inspect uses them for.
_SDK_VARIABLES = {
    "openai": ("OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    "anthropic": ("ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_AUTH_TOKEN"),
}
# For a provider: a variable that names its address elsewhere, and the one that Inspect reads.
_IGNORED_ADDRESSES = {
    "openai": ("OPENAI_API_BASE", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_BASE_URL"),
}


class InspectModel(Provider):
    """Calls Inspect's `ModelAPI` directly, without its retries, cache and cap on connections."""

    adaptations = frozenset({"basic_schema"})

    def __init__(self, player: str, address: Address, config: ModelSettings) -> None:
        super().__init__(player, address, config)
        url = address.base_url if "://" in address.base_url else None
        provider = None if url else address.model.partition("/")[0]
        if provider in _IGNORED_ADDRESSES:
            ignored, read = _IGNORED_ADDRESSES[provider]
            if os.environ.get(ignored) and not os.environ.get(read):
                raise InputError(
                    f"Inspect ignores {ignored}, so {player} would go elsewhere. Set {read} too, "
                    f"or write the player as {provider}:MODEL."
                )
        # With no key given, Inspect would send its provider's own to any address.
        key = self.secret.key or ("none" if url else None)
        try:
            GenerateConfig.model_validate({"reasoning_effort": config.reasoning_effort})
            with _only_variables_of(provider):
                self._api = get_model(address.model, base_url=url, api_key=key, memoize=False).api
        except Exception as error:  # each of its providers has errors of its own
            reason = self.safe_error(str(error))
            raise InputError(f"Inspect cannot load the model of {player}: {reason}") from None
        self.secret = Secret(self._api.api_key or self.secret.key)
        # The SDKs of OpenAI, Anthropic and Groq would retry unseen by the budget, as would AWS's.
        if hasattr(client := getattr(self._api, "client", None), "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]
        if hasattr(session := getattr(self._api, "session", None), "set_config_variable"):
            session.set_config_variable("max_attempts", 1)  # type: ignore[union-attr]

    async def send(self, request: ModelRequest) -> Call:
        messages: list[ChatMessage] = [
            _ROLES[message["role"]](content=_content(message["content"], items))
            for message, items in zip(
                request.messages.each, request.messages.reasoning_items, strict=True
            )
        ]
        try:
            result = await self._api.generate(messages, [], "none", self._config(request))
            output = result[0] if isinstance(result, tuple) else result
            if isinstance(output, Exception):
                raise output
        except Exception as error:
            raise self._explained(error) from None
        return self._read(output)

    async def close(self) -> None:
        await self._api.aclose()

    def _config(self, request: ModelRequest) -> GenerateConfig:
        config = GenerateConfig(**request.settings(), extra_body=self.config.extra_body)
        config.max_tokens = config.max_tokens or self._api.max_tokens_for_config(config)
        if request.schema is not None:
            schema = JSONSchema.model_validate(request.schema)
            config.response_schema = ResponseSchema(name="reply", json_schema=schema, strict=True)
        return config

    def _read(self, output: ModelOutput) -> Call:
        used = output.usage
        if output.error or not output.choices:
            raise ErrorReply(200, output.error or "no reply")
        details = output.choices[0].stop_details
        is_billed = (used and used.output_tokens) or REASONING_EXTRACTION in str(details)
        if output.stop_reason in _ERRORS and not is_billed:
            raise ErrorReply(400, f"{_ERRORS[output.stop_reason]}: {output.completion}")
        usage = usage_call(None, None, None, None)
        if used is not None:
            read, written = used.input_tokens_cache_read, used.input_tokens_cache_write
            sent = used.input_tokens + (read or 0) + (written or 0)
            made = max(used.output_tokens, used.total_tokens - sent)
            usage = usage_call(sent, read, written, made, used.total_cost)
        parts = [] if isinstance(output.message.content, str) else output.message.content
        thoughts = [part for part in parts if isinstance(part, ContentReasoning)]
        readable = ((part.summary or "") if part.redacted else part.reasoning for part in thoughts)
        return finished_call(
            self.player,
            served_as(usage, {"model": output.model}),
            "" if output.stop_reason == "unknown" else output.stop_reason,
            text=output.message.text,
            reasoning="\n".join(readable),
            made=used.output_tokens if used else None,
            stop_details=details,
            # Inspect would write unsigned reasoning into the reply's text.
            reasoning_items=[
                part.model_dump(mode="json", exclude_none=True)
                for part in thoughts
                if part.signature or part.redacted
            ],
        )

    def _explained(self, error: Exception) -> Exception:
        """Any SDK's exception as an `ErrorReply`, or as a `Retry` if it has no status."""
        response: Any = getattr(error, "response", None)
        # As the SDKs of OpenAI and Anthropic, of Google and of AWS each keep it.
        statuses = (
            *(getattr(error, name, None) for name in ("status_code", "code")),
            table(table(response).get("ResponseMetadata")).get("HTTPStatusCode"),
        )
        status = next(filter(None, map(count, statuses)), None)
        words = f"{type(error).__name__}: {error}"[:4000]
        if self._api.is_auth_failure(error):
            return ErrorReply(401, words)
        if status is not None:
            body = table(getattr(error, "body", None) or getattr(error, "details", None))
            whole = {"error": body.get("error", body)} if body else {}
            return error_reply(status, getattr(response, "headers", {}), whole, words.encode())
        weight = 1 if self._api.should_retry(error) else COSTLY
        return Retry(f"its call through Inspect failed ({self.safe_error(words)})", weight=weight)


def _content(text: str, reasoning_items: list[Json] | None) -> str | list[Content]:
    if not reasoning_items:
        return text
    return [*map(ContentReasoning.model_validate, reasoning_items), ContentText(text=text)]


@contextmanager
def _only_variables_of(provider: str | None) -> Iterator[None]:
    """Hides other providers' variables while a client is made, which is when SDKs read them."""
    names = (name for sdk, own in _SDK_VARIABLES.items() if sdk != provider for name in own)
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)
