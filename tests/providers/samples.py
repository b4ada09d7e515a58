"""Providers' errors, in the shapes and words that their docs, source and users' reports give."""

from tests.fake_provider import Response, error
from tests.providers.fakes import anthropic_error


def _gemini(message, *details):
    """Its compatible endpoint wraps the error in a list."""
    body = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Response(429, [{"error": body}])


def _quota(name):
    return {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": name}],
    }


def _openrouter(message, headers=None, **more):
    return Response(402, {"error": {"message": message, "code": 402, **more}}, headers or {})


def affords(tokens):
    return _openrouter(
        "This request requires more credits, or fewer max_tokens. You requested up to 65536 "
        f"tokens, but can only afford {tokens}."
    )


_THREE_SECONDS = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3s"}
_OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
_IN_FLIGHT = (
    "This request would exceed your available credits given your current in-flight requests."
)

OUTPUT_LIMIT = error(
    400,
    "Could not finish the message because max_tokens or model output limit was reached. Please "
    "try again with higher max_tokens.",
)
GROQ_LIMIT = error(
    400,
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is "
    "less than the `context_window` for this model",
    param="max_tokens",
)
GROQ_BAD_JSON = Response(
    400,
    {
        "error": {
            "message": "Generated JSON does not match the expected schema.",
            "type": "invalid_request_error",
            "code": "json_validate_failed",
            "failed_generation": '{"reasoning": "SECRET context length',
        }
    },
)
GROQ_CUT_JSON = Response(
    400,
    {
        "error": GROQ_BAD_JSON.body["error"]
        | {"failed_generation": "max completion tokens reached before generating a valid document"}
    },
)
NO_SYSTEM_ROLE = [
    "Conversation roles must alternate user/assistant/user/assistant/...",
    "roles have to alternate",
    "System role not supported",
    "Jinja Exception: System messages are not supported by this template.",
    "Jinja Exception: Only user and assistant roles are supported!",
    "Jinja Exception: Unexpected message role.",
    "This model does not support the 'system' role.",
    "Developer instruction is not enabled for models/gemma-3-27b-it",
]

# Name -> the error, and the seconds that it asks for.
WAITS = {
    "Retry-After": (error(429, "Slow down.", headers={"Retry-After": "3"}), 3),
    "retry-after-ms": (error(429, "Slow down.", headers={"retry-after-ms": "2500"}), 2.5),
    "Gemini, by the minute": (
        _gemini(_OVER_QUOTA, _quota("GenerateRequestsPerMinutePerProjectPerModel"), _THREE_SECONDS),
        3,
    ),
    "Groq, in words": (
        error(429, "Rate limit reached on tokens per day (TPD). Please try again in 1m3.5s."),
        63.5,
    ),
    "OpenRouter, credit in flight": (_openrouter(_IN_FLIGHT, {"Retry-After": "120"}), 120),
    "OpenRouter, in the body": (
        _openrouter(_IN_FLIGHT, metadata={"headers": {"Retry-After": "120"}}),
        120,
    ),
    "OpenRouter, with no header": (_openrouter(_IN_FLIGHT), 0),
    "402 with a wait": (_openrouter("Payment required", {"Retry-After": "2"}), 2),
    "DashScope": (
        error(
            429,
            f"{_OVER_QUOTA} For details, see: "
            "https://help.aliyun.com/zh/model-studio/error-code#token-limit",
            "insufficient_quota",
        ),
        0,
    ),
    "a filter that is down": (error(503, "The moderation service is unavailable."), 0),
    "a notice": (error(503, "System message: back in a moment."), 0),
    "Anthropic, overloaded": (anthropic_error(529, "overloaded_error", "Overloaded"), 0),
}
NO_CREDIT = {
    "OpenAI": error(429, _OVER_QUOTA, "insufficient_quota"),
    "Gemini, by the day": _gemini(
        _OVER_QUOTA, _quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), _THREE_SECONDS
    ),
    "Gemini, spending cap": _gemini("Your project has exceeded its monthly spending cap."),
    "Gemini, prepaid": _gemini("Your prepayment credits are depleted."),
    "Anthropic, usage limit": anthropic_error(
        400, "invalid_request_error", "You have reached your specified API usage limits."
    ),
    "Anthropic, balance": anthropic_error(
        400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."
    ),
    "LiteLLM, key": error(400, "Budget has been exceeded! Current cost: 1.2, Max budget: 1.0"),
    "LiteLLM, team": error(429, "ExceededBudget: Team=a over budget."),
    "OpenRouter": _openrouter("Insufficient credits."),
    "OpenRouter, nothing to afford": affords(0),
}
OVERFLOWS = {
    "OpenAI, tokens a minute": error(
        429,
        "Request too large for gpt-4o in organization org-a on tokens per min (TPM): Limit 30000, "
        "Requested 38324. The input or output tokens must be reduced in order to run successfully.",
        "rate_limit_exceeded",
    ),
    "vLLM, negative limit": error(400, "max_tokens must be at least 1, got -186."),
    "vLLM, limit and prompt": error(
        400,
        "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context "
        "length is 8192 tokens and your request has 5000 input tokens (4096 > 8192 - 5000).",
    ),
    "TGI": error(422, "`inputs` tokens + `max_new_tokens` must be <= 4096."),
    "llama.cpp": error(400, "the request exceeds the available context size"),
    "LM Studio": Response(
        400, {"error": "Cannot truncate prompt with n_keep (4270) >= n_ctx (4096)"}
    ),
    "LM Studio, as a 500": error(500, "Cannot truncate prompt with n_keep (4270) >= n_ctx (4096)"),
    "Cerebras": error(400, "Current length is 9000 while limit is 8192"),
    "Anthropic": anthropic_error(
        400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"
    ),
}
