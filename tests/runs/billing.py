"""A provider that keeps its own books, and runs to play against it."""

from tests.fake_provider import completion, legal_reply, usage_of
from tests.running import arena

PRICES = {"input_price": 10, "output_price": 40}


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
    return arena(
        {"spec": provider.spec("alpha"), **PRICES, **settings}, "bot:liar", matches=matches
    )


def reporting(used):
    return lambda request: completion(legal_reply(request), usage=used)
