"""The results table: a row for each seat of each match, with its part of every declared metric.

The arena, each exam and the market under each set of rules fill a table of this one type. An exam
match or a market episode has one row, that of the player being measured.
"""

import struct
from array import array
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, find_game
from comity.games.base import MAX_PLAYERS
from comity.games.metrics import Metric, Values
from comity.games.registry import spelt_as_in
from comity.numerics import Flags, Floats, Ints, pairs_within, places_by, present, totals
from comity.stats import FIXED_SAMPLE, Clusters, Confidence, Fit, exact
from comity.store.provenance import Provenance, combined

T = TypeVar("T")
Part = Literal["arena", "exam", "market"]
Audience = Literal["bots", "text"]

# A cluster is all that shares a seed. A lineup is one game among the same agents within a cluster.
# A task is a game or a market task. Only the exam has strata and kinds of partner.
# A match weighs less in payoff if its run played its group more often than others.
MATCH = np.dtype(
    [
        *(("cluster", "i4"), ("lineup", "i4"), ("task", "i2"), ("size", "i2"), ("scenario", "i2")),
        *(("stratum", "i2"), ("partner", "i2"), ("in_turns", "?"), ("with_bots", "?")),
        ("log_weight", "f8"),
    ]
)
# Two seats have the same `setup` if their matches differ only in who had that seat.
# `speaks` is its place in the first round's turns, from -0.5 for the first to 0.5 for the last.
SEAT = np.dtype(
    [
        *(("agent", "i4"), ("setup", "i8"), ("payoff", "f8"), ("score", "f8")),
        *(("role", "i2"), ("in_team", "?"), ("speaks", "f4")),
    ]
)

_OUTAGES_LEFT_OUT = "There were outages. Only the unfiltered leaderboard counts them."


@dataclass(frozen=True)
class FittedMetric(Metric):
    """A metric that `fit` estimates from the whole table, in place of the clustered mean."""

    fit: Callable[["Results"], Fit | None] = field(kw_only=True)


class Fallbacks(NamedTuple):
    """How many of a player's `moves` were `made` for it. In the market, its invalid steps."""

    made: int = 0
    moves: int = 0

    @property
    def are_most(self) -> bool:
        return 2 * self.made > self.moves


@dataclass(frozen=True)
class Results:
    """`seats` holds each match's seats together, in the order of `matches`.

    A seat's `agent` is a place in `agents`, and a match's `task` is a place in `task_names`.
    `values` holds, by metric, a numerator and a denominator for each seat.
    """

    agents: tuple[str, ...]
    matches: NDArray[np.void]
    seats: NDArray[np.void]
    values: Mapping[str, Floats] = field(default_factory=dict)
    metrics: tuple[Metric, ...] = ()
    task_names: tuple[str, ...] = DEFAULT_GAMES
    part: Part = "arena"
    # What tells it from other tables of its part, such as the market's rules.
    title: str = ""
    # The metric that ranks by default.
    headline: str = "payoff"
    # Metrics that are shown together, such as those that one game declares, by its name.
    sections: Mapping[str, Sequence[Metric]] = field(default_factory=dict)
    confidence: Confidence = FIXED_SAMPLE
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=lambda: combined([]))
    # The tables of the exam and the market that were read with the arena's.
    others: tuple["Results", ...] = ()
    # The games of which several versions are rated together.
    pooled_games: tuple[str, ...] = ()

    kinds: Mapping[str, str] = field(default_factory=dict)
    # The identity of each built-in bot. One that came in an export has an empty one.
    bots: Mapping[str, str] = field(default_factory=dict)
    # Baselines and the opponents of `--against` are shown, and never ranked.
    baselines: Collection[str] = ()
    opponents: Collection[str] = ()
    # None for an imported agent whose file lists none.
    outages: Mapping[str, int | None] = field(default_factory=dict)
    # How many matches each has left unfinished. They may be those that it was losing, so it has
    # no rank. For those in `withheld`, only counts are given.
    unfinished: Mapping[str, int] = field(default_factory=dict)
    withheld: Collection[str] = ()
    # Whatever else goes into each player's row, such as its cost.
    details: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def match_count(self) -> int:
        return len(self.matches)

    @property
    def cluster_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.matches["cluster"])))

    @property
    def games(self) -> tuple[str, ...]:
        """The games, or the market's tasks, that were played."""
        return tuple(self.task_names[place] for place in present(self.matches["task"]))

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(present(self.matches["size"]))

    @property
    def has_both_audiences(self) -> bool:
        """Whether some matches seated a bot and some did not."""
        return len(present(self.matches["with_bots"])) == 2

    @cached_property
    def match_counts(self) -> Ints:
        """[agent, task, size] is how many such matches that agent played."""
        size = self.per_seat("size")
        counts = np.zeros((len(self.agents), len(self.task_names), size.max(initial=0) + 1), int)
        np.add.at(counts, (self.seat_agents, self.per_seat("task"), size), 1)
        return counts

    @cached_property
    def in_every_match(self) -> list[str]:
        """The agents that sat in all the matches, if some other agent did not."""
        counts = self.match_counts.sum(axis=(1, 2))
        found = [self.agents[at] for at in np.flatnonzero(counts == self.match_count)]
        return found if len(found) < len(self.agents) else []

    @property
    def outage_counts(self) -> dict[str, int]:
        return {agent: count for agent, count in sorted(self.outages.items()) if count}

    def tables(self, part: Part) -> list["Results"]:
        """This one and its `others`, if they are of that part."""
        return [each for each in (self, *self.others) if each.part == part]

    def metric(self, name: str) -> Metric:
        return {each.name: each for each in self.metrics}[name]

    def column(self, name: str) -> tuple[Floats, Floats]:
        """Each seat's numerator and denominator."""
        if name == "payoff":
            return self.seats["payoff"], np.ones(len(self.seats))
        if name not in self.values:  # no seat has measured it
            return np.zeros(len(self.seats)), np.zeros(len(self.seats))
        return self.values[name][:, 0], self.values[name][:, 1]

    def sums(self, name: str) -> tuple[Floats, Floats]:
        """Each agent's total numerator and denominator."""
        above, below = (totals(self.seat_agents, c, len(self.agents)) for c in self.column(name))
        return above, below

    def fit(self, name: str) -> Fit:
        """Each agent's value of a metric. Every interval in every output comes from here."""
        metric, found = self.metric(name), None
        if isinstance(metric, FittedMetric):
            found = metric.fit(self)
        elif metric.format == "count":
            total, occasions = self.sums(name)
            # An imported match may not have recorded it, and 0 would claim a clean record.
            found = exact(total).without(occasions == 0)
        else:
            found = self.clusters.mean(*self.column(name), metric.limits)
        found = found or exact([None] * len(self.agents))
        if self.withheld and metric.format != "count":
            found = found.without(self.flags(self.withheld))
        return replace(found, confidence=self.confidence)

    def once(self, fit: Callable[["Results"], T]) -> T:
        """A model's fit to this table, made only once for all the metrics that it gives."""
        if fit not in (made := vars(self).setdefault("_fits", {})):
            made[fit] = fit(self)
        found: T = made[fit]
        return found

    def flags(self, names: Collection[str]) -> Flags:
        """Whether each agent is one of these."""
        return np.array([agent in names for agent in self.agents], bool)

    @cached_property
    def fallbacks(self) -> dict[str, Fallbacks]:
        sums = zip(self.agents, *self.sums("fallbacks"), strict=True)
        return {agent: Fallbacks(int(made), int(moves)) for agent, made, moves in sums}

    def only(
        self,
        games: Collection[str] | str | None = None,
        sizes: Collection[int] | int | None = None,
        among: Audience | None = None,
    ) -> Self:
        """Some of the matches. Outages, the exam and the market are left out."""
        if among and among not in get_args(Audience):
            raise InputError(f"among takes 'bots' or 'text', not {among!r}.")
        chosen = np.ones(self.match_count, bool)
        if games:
            names = [games] if isinstance(games, str) else games
            meant = {spelt_as_in(self.task_names, name) or find_game(name).name for name in names}
            places = [place for place, name in enumerate(self.task_names) if name in meant]
            chosen &= np.isin(self.matches["task"], places)
        if sizes:
            chosen &= np.isin(
                self.matches["size"], [sizes] if isinstance(sizes, int) else list(sizes)
            )
        if among:
            chosen &= self.matches["with_bots"] == (among == "bots")
        return self.select(chosen) if games or sizes or among else self

    def select(self, chosen: Flags) -> Self:
        """The chosen matches, and the agents who played in them."""
        rows = np.flatnonzero(np.repeat(chosen, self.matches["size"]))
        seats = self.seats[rows]
        played, seats["agent"] = np.unique(seats["agent"], return_inverse=True)
        return replace(
            self,
            agents=tuple(self.agents[place] for place in played),
            matches=self.matches[chosen],
            seats=seats,
            values={name: column.take(rows, axis=0) for name, column in self.values.items()},
            outages={agent: None for agent, count in self.outages.items() if count is None},
            notes=(*self.notes, _OUTAGES_LEFT_OUT) if self.outage_counts else self.notes,
            others=(),
        )

    def widened(self, part: "Results", fit: Fit) -> Fit:
        """A fit of some of these matches, with a place for each of the agents here."""
        places = {agent: place for place, agent in enumerate(part.agents)}
        at = np.array([places.get(agent, -1) for agent in self.agents])
        return fit.among(at).without(at < 0)

    def linked_groups(self) -> list[Self]:
        """The matches of each group whose members can be compared, the largest group first.

        In the arena that takes a chain of matches. Elsewhere everyone meets the same scripts.
        """
        if self.part != "arena" or not self.match_count:
            return [self] if self.agents else []
        agent, sizes = self.seat_agents, self.matches["size"]
        starts = np.cumsum(sizes, dtype=np.intp) - sizes
        # Each agent takes the least label of anyone that it met, until no label changes.
        label = np.arange(len(self.agents))
        while True:
            least = np.minimum.reduceat(label[agent], starts)
            if (label[agent] == np.repeat(least, sizes)).all():
                break
            np.minimum.at(label, agent, np.repeat(least, sizes))
        if not label.any():
            return [self]
        groups = [self.select(least == number) for number in set(label.tolist())]
        return sorted(groups, key=lambda g: (-len(g.agents), -g.match_count, min(g.agents)))

    @cached_property
    def seat_agents(self) -> Ints:
        return self.seats["agent"].astype(np.intp)

    @cached_property
    def seat_matches(self) -> Ints:
        """Each seat's place in `matches`."""
        return np.repeat(np.arange(self.match_count), self.matches["size"])

    @cached_property
    def seats_of(self) -> dict[str, Ints]:
        """Each agent's places in `seats`, in order."""
        return dict(zip(self.agents, places_by(self.seat_agents, len(self.agents)), strict=True))

    @cached_property
    def clusters(self) -> Clusters:
        """For the mean of any column.

        The plan fixes how often a player has each role, so roles are strata. Where they rotate on
        one seed instead, as in older folders, its seats are a trial each.
        """
        cluster, players = self.per_seat("cluster"), len(self.agents)
        has_roles, roles = self.seats_with_roles(), None
        if has_roles.any() and self.cluster_count == self.match_count:
            roles = has_roles + self.seats["role"]
        return Clusters(self.seat_agents, cluster, players, stratum=roles, distinct=has_roles)

    def per_seat(self, column: str) -> Ints:
        """A column of `matches`, with a value for each seat."""
        return np.repeat(self.matches[column].astype(np.intp), self.matches["size"])

    def levels(self) -> Ints:
        """Numbers each seat's game, size, role and chat order, which set its payoff's level."""
        game_and_size = self.per_seat("task") * (MAX_PLAYERS + 1) + self.per_seat("size")
        level: Ints = game_and_size * MAX_PLAYERS + self.seats["role"]
        return 2 * level + self.per_seat("in_turns")

    def seats_with_roles(self) -> Flags:
        """For each seat, whether the seats of its match differed in role."""
        return (totals(self.seat_matches, self.seats["role"]) > 0)[self.seat_matches]

    def are_rivals(self, first: Ints, second: Ints) -> Flags:
        """Whether the scores of these seats of one match can be compared."""
        role = self.seats["role"]
        rivals: Flags = (role[first] == role[second]) & ~self.seats["in_team"][first]
        return rivals

    def lineup_places(self, by_role: bool = False) -> tuple[Ints, Ints, Ints]:
        """Groups the seats that one agent took in one lineup, or in one role there.

        Gives each group's key, each group's first seat, and each seat's group. A group's agent is
        its `key % len(agents)`.
        """
        place = self.per_seat("lineup")
        if by_role:
            place = place * MAX_PLAYERS + self.seats["role"]
        keys = place * len(self.agents) + self.seats["agent"]
        return np.unique(keys, return_index=True, return_inverse=True)

    def meetings(self) -> tuple[Ints, Ints]:
        """The places in `seats` of every two who shared a match."""
        batches = pairs_within(self.seat_matches)
        first, second = np.concatenate([np.empty((2, 0), np.intp), *batches], axis=1)
        return first, second


_pack_match, _pack_seat = (
    struct.Struct("=" + "".join(row[name].char.replace("l", "q") for name in row.names or ())).pack
    for row in (MATCH, SEAT)
)


class ResultsBuilder:
    """Gathers a table match by match, in packed arrays, so that no record need be kept."""

    def __init__(self, task_names: tuple[str, ...], agents: Collection[str] = ()) -> None:
        self._task_names = task_names
        self._agents = {agent: place for place, agent in enumerate(agents)}
        self._matches, self._seats, self._rows = bytearray(), bytearray(), 0
        self._values: dict[str, array[float]] = {}
        self._clusters: dict[Hashable, int] = {}
        self._lineups: dict[int, int] = {}

    def add_match(
        self,
        task: str,
        cluster: Hashable,
        *,
        lineup: Hashable = None,
        size: int = 1,
        scenario: int = 0,
        stratum: int = 0,
        partner: int = 0,
        in_turns: bool = False,
        with_bots: bool = False,
    ) -> None:
        """Its `size` seats must be added next."""
        number = self._clusters.setdefault(cluster, len(self._clusters))
        place = self._lineups.setdefault(hash((number, task, lineup)), len(self._lineups))
        rest = size, scenario, stratum, partner, in_turns, with_bots, 0
        self._matches += _pack_match(number, place, self._task_names.index(task), *rest)

    def add_seat(
        self,
        agent: str,
        setup: Hashable,
        values: Values,
        payoff: float = 0,
        score: float = 0,
        role: int = 0,
        in_team: bool = False,
        speaks: float = 0,
    ) -> None:
        place = self._agents.setdefault(agent, len(self._agents))
        self._seats += _pack_seat(place, hash(setup), payoff, score, role, in_team, speaks)
        columns, filled = self._values, 2 * self._rows
        for name, pair in values.items():
            if (column := columns.get(name)) is None or len(column) < filled:
                column = self._column(name)
            column.extend(pair)
        self._rows += 1

    def _column(self, name: str) -> "array[float]":
        """A metric's values, with 0 out of 0 for the rows so far that lack it."""
        if (column := self._values.get(name)) is None:
            column = self._values[name] = array("d")
        if missing := 2 * self._rows - len(column):
            column.frombytes(bytes(missing * column.itemsize))
        return column

    def reopen(self) -> None:
        """Lets rows be added after `fields`, and leaves the table that it gave as it was."""
        self._matches, self._seats = self._matches[:], self._seats[:]
        self._values = {name: column[:] for name, column in self._values.items()}

    def fields(self, metrics: Collection[Metric]) -> dict[str, Any]:
        """The fields of `Results` that hold the rows. They share this builder's memory."""
        names = {*self._values, *(each.name for each in metrics if each.measure)}
        return {
            "agents": tuple(self._agents),
            "matches": np.frombuffer(self._matches, MATCH),
            "seats": np.frombuffer(self._seats, SEAT),
            "values": {name: np.frombuffer(self._column(name)).reshape(-1, 2) for name in names},
            "metrics": tuple(metrics),
            "task_names": self._task_names,
        }
