"""Reads an assessment request, and picks the matches that this shard of it plays.

Shards run on machines that cannot confer. They agree on who plays what, which is no secret, and
each sets up its own matches from its own secret seed. So one shard's results give away nothing
about another's matches.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from comity.errors import InputError
from comity.exam import find_suite
from comity.games import find_game
from comity.players.config import PlayerConfig
from comity.runs.arena import MatchJob, MatchJobs, arena_work
from comity.runs.config import Tournament
from comity.runs.exam import ExamJob, ExamRun, exam_jobs, exam_work
from comity.runs.jobs import Work
from comity.runs.plan import match_count, planned_matches
from comity.runs.settings import validated
from comity.safe_text import excerpt
from comity.seeds import derive_seed

MAX_PARTICIPANTS = 64
MAX_SHARDS = 1024

# Other assessors number their matches from 1, and their files may be queried beside ours.
_FIRST_GAME_ID = 2**20
_TOURNAMENT_KEYS = ("min_size", "max_size", "required", "seed", "games", "chat")
_EXAM_KEYS = ("suite", "seed")
_LAYOUT = 'Send one text part holding {"participants": {name: url}, "config": {...}}.'

GreenJob = MatchJob | ExamJob


@dataclass(frozen=True)
class AssessmentPlan:
    """One shard's work, with its jobs by `game_id`. `planned` counts the matches of all shards."""

    work: Work
    jobs: Mapping[int, GreenJob]
    planned: int
    exam: ExamRun | None
    has_secret_seed: bool
    # The config keys that mean nothing here.
    ignored: tuple[str, ...]


class _Shard(BaseModel):
    max_runs: Annotated[int, Field(ge=1)] | None = None
    # AgentBeats' name for the same cap.
    num_instances: Annotated[int, Field(ge=1)] | None = None
    shard_index: Annotated[int, Field(ge=0)] = 0
    num_shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    def capped(self, matches: int) -> int:
        return min(matches, self.max_runs or matches, self.num_instances or matches)

    def plays(self, number: int) -> bool:
        return number % self.num_shards == self.shard_index


def read_plan(text: str, max_matches: int, secret: int) -> AssessmentPlan:
    """Plans a request. `secret` is its seed unless it gives one, and also picks its `game_id`s."""
    participants, config = _request(text)
    shard = validated(_Shard, config)
    if shard.shard_index >= shard.num_shards:
        raise InputError(f"shard_index counts from 0, so it must be below {shard.num_shards}.")
    players = [_player(name, url) for name, url in participants.items()]
    keys = _EXAM_KEYS if len(players) == 1 else _TOURNAMENT_KEYS
    settings = {"players": players, "seed": secret} | {k: config[k] for k in keys if k in config}
    jobs: Sequence[GreenJob]
    if len(players) == 1:
        exam = _exam(settings, shard, max_matches)
        whole = exam_work(exam)
        # A match is scored with the other of its pair, so one shard plays both.
        jobs = [job for job in exam_jobs(exam) if shard.plays(job.place.place // 2)]
    else:
        exam, tournament = None, _tournament(settings, shard, max_matches)
        whole = arena_work(tournament)
        jobs = _share_of(tournament, shard, has_one_seed="seed" in config or shard.num_shards == 1)
    return AssessmentPlan(
        _work_of_shard(whole, jobs, shard),
        dict(zip(_game_ids(len(jobs), shard, secret), jobs, strict=True)),
        whole.total,
        exam,
        "seed" not in config,
        tuple(key for key in config if key not in (*keys, *_Shard.model_fields)),
    )


def _exam(settings: dict[str, Any], shard: _Shard, max_matches: int) -> ExamRun:
    exam = validated(ExamRun, settings)
    total = max(2, shard.capped(find_suite(exam.suite).matches) // 2 * 2)
    _refuse_over(max_matches, total, "Set num_instances.")
    return exam.model_copy(update={"matches": total})


def _tournament(settings: dict[str, Any], shard: _Shard, max_matches: int) -> Tournament:
    for key in ("required", "games"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    if "games" in settings:
        settings["games"] = _installed_games(settings["games"])
    tournament = validated(Tournament, settings | {"chat_order": "pairs"})
    total = shard.capped(match_count(tournament))
    _refuse_over(max_matches, total, "Set num_instances, or narrow min_size and max_size.")
    return tournament.model_copy(update={"matches": total})


def _installed_games(names: object) -> list[str]:
    """Looks games up by name alone, since `py:module:Name` would let a caller import code."""
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"games must be a list of names, not {excerpt(names)}.")
    games = [find_game(name) for name in names]
    for game in games:
        if game.has_own_phases:
            raise InputError(
                f"AgentBeats' results cannot hold {game.name}, whose rounds are not chat, predict "
                "and act. Play it with comity run."
            )
    return [game.name for game in games]


def _share_of(tournament: Tournament, shard: _Shard, has_one_seed: bool) -> list[MatchJob]:
    """This shard's matches. If shards have different seeds, seed 0 decides who plays what."""
    if has_one_seed:
        matches = planned_matches(tournament)
    else:
        matches = planned_matches(tournament.with_seed(0), salt=str(tournament.seed))
    jobs = MatchJobs(tournament.players)
    return [jobs.job(each.spec, each.agents) for n, each in enumerate(matches) if shard.plays(n)]


def _work_of_shard(whole: Work, jobs: Sequence[GreenJob], shard: _Shard) -> Work:
    part = {"shard": [shard.shard_index, shard.num_shards]} if shard.num_shards > 1 else {}
    return replace(whole, settings={**whole.settings, **part}, jobs=lambda: jobs, total=len(jobs))


def _refuse_over(limit: int, total: int, advice: str) -> None:
    if total > limit:
        raise InputError(
            f"That is {total:,} matches, over this assessor's limit of {limit:,}. {advice}"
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
    """Makes an A2A player, so that a caller can name no bot, class, model or key variable."""
    if not name.strip() or not isinstance(url, str) or not url.strip():
        raise InputError(f"The participant {excerpt(name)} needs a name and a URL.")
    return validated(PlayerConfig, {"spec": f"a2a:{url}", "name": name})


def _game_ids(count: int, shard: _Shard, secret: int) -> range:
    """Numbers the matches from a random start below 2**31, in steps that no other shard takes."""
    step = shard.num_shards
    room = 2**31 // step - _FIRST_GAME_ID - count
    first = _FIRST_GAME_ID + derive_seed(secret, "game ids") % room
    return range(first * step + shard.shard_index, (first + count) * step, step)
