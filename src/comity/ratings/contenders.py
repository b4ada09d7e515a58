"""Gathers one player's results deal by deal, so that they can be paired with another's."""

from array import array
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from comity.market.engine import EpisodeRecord
from comity.match.replay import false_score
from comity.ratings.intervals import Floats, Ints, totals
from comity.ratings.roster import Roster
from comity.ratings.sittings import Paper, Sitting
from comity.ratings.tally import Fallbacks
from comity.store.records import StoredMatch

Metric = Literal["exam", "payoff", "market"]


class Outcomes:
    """One player's payoffs, or its market scores."""

    def __init__(self) -> None:
        # A report holds these for every seat of a run, so a deal is kept only as its hash.
        self._deals, self._results = array("q"), array("d")
        self._seeds: list[Hashable] = []
        self.fallbacks = Fallbacks()

    def add(self, setting: Hashable, seed: Hashable, result: float) -> None:
        self._deals.append(hash((setting, str(seed))))
        self._seeds.append(seed)
        self._results.append(result)

    def __len__(self) -> int:
        """How many different deals were played."""
        return len(self._by_deal[0])

    def leads_over(self, other: "Outcomes") -> tuple[Floats, Ints]:
        """For each deal that both played, in the order of play: the lead, and its seed's number."""
        (deals, first_met, means), (other_deals, _, other_means) = self._by_deal, other._by_deal
        _, ours, theirs = np.intersect1d(deals, other_deals, True, return_indices=True)
        order = np.argsort(first_met[ours])
        numbers: dict[Hashable, int] = {}
        seeds = [numbers.setdefault(self._seeds[at], len(numbers)) for at in first_met[ours][order]]
        return (means[ours] - other_means[theirs])[order], np.array(seeds, np.intp)

    @cached_property
    def _by_deal(self) -> tuple[Ints, Ints, Floats]:
        """The deals, the first place of each, and its mean result. Later additions are missed."""
        deals, first_met, place = np.unique(self._deals, return_index=True, return_inverse=True)
        return deals, first_met, totals(place, np.array(self._results)) / np.bincount(place)


class Contender:
    """`name` is what a comparison calls it, and `rated_as` is its name on the leaderboard."""

    def __init__(self, rated_as: str, roster: Roster, name: str = "") -> None:
        self.name, self.rated_as = name or rated_as, rated_as
        self.bot = roster.bot_identities.get(rated_as)
        self.sittings: dict[Paper, Sitting] = {}
        self.payoffs, self.scores = Outcomes(), Outcomes()
        self.opponents: set[str] = set()

    def has(self, metric: Metric) -> bool:
        held: Mapping[Metric, object] = {
            "exam": self.sittings,
            "payoff": self.payoffs,
            "market": self.scores,
        }
        return bool(held[metric])

    def add_match(self, stored: StoredMatch) -> None:
        """Its agents must be named as on the leaderboard. One that is not rated is passed over."""
        record = stored.record
        if record.exam is not None or false_score(record):
            return
        me = record.players[record.agents.index(self.rated_as)]
        table = tuple("" if agent == self.rated_as else agent for agent in record.agents)
        setting = (
            record.game,
            record.version,
            record.scenario,
            record.chat,
            record.rotation,
            record.chat_order,
        )
        seed = stored.id if record.seed is None else record.seed
        self.payoffs.add((setting, table), seed, record.payoff(me))
        self.opponents.update(table)
        fallbacks = record.fallbacks(me)
        self.payoffs.fallbacks.moves += len(fallbacks)
        self.payoffs.fallbacks.made += sum(fallbacks)

    def add_episode(self, record: EpisodeRecord) -> None:
        setting = (record.rules, record.version, record.task_id)
        self.scores.add(setting, record.seed, record.grade.score)
        self.scores.fallbacks.moves += len(record.steps)
        self.scores.fallbacks.made += sum(step.error is not None for step in record.steps)
