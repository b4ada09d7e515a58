"""A match in words, in which the policy holds one seat."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from statistics import fmean
from typing import Any, Self

from comity.errors import InputError
from comity.games import find_game
from comity.games.base import SCENARIOS
from comity.market import Reward
from comity.match import Match, MatchSpec, Reply, Request
from comity.rl.text.episode import Fields, TextEpisode, TextStep, completion_in, strict_parts
from comity.rl.text.opponents import CAST, drawn_opponents, find_opponent
from comity.rl.text.settings import ArenaSetup
from comity.safe_text import storable
from comity.seeds import derive_seed
from comity.text.prompts import briefing, news, render
from comity.text.questions import reply_schema
from comity.text.replies import checked_message, read_reply

DEFAULT_SIZE = 3


class ArenaEpisode(TextEpisode):
    """`opponents` maps each other player to who holds its seat, which is one of `known`."""

    def __init__(self, setup: ArenaSetup, known: Collection[str]) -> None:
        super().__init__(setup)
        spec = _spec(setup, self.seed)
        names = setup.opponents or drawn_opponents(spec, self.split, setup.cast)
        table: list[str | None] = [None, *(find_opponent(name, known) for name in names)]
        if spec.rules.has_own_phases and not CAST.keys().isdisjoint(table):
            raise InputError(f"The training cast cannot play {spec.game}. Name bots instead.")
        spec.rng("seating").shuffle(table)
        self.match, self.task_id = Match(spec), spec.game
        self.me = self.match.players[table.index(None)]
        self.opponents = {n: who for n, who in zip(self.match.players, table, strict=True) if who}
        self.request: Request | None = None
        self._prediction_weight = setup.prediction_weight
        self._problem: str | None = None

    def answer(self, action: Fields) -> None:
        if self.request is not None:
            reply = _reply(self.request, action)
            self.match.submit(self.me, reply)
            self.steps, self._problem = self.steps + 1, reply.problem and storable(reply.problem)

    def finish_step(self) -> None:
        match, previous = self.match, self.request
        if previous is None and self.steps:
            self.reward = Reward(0.0, {}, "The match has ended.")
            self.shown = replace(self.shown, reward=0.0)
            return
        request = self.request = match.pending.get(self.me)
        now = request or match.situation(self.me)
        # Mid-match accuracy would give away moves that the game keeps private.
        grade = None if request else self._grade()
        if previous is not None:
            self._pay(grade)
        once = match.spec.predict_in is not None
        self.shown = TextStep(
            None if previous else briefing(now.view, match.spec.chat, once),
            render(request, previous, self.structured)
            if request
            else "\n\n".join(news(now, previous)),
            request.kind if request else None,
            reply_schema(request) if request else None,
            (request.rejection if request else None) or self._problem,
            self.reward.value,
            grade,
        )

    def copy(self) -> Self:
        twin = copy(self)
        twin.match = self.match.copy()
        return twin

    def _pay(self, grade: dict[str, Any] | None) -> None:
        payoff, bonus, parts = self.match.payoffs[self.me], {}, {}
        if grade:
            self.metrics = {name: grade[name] for name in ("payoff", "prediction", "fallbacks")}
            if self._prediction_weight:
                bonus["prediction"] = self._prediction_weight * grade["prediction"]
        if not self.is_strict:
            parts = {"payoff": payoff - self.total_reward, **bonus}
            self.total_reward = payoff + sum(bonus.values())
        elif grade:
            parts = strict_parts({"payoff": payoff, **bonus}, *self._lapses())
            self.total_reward = sum(parts.values())
        self.reward = Reward(sum(parts.values(), 0.0), parts, "")

    def _lapses(self) -> tuple[float, float]:
        """The shares of invalid replies and of fallbacks. No move at all counts as all."""
        invalid = sum(each.player == self.me for done in self.match.rounds for each in done.slips)
        return invalid / self.steps, fmean(self._fallbacks() or [1])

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
                f"These opponents make a table of {len(setup.opponents) + 1}. Leave size out."
            )
        size = len(setup.opponents) + 1
    elif size is None:
        size = min(find_game(setup.task_id).sizes, key=lambda each: abs(each - DEFAULT_SIZE))
    scenario = setup.scenario
    if scenario is None:
        scenario = SCENARIOS[derive_seed(seed, "scenario") % len(SCENARIOS)]
    return MatchSpec(setup.task_id, size, seed, scenario, setup.chat, predict_in=setup.predict_in)


def _reply(request: Request, action: Fields) -> Reply:
    if completion := completion_in(action):
        # Nothing is stored here, and every later observation would carry it back.
        return replace(read_reply(request, completion), reasoning="")
    if request.kind == "act":
        if (decision := action.get("decision")) is None:
            return Reply(problem='It has neither "decision" nor "text".')
        return Reply(action=decision)
    if request.kind == "predict":
        if isinstance(prediction := action.get("prediction"), Mapping):
            return Reply(predictions=prediction)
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
