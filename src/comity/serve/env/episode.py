"""What a session holds between one reset and the next: a text episode, as OpenEnv observations."""

import logging
from copy import copy
from dataclasses import fields
from typing import Any, Self

from comity.market import Observation, to_json
from comity.players.base import BotSeat, Seat
from comity.providers.outages import Outage
from comity.rl.text.arena import ArenaEpisode
from comity.rl.text.episode import Fields
from comity.rl.text.market import MarketEpisode
from comity.rl.text.settings import ArenaSetup, MarketSetup
from comity.runs.jobs import play_match
from comity.safe_text import printable
from comity.serve.env.models import AnyObservation, ArenaObservation, MarketObservation
from comity.serve.env.opponents import Opponents
from comity.serve.guard import Refusal

ABANDONED = "An opponent gave no reply, so this match has no result. Discard it and reset."

_SEEN = tuple(field.name for field in fields(Observation))

logger = logging.getLogger(__name__)


class ServedEpisode:
    """A text episode against the server's opponents. Await `start` before the first step."""

    observation: AnyObservation

    def __init__(self, setup: MarketSetup | ArenaSetup, opponents: Opponents) -> None:
        self.text: MarketEpisode | ArenaEpisode
        if isinstance(setup, MarketSetup):
            self.text = MarketEpisode(setup)
        else:
            self.text = ArenaEpisode(setup, opponents.names)
        self._opponents, self._seed_is_secret = opponents, setup.seed is None
        self._seats: list[Seat | None] = []
        self._abandoned = False

    @property
    def seed(self) -> int | None:
        """None until the end if the server chose it, since every secret follows from it."""
        return None if self._seed_is_secret and not self.observation.done else self.text.seed

    @property
    def can_be_copied(self) -> bool:
        """Playing a copy to its end shows the secrets, so only one who knows the seed may.

        Only bots have no memory that a copy would miss.
        """
        only_bots = all(isinstance(seat, BotSeat | None) for seat in self._seats)
        return only_bots and not self._seed_is_secret

    async def start(self) -> None:
        await self._play_on()
        self.observation.reward = None

    async def step(self, action: Fields) -> None:
        if self._abandoned:
            raise Refusal(502, ABANDONED)
        self.text.answer(action)
        await self._play_on()

    def copy(self) -> Self:
        twin = copy(self)
        twin.text = self.text.copy()
        # The last reward was paid to the original.
        twin.observation = self.observation.model_copy(update={"reward": None})
        return twin

    def details(self) -> dict[str, Any]:
        """What this kind of episode adds to the session's state."""
        if isinstance(self.text, MarketEpisode):
            return to_json(self.text.market.state())
        return {"metrics": self.text.metrics}

    async def _play_on(self) -> None:
        if isinstance(self.text, ArenaEpisode) and not (self._seats and self.observation.done):
            await self._play_opponents(self.text)
        self.text.finish_step()
        self.observation = _observation(self.text)

    async def _play_opponents(self, text: ArenaEpisode) -> None:
        """Whatever goes wrong, the match never ends with a reward, and only the log says who."""
        self._abandoned = True
        try:
            self._seats = self._seats or [
                None if name == text.me else self._opponents.seat(text.opponents[name])
                for name in text.match.players
            ]
            await play_match(text.match, self._seats)
        except Exception as error:
            is_bug = not isinstance(error, Outage)
            logger.warning("A match was abandoned: %s", printable(str(error)), exc_info=is_bug)
            raise Refusal(502, ABANDONED) from None
        self._abandoned = False


def _observation(text: MarketEpisode | ArenaEpisode) -> AnyObservation:
    shown = text.shown
    shared: dict[str, Any] = {
        "briefing": shown.briefing,
        "prompt": shown.prompt,
        "reply_schema": shown.reply_schema,
        "error": shown.error,
        "grade": shown.grade,
        "reward": shown.reward,
        "done": shown.done,
    }
    if isinstance(text, MarketEpisode):
        return MarketObservation(**{name: getattr(text.seen, name) for name in _SEEN}, **shared)
    request = text.request
    now = request or text.match.situation(text.me)
    return ArenaObservation(
        task_id=text.task_id,
        kind=request.kind if request else None,
        partner=request.partner if request else None,
        messages_left=request.messages_left if request else 0,
        view=to_json(now.view),
        messages=list(now.messages),
        moves=list(now.moves),
        **shared,
    )
