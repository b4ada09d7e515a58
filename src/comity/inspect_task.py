"""The market as an Inspect AI task: `inspect eval comity/market`."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from comity.market import TASKS, Market, Observation, get_rules, to_json
from comity.players.base import MarketSeat
from comity.providers.call import Outage
from comity.runs.config_file import validated
from comity.runs.market import MarketRun, play_episode
from comity.text.completion import Completion, remembered
from comity.text.market import (
    MARKET_PROMPT_VERSION,
    Order,
    market_briefing,
    market_prompt,
    read_order,
)

_GRADE = "comity:grade"
# Inspect hands these refusals by a provider back as if the model had written them.
_PROVIDER_REFUSALS = ("model_length", "content_filter")


@task
def market(
    tasks: str | list[str] | None = None, rules: str = "standard", episodes: int = 20, seed: int = 0
) -> Task:
    """The episodes, prompts and grade of `comity market` with the same options."""
    names = [tasks] if isinstance(tasks, str) else list(TASKS) if tasks is None else tasks
    run = validated(MarketRun, {"tasks": names, "rules": rules, "episodes": episodes, "seed": seed})
    return Task(
        dataset=[
            _sample(task_id, run.rules, number)
            for number in range(run.seed, run.seed + run.episodes)
            for task_id in run.tasks
        ],
        solver=trader(),
        scorer=grade(),
        version=f"{get_rules(run.rules).id}-prompt{MARKET_PROMPT_VERSION}",
    )


@solver
def trader() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _keep_mock_offline(state)
        episode = Market(state.metadata["task_id"], state.metadata["rules"])
        episode.reset(state.metadata["seed"])
        async for _ in play_episode(episode, _InspectSeat(state, generate)):
            pass
        state.store.set(_GRADE, to_json(episode.grade()))
        return state

    return solve


@scorer(metrics=[mean(), stderr(), grouped(mean(), "task_id", all=False)])
def grade() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        result = state.store.get(_GRADE)
        if result is None:
            return Score.unscored(explanation="An error or a limit stopped the episode early.")
        return Score(value=result["score"], metadata=result)

    return score


class _InspectSeat(MarketSeat):
    def __init__(self, state: TaskState, generate: Generate) -> None:
        self._state, self._generate = state, generate
        self._previous: Observation | None = None

    async def trade(self, observation: Observation, error: str | None) -> Order:
        state = self._state
        # The first prompt is the sample's input.
        if self._previous is not None:
            prompt = market_prompt(observation, self._previous, error, structured=False)
            state.messages.append(ChatMessageUser(content=prompt))
        self._previous = observation
        output = (await self._generate(state)).output
        if output.error or output.empty or output.stop_reason in _PROVIDER_REFUSALS:
            raise Outage(str(state.model), output.error or output.completion or "no reply")
        completion = Completion(output.completion, truncated=output.stop_reason == "max_tokens")
        state.messages[-1] = ChatMessageAssistant(content=remembered(completion))
        return read_order(completion)


def _sample(task_id: str, rules: str, seed: int) -> Sample:
    first = Market(task_id, rules).reset(seed)
    return Sample(
        id=f"{task_id}-{seed}",
        input=[
            ChatMessageSystem(content=market_briefing(first)),
            ChatMessageUser(content=market_prompt(first, None, None, structured=False)),
        ],
        metadata={"task_id": task_id, "rules": rules, "seed": seed},
    )


def _keep_mock_offline(state: TaskState) -> None:
    """Inspect's mock model would download a vocabulary, only to make up its token counts."""

    async def estimate(text: str) -> int:
        return len(text) // 4 + 1

    if state.model.api == "mockllm":
        get_model().api.count_text_tokens = estimate  # type: ignore[method-assign]
