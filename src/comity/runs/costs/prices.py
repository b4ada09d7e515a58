"""A model's prices: the user's own, or else list prices from the data that genai-prices bundles."""

import re
from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from comity.players.addresses import address_of
from comity.players.config import MODEL_KINDS, PlayerConfig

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
