"""The exam and the market as Inspect AI tasks: `inspect eval comity/exam`, or `comity/market`."""

from collections import defaultdict
from functools import cache
from math import nan, sqrt
from statistics import fmean, stdev
from typing import Any

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from comity.bots.base import play_on
from comity.exam import ExamSetup, find_suite
from comity.exam.grading import scale_of
from comity.market import TASKS, Market, get_rules, to_json
from comity.match import AnyRequest, MarketRequest, Match, Reply
from comity.match.referee import MarketMatch
from comity.match.request import RunKind
from comity.players.base import BotSeat, Seat
from comity.providers.call import Outage
from comity.runs.jobs import play_match
from comity.runs.market import MarketRun
from comity.runs.settings import validated
from comity.stats import with_ends
from comity.text.completion import Completion
from comity.text.prompts import prompt_set
from comity.text.replies import read_reply, remembered
from comity.versions import PROMPT_VERSION

_GRADE = "comity:grade"
# Inspect hands these refusals by a provider back as if the model had written them.
_PROVIDER_REFUSALS = ("model_length", "content_filter")


@task
def exam(seed: int = 0, matches: int | None = None, suite: int | None = None) -> Task:
    """The test set, prompts and score of `comity exam` with the same options."""
    number = find_suite(suite, seed).number
    setups = find_suite(number).test_set(seed, matches)
    about = {"suite": number, "seed": seed, "matches": len(setups)}
    return Task(
        dataset=[
            _sample(f"{setup.spec.game}-{place}", _first_request(setup), about | {"place": place})
            for place, setup in enumerate(setups)
        ],
        solver=candidate(),
        scorer=payoff(),
        version=f"suite{number}-prompt{PROMPT_VERSION}",
    )


@solver
def candidate() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _keep_mock_offline(state)
        setup, own = _setup_of(state.metadata), _InspectSeat("arena", state, generate)
        match = Match(setup.spec)
        await play_match(match, [BotSeat(bot.reply) if bot else own for bot in setup.bots])
        me = match.players[setup.seat]
        fallbacks = sum(move.fallback for move in match.situation(me).moves)
        state.store.set(_GRADE, {"payoff": match.payoffs[me], "fallbacks": fallbacks})
        return state

    return solve


@metric(scores="unreduced")
def exam_score() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        """The score, its interval and the mean payoff. All are NaN if a match is missing."""
        samples, score = _if_complete(scores, "matches"), None
        payoffs = [payoff for _, payoff in samples]
        if samples:
            score = scale_of([_setup_of(about) for about, _ in samples]).score(np.array(payoffs))
        values = with_ends("score", score)
        values["mean"] = fmean(payoffs) if payoffs else None
        return {name: nan if value is None else value for name, value in values.items()}

    return compute


@scorer(metrics=[exam_score()])
def payoff() -> Scorer:
    return _stored("payoff")


@task
def market(
    tasks: str | list[str] | None = None, rules: str = "standard", episodes: int = 20, seed: int = 0
) -> Task:
    """The episodes, prompts and grade of `comity market` with the same options."""
    names = [tasks] if isinstance(tasks, str) else list(TASKS) if tasks is None else tasks
    run = validated(MarketRun, {"tasks": names, "rules": rules, "episodes": episodes, "seed": seed})
    total = run.episodes * len(run.tasks)
    return Task(
        dataset=[
            _sample(
                f"{task_id}-{number}",
                MarketRequest(Market(task_id, run.rules).reset(number)),
                {"task_id": task_id, "rules": run.rules, "seed": number, "episodes": total},
            )
            for number in range(run.seed, run.seed + run.episodes)
            for task_id in run.tasks
        ],
        solver=trader(),
        scorer=grade(),
        version=f"{get_rules(run.rules).id}-prompt{PROMPT_VERSION}",
    )


@solver
def trader() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _keep_mock_offline(state)
        episode = Market(state.metadata["task_id"], state.metadata["rules"])
        match = MarketMatch(episode, state.metadata["seed"])
        await play_match(match, [_InspectSeat("market", state, generate)])
        state.store.set(_GRADE, to_json(episode.grade()))
        return state

    return solve


@metric(scores="unreduced")
def market_score() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        """The mean, its standard error and each task's mean. NaN if an episode is missing."""
        samples = _if_complete(scores, "episodes")
        values, by_task = [value for _, value in samples], defaultdict(list)
        for about, value in samples:
            by_task[about["task_id"]].append(value)
        return {
            "mean": fmean(values) if values else nan,
            "stderr": stdev(values) / sqrt(len(values)) if len(values) > 1 else nan,
            **{task_id: fmean(own) for task_id, own in sorted(by_task.items())},
        }

    return compute


@scorer(metrics=[market_score()])
def grade() -> Scorer:
    return _stored("score")


def _if_complete(scores: list[SampleScore], count: str) -> list[tuple[dict[str, Any], float]]:
    """Each sample's metadata and mean over the epochs, or nothing if any has no score.

    Inspect leaves failed samples out, and a model may fail just where it does badly. The metadata
    gives the number of samples under `count`.
    """
    epochs: dict[object, list[SampleScore]] = defaultdict(list)
    for each in scores:
        epochs[each.sample_id].append(each)
    samples = [
        (own[0].sample_metadata or {}, fmean(each.score.as_float() for each in own))
        for own in epochs.values()
    ]
    is_even = len({len(own) for own in epochs.values()}) == 1
    return samples if is_even and len(samples) == samples[0][0][count] else []


def _stored(key: str) -> Scorer:
    """A scorer that reads this key of the grade which the solver stored."""

    async def score(state: TaskState, target: Target) -> Score:
        result = state.store.get(_GRADE)
        if result is None:
            return Score.unscored(explanation="An error or a limit stopped it early.")
        return Score(value=result[key], metadata=result)

    return score


class _InspectSeat(Seat):
    def __init__(self, part: RunKind, state: TaskState, generate: Generate) -> None:
        self._state, self._generate = state, generate
        self._prompts = prompt_set(part)

    async def reply(self, request: AnyRequest) -> Reply:
        state = self._state
        # The first prompt is the sample's input.
        if self._prompts.previous is not None:
            state.messages.append(ChatMessageUser(content=self._prompts.prompt(request)))
        self._prompts.answered(request)
        output = (await self._generate(state)).output
        if output.error or output.empty or output.stop_reason in _PROVIDER_REFUSALS:
            raise Outage(str(state.model), output.error or output.completion or "no reply")
        completion = Completion(output.completion, truncated=output.stop_reason == "max_tokens")
        state.messages[-1] = ChatMessageAssistant(content=remembered(completion))
        return read_reply(request, completion)


def _sample(name: str, first: AnyRequest, metadata: dict[str, Any]) -> Sample:
    prompts = prompt_set(first.part)
    return Sample(
        id=name,
        input=[
            ChatMessageSystem(content=prompts.briefing(first)),
            ChatMessageUser(content=prompts.prompt(first)),
        ],
        metadata=metadata,
    )


def _first_request(setup: ExamSetup) -> AnyRequest:
    (request,) = play_on(Match(setup.spec), setup.bots).pending.values()
    return request


def _setup_of(metadata: dict[str, Any]) -> ExamSetup:
    place: int = metadata["place"]
    return _test_set(metadata["suite"], metadata["seed"], metadata["matches"])[place]


@cache
def _test_set(suite: int, seed: int, matches: int) -> tuple[ExamSetup, ...]:
    return find_suite(suite).test_set(seed, matches)


def _keep_mock_offline(state: TaskState) -> None:
    """Estimates the mock model's token counts, for which Inspect would download a vocabulary."""

    async def estimate(text: str) -> int:
        return len(text) // 4 + 1

    if state.model.api == "mockllm":
        get_model().api.count_text_tokens = estimate  # type: ignore[method-assign]
