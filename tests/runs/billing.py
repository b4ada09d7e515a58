"""A provider that keeps its own books, and runs to play against it."""

import pytest

from tests.fake_provider import completion, legal_reply, usage_of
from tests.providers.fakes import PROTOCOLS, FakeEndpoint
from tests.running import arena

PRICES = {"input_price": 10, "output_price": 40}
for_every_protocol = pytest.mark.parametrize(
    "protocol",
    [pytest.param(name, marks=() if name == "chat" else pytest.mark.slow) for name in PROTOCOLS],
)


class Billing:
    """Bills each request at PRICES, whether or not its reply arrives."""

    def __init__(self, reports_cost=False, fault=lambda request: None):
        self.total, self.reports_cost, self.fault = 0.0, reports_cost, fault

    def __call__(self, request):
        text = legal_reply(request)
        used = usage_of(request, text)
        cost = (used["prompt_tokens"] * 10 + used["completion_tokens"] * 40) / 1e6
        self.total += cost
        reported = {"cost": cost} if self.reports_cost else {}
        return self.fault(request) or completion(text, usage=used | reported)


def priced(provider, matches=8, **settings):
    alpha = (
        provider.player() if type(provider) is FakeEndpoint else {"spec": provider.spec("alpha")}
    )
    return arena(alpha | PRICES | settings, "bot:liar", matches=matches)


def thinking(tokens):
    """A script for a model that needs so many tokens for each reply, and is cut off by fewer."""

    def script(request):
        text, limit = legal_reply(request), request.body.get("max_tokens", tokens)
        made = 9 if request.is_probe else min(limit, tokens)
        used = {"prompt_tokens": usage_of(request, "")["prompt_tokens"], "completion_tokens": made}
        if limit < tokens and not request.is_probe:
            return completion(None, "length", used)
        return completion(text, usage=used)

    return script


def reporting(used):
    return lambda request: completion(legal_reply(request), usage=used)
