"""The text environment in this process: reset, a prompt, a reply, a reward."""

from copy import copy
from typing import Any, Self

from comity.bots.base import play_on
from comity.errors import InputError
from comity.rl.splits import check_split, next_seed
from comity.rl.text.arena import ArenaEpisode
from comity.rl.text.episode import TextEpisode, TextStep
from comity.rl.text.market import MarketEpisode
from comity.rl.text.opponents import SCRIPTED
from comity.rl.text.settings import ArenaSetup, MarketSetup, read_setup
from comity.safe_text import storable


class TextEnv:
    """One seat of a game, or the buyer of a market task. It needs no event loop."""

    def __init__(self, setup: MarketSetup | ArenaSetup) -> None:
        self._setup, self._split = setup, check_split(setup.split)
        self._episode: TextEpisode | None = None
        self._turns: tuple[tuple[str, str], ...] = ()
        self._dealt(0)  # a setting that the task cannot take is refused now, not at a reset

    @property
    def messages(self) -> list[dict[str, str]]:
        """The conversation so far, for a chat model. It ends with the prompt that is waiting."""
        return [{"role": role, "content": content} for role, content in self._turns]

    def reset(self, seed: int | None = None) -> TextStep:
        """With no seed, the next one follows from the last."""
        previous = self._episode.seed if self._episode else None
        episode = self._episode = self._dealt(next_seed(self._split, seed, previous))
        _play_opponents(episode)
        self._turns = (("system", episode.shown.briefing or ""), ("user", episode.shown.prompt))
        return episode.shown

    def step(self, reply: str, *, truncated: bool = False) -> TextStep:
        """`truncated` says that the model ran out of tokens. Whatever it wrote, this scores it."""
        episode = self._episode
        if episode is None or episode.shown.done:
            raise InputError("No episode is under way. Call reset first.")
        if not isinstance(reply, str):
            raise InputError(f"A reply is the model's text, not {type(reply).__name__}.")
        episode.answer({"text": reply, "truncated": truncated})
        _play_opponents(episode)
        self._turns += (("assistant", storable(reply)),)
        if not episode.shown.done:
            self._turns += (("user", episode.shown.prompt),)
        return episode.shown

    def copy(self) -> Self:
        """An independent environment at the same step, with the same luck to come."""
        twin = copy(self)
        twin._episode = self._episode and self._episode.copy()
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def _dealt(self, seed: int) -> TextEpisode:
        setup = self._setup.model_copy(update={"seed": seed})
        if isinstance(setup, MarketSetup):
            return MarketEpisode(setup)
        return ArenaEpisode(setup, SCRIPTED)


def text_env(task_id: str, **settings: Any) -> TextEnv:
    """A game or a market task for a language model. docs/training.md lists the settings."""
    if "seed" in settings:
        raise InputError("Give the seed to reset, as in env.reset(seed=7).")
    return TextEnv(read_setup({"task_id": str(task_id), **settings}, for_training=True))


def _play_opponents(episode: TextEpisode) -> None:
    if isinstance(episode, ArenaEpisode):
        seats = map(episode.opponents.get, episode.match.players)
        play_on(episode.match, [SCRIPTED[name] if name else None for name in seats])
    episode.finish_step()
