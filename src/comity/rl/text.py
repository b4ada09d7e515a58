"""The text environments of a trainer's own process: one seat against opponents, or self-play."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any, Literal, Self, overload

from comity.bots.base import play_on
from comity.errors import InputError
from comity.players.base import Seat
from comity.players.config import PlayerConfig
from comity.providers.prompt import Message
from comity.rl.episodes import ArenaEpisode, MarketEpisode, TextEpisode, TextStep
from comity.rl.opponents import BlockingOpponents
from comity.rl.settings import SCRIPTED, ArenaSetup, MarketSetup, read_setup
from comity.rl.splits import check_split, next_seed
from comity.runs.settings import read_player
from comity.safe_text import excerpt, storable

__all__ = ["SelfPlayEnv", "TextEnv", "TextStep", "text_env"]

# A conversation. It is only ever replaced, so copies may share it, and callers get their own.
Turns = tuple[Message, ...]

_NOT_UNDER_WAY = "No episode is under way. Call reset first."
_SELF = "self"


class TextEnv:
    """One seat of a game, or the buyer of a market task. It needs no event loop."""

    def __init__(
        self, setup: MarketSetup | ArenaSetup, players: Sequence[PlayerConfig] = ()
    ) -> None:
        self._setup, self._split = setup, check_split(setup.split)
        self._known = [*SCRIPTED, *(config.name for config in players)]
        self._episode: TextEpisode | None = None
        self._seats: list[Seat | None] = []
        self._turns: Turns = ()
        self._is_under_way = False
        self._new_episode(0)  # a setting that the task cannot take is refused now, not at a reset
        self._live = BlockingOpponents(players) if players else None

    @property
    def messages(self) -> list[Message]:
        """The conversation so far, for a chat model. It ends with the prompt that is waiting."""
        return _as_messages(self._turns)

    def reset(self, seed: int | None = None) -> TextStep:
        """With no seed, the next one follows from the last."""
        previous = self._episode.seed if self._episode else None
        episode = self._episode = self._new_episode(next_seed(self._split, seed, previous))
        self._turns = ()
        if self._live and isinstance(episode, ArenaEpisode):
            self._seats = [self._live.seat(name) if name else None for name in episode.lineup]
        return self._play_on(episode)

    def step(self, reply: str, *, truncated: bool = False) -> TextStep:
        """`truncated` says that the model ran out of tokens. Whatever it wrote, this scores it."""
        if self._episode is None or not self._is_under_way:
            raise InputError(_NOT_UNDER_WAY)
        _check_reply(reply)
        self._episode.answer({"text": reply, "truncated": truncated})
        self._turns = _replied(self._turns, reply)
        return self._play_on(self._episode)

    def copy(self) -> Self:
        """An independent environment at the same step, with the same luck to come."""
        if self._live and self._is_under_way:
            raise InputError(
                "An episode against a model or an agent cannot be copied, since its memory cannot. "
                "Reset another environment with the same seed."
            )
        branch = copy(self)
        branch._episode = self._episode and self._episode.copy()
        return branch

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def _new_episode(self, seed: int) -> TextEpisode:
        setup = self._setup.model_copy(update={"seed": seed})
        if isinstance(setup, MarketSetup):
            return MarketEpisode(setup)
        return ArenaEpisode(setup, self._known)

    def _play_on(self, episode: TextEpisode) -> TextStep:
        """Lets the opponents play. If one fails, the episode never ends with a reward."""
        self._is_under_way = False
        if isinstance(episode, ArenaEpisode):
            if self._live:
                self._live.play(episode.match, self._seats)
            else:
                play_on(episode.match, [SCRIPTED[n] if n else None for n in episode.lineup])
        episode.finish_step()
        self._turns, self._is_under_way = _shown(self._turns, episode.shown), not episode.shown.done
        return episode.shown


class SelfPlayEnv:
    """A game in which one policy takes every seat. Each seat has its own conversation and reward.

    `reset` and `step` give a step for each seat that must reply now, by its name. When the match
    ends, they give every seat's last step instead.
    """

    def __init__(self, setup: ArenaSetup) -> None:
        self._setup, self._split = setup, check_split(setup.split)
        self._seats: dict[str, ArenaEpisode] = {}
        self._turns: dict[str, Turns] = {}
        self._waiting: list[str] = []
        self.size = len(self._new_episode(0).match.players)

    @property
    def players(self) -> tuple[str, ...]:
        """The names in this episode, in seat order."""
        return tuple(self._seats)

    @property
    def messages(self) -> dict[str, list[Message]]:
        """Each seat's conversation so far. It is empty until the seat is first asked."""
        return {name: _as_messages(turns) for name, turns in self._turns.items()}

    @property
    def done(self) -> bool:
        return not self._waiting

    def reset(self, seed: int | None = None) -> dict[str, TextStep]:
        """With no seed, the next one follows from the last."""
        previous = next((seat.seed for seat in self._seats.values()), None)
        first = self._new_episode(next_seed(self._split, seed, previous))
        self._seats = {name: first.as_seat(name, first.match) for name in first.match.players}
        for name, seat in self._seats.items():
            seat.opponents = {other: _SELF for other in self._seats if other != name}
        self._turns = dict.fromkeys(self._seats, ())
        return self._next_steps()

    def step(
        self, replies: Mapping[str, str], *, truncated: Collection[str] = ()
    ) -> dict[str, TextStep]:
        """Takes a reply for each seat that waits. `truncated` names those that were cut off."""
        if not (waiting := self._waiting):
            raise InputError(_NOT_UNDER_WAY)
        if not isinstance(replies, (dict, Mapping)) or replies.keys() != set(waiting):
            raise InputError(f"Give a dict with one reply for each of: {', '.join(waiting)}.")
        if not (isinstance(truncated, (tuple, Collection)) and set(truncated) <= set(waiting)):
            raise InputError(f"truncated must be a list of names from: {', '.join(waiting)}.")
        for reply in replies.values():
            _check_reply(reply)
        for name in waiting:
            self._seats[name].answer({"text": replies[name], "truncated": name in truncated})
            self._turns[name] = _replied(self._turns[name], replies[name])
        return self._next_steps()

    def copy(self) -> Self:
        """An independent environment at the same step, with the same luck to come."""
        branch = copy(self)
        match = next((seat.match.copy() for seat in self._seats.values()), None)
        branch._seats = {n: seat.as_seat(n, match) for n, seat in self._seats.items() if match}
        branch._turns = dict(self._turns)
        return branch

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def _new_episode(self, seed: int) -> ArenaEpisode:
        """One seat's episode. The opponents that it draws never play."""
        return ArenaEpisode(self._setup.model_copy(update={"seed": seed}), SCRIPTED)

    def _next_steps(self) -> dict[str, TextStep]:
        steps, seats = {}, self._seats
        self._waiting = [name for name, seat in seats.items() if name in seat.match.pending]
        for name in self._waiting or seats:
            seats[name].finish_step()
            steps[name] = seats[name].shown
            self._turns[name] = _shown(self._turns[name], steps[name])
        return steps


@overload
def text_env(task_id: str, *, self_play: Literal[True], **settings: Any) -> SelfPlayEnv: ...
@overload
def text_env(task_id: str, *, self_play: Literal[False] = False, **settings: Any) -> TextEnv: ...
def text_env(task_id: str, *, self_play: bool = False, **settings: Any) -> TextEnv | SelfPlayEnv:
    """A game or a market task for a language model. See docs/reference/environments.md."""
    if "seed" in settings:
        raise InputError("Give the seed to reset, as in env.reset(seed=7).")
    if not isinstance(self_play, bool):
        raise InputError(f"self_play must be True or False, not {excerpt(self_play)}.")
    players: dict[str, PlayerConfig] = {}
    if isinstance(given := settings.get("opponents"), list | tuple):
        settings["opponents"] = [_opponent(entry, players) for entry in given]
    setup = read_setup({"task_id": str(task_id), **settings})
    if not self_play:
        return TextEnv(setup, list(players.values()))
    if isinstance(setup, MarketSetup):
        raise InputError("A market task has one buyer, so it has no self-play.")
    if setup.opponents or setup.cast is not None:
        raise InputError("In self-play the policy takes every seat. Leave opponents and cast out.")
    return SelfPlayEnv(setup)


def _opponent(entry: object, players: dict[str, PlayerConfig]) -> str:
    """The name of an opponent. One that is not scripted is added to `players` under that name."""
    if isinstance(entry, str):
        kind, colon, _ = entry.strip().casefold().partition(":")
        if not colon or kind in ("bot", "cast"):
            return entry
    config = read_player(entry, "opponents")
    if config.kind == "bot":
        return config.detail
    if config.kind == "human":
        raise InputError("A person cannot be an opponent in training.")
    if players.setdefault(config.name, config) != config:
        raise InputError(
            f"Two opponents are named {config.name}. Tell them apart with NAME=KIND:DETAIL."
        )
    return config.name


def _check_reply(reply: object) -> None:
    if not isinstance(reply, str):
        raise InputError(f"A reply is the model's text, not {type(reply).__name__}.")


def _shown(turns: Turns, step: TextStep) -> Turns:
    """The conversation with a step's prompt. The last step asks for nothing, so it adds none."""
    turns = turns or ({"role": "system", "content": step.briefing or ""},)
    return turns if step.done else (*turns, {"role": "user", "content": step.prompt})


def _replied(turns: Turns, reply: str) -> Turns:
    return (*turns, {"role": "assistant", "content": storable(reply)})


def _as_messages(turns: Turns) -> list[Message]:
    return list(map(dict.copy, turns))
