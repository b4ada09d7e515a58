"""All that the ratings need of any number of matches, in two compact tables."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, find_game
from comity.games.base import MAX_PLAYERS
from comity.games.registry import spelt_as_in
from comity.ratings.intervals import Averager, Ints, totals
from comity.ratings.tally import TALLY_COLUMNS, Fallbacks
from comity.store.provenance import Provenance, combined
from comity.store.records import EpisodeScore

Audience = Literal["bots", "text"]

# A unit is all that shares a seed. A table is one game among the same agents within a unit.
MATCH = np.dtype(
    [
        *(("unit", "i4"), ("table", "i4"), ("game", "i2"), ("size", "i2"), ("scenario", "i2")),
        ("with_bots", "?"),
    ]
)
SEAT = np.dtype([("agent", "i4"), *TALLY_COLUMNS])

_OUTAGES_LEFT_OUT = "There were outages. Only the unfiltered leaderboard counts them."


@dataclass(frozen=True)
class Results:
    """`seats` holds each match's seats together, in the order of `matches`.

    Their `agent` is a place in `agents`, and a match's `game` is a place in `game_names`.
    """

    agents: tuple[str, ...]
    matches: NDArray[np.void]
    seats: NDArray[np.void]
    kinds: Mapping[str, str] = field(default_factory=dict)
    yardsticks: Collection[str] = ()
    outages: Mapping[str, int] = field(default_factory=dict)
    # Imported agents whose files have no list of outages.
    outages_unknown: Collection[str] = ()
    # How many matches, and how many episodes, each broke off that have not been finished since.
    unfinished: Mapping[str, int] = field(default_factory=dict)
    unfinished_episodes: Mapping[str, int] = field(default_factory=dict)
    episodes: Collection[EpisodeScore] = ()
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=lambda: combined([]))
    # Built-in bots, whether they played here or came in an export.
    bots: Collection[str] = ()
    game_names: tuple[str, ...] = DEFAULT_GAMES
    # The games of which several versions are rated together.
    pooled_games: tuple[str, ...] = ()
    # The exam's matches, which are in no figure here.
    exam_matches: int = 0

    @property
    def match_count(self) -> int:
        return len(self.matches)

    @property
    def unit_count(self) -> int:
        return len(np.unique(self.matches["unit"]))

    @property
    def games(self) -> tuple[str, ...]:
        return tuple(self.game_names[place] for place in np.unique(self.matches["game"]))

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(np.unique(self.matches["size"]).tolist())

    @property
    def has_both_audiences(self) -> bool:
        """Whether some tables seated a bot and some did not."""
        return len(np.unique(self.matches["with_bots"])) == 2

    def outages_of(self, agent: str) -> int | None:
        return self.outages.get(agent, None if agent in self.outages_unknown else 0)

    def fallbacks(self) -> list[Fallbacks]:
        """In the order of `agents`."""
        agent = self.seats["agent"]
        sums = (totals(agent, self.seats[name]) for name in ("fallbacks", "moves"))
        return [Fallbacks(int(made), int(moves)) for made, moves in zip(*sums, strict=True)]

    def only(
        self,
        games: Collection[str] | str | None = None,
        sizes: Collection[int] | int | None = None,
        among: Audience | None = None,
    ) -> Self:
        """Some of the matches. Outages and episodes belong to no match, and are left out."""
        if among and among not in get_args(Audience):
            raise InputError(f"among takes 'bots' or 'text', not {among!r}.")
        chosen = np.ones(self.match_count, bool)
        if games:
            names = [games] if isinstance(games, str) else games
            meant = {spelt_as_in(self.game_names, name) or find_game(name).name for name in names}
            places = [place for place, name in enumerate(self.game_names) if name in meant]
            chosen &= np.isin(self.matches["game"], places)
        if sizes:
            chosen &= np.isin(
                self.matches["size"], [sizes] if isinstance(sizes, int) else list(sizes)
            )
        if among:
            chosen &= self.matches["with_bots"] == (among == "bots")
        return self.select(chosen) if games or sizes or among else self

    def select(self, chosen: NDArray[np.bool_]) -> Self:
        """The chosen matches, and the agents who sat in them."""
        seats = self.seats[np.repeat(chosen, self.matches["size"])]
        present, seats["agent"] = np.unique(seats["agent"], return_inverse=True)
        agents = tuple(self.agents[place] for place in present)
        notes = (*self.notes, _OUTAGES_LEFT_OUT) if self.outages else self.notes
        arena = replace(self, outages={}, episodes=(), notes=notes)
        return replace(arena, agents=agents, matches=self.matches[chosen], seats=seats)

    def per_seat(self, column: str) -> Ints:
        """A column of `matches`, with a value for each seat."""
        return np.repeat(self.matches[column].astype(np.intp), self.matches["size"])

    def seats_with_roles(self) -> NDArray[np.bool_]:
        """For each seat, whether the seats of its match differed in role."""
        sizes = self.matches["size"]
        starts = np.cumsum(sizes, dtype=np.intp) - sizes
        return np.repeat(np.add.reduceat(self.seats["role"] > 0, starts) > 0, sizes)

    def averager(self) -> Averager:
        """For any column of `seats`."""
        agent, unit = self.seats["agent"].astype(np.intp), self.per_seat("unit")
        return Averager(agent, unit, len(self.agents), self.seats_with_roles())

    def are_rivals(self, first: Ints, second: Ints) -> NDArray[np.bool_]:
        """Whether the scores of these seats of one match can be compared."""
        role, in_team = self.seats["role"], self.seats["in_team"]
        rivals: NDArray[np.bool_] = (role[first] == role[second]) & (in_team[first] == 0)
        return rivals

    def places_at_tables(self, by_role: bool = False) -> tuple[Ints, Ints, Ints]:
        """Groups the seats that one agent took at one table, or in one role there.

        Gives each group's key, each group's first seat, and each seat's group. A group's agent is
        its `key % len(agents)`.
        """
        place = self.per_seat("table")
        if by_role:
            place = place * MAX_PLAYERS + self.seats["role"]
        keys = place * len(self.agents) + self.seats["agent"]
        return np.unique(keys, return_index=True, return_inverse=True)

    def meetings(self) -> tuple[Ints, Ints]:
        """The places in `seats` of every two who shared a match."""
        ends = np.cumsum(self.matches["size"], dtype=np.intp)
        later = np.repeat(ends, self.matches["size"]) - np.arange(len(self.seats)) - 1
        firsts = [np.flatnonzero(later >= step) for step in range(1, MAX_PLAYERS)]
        seconds = [first + step for step, first in enumerate(firsts, 1)]
        return np.concatenate(firsts), np.concatenate(seconds)
