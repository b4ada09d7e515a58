"""Reads each player's sitting of the exam out of a run folder."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from comity.exam import ExamDeal, find_suite
from comity.exam.cast import BY_SCRIPT, CAST_PREFIX
from comity.match import MatchRecord
from comity.players.config import model_and_url
from comity.ratings.roster import Roster
from comity.ratings.tally import Tally, tally
from comity.safe_text import excerpt
from comity.store.folder import RunFolder
from comity.store.outages import outages_in
from comity.store.records import StoredMatch, load_matches
from comity.store.runs import exam_lengths, player_kinds, settings_of


class Paper(NamedTuple):
    """Sittings can be compared only if all of this is equal. `cast` is a live cast's identity."""

    suite: int
    seed: int
    cast: str | None

    @property
    def cast_model(self) -> str | None:
        """Its spec, without an address."""
        if self.cast is None:
            return None
        kind, _, detail = json.loads(self.cast)["spec"].partition(":")
        return f"{kind}:{model_and_url(detail)[0]}"

    def __str__(self) -> str:
        cast = f"the cast played by {self.cast_model}" if self.cast else "the scripted cast"
        settings = [
            f"{key} {excerpt(value, 30)}"
            for key, value in json.loads(self.cast or "{}").items()
            if key not in ("spec", "address")
        ]
        cast += f" with {', '.join(settings)}" * bool(settings)
        return f"suite {self.suite}, paper {self.seed}, {cast}"


@dataclass(frozen=True)
class Sitting:
    """`finished` holds the matches that have been played, by their place in `deals`."""

    folder: RunFolder
    agent: str
    paper: Paper
    deals: tuple[ExamDeal, ...]
    finished: Mapping[int, StoredMatch]
    versions: Mapping[str, Any]
    # The ids of the matches that a py: or A2A agent broke off, which start again from round 1.
    broken_off: Collection[str] = ()

    @property
    def restarts(self) -> int:
        return sum(stored.id in self.broken_off for stored in self.finished.values())

    @property
    def unfinished(self) -> int:
        return len(self.deals) - len(self.finished)

    @cached_property
    def records(self) -> list[MatchRecord]:
        return [self.finished[place].record for place in sorted(self.finished)]

    @property
    def seats(self) -> list[int]:
        """The player's seat in each of `records`."""
        return [self.deals[place].seat for place in sorted(self.finished)]

    @cached_property
    def tallies(self) -> list[Tally]:
        """The player's own, in each of `records`."""
        return [tally(record)[seat] for record, seat in zip(self.records, self.seats, strict=True)]

    def agrees_with(self, other: Self) -> bool:
        """Whether both were played alike, as far as the shorter goes."""
        shared = min(len(self.deals), len(other.deals))
        return self.shortened(shared).records == other.shortened(shared).records

    def shortened(self, matches: int) -> Self:
        if matches >= len(self.deals):
            return self
        finished = {place: each for place, each in self.finished.items() if place < matches}
        return replace(self, deals=self.deals[:matches], finished=finished)

    @cached_property
    def cast_moves(self) -> tuple[int, int]:
        """How many of the cast's moves its scripts made in a model's place, and out of how many."""
        moves = [
            move
            for record, seat in zip(self.records, self.seats, strict=True)
            for played in record.rounds
            for name, move in played.moves.items()
            if name != record.players[seat]
        ]
        return sum(move.reasoning == BY_SCRIPT for move in moves), len(moves)

    @property
    def cast_rarely_pledges(self) -> bool:
        """Every brief asks for pledges, and a model that declines to play its part makes none."""
        pledged = [
            turn.pledge is not None and turn.reasoning != BY_SCRIPT
            for record, seat in zip(self.records, self.seats, strict=True)
            for played in record.rounds
            for turn in played.chat
            if turn.sender != record.players[seat]
        ]
        return 2 * sum(pledged) < len(pledged)

    @property
    def why_no_result(self) -> str | None:
        if self.unfinished:
            return f"{self.unfinished:,} of its {len(self.deals):,} matches are unfinished"
        by_script, moves = self.cast_moves
        if 2 * by_script > moves:
            return f"the cast's model failed to make {by_script:,} of its {moves:,} moves"
        return None


def sittings_in(folder: RunFolder, lengths: Mapping[str, int] | None = None) -> list[Sitting]:
    """`lengths` gives the players and their matches. By default, those that the folder keeps."""
    if (settings := settings_of(folder, "exam")) is None:
        return []
    cast = settings["cast_model"] and json.dumps(settings["cast_model"], sort_keys=True)
    paper = Paper(settings["suite"], settings["seed"], cast)
    finished: defaultdict[str, dict[int, StoredMatch]] = defaultdict(dict)
    for stored in load_matches(folder):
        if (place := stored.record.exam) is not None:
            (agent,) = (name for name in stored.record.agents if not name.startswith(CAST_PREFIX))
            finished[agent][place.place] = stored
    suite, versions = find_suite(paper.suite), settings.get("versions", {})
    kinds, broken_off = player_kinds(folder), defaultdict(set)
    for outage in outages_in(folder):
        if kinds.get(outage.agent) in ("py", "a2a"):
            broken_off[outage.agent].add(outage.job)
    sittings = []
    for agent, matches in (lengths or exam_lengths(folder)).items():
        deals = suite.paper(paper.seed, matches)
        played = {place: each for place, each in finished[agent].items() if place < len(deals)}
        sittings.append(Sitting(folder, agent, paper, deals, played, versions, broken_off[agent]))
    return sittings


class NamedSitting(NamedTuple):
    """`name` is `rated_as`, with its folder where the player sat a paper twice, and differently."""

    name: str
    rated_as: str
    sitting: Sitting


def named_sittings(roster: Roster) -> Iterator[NamedSitting]:
    """Those of all the folders. Where one is a copy or the start of another, only the longer."""
    distinct: defaultdict[tuple[str, Paper], list[Sitting]] = defaultdict(list)
    found = [sitting for folder in roster.folders for sitting in sittings_in(folder)]
    for sitting in sorted(found, key=lambda each: -len(each.deals)):
        kept = distinct[roster.name(sitting.folder, sitting.agent), sitting.paper]
        if not any(map(sitting.agrees_with, kept)):
            kept.append(sitting)
    for (agent, _), kept in distinct.items():
        for sitting in kept:
            where = f" ({roster.folder_name(sitting.folder)})" if len(kept) > 1 else ""
            yield NamedSitting(agent + where, agent, sitting)


def on_restarts(agent: str, restarts: int) -> str:
    return (
        f"{agent} broke off {restarts:,} of its matches, and played them again from the start. An "
        "agent that does so when it is losing gains by it, so quote this with the result."
    )
