"""What a run will take, found by rehearsing each shape of job with bots."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from decimal import ROUND_UP, Context, Decimal
from itertools import chain, islice
from math import ceil
from pathlib import Path

from comity.bots import ARENA_BOTS
from comity.games import game_of
from comity.games.base import LAST_ROUND
from comity.market import Market
from comity.match import AnyRequest, MarketRequest, Reply, Request
from comity.players.base import Player, Seat
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.providers.journal import Journal
from comity.runs.arena import MatchJob
from comity.runs.budget import Budget, Limits
from comity.runs.jobs import PROBE_PREFIX, Census, Job, Work
from comity.runs.prices import Pricing, prices_of, writes_to_a_cache
from comity.store.folder import DATABASE, EmptyFolder, RunFolder, reading
from comity.store.records import record_ids, replies_of_unfinished
from comity.store.runs import refuse_other_run
from comity.store.usage import bills
from comity.text.prompts import prompt_set

CHARS_PER_TOKEN = 4
REPLY_TOKENS = 150
_MESSAGE_CHARS = 250
# Games can end early. Between them, these bots keep every game going to its last round.
_STAND_INS = ("cooperator", "stubborn")
_SAMPLE = 2_000
_LENGTHS, _SEEDS_A_LENGTH = 6, 40
# A folder may hold other runs' jobs too. No run gets this far past its last stored one.
_MOST_AHEAD = 50_000
# What is added to an estimate of the limit that would finish a run, for retries and long matches.
_MARGIN = 1.2


@dataclass(frozen=True, slots=True)
class Load:
    """What a player uses. Tokens that repeat the seat's last request may be cached."""

    calls: float = 0
    input_tokens: float = 0
    repeated_tokens: float = 0
    output_tokens: float = 0

    def plus(self, other: "Load", times: float) -> "Load":
        return Load(*(getattr(self, k) + getattr(other, k) * times for k in self.__slots__))

    def scaled(self, real: "Load", rehearsed: "Load") -> "Load":
        """Each part times the ratio of `real` to `rehearsed`, where both have some of it."""
        parts = zip(astuple(self), astuple(real), astuple(rehearsed), strict=True)
        return Load(*(own * new / old if new and old else own for own, new, old in parts))


@dataclass(frozen=True, slots=True)
class CostEstimate:
    """None is unknown. `cached_cost` is the cost if the provider caches every repeated token."""

    agent: str
    jobs: int
    calls: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cached_cost: float | None
    list_prices: str | None = None


@dataclass(frozen=True)
class Done:
    """What a folder holds of a run. `begun` counts each agent's stored replies in a job."""

    finished: list[Job] = field(default_factory=list)
    begun: list[tuple[Job, Mapping[str, int]]] = field(default_factory=list)
    requests: int = 0
    committed: float = 0.0


@dataclass(slots=True)
class _Script:
    """What one seat was asked. An A2A agent gets `extra_tasks` more messages than a model."""

    briefing: int
    prompts: list[int]
    extra_tasks: int = 2
    # By call, the messages in its reply after the first.
    more_messages: Counter[int] = field(default_factory=Counter)

    def load(self, config: PlayerConfig, calls: int | None = None) -> Load:
        """What this player would use in the seat, or in a model's first `calls` there."""
        if config.kind not in MODEL_KINDS:
            return Load(len(self.prompts) + self.extra_tasks if config.kind == "a2a" else 0)
        size = (self.briefing + len(config.system_prompt or "")) / CHARS_PER_TOKEN
        sent = last = made = 0.0
        for call, chars in enumerate(prompts := self.prompts[:calls]):
            reply = REPLY_TOKENS + self.more_messages[call] * _MESSAGE_CHARS / CHARS_PER_TOKEN
            reply = min(reply, config.max_tokens or reply)
            last = size + chars / CHARS_PER_TOKEN
            sent, size, made = sent + last, last + reply, made + reply
        return Load(len(prompts), sent, sent - last, made)


class _StandIn(Player, Seat):
    """Plays as a bot does, but uses every turn, and notes how long a model's prompts would have been."""

    def __init__(self, bot: str) -> None:
        super().__init__(PlayerConfig.parse(f"bot:{bot}"))
        self.script = _Script(0, [])
        self.saw_the_last_round = True

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        self._prompts = prompt_set("arena" if market is None else "market")
        return self

    async def reply(self, request: AnyRequest) -> Reply:
        script, prompts, previous = self.script, self._prompts, self._prompts.previous
        if isinstance(request, Request) and previous and previous.covers(request):
            script.extra_tasks += 1  # a model has answered it already
            script.more_messages[len(script.prompts) - 1] += request.kind == "chat"
            return self._played(request)
        script.briefing = script.briefing or len(prompts.briefing(request))
        script.prompts.append(len(prompts.prompt(request)))
        prompts.answered(request)
        if isinstance(request, MarketRequest):
            return Reply(action={"action_type": "OBSERVE"})
        view = request.view
        unseen = request.messages[len(previous.messages) if previous else 0 :]
        heard = [message.text for message in unseen if message.sender != view.me]
        script.prompts[-1] += sum(_MESSAGE_CHARS - len(text) for text in heard)
        script.extra_tasks += previous is not None and previous.view.played < view.played
        script.extra_tasks += len(request.prediction_forms) - 1 if request.kind == "predict" else 0
        self.saw_the_last_round = view.round >= (game_of(view).earliest_end or view.rounds)
        return self._played(request)

    def _played(self, request: Request) -> Reply:
        reply = ARENA_BOTS[self.name].reply(request)
        return replace(reply, text=reply.text or "Hello.") if request.lap else reply


class Rehearsals:
    """Plays each shape of job once with bots, to find what a seat in it uses."""

    def __init__(self) -> None:
        self._scripts: dict[Hashable, list[_Script]] = {}
        self._loads: dict[tuple[Hashable, str, int | None], Load] = {}

    async def load(self, job: Job, config: PlayerConfig, calls: int | None = None) -> Load:
        """What one seat uses in a job of this shape, at full length or at the mean secret one."""
        key = (job.shape, config.name, calls)
        if key not in self._loads:
            if job.shape not in self._scripts:
                self._scripts[job.shape] = [await _rehearse(each) for each in _typical(job)]
            scripts, mean = self._scripts[job.shape], Load()
            for script in scripts:
                mean = mean.plus(script.load(config, calls), 1 / len(scripts))
            self._loads[key] = mean
        return self._loads[key]


def _typical(job: Job) -> Sequence[Job]:
    """The job itself; or, where the last round is dealt in secret, some of every length."""
    if not isinstance(job, MatchJob) or job.spec.rules.earliest_end is None:
        return [job]
    specs = [replace(job.spec, seed=seed) for seed in range(_LENGTHS * _SEEDS_A_LENGTH)]
    specs.sort(key=lambda spec: spec.secrets(spec.names())[LAST_ROUND])
    return [replace(job, spec=spec) for spec in specs[_SEEDS_A_LENGTH // 2 :: _SEEDS_A_LENGTH]]


async def _rehearse(job: Job) -> _Script:
    scripts = []
    for bot in _STAND_INS:
        seat = _StandIn(bot)
        seats = [seat, *(_StandIn(bot) for _ in job.agents[1:])]
        await job.play(seats, [Journal()] * len(seats))
        scripts.append(seat.script)
        if seat.saw_the_last_round:
            break
    return max(scripts, key=lambda script: len(script.prompts))


async def estimate(work: Work, done: Done | None = None) -> list[CostEstimate]:
    """What is left for each player, without a call and without listing a long plan."""
    done, rehearsals = done or Done(), Rehearsals()
    jobs, loads = await _loads(work, _left(work, done.finished), rehearsals)
    begun = await _begun_loads(work, done, rehearsals)
    # A long plan is only sampled, so a player that has finished may come out below nothing.
    return [
        _priced(config, round(jobs[config.name]), loads[config.name].plus(begun[config.name], -1))
        if round(jobs[config.name]) > 0
        else CostEstimate(config.name, 0, 0, 0, 0, 0, 0)
        for config in work.players
    ]


async def limits_to_finish(
    folder: RunFolder, work: Work, players: Mapping[str, Player], budget: Budget
) -> str:
    """Says which limits would finish a run, as in "--budget to about $12".

    What is left is scaled by how the stored calls compare with their own rehearsal.
    """
    done, rehearsals = _done(folder, work, players, budget), Rehearsals()
    _, unfinished = await _loads(work, _left(work, done.finished), rehearsals)
    _, finished = await _loads(work, _by_shape(done.finished, 1), rehearsals)
    begun = await _begun_loads(work, done, rehearsals)
    used, paid = _answered(folder, done)
    calls = cost = last_hold = 0.0
    for name, load in unfinished.items():
        rehearsed, pricing = finished[name].plus(begun[name], 1), budget.pricings[name]
        left = load.plus(begun[name], -1).scaled(used[name], rehearsed)
        if left.calls > 0:
            # Caching makes calls cheaper than their tokens at full price.
            at_full_price = _at_full_price(pricing, used[name])
            discount = paid[name] / at_full_price if at_full_price else 1
            calls, cost = calls + left.calls, cost + _at_full_price(pricing, left) * discount
            most_sent = CHARS_PER_TOKEN * left.input_tokens / left.calls
            last_hold = max(last_hold, pricing.expected(most_sent, 0) or 0)
    needed_calls = budget.requests + len(work.players) + _MARGIN * calls  # probes may be to come
    needed_sum = budget.committed + _MARGIN * cost + budget.refused_hold + last_hold
    limits, advice = budget.limits, []
    if limits.budget is not None and needed_sum >= limits.budget:
        amount = _rounded_up(needed_sum)
        advice.append(f"--budget to about ${amount:f}" if cost else "--budget")
    if limits.max_calls is not None and needed_calls > limits.max_calls:
        advice.append(f"--max-calls to about {ceil(_rounded_up(needed_calls))}")
    return " and ".join(advice)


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


def _answered(folder: RunFolder, done: Done) -> tuple[dict[str, Load], dict[str, float]]:
    """What each player's stored replies in these jobs really used and cost."""
    seats = {(job.id, name) for job in done.finished for name in job.agents}
    seats.update((job.id, name) for job, replies in done.begun for name in replies)
    used: dict[str, Load] = defaultdict(Load)
    paid: dict[str, float] = defaultdict(float)
    for bill in bills(folder):
        if bill.table == "calls" and (bill.job, bill.agent) in seats:
            call, terms = bill.usage, bill.terms
            sent, made = call.input_tokens or terms.most_input, call.output_tokens
            used[bill.agent] = used[bill.agent].plus(Load(1, sent or 0, 0, made or 0), 1)
            paid[bill.agent] += call.cost or terms.reserved or 0
    return used, paid


def _at_full_price(pricing: Pricing, load: Load) -> float:
    calls = max(1, load.calls)
    return calls * (pricing.expected(load.input_tokens / calls, load.output_tokens / calls) or 0)


def _rounded_up(number: float) -> Decimal:
    """Rounds up to two significant digits."""
    return Context(prec=2, rounding=ROUND_UP).create_decimal(number)


def _left(work: Work, finished: Sequence[Job]) -> Census:
    if (left := work.total - len(finished)) <= _SAMPLE:
        ids = {job.id for job in finished}
        return _by_shape((job for job in work.jobs() if job.id not in ids), 1) if left else ()
    sample = islice(work.jobs(), _SAMPLE)
    whole = work.census() if work.census else _by_shape(sample, work.total / _SAMPLE)
    return chain(whole, _by_shape(finished, -1))


def _by_shape(jobs: Iterable[Job], scale: float) -> Census:
    examples: dict[Hashable, Job] = {}
    seats: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        examples.setdefault(job.shape, job)
        seats[job.shape].update(job.agents)
    for shape, job in examples.items():
        yield job, {name: count * scale for name, count in seats[shape].items()}


def _priced(config: PlayerConfig, jobs: int, load: Load) -> CostEstimate:
    if config.kind == "bot":
        return CostEstimate(config.name, jobs, 0, 0, 0, 0, 0)
    prices = prices_of(config)
    if config.kind not in MODEL_KINDS:
        calls = round(load.calls) if config.kind == "a2a" else None
        cost = 0 if Pricing(config, prices).is_free else None
        return CostEstimate(config.name, jobs, calls, None, None, cost, cost)
    counts = jobs, round(load.calls), round(load.input_tokens), round(load.output_tokens)
    if prices is None:
        return CostEstimate(config.name, *counts, None, None)
    # Priced call by call, since a long prompt may have dearer rates.
    times = max(1, load.calls)
    sent, read, made = (
        n / times for n in (load.input_tokens, load.repeated_tokens, load.output_tokens)
    )
    written = sent - read if writes_to_a_cache(config) else 0
    whole, cached = prices.cost(sent, 0, made), prices.cost(sent, read, made, written)
    return CostEstimate(config.name, *counts, whole * times, cached * times, prices.source)


def done_in(path: Path, work: Work, players: Mapping[str, Player]) -> Done:
    """The run's finished and begun jobs. A folder of another run is refused, as in play."""
    if not os.path.isfile(path / DATABASE):  # noqa: PTH113 (it never raises)
        return Done()
    try:
        with reading(path) as folder:
            refuse_other_run(folder, work.name, work.settings, work.players)
            return _done(folder, work, players, Budget(folder, Limits(), work.players))
    except EmptyFolder:
        return Done()


def _done(folder: RunFolder, work: Work, players: Mapping[str, Player], budget: Budget) -> Done:
    finished, begun = record_ids(folder), replies_of_unfinished(folder)
    begun = {job: replies for job, replies in begun.items() if not job.startswith(PROBE_PREFIX)}
    done, last_found = Done(requests=budget.requests, committed=budget.committed), 0
    for place, job in enumerate(work.jobs()):
        if not (finished or begun) or place - last_found > _MOST_AHEAD:
            break
        if job.id in finished:
            finished.remove(job.id)
            done.finished.append(job)
            last_found = place
        elif replies := begun.pop(job.id, None):
            # A stateful player is sent every request again.
            if replayed := {name: n for name, n in replies.items() if not players[name].stateful}:
                done.begun.append((job, replayed))
            last_found = place
    return done
