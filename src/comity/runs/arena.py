"""A tournament as jobs to run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from math import comb
from typing import Any

from comity.bots import BOTS_VERSION
from comity.games import GAMES
from comity.games.base import SCENARIOS
from comity.match import Match, MatchRecord, MatchSpec
from comity.players.base import Player
from comity.providers.journal import Journal
from comity.runs.config import Tournament
from comity.runs.jobs import Census, Work
from comity.runs.plans.tournament import match_count, tables
from comity.runs.play import play_match
from comity.seeds import identify
from comity.store.folder import RunFolder
from comity.store.matches import StoredMatch, add_match, has_match
from comity.text.prompts import PROMPT_VERSION


@dataclass(frozen=True, slots=True)
class MatchJob:
    id: str
    spec: MatchSpec
    agents: tuple[str, ...]

    @property
    def shape(self) -> tuple[str, int]:
        return self.spec.game, self.spec.size

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> MatchRecord:
        match = Match(self.spec)
        seats = [player.arena_seat(log) for player, log in zip(players, journals, strict=True)]
        await play_match(match, seats)
        return match.record(self.agents)

    def is_stored(self, folder: RunFolder) -> bool:
        return has_match(folder, self.id)

    def store(self, folder: RunFolder, result: MatchRecord, seconds: float) -> None:
        add_match(folder, StoredMatch(self.id, result, time.time(), seconds))


def match_jobs(tournament: Tournament) -> Iterator[MatchJob]:
    identities = {config.name: config.identity for config in tournament.players}
    for table in tables(tournament):
        versions = (GAMES[table.spec.game].version, PROMPT_VERSION, BOTS_VERSION)
        seated = [(name, identities[name]) for name in table.agents]
        yield MatchJob(identify(astuple(table.spec), versions, seated), table.spec, table.agents)


def fixed_settings(tournament: Tournament) -> dict[str, Any]:
    """What a resumed run may not change. The number of matches may grow."""
    return {
        "players": tournament.names,
        "games": {name: GAMES[name].version for name in tournament.games},
        "sizes": list(tournament.sizes),
        "required": tournament.required,
        "chat": tournament.chat,
        "seed": tournament.seed,
        "prompt_version": PROMPT_VERSION,
        "bots_version": BOTS_VERSION,
    }


def matches_by_size(tournament: Tournament) -> dict[int, float]:
    """Near enough what the plan deals, without dealing it.

    Sizes fill at an even pace until they run out of compositions, and again once all have.
    """
    fixed, total = len(tournament.required), match_count(tournament)
    each = len(tournament.games) * len(SCENARIOS)
    full = {n: comb(len(tournament.players) - fixed, n - fixed) * each for n in tournament.sizes}
    bound = min if total <= sum(full.values()) else max

    def dealt(level: float) -> dict[int, float]:
        return {n: bound(level / (1 if fixed else n), most) for n, most in full.items()}

    low, high = 0.0, float(total * max(full))
    for _ in range(100):
        level = (low + high) / 2
        low, high = (level, high) if sum(dealt(level).values()) < total else (low, level)
    return dealt(high)


def census(tournament: Tournament) -> Census:
    fixed, free = len(tournament.required), len(tournament.players) - len(tournament.required)
    for size, matches in matches_by_size(tournament).items():
        per_game = matches / len(tournament.games)
        seats = {
            name: per_game if name in tournament.required else per_game * (size - fixed) / free
            for name in tournament.names
        }
        for game in tournament.games:
            spec = MatchSpec(game, size, chat=tournament.chat)
            yield MatchJob("", spec, tournament.names[:size]), seats


def arena_work(tournament: Tournament) -> Work:
    jobs, counted = partial(match_jobs, tournament), partial(census, tournament)
    settings = fixed_settings(tournament)
    return Work("arena", settings, tournament.players, jobs, match_count(tournament), counted)
