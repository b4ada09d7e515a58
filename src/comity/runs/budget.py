"""The hard limits of a run. They count everything in its folder, over all its resumptions."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, ConfigDict, Field

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.providers.call import Call, PlannedCall
from comity.providers.outages import Halted
from comity.providers.rate_limit import DEFAULT_CONCURRENCY
from comity.runs.jobs import PROBE_PREFIX
from comity.runs.prices import Pricing, own_prices, prices_of
from comity.store.calls import request_count
from comity.store.folder import RunFolder
from comity.store.runs import player_configs
from comity.store.usage import Bill, Terms, bills

if TYPE_CHECKING:
    from comity.runs.estimate import Load

_NO_PRICE = (
    "Set its input_price and output_price in a config file (0 if it is free), or limit the run "
    "with --max-calls"
)


class Limits(BaseModel):
    """How fast a run may go, and what stops it. A resumed run may have other limits."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    concurrency: Annotated[int, Field(ge=1, le=4096)] = DEFAULT_CONCURRENCY
    max_calls: Annotated[int, Field(ge=0, le=10**12)] | None = None
    budget: Annotated[float, Field(ge=0, le=1e9)] | None = None
    allow_model_change: bool = False


@dataclass(frozen=True, slots=True)
class Hold:
    """What is set aside for a request in flight: money, and the reply's length that it covers."""

    agent: str
    terms: Terms
    output_tokens: int | None


class Budget:
    """A request is sent only once the most that it can cost has been set aside."""

    def __init__(self, folder: RunFolder, limits: Limits, players: Sequence[PlayerConfig]) -> None:
        self._limits = limits
        earlier = {name: Pricing(c, own_prices(c)) for name, c in player_configs(folder).items()}
        self._pricings = earlier | {c.name: Pricing(c, prices_of(c)) for c in players}
        self.requests, self.in_flight, self.spent = request_count(folder), 0, 0.0
        # Agents with a reply of unknown cost; those where that was not just an earlier probe; and
        # those where not even a limit to that cost is known.
        self.unpriced: set[str] = set()
        self._untold: set[str] = set()
        self._uncapped: set[str] = set()
        # What requests in flight hold, and what was held for those whose cost never came. Some
        # were lost before any price was known; each counts as the dearest call of its agent.
        self._held = self._unconfirmed = 0.0
        self._unbounded: Counter[str] = Counter()
        self._settled = asyncio.Event()
        for bill in bills(folder):
            self._recount(bill)

    @property
    def is_limited(self) -> bool:
        return self._limits.budget is not None or self._limits.max_calls is not None

    def priced(self, agent: str, call: Call) -> Call:
        return self._pricings[agent].priced(call) if agent in self._pricings else call

    def awaits_a_cost(self, agent: str) -> bool:
        """Whether the budget has yet to see what any call of this agent cost."""
        pricing = self._pricings[agent]
        return self._limits.budget is not None and not (pricing.is_free or pricing.has_seen_a_cost)

    def refuse_unpriced(self, agents: Sequence[str] = ()) -> None:
        """Raises if there is a budget, and these or earlier calls cannot be counted against it."""
        unbounded = (name for name in agents if self._pricings[name].ceiling(1, 1) is None)
        unknown = sorted({*unbounded, *filter(self._is_uncountable, self._pricings)})
        if self._limits.budget is not None and unknown:
            raise InputError(f"{_unknown(unknown[0])}.")

    def hold(self, agent: str, planned: PlannedCall) -> Hold | None:
        """None while requests in flight may yet leave enough. Raises `Halted` if they cannot."""
        if (hold := self._affordable(agent, planned)) is not None:
            self.requests += 1
            self.in_flight += 1
            self._held += hold.terms.reserved or 0
        return hold

    async def next_settlement(self) -> None:
        self._settled.clear()
        await self._settled.wait()

    def settle(self, hold: Hold, call: Call | None, billed: bool = True) -> None:
        """`call` is priced. A request that may have cost an unknown sum keeps its hold."""
        self.in_flight -= 1
        self._held = self._held - (hold.terms.reserved or 0) if self.in_flight else 0.0
        if call is not None:
            self._charge(hold.agent, call, hold.terms)
        elif billed:
            self._lose(hold.agent, hold.terms.reserved)
        self._settled.set()

    def give_more_room(self, hold: Hold) -> None:
        self._pricings[hold.agent].outgrew(hold.output_tokens or 0)

    def likely_cost(self, agent: str, load: "Load") -> float:
        pricing = self._pricings[agent]
        by_tokens = pricing.expected(load.input_tokens, load.output_tokens) or 0
        return max(by_tokens, pricing.mean * load.calls)

    def covers(self, calls: float, cost: float) -> bool:
        return calls <= self._calls_left() and cost <= self._money_left()

    def _affordable(self, agent: str, planned: PlannedCall) -> Hold | None:
        pricing, budget = self._pricings[agent], self._limits.budget
        if self._calls_left() < 1:
            raise Halted(f"all {self._limits.max_calls} calls are used. Raise --max-calls")
        if budget is None or pricing.is_free:
            return Hold(agent, pricing.terms(planned.input_tokens, planned.output_tokens), None)
        if self._is_uncountable(agent):
            raise Halted(_unknown(agent))
        room = None if planned.output_tokens else pricing.room
        terms = pricing.terms(planned.input_tokens, planned.output_tokens or room)
        most, left = terms.reserved, self._money_left()
        # Only a probe has no ceiling. It is how the prices are learnt, and it goes alone.
        fits = (
            left > 0 and not self.in_flight if most is None else most <= left - self._held + 1e-12
        )
        if fits:
            return Hold(agent, terms, room)
        if self.in_flight:
            return None
        dearer = f", and {agent}'s next call may cost ${most:.4g}" if most else ""
        raise Halted(
            f"${max(left, 0):.4g} of the ${budget:g} budget is left{dearer}. Raise --budget"
        )

    def _calls_left(self) -> float:
        return inf if self._limits.max_calls is None else self._limits.max_calls - self.requests

    def _money_left(self) -> float:
        if self._limits.budget is None:
            return inf
        guessed = sum(self._pricings[name].dearest * n for name, n in self._unbounded.items())
        return self._limits.budget - self.spent - self._unconfirmed - guessed

    def _is_uncountable(self, agent: str) -> bool:
        """A reply here and there may lack its usage. If all do, every figure would be a guess."""
        never_tells = agent in self._untold and not self._pricings[agent].has_seen_a_cost
        return never_tells or agent in self._uncapped

    def _recount(self, bill: Bill) -> None:
        agent, terms, pricing = bill.agent, bill.terms, self._pricings.get(bill.agent)
        if bill.is_lost:
            amount = terms.reserved
            if amount is None and pricing:  # it had no limit, so it counts as if under a budget
                amount = pricing.ceiling(terms.most_input or 0, terms.most_output or pricing.room)
            self._lose(agent, amount)
        elif bill.usage.cost is None and bill.job.startswith(PROBE_PREFIX):
            self.unpriced.add(agent)
            self._lose(agent, terms.reserved)
        else:
            self._charge(agent, bill.usage, terms)

    def _charge(self, agent: str, call: Call, terms: Terms) -> None:
        if (pricing := self._pricings.get(agent)) and pricing.model == terms.model:
            pricing.learn(call)
            if call.cost is None:
                self._untold.add(agent)
        if call.cost is None:
            self.unpriced.add(agent)
            self._unconfirmed += terms.reserved or 0
            if terms.reserved is None:
                self._uncapped.add(agent)
        self.spent += call.cost or 0

    def _lose(self, agent: str, amount: float | None) -> None:
        self._unconfirmed += amount or 0
        if amount is None and agent in self._pricings:
            self._unbounded[agent] += 1


def _unknown(agent: str) -> str:
    return (
        f"--budget cannot be kept, because the cost of {agent}'s calls is unknown: it has no "
        f"prices, or its replies report no usage. {_NO_PRICE}"
    )
