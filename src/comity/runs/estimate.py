"""Estimates what is left of a run, without a call.

Bots rehearse each shape of job, which gives a seat's calls and the length of its prompts. Once the
folder holds a player's calls, their real size and cost correct the rehearsal.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from decimal import ROUND_UP, Context, Decimal
from functools import cached_property
from itertools import chain, islice
from math import ceil, inf, sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import Self

from comity.exam.cast import CAST_PREFIX
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.runs.budget import MIN_REPLY_TOKENS, Budget, Limits, is_set_to_reason
from comity.runs.jobs import PROBE_PREFIX, Census, Job, Work
from comity.runs.prices import Pricing, prices_of, writes_to_a_cache
from comity.runs.rehearsal import CHARS_PER_TOKEN, Load, Rehearsals
from comity.runs.resume import own_folder
from comity.runs.settling import FEWEST_RESULTS
from comity.store.folder import RunFolder
from comity.store.records import record_ids, replies_of_unfinished
from comity.store.usage import bills

# What a reasoning model is taken to think before each reply, until its real replies are known.
THINKING_TOKENS = 1_000
# More jobs than this are estimated from a sample, which holds one whole exam for each player.
_MOST_COUNTED, _SAMPLE_A_PLAYER = 2_000, 160
# A folder may hold other runs' jobs too, so the search ends this far past the last job found.
_MOST_AHEAD = 50_000
# A suggested limit is this many times the estimate, to allow for retries and long matches.
_HEADROOM = 1.2
# It also allows this many standard errors, since a few jobs of mixed sizes say little of the rest.
_STANDARD_ERRORS = 2
# With fewer finished jobs than this, a player's unfinished ones also count toward its usual length.
_ENOUGH_JOBS = 2


@dataclass(frozen=True, slots=True)
class CostEstimate:
    """What is left for one player. None is unknown.

    `cached_cost` is the cost if the provider caches every repeated token, and `thinking_cost` that
    if the model reasons before each reply. `measured_calls` is how many stored calls it rests on.
    """

    agent: str
    jobs: int
    calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cached_cost: float | None
    thinking_cost: float | None
    list_prices: str | None = None
    measured_calls: int = 0


@dataclass(slots=True)
class _Used:
    """What a player's stored replies really took. A `py:` agent's are those of its models."""

    # The replies in finished jobs, those in begun ones, and all those that reported their tokens.
    finished: Load = field(default_factory=Load)
    begun: Load = field(default_factory=Load)
    told: Load = field(default_factory=Load)
    replies: int = 0
    # The cost of `told` at today's prices, and the sum set aside for replies of unknown cost.
    paid: float = 0
    held: float = 0
    # How many of a `py:` agent's calls have no cost.
    unpriced: int = 0
    # The tokens of each finished job.
    sizes: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def relative_error(self) -> float:
        """The standard error of a finished job's mean size, as a share of that mean."""
        sizes = self.sizes.values()
        if len(sizes) < 2 or not any(sizes):
            return 0
        return stdev(sizes) / fmean(sizes) / sqrt(len(sizes))


@dataclass(frozen=True)
class Done:
    """What a folder holds of a run. `begun` counts each agent's stored replies in a job."""

    finished: list[Job] = field(default_factory=list)
    begun: list[tuple[Job, Mapping[str, int]]] = field(default_factory=list)
    requests: int = 0
    committed: float = 0.0
    used: Mapping[str, _Used] = field(default_factory=dict)
    pricings: Mapping[str, Pricing] = field(default_factory=dict)

    @cached_property
    def results(self) -> Counter[str]:
        """How many finished jobs each player has."""
        return Counter(name for job in self.finished for name in job.agents)

    def pricing(self, config: PlayerConfig) -> Pricing:
        return self.pricings.get(config.name) or Pricing(config, prices_of(config))


async def estimate(work: Work, done: Done | None = None) -> list[CostEstimate]:
    """Estimates what is left for each player, without listing a long plan."""
    done, rehearsals = done or Done(), Rehearsals()
    jobs, unfinished = await _loads(work, _left(work, done.finished), rehearsals)
    _, finished = await _loads(work, _by_shape(done.finished, 1), rehearsals)
    begun = await _begun_loads(work, done, rehearsals)
    estimates = []
    for config in work.players:
        name, used = config.name, done.used.get(config.name, _Used())
        # A long plan is only sampled, so a player that has finished may come out below nothing.
        if (count := max(0, round(jobs[name]))) == 0 or config.kind in ("bot", "human"):
            estimates.append(CostEstimate(name, count, 0, 0, 0, 0, 0, 0))
            continue
        real, rehearsed = used.finished, finished[name]
        # No rehearsal can tell what a `py:` agent will ask: only its finished matches can.
        if config.kind == "py" and (used.told if work.branches_of else real).calls:
            left = unfinished[name].scaled(real, rehearsed)
            estimates.append(_as_so_far(name, count, left, used))
            continue
        if done.results[name] < _ENOUGH_JOBS:
            real, rehearsed = real.plus(used.begun, 1), rehearsed.plus(begun[name], 1)
        left = _still_to_come(unfinished[name].scaled(real, rehearsed), used, count)
        estimates.append(_priced(done.pricing(config), count, left, used))
    return estimates


def _as_so_far(agent: str, jobs: int, load: Load, used: _Used) -> CostEstimate:
    """Prices a `py:` agent's load at its mean cost a token, since it may call several models."""
    told = used.told
    load = replace(load, output_tokens=load.calls * told.mean.output_tokens)
    times = load.tokens / told.tokens if told.tokens else load.calls / told.calls
    cost = None if used.unpriced else used.paid * times
    calls, sent, made = map(round, (load.calls, load.input_tokens, load.output_tokens))
    return CostEstimate(agent, jobs, calls, sent, made, cost, cost, cost, None, round(told.calls))


def _still_to_come(whole: Load, used: _Used, jobs: int) -> Load:
    """The load of the unfinished jobs minus their stored calls, with replies of the real length."""
    if not whole.calls:
        return whole
    calls = max(jobs, whole.calls - used.begun.calls)
    # A conversation grows, so the calls that are left are no shorter than the average.
    sent = max(whole.input_tokens - used.begun.input_tokens, calls * whole.mean.input_tokens)
    repeated = sent * whole.repeated_tokens / (whole.input_tokens or 1)
    replies = used.told if used.told.calls else whole
    return Load(calls, sent, repeated, calls * replies.mean.output_tokens)


def _priced(pricing: Pricing, jobs: int, load: Load, used: _Used) -> CostEstimate:
    config = pricing.config
    if config.kind not in MODEL_KINDS:
        tasks = round(load.calls) if config.kind == "a2a" else None
        free = 0 if pricing.is_free else None
        return CostEstimate(config.name, jobs, tasks, None, None, free, free, free)
    thinking = load
    if not used.told.calls and config.reasoning_effort != "none":
        reply = min(load.mean.output_tokens + THINKING_TOKENS, config.max_tokens or inf)
        thinking = replace(load, output_tokens=load.calls * reply)
        load = thinking if is_set_to_reason(config) else load
    cost, thinking_cost = _cost(pricing, load), _cost(pricing, thinking)
    cached = _cost(pricing, load, cached=True) if pricing.prices else cost
    if pricing.prices is None and not used.paid:  # a probe's cost says too little of the rates
        cost = cached = thinking_cost = None
    elif used.paid and cost and cached and (at_full_price := _cost(pricing, used.told)):
        # The real bills include what caching saves, and whatever a provider adds.
        cost = thinking_cost = cost * used.paid / at_full_price
        cached = min(cached, cost)
    calls, sent, made = map(round, (load.calls, load.input_tokens, load.output_tokens))
    source = pricing.prices.source if pricing.prices else None
    costs, measured = (cost, cached, thinking_cost), round(used.told.calls)
    return CostEstimate(config.name, jobs, calls, sent, made, *costs, source, measured)


def _cost(pricing: Pricing, load: Load, cached: bool = False) -> float | None:
    """Prices a load as so many average calls, since a long prompt may have dearer rates."""
    _, sent, repeated, made = astuple(load.mean)
    if pricing.prices is None:
        each = pricing.expected(sent, made)
    elif cached:
        written = sent - repeated if writes_to_a_cache(pricing.config) else 0
        each = pricing.prices.cost(sent, repeated, made, written)
    else:
        each = pricing.prices.cost(sent, 0, made)
    return None if each is None else each * load.calls


class CostForecast:
    """Compares the estimate of a run with its limits."""

    def __init__(self, work: Work, done: Done, estimates: Sequence[CostEstimate]) -> None:
        self.work, self.done, self.estimates = work, done, estimates
        self.jobs_left = work.total - len(done.finished)
        # These sums leave out the players whose calls or costs are unknown.
        self.calls = sum(each.calls or 0 for each in estimates)
        self.cost = sum(each.cost or 0 for each in estimates)
        self.thinking_cost = sum(each.thinking_cost or 0 for each in estimates)
        self.knows_calls = all(each.calls is not None for each in estimates)
        self.knows_cost = all(each.cost is not None for each in estimates)
        self._ranked = [each for each in estimates if not each.agent.startswith(CAST_PREFIX)]

    @classmethod
    async def of(cls, work: Work, done: Done) -> Self:
        return cls(work, done, await estimate(work, done))

    def share_within(self, limits: Limits, cost: float) -> float:
        """The share of what is left that the limits cover, if all of it costs this much."""
        shares = [1.0]
        if limits.budget is not None and cost:
            shares.append((limits.budget - self.done.committed) / cost)
        if limits.max_calls is not None and self.calls:
            shares.append((limits.max_calls - self.done.requests) / self.calls)
        return max(0, min(shares))

    def fewest_results(self, share: float) -> float:
        """The jobs of the player with the fewest, once this share of what is left is played."""
        return min(self.done.results[each.agent] + share * each.jobs for each in self._ranked)

    def too_small(self, budget: float | None) -> str | None:
        """Says why a budget buys no ranking at all, even with caching, if that is so."""
        lacking = (
            (FEWEST_RESULTS - self.done.results[each.agent]) / each.jobs
            for each in self._ranked
            if each.jobs
        )
        share = min(1, max(lacking, default=0))
        least = share * sum(each.cached_cost or 0 for each in self.estimates)
        if self.work.branches_of or budget is None:
            return None
        if least <= 0 or self.done.committed + least <= budget:
            return None
        can_tell = self.knows_cost and not self.work.following
        whole = f", or to {self.budget_to_finish()} for the whole run" if can_tell else ""
        return (
            f"The budget of ${budget:g} is too small for any ranking. Each player needs "
            f"{FEWEST_RESULTS} {self.work.unit}, so raise --budget to at least "
            f"${self.budget_for(share):f}{whole}."
        )

    def budget_for(self, share: float, refused_hold: float = 0) -> Decimal:
        """The budget that would play this share of what is left, with room for the last hold."""
        cost, last_hold = self.cost, refused_hold
        for config, each in zip(self.work.players, self.estimates, strict=True):
            if each.calls and each.input_tokens:
                used = self.done.used.get(each.agent, _Used())
                if not self.work.branches_of:  # the record tells each branch's size
                    cost += (each.cost or 0) * _STANDARD_ERRORS * used.relative_error
                cost += each.calls * used.held / max(1, used.replies)
                # A hold allows a token for each byte, and three times the longest reply.
                sent = CHARS_PER_TOKEN * each.input_tokens / each.calls
                made = max(MIN_REPLY_TOKENS, 3 * (each.output_tokens or 0) / each.calls)
                hold = self.done.pricing(config).expected(sent, config.max_tokens or made)
                last_hold = max(last_hold, hold or 0)
        return _rounded_up(self.done.committed + _HEADROOM * share * cost + last_hold)

    def budget_to_finish(self, refused_hold: float = 0) -> str:
        """Says "about $12", or "at least $12" if some player's cost is left out of it."""
        return f"{_about(self.knows_cost)} ${self.budget_for(1, refused_hold):f}"

    def higher_limits(self, limits: Limits, refused_hold: float = 0) -> str:
        """Says which limits would finish the run, as in "--budget to about $12"."""
        advice = []
        if limits.budget is not None and self.budget_for(1, refused_hold) > limits.budget:
            needed = self.budget_to_finish(refused_hold)
            advice.append(f"--budget to {needed}" if self.cost else "--budget")
        # The probes may be still to come.
        calls = self.done.requests + len(self.work.players) + _HEADROOM * self.calls
        if limits.max_calls is not None and calls > limits.max_calls:
            advice.append(f"--max-calls to {_about(self.knows_calls)} {ceil(_rounded_up(calls))}")
        return " and ".join(advice)


def _about(is_whole: bool) -> str:
    return "about" if is_whole else "at least"


async def _loads(
    work: Work, census: Census, rehearsals: Rehearsals
) -> tuple[dict[str, float], dict[str, Load]]:
    """Each player's count of these jobs, and what it uses in them."""
    configs = {config.name: config for config in work.players}
    jobs: dict[str, float] = defaultdict(float)
    loads: dict[str, Load] = defaultdict(Load)
    for job, seats in census:
        for name, count in seats.items():
            jobs[name] += count
            if configs[name].kind != "bot":
                loads[name] = loads[name].plus(await rehearsals.load(job, configs[name]), count)
    return jobs, loads


async def _begun_loads(work: Work, done: Done, rehearsals: Rehearsals) -> dict[str, Load]:
    """What each player's stored replies in unfinished jobs take in a rehearsal."""
    configs = {config.name: config for config in work.players}
    loads: dict[str, Load] = defaultdict(Load)
    for job, replies in done.begun:
        for name, calls in replies.items():
            loads[name] = loads[name].plus(await rehearsals.load(job, configs[name], calls), 1)
    return loads


def _rounded_up(number: float) -> Decimal:
    """Rounds up to two significant digits."""
    return Context(prec=2, rounding=ROUND_UP).create_decimal(number)


def _left(work: Work, finished: Sequence[Job]) -> Census:
    """Counts the unfinished jobs by shape: one by one if they are few, or else from a sample."""
    size = _SAMPLE_A_PLAYER * len(work.players)
    if (left := work.total - len(finished)) <= max(size, _MOST_COUNTED):
        ids = {job.id for job in finished}
        return _by_shape((job for job in work.jobs() if job.id not in ids), 1) if left else ()
    sample = islice(work.jobs(), size)
    whole = work.census() if work.census else _by_shape(sample, work.total / size)
    return chain(whole, _by_shape(finished, -1))


def _by_shape(jobs: Iterable[Job], scale: float) -> Census:
    examples: dict[Hashable, Job] = {}
    seats: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        examples.setdefault(job.shape, job)
        seats[job.shape].update(job.agents)
    for shape, job in examples.items():
        yield job, {name: count * scale for name, count in seats[shape].items()}


def done_in(path: Path, work: Work) -> Done:
    """Reads what the folder at this path holds of a run. That of another run is refused."""
    with own_folder(path, work) as folder:
        if folder is None:
            return Done()
        return done_so_far(folder, work, Budget(folder, Limits(), work.players))


def done_so_far(folder: RunFolder, work: Work, budget: Budget) -> Done:
    """Finds the run's finished and begun jobs in an open folder, and what their calls took."""
    records, replies = record_ids(folder), replies_of_unfinished(folder)
    replies = {job: each for job, each in replies.items() if not job.startswith(PROBE_PREFIX)}
    # A stateful player is sent every request again.
    stateful = {config.name for config in work.players if config.remembers}
    finished: list[Job] = []
    begun: list[tuple[Job, Mapping[str, int]]] = []
    last_found = 0
    for place, job in enumerate(work.jobs()):
        if not (records or replies) or place - last_found > _MOST_AHEAD:
            break
        if job.id in records:
            records.remove(job.id)
            finished.append(job)
            last_found = place
        elif stored := replies.pop(job.id, None):
            if replayed := {name: n for name, n in stored.items() if name not in stateful}:
                begun.append((job, replayed))
            last_found = place
    done = Done(finished, begun, budget.requests, budget.committed, pricings=budget.pricings)
    return replace(done, used=_used(folder, done))


def _used(folder: RunFolder, done: Done) -> dict[str, _Used]:
    """Sums each player's stored replies. Another model's under the same name are left out."""
    finished = {job.id for job in done.finished}
    begun = {(job.id, name) for job, replies in done.begun for name in replies}
    by_player: dict[str, _Used] = defaultdict(_Used)
    for bill in bills(folder):
        pricing, call = done.pricings.get(bill.agent), bill.usage
        is_in_play = bill.table == "calls" and not bill.job.startswith(PROBE_PREFIX)
        if not (is_in_play and pricing):
            continue
        used = by_player[bill.agent]
        load = Load(1, call.input_tokens or 0, 0, call.output_tokens or 0)
        if bill.job in finished:
            used.sizes[bill.job] += load.tokens
        if pricing.config.kind == "py":
            used.finished = used.finished.plus(load, bill.job in finished)
            used.told = used.told.plus(load, 1)
            used.paid += call.cost or 0
            used.unpriced += call.cost is None
        if pricing.model != bill.terms.model:
            continue
        used.replies += 1
        if call.input_tokens is not None and call.output_tokens is not None:
            used.told = used.told.plus(load, 1)
            used.paid += pricing.cost_today(call) or 0
        elif call.cost is None:
            used.held += bill.terms.reserved or 0
        if bill.job in finished:
            used.finished = used.finished.plus(load, 1)
        elif (bill.job, bill.agent) in begun:
            used.begun = used.begun.plus(load, 1)
    return by_player
