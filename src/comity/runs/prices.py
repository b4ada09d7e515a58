"""What a model's calls cost, at the user's prices or at the list prices in genai-prices."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from math import inf
from typing import TYPE_CHECKING, Any

from comity.players.config import MODEL_KINDS, PlayerConfig, address_of
from comity.providers.call import Call
from comity.providers.retry import MAX_REPLY_TOKENS
from comity.seeds import identify
from comity.store.folder import RunFolder
from comity.store.usage import Bill, Terms, amend, bills

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 1e6
# What Anthropic charges to write a prompt to its cache, as a multiple of the input price.
_CACHE_WRITE_MARKUP = 1.25
# Its data carries no date, so this is the day on which the oldest release that we allow came out.
_OLDEST_RELEASE, _ITS_DATE = "0.4.0", "2026-12-16"


class Prices(ABC):
    """Cached tokens, and those written to a cache, are part of those sent."""

    # Where list prices come from. None for the user's own.
    source: str | None = None

    @abstractmethod
    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        """USD for one call."""

    @abstractmethod
    def highest_rates(self, sent: float) -> tuple[float, float]:
        """The most that one input token and one output token can cost, in a prompt this long."""


class OwnPrices(Prices):
    def __init__(self, config: PlayerConfig) -> None:
        self._input, self._output = config.input_price or 0, config.output_price or 0
        cached, written = config.cached_input_price, config.cache_write_price
        self._cached = self._input if cached is None else cached
        markup = _CACHE_WRITE_MARKUP if writes_to_a_cache(config) else 1
        self._written = self._input * markup if written is None else written

    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        fresh = (sent - cached - written) * self._input
        return (
            fresh + cached * self._cached + written * self._written + made * self._output
        ) / _MILLION

    def highest_rates(self, sent: float) -> tuple[float, float]:
        return max(self._input, self._cached, self._written) / _MILLION, self._output / _MILLION


class ListPrices(Prices):
    """They may depend on the prompt's length, the hour and the service tier."""

    def __init__(self, provider: str, model: "ModelInfo", context: dict[str, str]) -> None:
        self._model, self._context = model, context
        release = version("genai-prices")
        date = _ITS_DATE if release == _OLDEST_RELEASE else f"{_ITS_DATE} or later"
        self.source = (
            f"{provider}'s list prices for {model.id} as of {date} (genai-prices {release})"
        )
        self._rates: dict[int, tuple[float, float]] = {}

    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        return _cost(self.at(datetime.now(UTC)), sent, cached, made, written)

    def highest_rates(self, sent: float) -> tuple[float, float]:
        size = 2 ** int(sent).bit_length()
        if size not in self._rates:
            now = datetime.now(UTC)
            day = [self.at(now + timedelta(minutes=minute)) for minute in range(0, 24 * 60, 30)]
            tables = {repr(prices): prices for prices in day}.values()
            inputs = (_cost(each, size, 0, 0, written) for each in tables for written in (0, size))
            outputs = (_cost(each, size, 0, size) - _cost(each, size, 0, 0) for each in tables)
            self._rates[size] = max(inputs) / size, max(outputs) / size
        return self._rates[size]

    def at(self, time: datetime) -> "ModelPrice":
        return self._model.get_prices(time, self._context)


def prices_of(config: PlayerConfig) -> Prices | None:
    return own_prices(config) or _list_prices(config)


def own_prices(config: PlayerConfig) -> Prices | None:
    return None if config.input_price is None else OwnPrices(config)


def writes_to_a_cache(config: PlayerConfig) -> bool:
    return config.kind == "anthropic" or config.spec.startswith("inspect:anthropic/")


def _list_prices(config: PlayerConfig) -> ListPrices | None:
    """The address decides, so a model of your own is never priced as its hosted namesake."""
    if config.kind not in MODEL_KINDS:
        return None
    address = address_of(config)
    model = address.model
    places: list[tuple[str | None, str | None]] = []
    if address.base_url.startswith("https://"):
        places.append((None, address.base_url))
    if config.gateway:  # it stands in for the provider
        places.append((config.kind, None))
    if config.kind == "inspect":
        provider, _, model = model.partition("/")
        model = re.sub(r"\A(vertex|bedrock|azure)/", "", model)  # where that provider's model runs
        places += [] if "://" in address.base_url else [(provider, None)]
    tier = (config.extra_body or {}).get("service_tier")
    found = (_look_up(model, *place, tier if isinstance(tier, str) else None) for place in places)
    return next(filter(None, found), None)


@cache
def _look_up(
    model: str, provider: str | None, url: str | None, tier: str | None
) -> ListPrices | None:
    from genai_prices import Usage, calc_price

    place: dict[str, Any] = {"provider_api_url": url} if url else {"provider_id": provider}
    try:
        found = calc_price(Usage(), model, **place)
    except LookupError:
        return None
    prices = ListPrices(found.provider.name, found.model, {"service_tier": tier} if tier else {})
    # A model that is listed with no price, or a price of 0, is not known to stay free.
    return prices if all(prices.highest_rates(1)) else None


def _cost(
    prices: "ModelPrice", sent: float, cached: float, made: float, written: float = 0
) -> float:
    from genai_prices import Usage

    usage = Usage(
        input_tokens=round(sent),
        cache_read_tokens=int(cached),
        cache_write_tokens=int(written),
        output_tokens=round(made),
    )
    return float(prices.calc_price(usage)["total_price"])


MIN_REPLY_TOKENS = 512


def model_id(config: PlayerConfig) -> str:
    """Tells apart the models that have played under one name."""
    return identify(config.spec, config.gateway)[:8]


class Pricing:
    """Without prices, the costs that a provider reports bound them: a call's whole cost is at
    least that of its fresh input, and at least that of its output.
    """

    def __init__(self, config: PlayerConfig, prices: Prices | None) -> None:
        self.prices = prices
        self.model = model_id(config)
        self._costs_nothing = prices is not None and not any(prices.highest_rates(1))
        self._per_input = self._per_output = inf
        # Rises above 1 when the provider bills more than these rates explain.
        self._markup = 1.0
        self._longest_reply = 0
        self._total, self._count = 0.0, 0
        self.dearest = 0.0

    @property
    def is_free(self) -> bool:
        return self._costs_nothing and not self.dearest

    @property
    def has_seen_a_cost(self) -> bool:
        return self._count > 0

    @property
    def mean(self) -> float:
        return self._total / max(1, self._count)

    @property
    def room(self) -> int:
        """The tokens to allow a reply, for a player that sets no limit of its own."""
        return min(MAX_REPLY_TOKENS, max(MIN_REPLY_TOKENS, 3 * self._longest_reply))

    def priced(self, call: Call) -> Call:
        """With its cost, where that can be known. A provider's own figure comes first."""
        if call.cost is not None or self.prices is None:
            return call
        if call.input_tokens is None or call.output_tokens is None:
            return replace(call, cost=0.0, listed=True) if self._costs_nothing else call
        cached, written = call.cached_tokens or 0, call.settings.get("cache_write_tokens", 0)
        cost = self.prices.cost(call.input_tokens, cached, call.output_tokens, written)
        source = {"list_prices": self.prices.source} if self.prices.source else {}
        return replace(call, cost=cost, listed=True, settings=call.settings | source)

    def outgrew(self, room: int) -> None:
        """A reply needed more than this, though it may not say how much."""
        self._longest_reply = max(self._longest_reply, room)

    def learn(self, call: Call) -> None:
        sent, made, cost = call.input_tokens, call.output_tokens, call.cost
        self._longest_reply = max(self._longest_reply, made or 0)
        if cost is None:
            return
        self._total, self._count = self._total + cost, self._count + 1
        self.dearest = max(self.dearest, cost)
        if sent is None or made is None:
            return
        # One reply that came free, as from a gateway's cache, says nothing about the rates.
        if self.prices is None and cost:
            fresh = sent - (call.cached_tokens or 0)
            self._per_input = min(self._per_input, cost / fresh if fresh else inf)
            self._per_output = min(self._per_output, cost / made if made else inf)
        if 0 < (explained := self._at_rates(sent, made)) < inf:
            self._markup = max(self._markup, cost / explained)

    def expected(self, sent: float, made: float) -> float | None:
        """The cost of these tokens if none is cached, or None while that cannot be told."""
        cost = self._at_rates(sent, made) * self._markup
        return cost if cost < inf else None

    def ceiling(self, sent: int, made: int | None) -> float | None:
        if self.is_free:
            return 0.0
        cost = None if made is None else self.expected(sent, made)
        return None if cost is None else max(cost, self.dearest)

    def terms(self, sent: int, made: int | None) -> Terms:
        return Terms(self.model, sent, made, self.ceiling(sent, made))

    def _at_rates(self, sent: float, made: float) -> float:
        learnt = self._per_input, self._per_output
        per_input, per_output = self.prices.highest_rates(sent) if self.prices else learnt
        return (sent and sent * per_input) + (made and made * per_output)


def reprice(folder: RunFolder, players: Sequence[PlayerConfig]) -> None:
    """List prices only fill in what has no cost yet: they may have been others at the time."""
    pricings = {c.name: Pricing(c, prices) for c in players if (prices := prices_of(c))}
    if not pricings:
        return

    def their_bills() -> Iterator[tuple[Pricing, Bill]]:
        for bill in bills(folder):
            if (pricing := pricings.get(bill.agent)) and pricing.model == bill.terms.model:
                yield pricing, bill

    # A provider may have shown itself dearer than its prices.
    for pricing, bill in their_bills():
        if not bill.usage.listed:
            pricing.learn(bill.usage)
    amend(folder, (new for t, old in their_bills() if (new := _repriced(t, old)) != old))


def _repriced(pricing: Pricing, bill: Bill) -> Bill:
    usage, terms, reserved = bill.usage, bill.terms, None
    if usage.listed and pricing.prices and pricing.prices.source is None:
        facts = {name: fact for name, fact in usage.settings.items() if name != "list_prices"}
        usage = replace(usage, cost=None, settings=facts)
    if not bill.is_lost:
        usage = pricing.priced(usage)
    if usage.cost is None and pricing.is_free:
        reserved = 0.0
    elif usage.cost is None and terms.most_output is not None:
        reserved = pricing.expected(terms.most_input or 0, terms.most_output)
    return bill._replace(usage=usage, terms=terms._replace(reserved=reserved))
