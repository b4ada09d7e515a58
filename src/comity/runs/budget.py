"""The hard limits of a run. They count everything in its folder, over all its resumptions."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from comity.errors import InputError
from comity.players.caller import DEFAULT_CONCURRENCY
from comity.players.config import PlayerConfig
from comity.providers.call import MAX_REPLY_TOKENS, Call, Halted, PlannedCall
from comity.runs.jobs import PROBE_PREFIX
from comity.runs.prices import Pricing, own_prices, prices_of
from comity.store.calls import request_count
from comity.store.folder import RunFolder
from comity.store.runs import player_configs
from comity.store.usage import Bill, Terms, bills

# The limit on a reply that a budget starts with, and that for a player that is set to reason.
MIN_REPLY_TOKENS, MIN_REASONING_TOKENS = 512, 4_096


class Limits(BaseModel):
    """How fast a run may go, and what stops it. A resumed run may have other limits."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    concurrency: Annotated[int, Field(ge=1, le=4096)] = DEFAULT_CONCURRENCY
    max_calls: Annotated[int, Field(ge=0, le=10**12)] | None = None
    budget: Annotated[float, Field(ge=0, le=1e9)] | None = None
    allow_model_change: bool = False
    # The prices of the folder's earlier calls were wrong, and today's take their place.
    reprice: bool = False


@dataclass(frozen=True, slots=True)
class Hold:
    """What is set aside for a request in flight: money, and the reply's length that it covers."""

    agent: str
    terms: Terms
    output_tokens: int | None


class Budget:
    """Counts requests and money, and sets aside the most that a request can cost before it goes."""

    def __init__(self, folder: RunFolder, limits: Limits, players: Sequence[PlayerConfig]) -> None:
        self.limits, self._folder = limits, folder
        earlier = {name: Pricing(c, own_prices(c)) for name, c in player_configs(folder).items()}
        playing = {config.name: Pricing(config, prices_of(config)) for config in players}
        self.pricings = earlier | playing
        self.requests, self.in_flight, self.spent = request_count(folder), 0, 0.0
        # Whether a limit has refused a request, and the most that such a request needed.
        self.is_reached, self.refused_hold = False, 0.0
        # Agents whose earlier calls were made at other prices than the user now gives.
        self.at_other_prices: set[str] = set()
        # Agents with a reply of unknown cost.
        self.unpriced: set[str] = set()
        # Those of them where it was more than an earlier run's probe.
        self._untold: set[str] = set()
        # Those of them where not even an upper bound on that cost is known.
        self._uncapped: set[str] = set()
        # What requests in flight hold, and what was held for those whose cost never came. Some
        # were lost before any price was known; each counts as its agent's most costly call.
        self._held = self._unconfirmed = 0.0
        self._unbounded: Counter[str] = Counter()
        # The longest reply of each model, which players of one model share.
        self._longest: Counter[str | None] = Counter()
        self._reasoners = {config.name for config in players if is_set_to_reason(config)}
        # Who gives its prices in code: `py:` agents, and the models that they call.
        self._in_code = {name for name, each in self.pricings.items() if each.config.kind == "py"}
        self._agents_models: set[tuple[str, str]] = set()
        self._settled = asyncio.Event()
        for bill in bills(folder):
            self._recount(bill, playing.get(bill.agent))

    @property
    def is_limited(self) -> bool:
        return self.limits.budget is not None or self.limits.max_calls is not None

    @property
    def committed(self) -> float:
        """What has been spent, and what may have been."""
        guessed = sum(self.pricings[name].dearest * n for name, n in self._unbounded.items())
        return self.spent + self._unconfirmed + guessed

    def open_account(self, account: str, agent: str, config: PlayerConfig) -> None:
        """Prices a model that a `py:` agent calls, which from now on counts as a player does.

        The folder's sums are counted already. Its bills still teach the model's rates, and bound
        the requests that were lost with nothing set aside.
        """
        pricing = self.pricings[account] = Pricing(config, prices_of(config))
        is_counted = (agent, pricing.model) in self._agents_models
        self._agents_models.add((agent, pricing.model))
        self._in_code.add(account)
        if is_set_to_reason(config):
            self._reasoners.add(account)
        for bill in bills(self._folder):
            if (bill.agent, bill.terms.model) != (agent, pricing.model):
                continue
            pricing.learn(bill.usage)
            if bill.is_lost and bill.terms.reserved is None and not is_counted:
                most = pricing.ceiling(bill.terms.most_input or 0, self._reply_limit(account))
                self._lose(account, most)

    def lacks_a_price(self, agent: str) -> bool:
        """Whether there is a budget, and nothing bounds the cost of this agent's next call."""
        return self.limits.budget is not None and self.pricings[agent].ceiling(1, 1) is None

    def awaits_a_cost(self, agent: str) -> bool:
        """Whether the budget has yet to see what any call of this agent cost."""
        pricing = self.pricings[agent]
        return self.limits.budget is not None and not (pricing.is_free or pricing.has_seen_a_cost)

    def refuse_unpriced(self, agents: Iterable[str]) -> None:
        """Raises if there is a budget, and these or earlier calls cannot be counted against it."""
        if self.limits.budget is None:
            return
        unbounded = filter(self.lacks_a_price, agents)
        if unknown := {*unbounded, *filter(self._is_uncountable, self.pricings)}:
            raise InputError(f"{self._unknown(min(unknown))}.")

    def hold(self, agent: str, planned: PlannedCall) -> Hold | None:
        """Counts a request, and sets money aside for it.

        Returns None if it must wait for requests in flight. Raises `Halted` if a limit is reached.
        """
        pricing, budget = self.pricings[agent], self.limits.budget
        if self._calls_left() < 1:
            self.is_reached = True
            raise Halted(f"all {self.limits.max_calls:,} calls are used")
        is_budgeted = budget is not None and not pricing.is_free
        if is_budgeted and self._is_uncountable(agent):
            raise Halted(self._unknown(agent))
        room = None
        if is_budgeted and not planned.output_tokens:
            room = max(self._reply_limit(agent), planned.min_output_tokens)
        terms = pricing.terms(planned.input_tokens, planned.output_tokens or room)
        if is_budgeted and not self._affords(terms.reserved, planned.is_probe):
            if self.in_flight:
                return None
            self.is_reached, self.refused_hold = True, max(self.refused_hold, terms.reserved or 0)
            raise Halted(f"the budget of ${budget:g} does not cover another call")
        self.requests += 1
        self.in_flight += 1
        self._held += terms.reserved or 0
        return Hold(agent, terms, room)

    async def next_settlement(self) -> None:
        self._settled.clear()
        await self._settled.wait()

    def settle(self, hold: Hold, call: Call | None, billed: bool = True) -> None:
        """Replaces a request's hold by its cost. If that is unknown, the hold counts as spent."""
        self.in_flight -= 1
        self._held = self._held - (hold.terms.reserved or 0) if self.in_flight else 0.0
        if call is not None:
            self.spent += call.cost or 0
            self._learn(hold.agent, call, hold.terms)
        elif billed:
            self._lose(hold.agent, hold.terms.reserved)
        self._settled.set()

    def give_more_room(self, hold: Hold) -> None:
        """Raises the limit on a model's replies, after one that did not fit this hold's."""
        model = hold.terms.model
        self._longest[model] = max(self._longest[model], hold.output_tokens or 0)

    def likely_cost(self, agent: str, calls: float, sent: float, made: float) -> float:
        """The cost of so many calls with these tokens in all, or of as many average calls."""
        pricing = self.pricings[agent]
        return calls * max(pricing.expected(sent / calls, made / calls) or 0, pricing.mean)

    def covers(self, calls: float, cost: float) -> bool:
        """Whether the limits leave room for this many calls at this cost."""
        return calls <= self._calls_left() and cost <= self._money_left()

    def _reply_limit(self, agent: str) -> int:
        """The tokens to allow a reply, for a player that sets no limit of its own."""
        least = MIN_REASONING_TOKENS if agent in self._reasoners else MIN_REPLY_TOKENS
        return min(MAX_REPLY_TOKENS, max(least, 3 * self._longest[self.pricings[agent].model]))

    def _affords(self, most: float | None, is_agents_probe: bool) -> bool:
        left = self._money_left()
        # Only a probe has no ceiling, since it is how the prices are learnt. So it waits until
        # nothing is in flight. An agent's probe cannot wait for that, as it comes in mid-run.
        if most is None:
            return left > self._held and (is_agents_probe or not self.in_flight)
        # A kill forfeits every hold, so no request joins those that hold half of what is left.
        return most <= left - self._held + 1e-12 and self._held <= left / 2

    def _calls_left(self) -> float:
        return inf if self.limits.max_calls is None else self.limits.max_calls - self.requests

    def _money_left(self) -> float:
        return inf if self.limits.budget is None else self.limits.budget - self.committed

    def _is_uncountable(self, agent: str) -> bool:
        """Whether no reply has had a cost, or one had neither a cost nor a bound on it."""
        never_tells = agent in self._untold and not self.pricings[agent].has_seen_a_cost
        return never_tells or agent in self._uncapped

    def _recount(self, stored: Bill, playing: Pricing | None) -> None:
        """Counts a request of an earlier run.

        If the user's prices have changed since, either they were wrong or the provider's have
        changed. The budget holds in both cases, since it counts the higher sum.
        """
        bill, agent = stored, stored.agent
        if playing and playing.is_own and playing.model == stored.terms.model:
            bill = playing.repriced(stored, overwrite=True)
            if bill.table == "calls" and bill.usage.cost != stored.usage.cost:
                self.at_other_prices.add(agent)
        usage, cost = bill.usage, stored.usage.cost
        sums = (cost, stored.terms.reserved, usage.cost, bill.terms.reserved)
        most = max((each for each in sums if each is not None), default=None)
        if cost is not None:
            self.spent += cost
            self._unconfirmed += (most or 0) - cost
            self._learn(agent, stored.usage if usage.cost is None else usage, bill.terms)
        elif bill.is_lost:
            if most is None and agent in self.pricings:  # it counts as if sent under a budget
                sent, made = bill.terms.most_input or 0, bill.terms.most_output
                most = self.pricings[agent].ceiling(sent, made or self._reply_limit(agent))
            self._lose(agent, most)
        elif bill.job.startswith(PROBE_PREFIX):
            self.unpriced.add(agent)
            self._lose(agent, most)
        else:
            self._learn(agent, stored.usage, bill.terms._replace(reserved=most))

    def _learn(self, agent: str, call: Call, terms: Terms) -> None:
        """Learns from a reply's length and cost. One of unknown cost keeps its hold."""
        self._longest[terms.model] = max(self._longest[terms.model], call.output_tokens or 0)
        if (pricing := self.pricings.get(agent)) and pricing.model == terms.model:
            pricing.learn(call)
            if call.cost is None:
                self._untold.add(agent)
        if call.cost is None:
            self.unpriced.add(agent)
            self._unconfirmed += terms.reserved or 0
            if terms.reserved is None:
                self._uncapped.add(agent)

    def _lose(self, agent: str, amount: float | None) -> None:
        self._unconfirmed += amount or 0
        if amount is None and agent in self.pricings:
            self._unbounded[agent] += 1

    def _unknown(self, agent: str) -> str:
        place = "comity.model()" if agent in self._in_code else "a config file"
        return (
            f"--budget cannot be kept, because the cost of {agent}'s calls is unknown: it has no "
            f"prices, or its replies report no usage. Set its input_price and output_price in "
            f"{place} (0 if it is free), or limit the run with --max-calls"
        )


def is_set_to_reason(config: PlayerConfig) -> bool:
    in_the_body = not {"thinking", "reasoning"}.isdisjoint(config.extra_body or ())
    return in_the_body or config.reasoning_effort not in (None, "none")
