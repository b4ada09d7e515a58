"""A match in a session: the trainer holds one seat, and the server plays the others."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from statistics import fmean
from typing import Self

from comity.errors import InputError
from comity.games.base import SCENARIOS
from comity.market import Reward, to_json
from comity.match import Match, MatchSpec, Reply, Request
from comity.players.base import Player, Seat
from comity.players.bot import BotPlayer
from comity.providers.call import Outage
from comity.runs.plans.splits import draw_opponents
from comity.runs.play import play_match
from comity.safe_text import printable, storable
from comity.seeds import derive_seed
from comity.serve.env.episode import Fields, ServedEpisode, completion_in
from comity.serve.env.models import ArenaObservation, MatchGrade
from comity.serve.env.opponents import Opponents
from comity.serve.env.settings import ArenaSetup
from comity.serve.guard import Refusal
from comity.text.prompts import briefing, news, render
from comity.text.questions import reply_schema
from comity.text.replies import read_reply

DEFAULT_SIZE = 3
ABANDONED = "An opponent gave no reply, so this match has no result. Discard it and reset."

logger = logging.getLogger(__name__)


class ArenaEpisode(ServedEpisode):
    """Await `start` before the first step."""

    def __init__(self, setup: ArenaSetup, opponents: Opponents) -> None:
        super().__init__(setup)
        size = len(setup.opponents) + 1 if setup.opponents else DEFAULT_SIZE
        if setup.opponents and setup.size not in (None, size):
            raise InputError(f"These opponents make a table of {size}. Leave size out.")
        scenario = SCENARIOS[derive_seed(self._seed, "scenario") % len(SCENARIOS)]
        spec = MatchSpec(
            setup.task_id,
            size if setup.size is None else setup.size,
            self._seed,
            scenario if setup.scenario is None else setup.scenario,
            setup.chat,
        )
        names = setup.opponents or draw_opponents(self._split, spec.seed, spec.size - 1)
        table: list[Player | None] = [None, *map(opponents.find, names)]
        spec.rng("seating").shuffle(table)
        self._match, self._table = Match(spec), table
        self._me = self._match.players[table.index(None)]
        self._seats: list[Seat | None] = []
        self._asked: Request | None = None
        self._abandoned = False

    async def start(self, opponents: Opponents) -> None:
        with self._depending_on_opponents():
            self._seats = [opponents.seat(player) if player else None for player in self._table]
            await play_match(self._match, self._seats)
        self._show(None)

    async def step(self, action: Fields) -> None:
        if self._abandoned:
            raise Refusal(502, ABANDONED)
        match = self._match
        if match.done:
            self.reward = Reward(0.0, {}, "The match has ended.")
            self.observation = self.observation.model_copy(update={"reward": 0.0})
            return
        reply = _reply(match.pending[self._me], action)
        match.submit(self._me, reply)
        with self._depending_on_opponents():
            await play_match(match, self._seats)
        payoff = match.payoffs[self._me]
        gain = payoff - self.total_reward
        self.reward = Reward(gain, {"payoff": gain}, "")
        self.steps, self.total_reward = self.steps + 1, payoff
        self._show(reply.problem)

    @property
    def can_be_copied(self) -> bool:
        """Only bots have no memory that a copy would miss."""
        only_bots = all(isinstance(player, BotPlayer | None) for player in self._table)
        return super().can_be_copied and only_bots

    def copy(self) -> Self:
        twin = copy(self)
        twin._match = self._match.copy()
        return twin

    @contextmanager
    def _depending_on_opponents(self) -> Iterator[None]:
        """Whatever goes wrong, the match never ends with a reward, and only the log says who."""
        self._abandoned = True
        try:
            yield
        except Exception as error:
            is_bug = not isinstance(error, Outage)
            logger.warning("A match was abandoned: %s", printable(str(error)), exc_info=is_bug)
            raise Refusal(502, ABANDONED) from None
        self._abandoned = False

    def _show(self, problem: str | None) -> None:
        match, previous = self._match, self._asked
        request = self._asked = match.pending.get(self._me)
        now = request or match.situation(self._me)
        # Mid-match accuracy would give away moves that the game keeps private.
        grade = None if request else self._grade()
        if grade:
            self.metrics = grade.model_dump(include={"payoff", "prediction", "fallbacks"})
        self.observation = ArenaObservation(
            task_id=match.game.name,
            briefing=None if previous else briefing(now.view, match.spec.chat),
            prompt=(
                render(request, previous, self.structured)
                if request
                else "\n\n".join(news(now, previous))
            ),
            reply_schema=reply_schema(request) if request else None,
            error=(request.rejection if request else None) or (problem and storable(problem)),
            kind=request.kind if request else None,
            partner=request.partner if request else None,
            messages_left=request.messages_left if request else 0,
            view=to_json(now.view),
            messages=list(now.messages),
            moves=list(now.moves),
            grade=grade,
            reward=self.reward.value if previous else None,
            done=match.done,
        )

    def _grade(self) -> MatchGrade:
        match = self._match
        guesses = (guess for played in match.rounds for guess in played.predictions)
        seated = zip(match.players, self._table, strict=True)
        return MatchGrade(
            task_id=match.game.name,
            payoff=self.total_reward,
            prediction=fmean(each.accuracy or 0 for each in guesses if each.predictor == self._me),
            fallbacks=sum(move.fallback for move in match.situation(self._me).moves),
            scores=match.scores,
            opponents={name: player.name for name, player in seated if player},
        )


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
    if isinstance(message := action.get("message"), str | None):
        return Reply(text=message or "", pledge=action.get("pledge"))
    return Reply(problem='"message" must be text.')
