"""The market as an Inspect AI task: `inspect eval comity/market`."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from comity.market import TASKS, Market, get_rules, to_json
from comity.match import AnyRequest, MarketRequest, Reply
from comity.match.market import MarketMatch
from comity.players.base import Seat
from comity.providers.call import Outage
from comity.runs.config_file import validated
from comity.runs.market import MarketRun
from comity.runs.play import play_match
from comity.text.completion import Completion, remembered
from comity.text.prompt_sets import prompt_set
from comity.text.replies import read_reply
from comity.versions import NEWEST, PROMPTS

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
        version=f"{get_rules(run.rules).id}-prompt{run.chosen_versions[PROMPTS]}",
    )


@solver
def trader() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _keep_mock_offline(state)
        episode = Market(state.metadata["task_id"], state.metadata["rules"])
        match = MarketMatch(episode, state.metadata["seed"])
        await play_match(match, [_InspectSeat(state, generate)])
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


class _InspectSeat(Seat):
    def __init__(self, state: TaskState, generate: Generate) -> None:
        self._state, self._generate = state, generate
        self._prompts = prompt_set("market", NEWEST)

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


def _sample(task_id: str, rules: str, seed: int) -> Sample:
    first, prompts = MarketRequest(Market(task_id, rules).reset(seed)), prompt_set("market", NEWEST)
    return Sample(
        id=f"{task_id}-{seed}",
        input=[
            ChatMessageSystem(content=prompts.briefing(first)),
            ChatMessageUser(content=prompts.prompt(first)),
        ],
        metadata={"task_id": task_id, "rules": rules, "seed": seed},
    )


def _keep_mock_offline(state: TaskState) -> None:
    """Inspect's mock model would download a vocabulary, only to make up its token counts."""

    async def estimate(text: str) -> int:
        return len(text) // 4 + 1

    if state.model.api == "mockllm":
        get_model().api.count_text_tokens = estimate  # type: ignore[method-assign]
