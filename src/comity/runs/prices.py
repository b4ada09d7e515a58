"""What a model's calls cost, at the user's prices or at the list prices in genai-prices."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from comity.players.config import MODEL_KINDS, PlayerConfig, address_of, model_and_url
from comity.providers.call import Call
from comity.seeds import identify
from comity.store.folder import RunFolder
from comity.store.usage import Bill, Terms, amend, bills

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_MILLION = 1e6
# What Anthropic charges to write a prompt to its cache, as a multiple of the input price.
_CACHE_WRITE_MARKUP = 1.25
# The data of genai-prices carries no date. No release that we allow came out before this day.
_PRICES_DATE = "2026-12-16 or later"
# The service tiers that have prices of their own. Any other name is a provider's standard tier.
_TIERS = {"flex": "flex", "priority": "priority", "fast": "priority", "ultrafast": "ultrafast"}
# The kinds of player whose replies never hold a cost, and the providers whose own API gives none.
_KINDS_WITHOUT_COSTS = ("a2a", "anthropic", "inspect", "ollama")
_HOSTS_WITHOUT_COSTS = (".api.openai.com", ".azure.com", ".googleapis.com", ".api.anthropic.com")


class Service(NamedTuple):
    """What a call's rates depend on: its model, its service tier and Anthropic's speed."""

    model: str
    tier: str | None = None
    is_fast: bool = False

    @classmethod
    def asked_by(cls, config: PlayerConfig) -> "Service":
        extra, model = config.extra_body or {}, model_and_url(config.detail)[0]
        if config.kind == "inspect":  # it starts with the provider, and perhaps where that runs
            model = re.sub(r"\A[^/]*/((vertex|bedrock|azure)/)?", "", model)
        tier = config.service_tier or extra.get("service_tier")
        return cls(model, _TIERS.get(str(tier)), extra.get("speed") == "fast")

    def as_served(self, call: Call) -> "Service":
        """The service that a reply was given. A discount counts only if the reply confirms it."""
        said, unsaid_tier = call.settings, None if self.tier == "flex" else self.tier
        return Service(
            said.get("served", self.model),
            _TIERS.get(said["served_tier"]) if "served_tier" in said else unsaid_tier,
            said["served_speed"] == "fast" if "served_speed" in said else self.is_fast,
        )


class Prices(ABC):
    """The prices of one service. Tokens read from or written to a cache are part of those sent."""

    # Where list prices come from. None for the user's own.
    source: str | None = None

    @abstractmethod
    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        """USD for one call."""

    @abstractmethod
    def highest_rates(self, sent: float) -> tuple[float, float]:
        """The most that one input token and one output token can cost, in a prompt this long."""

    @abstractmethod
    def of(self, service: Service) -> "Prices | None":
        """The same provider's prices for another service, or None if they are unknown."""


class OwnPrices(Prices):
    """The user's prices, which are those of the service that the player asks for."""

    def __init__(self, config: PlayerConfig, factor: float = 1) -> None:
        self._config, self._factor = config, factor
        self._input, self._output = config.input_price or 0, config.output_price or 0
        cached, written = config.cached_input_price, config.cache_write_price
        self._cached = self._input if cached is None else cached
        markup = _CACHE_WRITE_MARKUP if writes_to_a_cache(config) else 1
        self._written = self._input * markup if written is None else written

    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        fresh = (sent - cached - written) * self._input
        total = fresh + cached * self._cached + written * self._written + made * self._output
        return total * self._factor / _MILLION

    def highest_rates(self, sent: float) -> tuple[float, float]:
        per_input = max(self._input, self._cached, self._written)
        return per_input * self._factor / _MILLION, self._output * self._factor / _MILLION

    def of(self, service: Service) -> Prices:
        """Scales the prices as the model's list prices differ between the two tiers, if known."""
        asked = Service.asked_by(self._config)
        service = service._replace(model=asked.model)
        if service != asked and (usual := _listed(asked)) and (other := _listed(service)):
            return OwnPrices(self._config, other.cost(1000, 0, 1000) / usual.cost(1000, 0, 1000))
        return self


class ListPrices(Prices):
    """A provider's published prices. They may depend on the prompt's length and on the hour."""

    def __init__(self, provider: str, name: str, model: "ModelInfo", service: Service) -> None:
        self._provider, self._model, self._service = provider, model, service
        context = {"service_tier": service.tier, "speed": "fast" if service.is_fast else None}
        self._context = {key: value for key, value in context.items() if value}
        date = f"{_PRICES_DATE} (genai-prices {version('genai-prices')})"
        what = " ".join([model.id, *(f"({value})" for value in self._context.values())])
        self.source = f"{name}'s list prices for {what} as of {date}"
        self._rates: dict[int, tuple[float, float]] = {}
        # Google publishes half price for flex, but for cache reads, and the list mostly lacks it.
        now = datetime.now(UTC)
        lacks_flex = service.tier == "flex" and self._at(now) == model.get_prices(now)
        self._factor = 0.5 if lacks_flex and provider == "google" else 1

    def cost(self, sent: float, cached: float, made: float, written: float = 0) -> float:
        prices = self._at(datetime.now(UTC))
        reads = _cost(prices, cached, cached, 0) if self._factor != 1 else 0
        return reads + (_cost(prices, sent, cached, made, written) - reads) * self._factor

    def highest_rates(self, sent: float) -> tuple[float, float]:
        size = 2 ** int(sent).bit_length()
        if size not in self._rates:
            now = datetime.now(UTC)
            day = [self._at(now + timedelta(minutes=minute)) for minute in range(0, 24 * 60, 30)]
            tables = {repr(prices): prices for prices in day}.values()
            inputs = (_cost(each, size, 0, 0, written) for each in tables for written in (0, size))
            outputs = (_cost(each, size, 0, size) - _cost(each, size, 0, 0) for each in tables)
            self._rates[size] = (
                max(inputs) * self._factor / size,
                max(outputs) * self._factor / size,
            )
        return self._rates[size]

    def of(self, service: Service) -> Prices | None:
        """A served model whose name is not listed is taken for the one that was asked for."""
        if not _listed(Service(service.model), self._provider):
            service = service._replace(model=self._service.model)
        return _listed(service, self._provider)

    def _at(self, time: datetime) -> "ModelPrice":
        return self._model.get_prices(time, self._context)


def prices_of(config: PlayerConfig) -> Prices | None:
    """The prices of the service that a player asks for, or None if they are unknown."""
    return own_prices(config) or _list_prices(config)


def own_prices(config: PlayerConfig) -> Prices | None:
    return None if config.input_price is None else OwnPrices(config)


def writes_to_a_cache(config: PlayerConfig) -> bool:
    return config.kind == "anthropic" or config.spec.startswith("inspect:anthropic/")


def may_report_costs(config: PlayerConfig) -> bool:
    """Whether a probe could bring a cost, as it does from OpenRouter and from some gateways."""
    if config.kind in _KINDS_WITHOUT_COSTS:
        return False
    return not f".{urlsplit(address_of(config).base_url).hostname}".endswith(_HOSTS_WITHOUT_COSTS)


def model_id(config: PlayerConfig) -> str:
    """Tells apart the models that have played under one name."""
    return identify(config.spec, config.gateway)[:8]


def _list_prices(config: PlayerConfig) -> ListPrices | None:
    """Finds list prices by the address, so a gateway or a server of one's own has none."""
    if config.kind not in MODEL_KINDS:
        return None
    address, service = address_of(config), Service.asked_by(config)
    url = address.base_url
    if "://" not in url:  # Inspect finds the address, and lets the environment name a gateway
        *providers, _ = address.model.upper().split("/")
        variables = [f"{providers[0]}_BASE_URL", f"{'_'.join(providers)}_BASE_URL"]
        gateways = map(os.environ.get, [*variables, "INSPECT_EVAL_MODEL_BASE_URL"])
        if not (url := next(filter(None, gateways), "")):
            return _listed(service, provider=providers[0].lower())
    return _listed(service, url=url) if url.startswith("https://") else None


@cache
def _listed(
    service: Service, provider: str | None = None, url: str | None = None
) -> ListPrices | None:
    """Looks up the prices at this provider or address, or with neither, at the model's maker."""
    from genai_prices import Usage, calc_price

    place: dict[str, Any] = {"provider_api_url": url} if url else {"provider_id": provider}
    try:
        found = calc_price(Usage(), service.model, **place)
    except LookupError:
        return None
    prices, standard = (
        ListPrices(found.provider.id, found.provider.name, found.model, each)
        for each in (service, Service(service.model))
    )
    rates = prices.highest_rates(1)
    # A faster service costs more. If the list shows no surcharge, it does not know the price.
    is_faster = service.is_fast or service.tier not in (None, "flex")
    if is_faster and rates == standard.highest_rates(1):
        return None
    # A model that is listed with no price, or a price of 0, is not known to stay free.
    return prices if all(rates) else None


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


class Pricing:
    """Prices one player's calls, and bounds the cost of its next one.

    Without prices, the costs that a provider reports bound the rates: a call's whole cost is at
    least that of its fresh input, and at least that of its output.
    """

    def __init__(self, config: PlayerConfig, prices: Prices | None) -> None:
        self.config, self.prices, self.model = config, prices, model_id(config)
        self.is_own = prices is not None and prices.source is None
        self._asked = Service.asked_by(config)
        # The service that is asked for, and all that were given. The dearest bounds the next call.
        self._services = {self._asked: prices}
        if prices and self._asked.tier == "flex":  # a server may ignore the request for it
            standard = self._asked._replace(tier=None)
            self._services[standard] = prices.of(standard)
        self._costs_nothing = prices is not None and not any(prices.highest_rates(1))
        self._reported_rates = inf, inf
        # Rises above 1 when the provider bills more than the rates explain.
        self._markup = 1.0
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

    def priced(self, call: Call) -> Call:
        """The call with its cost, where that can be known.

        A cost that the provider reports stands, unless it is 0 and the user gave prices: some
        gateways report 0 for every model that they have no price for.
        """
        is_told = call.cost is not None and (call.cost or call.listed or not self.is_own)
        if is_told or (prices := self._prices_for(call)) is None:
            return call
        if call.input_tokens is None or call.output_tokens is None:
            is_free = self._costs_nothing
            return replace(call, cost=0.0 if is_free else None, listed=is_free)
        cached, written = call.cached_tokens or 0, call.settings.get("cache_write_tokens", 0)
        cost = prices.cost(call.input_tokens, cached, call.output_tokens, written)
        source = {"list_prices": prices.source} if prices.source else {}
        return replace(call, cost=cost, listed=True, settings=call.settings | source)

    def cost_today(self, call: Call) -> float | None:
        """What an earlier call would cost now, if the user's prices or the tier have changed."""
        if not (call.listed and self.prices):
            return call.cost
        if call.settings.get("service_tier") != self.config.service_tier:
            facts = call.settings | {"served_tier": self._asked.tier or "default"}
            call = replace(call, settings=facts)
        elif not self.is_own:
            return call.cost
        return self.priced(replace(call, cost=None)).cost

    def repriced(self, bill: Bill, overwrite: bool) -> Bill:
        """An earlier request with its unknown sums filled in at these prices.

        With `overwrite`, the sums that were worked out from earlier prices are replaced too.
        """
        usage, terms = bill.usage, bill.terms
        if usage.listed and overwrite:
            facts = {name: fact for name, fact in usage.settings.items() if name != "list_prices"}
            usage = replace(usage, cost=None, listed=False, settings=facts)
        if not bill.is_lost:
            usage = self.priced(usage)
        reserved = terms.reserved
        if usage.cost is not None:
            reserved = None
        elif reserved is None or overwrite:
            reserved = 0.0 if self.is_free else None
            if terms.most_output is not None:
                reserved = self.expected(terms.most_input or 0, terms.most_output)
        return bill._replace(usage=usage, terms=terms._replace(reserved=reserved))

    def learn(self, call: Call) -> None:
        """Takes note of what a priced call cost."""
        sent, made, cost = call.input_tokens, call.output_tokens, call.cost
        if cost is None or call.listed:
            self._prices_for(call)
        if cost is None:
            return
        self._total, self._count = self._total + cost, self._count + 1
        self.dearest = max(self.dearest, cost)
        if call.listed or sent is None or made is None:
            return
        # One reply that came free, as from a gateway's cache, says nothing about the rates.
        if self.prices is None and cost:
            fresh, (per_input, per_output) = sent - (call.cached_tokens or 0), self._reported_rates
            self._reported_rates = (
                min(per_input, cost / fresh if fresh else inf),
                min(per_output, cost / made if made else inf),
            )
        if 0 < (explained := self._at_rates(sent, made)) < inf:
            self._markup = max(self._markup, cost / explained)

    def expected(self, sent: float, made: float) -> float | None:
        """The cost of one call of these tokens if none is cached, or None while that is unknown."""
        cost = self._at_rates(sent, made) * self._markup
        return cost if cost < inf else None

    def ceiling(self, sent: int, made: int | None) -> float | None:
        """The most that a call within these limits can cost, or None if nothing bounds it."""
        if self.is_free:
            return 0.0
        cost = None if made is None else self.expected(sent, made)
        return None if cost is None else max(cost, self.dearest)

    def terms(self, sent: int, made: int | None) -> Terms:
        return Terms(self.model, sent, made, self.ceiling(sent, made))

    def _prices_for(self, call: Call) -> Prices | None:
        if self.prices is None:
            return None
        service = self._asked.as_served(call)
        if service not in self._services:
            self._services[service] = self.prices.of(service)
        return self._services[service]

    def _at_rates(self, sent: float, made: float) -> float:
        most = 0.0
        for prices in self._services.values():
            per_input, per_output = prices.highest_rates(sent) if prices else self._reported_rates
            most = max(most, (sent and sent * per_input) + (made and made * per_output))
        return most


def reprice(folder: RunFolder, players: Sequence[PlayerConfig], overwrite: bool) -> None:
    """Stores the players' earlier requests as `Pricing.repriced` gives them."""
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
    pairs = ((old, pricing.repriced(old, overwrite)) for pricing, old in their_bills())
    amend(folder, (new for old, new in pairs if new != old))
