"""Which replays a report should hold."""

from dataclasses import dataclass
from math import inf

from comity.errors import InputError

REASONING_CHARS = 4_000


@dataclass(frozen=True, kw_only=True)
class ReplayChoice:
    """`ids` are embedded whole, whatever the caps. `players` and `games` narrow the others."""

    ids: tuple[str, ...] = ()
    players: tuple[str, ...] = ()
    games: tuple[str, ...] = ()
    max_replays: int = 300
    max_mb: float = 10

    def __post_init__(self) -> None:
        for flag, cap in (("--max-replays", self.max_replays), ("--max-mb", self.max_mb)):
            if not 0 <= cap < inf:
                raise InputError(f"{flag} takes a number from 0 upward, not {cap}.")
