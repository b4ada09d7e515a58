"""A tournament as jobs to run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from comity.games import find_game
from comity.games.registry import GameSource, load_game
from comity.match import Match, MatchRecord, MatchSpec
from comity.players.base import Player
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.runs.config import Tournament
from comity.runs.jobs import Census, MatchLog, Stretches, Work, play_match
from comity.runs.plan import (
    block_lengths,
    candidates_matches,
    for_one_candidate,
    match_count,
    matches_by_size,
    planned_matches,
)
from comity.seeds import identify
from comity.versions import VERSIONS


@dataclass(frozen=True, slots=True)
class MatchJob:
    """`game_source` is set for a game that is not installed, which other processes must load."""

    id: str
    spec: MatchSpec
    agents: tuple[str, ...]
    game_source: GameSource | None = None

    @property
    def shape(self) -> tuple[str, int]:
        return self.spec.game, self.spec.size

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> MatchRecord:
        if self.game_source and self.game_source.spec:
            load_game(self.game_source.spec)
        match = Match(self.spec)
        seats = [p.seat(log) for p, log in zip(players, journals, strict=True)]
        record = partial(match.record, self.agents)
        await play_match(match, seats, MatchLog(match, journals, record))
        return record()


class MatchJobs:
    """Makes the jobs of one run. An id hashes all that decides the match's outcome."""

    def __init__(
        self, players: Iterable[PlayerConfig], game_sources: Mapping[str, GameSource] | None = None
    ) -> None:
        self._identities = {config.name: config.identity for config in players}
        self._sources = game_sources or {}

    def job(self, spec: MatchSpec, agents: tuple[str, ...], *more: object) -> MatchJob:
        source = self._sources.get(spec.game)
        match = [getattr(spec, each) for each in spec.__slots__]
        seated = [(name, self._identities[name]) for name in agents]
        job_id = identify(match, seated, VERSIONS, source and source.code, *more)
        return MatchJob(job_id, spec, agents, source)


def match_jobs(tournament: Tournament, stretches: Stretches | None = None) -> Iterator[MatchJob]:
    """The plan's jobs. With `against`, `stretches` narrows them to a part for each candidate."""
    jobs = MatchJobs(tournament.everyone, tournament.game_sources)
    if tournament.against:
        planned = candidates_matches(tournament, stretches or _whole_stretches(tournament))
    else:
        planned = planned_matches(tournament)
    return (jobs.job(each.spec, each.agents) for each in planned)


def _whole_stretches(tournament: Tournament) -> Stretches:
    return dict.fromkeys(tournament.names, range(match_count(for_one_candidate(tournament))))


def fixed_settings(tournament: Tournament) -> dict[str, Any]:
    """What a resumed run may not change. The number of matches may grow, as may the candidates."""
    sources = tournament.game_sources
    return {
        "players": [each.name for each in tournament.against] or tournament.names,
        "games": {name: find_game(name).version for name in tournament.games},
        "sizes": list(tournament.sizes),
        "required": tournament.required,
        "chat": tournament.chat,
        "chat_order": tournament.chat_order,
        "seed": tournament.seed,
        "versions": VERSIONS,
        **({"against": True} if tournament.against else {}),
        **({"game_code": {name: each.code for name, each in sources.items()}} if sources else {}),
    }


def census(tournament: Tournament) -> Census:
    fixed, free = len(tournament.required), len(tournament.players) - len(tournament.required)
    jobs = MatchJobs(tournament.players, tournament.game_sources)
    for size, matches in matches_by_size(tournament).items():
        lengths = block_lengths(tournament, size)
        for game, length in lengths.items():
            per_game = matches * length / sum(lengths.values())
            seats = {
                name: per_game if name in tournament.required else per_game * (size - fixed) / free
                for name in tournament.names
            }
            spec = MatchSpec(game, size, chat=tournament.chat, chat_order=tournament.chat_order)
            yield jobs.job(spec, tournament.names[:size]), seats


def arena_work(tournament: Tournament, stretches: Stretches | None = None) -> Work:
    """The jobs of the fixed plan. `stretches` narrows those of a tournament with `against`."""
    settings = fixed_settings(tournament)
    if not tournament.against:
        jobs, counted = partial(match_jobs, tournament), partial(census, tournament)
        return Work("arena", settings, tournament.players, jobs, match_count(tournament), counted)
    stretches = stretches or _whole_stretches(tournament)
    total = sum(each.stop - each.start for each in stretches.values())
    return Work(
        "arena", settings, tournament.everyone, partial(match_jobs, tournament, stretches), total
    )
