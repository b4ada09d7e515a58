"""Reads an assessment request, and picks the matches that this shard of it plays."""

import json
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from comity.errors import InputError
from comity.exam import find_suite
from comity.games.base import SCENARIOS
from comity.players.config import PlayerConfig
from comity.runs.arena import MatchJob, match_jobs
from comity.runs.config import Tournament
from comity.runs.exam import ExamJob, ExamRun, exam_jobs
from comity.runs.plan import match_count
from comity.runs.settings import validated
from comity.safe_text import excerpt
from comity.seeds import derive_seed, identify
from comity.serve.green.exam import ExamShard

MAX_PARTICIPANTS = 64
MAX_SHARDS = 1024

# Other assessors number their matches from 1, and their files may be queried beside ours.
_FIRST_GAME_ID = 2**20
_TOURNAMENT_KEYS = ("min_size", "max_size", "required", "seed", "games", "chat")
_EXAM_KEYS = ("suite", "seed")
_LAYOUT = 'Send one text part holding {"participants": {name: url}, "config": {...}}.'


class _ShardSettings(BaseModel):
    max_runs: Annotated[int, Field(ge=1)] | None = None
    # AgentBeats' name for the same cap.
    num_instances: Annotated[int, Field(ge=1)] | None = None
    shard_index: Annotated[int, Field(ge=0)] = 0
    num_shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    def capped(self, matches: int) -> int:
        return min(matches, self.max_runs or matches, self.num_instances or matches)


GreenJob = MatchJob | ExamJob


@dataclass(frozen=True)
class AssessmentPlan:
    """`jobs` is keyed by `game_id`. `ignored` holds the config keys that mean nothing here."""

    players: tuple[PlayerConfig, ...]
    jobs: Mapping[int, GreenJob]
    ignored: tuple[str, ...]
    seeded: bool
    exam: ExamShard | None = None

    def second_try(self, job: GreenJob) -> GreenJob:
        """The job to play after an outage: dealt afresh, unless the request fixed the deal."""
        return job if self.seeded or isinstance(job, ExamJob) else _dealt_afresh([job])[0]


def read_plan(text: str, max_matches: int) -> AssessmentPlan:
    participants, config = _request(text)
    shard = validated(_ShardSettings, config)
    if shard.shard_index >= shard.num_shards:
        raise InputError(f"shard_index counts from 0, so it must be below {shard.num_shards}.")
    players = [_player(name, url) for name, url in participants.items()]
    if len(players) == 1:
        return _exam(players[0], config, shard, max_matches)
    return _tournament(players, config, shard, max_matches)


def _exam(
    player: PlayerConfig, config: dict[str, Any], shard: _ShardSettings, max_matches: int
) -> AssessmentPlan:
    settings = {key: config[key] for key in _EXAM_KEYS if key in config}
    run = validated(ExamRun, settings | {"players": [player]})
    # A deal is scored with its twin, so both are played, and in the same shard.
    total = max(2, shard.capped(find_suite(run.suite).matches) // 2 * 2)
    _refuse_over(max_matches, total, "Set num_instances.")
    jobs = [
        job
        for place, job in enumerate(exam_jobs(run.model_copy(update={"matches": total})))
        if place // 2 % shard.num_shards == shard.shard_index
    ]
    numbered = dict(zip(_game_ids(len(jobs), shard), jobs, strict=True))
    exam = ExamShard(run.suite, run.seed, player.name, total, numbered)
    return AssessmentPlan((player,), numbered, _unknown(config, _EXAM_KEYS), True, exam)


def _tournament(
    players: list[PlayerConfig], config: dict[str, Any], shard: _ShardSettings, max_matches: int
) -> AssessmentPlan:
    settings = {key: config[key] for key in _TOURNAMENT_KEYS if key in config}
    for key in ("required", "games"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    # Shards cannot confer, so with no seed they share a fixed one for who plays what.
    settings.setdefault("seed", 0 if shard.num_shards > 1 else secrets.randbits(53))
    tournament = validated(Tournament, settings | {"players": players})
    total = shard.capped(match_count(tournament))
    _refuse_over(max_matches, total, "Set num_instances, or narrow min_size and max_size.")
    jobs = _jobs_of_shard(list(match_jobs(tournament.model_copy(update={"matches": total}))), shard)
    if not (seeded := "seed" in config):
        jobs = _dealt_afresh(jobs)
    numbered = dict(zip(_game_ids(len(jobs), shard), jobs, strict=True))
    return AssessmentPlan(tournament.players, numbered, _unknown(config, _TOURNAMENT_KEYS), seeded)


def _refuse_over(limit: int, total: int, advice: str) -> None:
    if total > limit:
        raise InputError(
            f"That is {total:,} matches, over this assessor's limit of {limit:,}. {advice}"
        )


def _unknown(config: dict[str, Any], known: Collection[str]) -> tuple[str, ...]:
    return tuple(
        key for key in config if key not in known and key not in _ShardSettings.model_fields
    )


def _request(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        request = json.loads(text)
        participants, config = request["participants"], request.get("config") or {}
    except (ValueError, RecursionError, KeyError, TypeError):
        raise InputError(f"The request cannot be read. {_LAYOUT}") from None
    if not isinstance(participants, dict) or not isinstance(config, dict):
        raise InputError(f"participants and config must be objects. {_LAYOUT}")
    if not 1 <= len(participants) <= MAX_PARTICIPANTS:
        raise InputError(f"Name 1 to {MAX_PARTICIPANTS} participants, not {len(participants)}.")
    return participants, {key: value for key, value in config.items() if value is not None}


def _player(name: str, url: object) -> PlayerConfig:
    """Always an A2A player, so a caller can name no bot, class, model or key variable."""
    if not name.strip() or not isinstance(url, str) or not url.strip():
        raise InputError(f"The participant {excerpt(name)} needs a name and a URL.")
    return validated(PlayerConfig, {"spec": f"a2a:{url}", "name": name})


def _jobs_of_shard(jobs: list[MatchJob], shard: _ShardSettings) -> list[MatchJob]:
    """Equal shares from all over the plan, with a seed's two backstories together if they fit."""
    count, total = shard.num_shards, len(jobs)
    dealt = sorted(range(total), key=lambda place: place // len(SCENARIOS) % count)
    start, stop = (
        -(-total * index // count) for index in (shard.shard_index, shard.shard_index + 1)
    )
    return [jobs[place] for place in sorted(dealt[start:stop])]


def _dealt_afresh(jobs: list[MatchJob]) -> list[MatchJob]:
    """The same jobs on secret seeds: who guesses a seed can work out the others' secrets."""
    salt = secrets.token_hex(16)
    return [
        replace(
            job,
            id=identify(job.id, salt),
            spec=replace(job.spec, seed=derive_seed(salt, job.spec.seed)),
        )
        for job in jobs
    ]


def _game_ids(count: int, shard: _ShardSettings) -> range:
    """A block at a random place below 2**31, in which no two shards can take the same id."""
    step = shard.num_shards
    first = _FIRST_GAME_ID + secrets.randbelow(2**31 // step - _FIRST_GAME_ID - count)
    return range(first * step + shard.shard_index, (first + count) * step, step)
