"""A job is one match or one market episode: the unit that a run starts, stores and resumes."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, Protocol

from comity.players.base import Journal, Player
from comity.store.folder import RunFolder


class Job(Protocol):
    """Plain data, so that it can be sent to another process and its result sent back."""

    @property
    def id(self) -> str: ...

    @property
    def agents(self) -> tuple[str, ...]:
        """In seat order, as are the players and journals given to `play`."""

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> Any: ...

    def is_stored(self, folder: RunFolder) -> bool: ...

    def store(self, folder: RunFolder, result: Any, seconds: float) -> None:
        """The caller commits."""


def identify(*outcome_depends_on: object) -> str:
    """An id that leaves out whatever cannot change the outcome: concurrency, keys, timeouts."""
    text = json.dumps(outcome_depends_on, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
