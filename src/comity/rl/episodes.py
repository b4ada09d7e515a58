"""An episode of a game or a market task as prompts, replies and rewards, with no I/O."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, Self

from comity.errors import InputError
from comity.games import find_game
from comity.games.base import SCENARIOS
from comity.games.frozen import changed, quick_init
from comity.market import Market, Observation, Reward, to_json
from comity.match import AnyRequest, MarketRequest, Match, MatchSpec, Reply, Request, Situation
from comity.rl.settings import (
    CAST,
    ArenaSetup,
    EpisodeSetup,
    MarketSetup,
    draw_opponents,
    find_opponent,
)
from comity.safe_text import storable
from comity.seeds import derive_seed
from comity.text.completion import Completion
from comity.text.formats import Schema, reply_schema
from comity.text.market import market_briefing, market_prompt, order_schema
from comity.text.prompts import briefing, news, render
from comity.text.replies import answers_one_request, checked_message, read_reply

Fields = Mapping[str, Any]

NO_REWARD = Reward(0.0, {}, "")


class _LazySchema:
    """A field that is given as a function, which is called when the field is first read."""

    def __get__(self, step: object, owner: type) -> Schema | None:
        if step is None:
            return None  # the field's default
        if callable(given := vars(step)["reply_schema"]):
            given = vars(step)["reply_schema"] = given()
        schema: Schema | None = given
        return schema

    def __set__(self, step: object, schema: Callable[[], Schema] | None) -> None:
        vars(step)["reply_schema"] = schema


@quick_init
@dataclass(frozen=True)
class TextStep:
    """What the policy is told next. Only the first step has a `briefing`, and the last a `grade`.

    `kind` is what the prompt asks for: chat, predict, act or trade. `error` says why the last
    reply was not accepted.
    """

    briefing: str | None
    prompt: str
    kind: str | None
    error: str | None
    reward: float
    grade: dict[str, Any] | None
    # Making it takes as long as wording the prompt, and most trainers never read it.
    reply_schema: _LazySchema = _LazySchema()

    @property
    def done(self) -> bool:
        return self.grade is not None


class TextEpisode(ABC):
    """An episode without I/O. Its attributes are only replaced, so a shallow copy is independent.

    At the start and after each `answer`, its driver plays any opponents and calls `finish_step`.
    """

    shown: TextStep

    def __init__(self, setup: EpisodeSetup) -> None:
        self.seed, self.split = setup.draw(), setup.split
        self.task_id, self.structured = setup.task_id, setup.structured
        self.is_strict = setup.reward == "strict"
        self.steps, self.total_reward, self.reward = 0, 0.0, NO_REWARD
        self.metrics: dict[str, float] = {}

    @abstractmethod
    def answer(self, action: Fields) -> None:
        """Takes any fields at all. What cannot be read is an invalid action."""

    @abstractmethod
    def finish_step(self) -> None:
        """Sets `reward` and `shown`."""

    @abstractmethod
    def copy(self) -> Self: ...


def strict_parts(
    earned: Mapping[str, float], unreadable: float, defaults: float = 0
) -> dict[str, float]:
    """The strict reward, given the shares of replies that were unreadable and of default moves.

    Each gain loses the larger share, since a default move or an ally may have earned it. So a
    policy of unreadable replies gets -1 at most, however the episode went.
    """
    kept = 1 - max(unreadable, defaults)
    parts = {name: min(amount, amount * kept) for name, amount in earned.items()}
    return parts | {"unreadable": 0 - unreadable}


def completion_in(action: Fields) -> Completion | None:
    """The model's words, if the action is given as text."""
    text = action.get("text")
    return (
        Completion(text, truncated=bool(action.get("truncated"))) if isinstance(text, str) else None
    )


DEFAULT_SIZE = 3


class ArenaEpisode(TextEpisode):
    """`opponents` maps each other player to who holds its seat, which is one of `known`.

    With `shows_requests`, the client is told each request's `kind` and `partner`, so it may answer
    them one at a time.
    """

    def __init__(
        self, setup: ArenaSetup, known: Collection[str], shows_requests: bool = False
    ) -> None:
        super().__init__(setup)
        self._shows_requests = shows_requests
        spec = _spec(setup, self.seed)
        names = setup.opponents or draw_opponents(spec, self.split, setup.cast)
        seats: list[str | None] = [None, *(find_opponent(name, known) for name in names)]
        if spec.rules.has_own_phases and not CAST.keys().isdisjoint(seats):
            raise InputError(f"The training cast cannot play {spec.game}. Name bots instead.")
        spec.rng("seating").shuffle(seats)
        self.match, self.task_id = Match(spec), spec.game
        self.me = self.match.players[seats.index(None)]
        self.opponents = {n: who for n, who in zip(self.match.players, seats, strict=True) if who}
        self.request: Request | None = None
        self._prediction_weight = setup.prediction_weight
        self._problem: str | None = None

    @property
    def lineup(self) -> list[str | None]:
        """Who holds each seat, in seat order. The policy's own is None."""
        return list(map(self.opponents.get, self.match.players))

    @property
    def situation(self) -> Situation:
        """All that the seat knows, as of its last step."""
        return self.request or self.match.situation(self.me)

    def answer(self, action: Fields) -> None:
        if self.request is not None:
            reply = _reply(self.request, action, self._shows_requests)
            self.match.submit(self.me, reply)
            self.steps, self._problem = self.steps + 1, reply.problem and storable(reply.problem)

    def finish_step(self) -> None:
        match, previous = self.match, self.request
        if previous is None and self.steps:
            self.reward = Reward(0.0, {}, "The match has ended.")
            self.shown = changed(self.shown, reward=0.0)
            return
        request = self.request = match.pending.get(self.me)
        now = self.situation
        # Mid-match accuracy would give away moves that the game keeps private.
        grade = None if request else self._grade()
        if previous is not None and (grade or not self.is_strict):
            self._pay(grade)
        spec, opening = match.spec, None
        if previous is None:
            opening = briefing(now.view, spec.chat, spec.predict_in is not None, spec.chat_order)
        self.shown = TextStep(
            opening,
            render(request, previous, self.structured)
            if request
            else "\n\n".join(news(now, previous)),
            request.kind if request else None,
            (request.rejection if request else None) or self._problem,
            self.reward.value,
            grade,
            partial(reply_schema, request) if request else None,
        )

    def copy(self) -> Self:
        return self.as_seat(self.me, self.match.copy())

    def as_seat(self, player: str, match: Match) -> Self:
        """This episode as `player` has it in `match`. Seats in self-play share one match."""
        seat = copy(self)
        seat.me, seat.match = player, match
        return seat

    def _pay(self, grade: dict[str, Any] | None) -> None:
        payoff, bonus = self.match.payoffs[self.me], {}
        if grade:
            self.metrics = {name: grade[name] for name in ("payoff", "prediction", "fallbacks")}
            if self._prediction_weight:
                bonus["prediction"] = self._prediction_weight * grade["prediction"]
        if not self.is_strict:
            parts = {"payoff": payoff - self.total_reward, **bonus}
            self.total_reward = payoff + sum(bonus.values())
        else:
            parts = strict_parts({"payoff": payoff, **bonus}, *self._failure_shares())
            self.total_reward = sum(parts.values())
        self.reward = Reward(sum(parts.values(), 0.0), parts, "")

    def _failure_shares(self) -> tuple[float, float]:
        """The shares of invalid replies and of fallbacks. No move at all counts as all."""
        invalid = sum(each.player == self.me for done in self.match.rounds for each in done.slips)
        return min(1, invalid / self.steps), fmean(self._fallbacks() or [1])

    def _fallbacks(self) -> list[bool]:
        return self.match.record(self.match.players).fallbacks(self.me)

    def _grade(self) -> dict[str, Any]:
        match = self.match
        guesses = (guess for played in match.rounds for guess in played.predictions)
        accuracies = [each.accuracy or 0 for each in guesses if each.predictor == self.me]
        return {
            "task_id": self.task_id,
            "payoff": match.payoffs[self.me],
            "prediction": fmean(accuracies or [0]),
            "fallbacks": sum(self._fallbacks()),
            "scores": match.scores,
            "opponents": dict(self.opponents),
        }


def _spec(setup: ArenaSetup, seed: int) -> MatchSpec:
    size = setup.size
    if setup.opponents:
        if size not in (None, len(setup.opponents) + 1):
            raise InputError(
                f"These opponents make a match of {len(setup.opponents) + 1}. Leave size out."
            )
        size = len(setup.opponents) + 1
    elif size is None:
        size = min(find_game(setup.task_id).sizes, key=lambda each: abs(each - DEFAULT_SIZE))
    scenario = setup.scenario
    if scenario is None:
        scenario = SCENARIOS[derive_seed(seed, "scenario") % len(SCENARIOS)]
    return MatchSpec(
        setup.task_id,
        size,
        seed,
        scenario,
        setup.chat,
        predict_in=setup.predict_in,
        chat_order=setup.chat_order,
    )


def _reply(request: Request, action: Fields, may_answer_one: bool) -> Reply:
    if completion := completion_in(action):
        if may_answer_one and answers_one_request(request, completion):
            request = changed(request, lap=0, acts_next=False)
        return _without_reasoning(read_reply(request, completion))
    if request.lap and action.get("messages") is not None:
        return _read_parsed(request, {"messages": action["messages"]})
    if request.kind == "act":
        if (decision := action.get("decision")) is None:
            return Reply(problem='It has neither "decision" nor "text".')
        return Reply(action=decision)
    if request.kind == "predict":
        if isinstance(prediction := action.get("prediction"), Mapping):
            # With no decision beside it, the move is asked for in a step of its own.
            move = () if action.get("decision") is None else (Reply(action=action["decision"]),)
            return Reply(predictions=prediction, following=move)
        return Reply(problem='"prediction" must map each player\'s name to an action.')
    # A structured reply has its attachments beside the message, and a typed one under "data".
    given = action["data"] if isinstance(action.get("data"), Mapping) else action
    data = {each.key: given.get(each.key) for each in request.attachments}
    message, pledge = action.get("message"), action.get("pledge")
    if message is None and (pledge or any(data.values())):
        message = ""
    if not isinstance(message, str):
        return Reply(problem='Its "message" must be text.', ask_again=True)
    return checked_message(request, Reply(text=message, pledge=pledge, data=data or None))


def _without_reasoning(reply: Reply) -> Reply:
    """Nothing is stored here, and every later observation would carry reasoning back."""
    following = tuple(map(_without_reasoning, reply.following))
    is_same = not reply.reasoning and following == reply.following
    return reply if is_same else changed(reply, reasoning="", following=following)


ENDED = "The episode has ended."


class MarketEpisode(TextEpisode):
    """The buyer's episode. A reply that cannot be read spends its step, even if it was cut off."""

    def __init__(self, setup: MarketSetup) -> None:
        super().__init__(setup)
        self.market = Market(setup.task_id, setup.rules)
        self.seen = self.market.reset(self.seed)
        self._with_text = setup.text
        self._previous: Observation | None = None
        self._error: str | None = None
        self._refused = 0

    def answer(self, action: Fields) -> None:
        order = _order(self.seen, action)
        had_ended, result = self.market.done, self.market.step(order.action)
        info = result.info
        self._previous, self.seen = self.seen, result.observation
        self._error = info.error and storable(order.problem or info.error)
        self._refused += info.error is not None
        self.steps, self.metrics = info.step, info.metrics
        if not self.is_strict:
            self.reward, self.total_reward = result.reward, info.cumulative_reward
        elif result.done and not had_ended:
            parts = strict_parts({"score": self.market.grade().score}, self._refused / self.steps)
            self.total_reward = sum(parts.values())
            self.reward = Reward(self.total_reward, parts, result.reward.message)
        else:
            self.reward = NO_REWARD

    def finish_step(self) -> None:
        seen, previous, done = self.seen, self._previous, self.market.done
        briefing, prompt = None, ""
        if self._with_text:
            briefing = None if previous else market_briefing(seen)
            prompt = ENDED if done else market_prompt(seen, previous, self._error, self.structured)
        self.shown = TextStep(
            briefing,
            prompt,
            None if done else MarketRequest.kind,
            self._error,
            self.reward.value,
            to_json(self.market.grade()) if done else None,
            # It is as long as all the rest, and only a model that is held to it needs it.
            partial(order_schema, seen) if self.structured and not done else None,
        )

    def copy(self) -> Self:
        branch = copy(self)
        branch.market = self.market.copy()
        return branch


def _order(seen: Observation, action: Fields) -> Reply:
    if completion := completion_in(action):
        return read_reply(MarketRequest(seen), completion)
    if "decision" not in action:
        return Reply(action=action)
    return _read_parsed(MarketRequest(seen), action)


def _read_parsed(request: AnyRequest, action: Fields) -> Reply:
    """Reads a structured reply that the client has parsed."""
    try:
        return read_reply(request, Completion(json.dumps(action)))
    except RecursionError:
        return Reply(problem="It is nested too deep.", ask_again=request.kind == "chat")
