"""What a player's calls cost, and the most that its next one can cost."""

from dataclasses import replace
from math import inf

from comity.players.config import PlayerConfig
from comity.providers.call import Call
from comity.providers.retry import MAX_REPLY_TOKENS
from comity.runs.costs.prices import Prices
from comity.seeds import identify
from comity.store.bills import Terms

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
