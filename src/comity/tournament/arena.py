"""A tournament as jobs to run."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

from comity.bots.arena import BOTS_VERSION
from comity.games import GAMES
from comity.match import Match, MatchRecord, MatchSpec
from comity.players.base import Journal, Player
from comity.store.folder import RunFolder
from comity.store.matches import StoredMatch, add_match, has_match
from comity.text.prompts import PROMPT_VERSION
from comity.tournament.jobs import identify
from comity.tournament.plan import match_count, tables
from comity.tournament.play import play_match
from comity.tournament.runner import Work
from comity.tournament.settings import Tournament


@dataclass(frozen=True, slots=True)
class MatchJob:
    id: str
    spec: MatchSpec
    agents: tuple[str, ...]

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


def arena_work(tournament: Tournament) -> Work:
    jobs = partial(match_jobs, tournament)
    settings = fixed_settings(tournament)
    return Work("arena", settings, tournament.players, jobs, match_count(tournament))
