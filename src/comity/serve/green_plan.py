"""Reads an assessment request, and picks the matches that this shard of it plays."""

import json
import secrets
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from comity.errors import InputError
from comity.games.base import SCENARIOS
from comity.players.config import PlayerConfig
from comity.runs.arena import MatchJob, match_jobs
from comity.runs.config import Tournament
from comity.runs.config_file import validated
from comity.runs.plans.tournament import match_count
from comity.safe_text import excerpt
from comity.seeds import derive_seed, identify

MAX_PARTICIPANTS = 64
MAX_SHARDS = 1024

# Other assessors number their matches from 1, and their files may be queried beside ours.
_FIRST_GAME_ID = 2**20
_TOURNAMENT_KEYS = ("min_size", "max_size", "required", "seed", "games", "chat")
_LAYOUT = 'Send one text part holding {"participants": {name: url}, "config": {...}}.'


class _Share(BaseModel):
    max_runs: Annotated[int, Field(ge=1)] | None = None
    # AgentBeats' name for the same cap.
    num_instances: Annotated[int, Field(ge=1)] | None = None
    shard_index: Annotated[int, Field(ge=0)] = 0
    num_shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    def capped(self, matches: int) -> int:
        return min(matches, self.max_runs or matches, self.num_instances or matches)


@dataclass(frozen=True)
class Plan:
    """`jobs` is keyed by `game_id`. `ignored` holds the config keys that mean nothing here."""

    players: tuple[PlayerConfig, ...]
    jobs: dict[int, MatchJob]
    ignored: tuple[str, ...]
    seeded: bool

    def second_try(self, job: MatchJob) -> MatchJob:
        """On the same deal, an agent could learn the secrets, break off, and then use them."""
        return job if self.seeded else _dealt_afresh([job])[0]


def read_plan(text: str, max_matches: int) -> Plan:
    participants, config = _request(text)
    share = validated(_Share, config)
    if share.shard_index >= share.num_shards:
        raise InputError(f"shard_index counts from 0, so it must be below {share.num_shards}.")
    settings = {key: config[key] for key in _TOURNAMENT_KEYS if key in config}
    for key in ("required", "games"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    # Shards cannot confer, so with no seed they share a fixed one for who plays what.
    settings.setdefault("seed", 0 if share.num_shards > 1 else secrets.randbits(53))
    players = [_player(name, url) for name, url in participants.items()]
    tournament = validated(Tournament, settings | {"players": players})
    total = share.capped(match_count(tournament))
    if total > max_matches:
        raise InputError(
            f"That is {total:,} matches, over this assessor's limit of {max_matches:,}. "
            "Set num_instances or max_runs, or narrow min_size and max_size."
        )
    jobs = _shard(list(match_jobs(tournament.model_copy(update={"matches": total}))), share)
    if not (seeded := "seed" in config):
        jobs = _dealt_afresh(jobs)
    ignored = tuple(key for key in config if key not in (*_TOURNAMENT_KEYS, *_Share.model_fields))
    numbered = dict(zip(_game_ids(len(jobs), share), jobs, strict=True))
    return Plan(tournament.players, numbered, ignored, seeded)


def _request(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        request = json.loads(text)
        participants, config = request["participants"], request.get("config") or {}
    except (ValueError, RecursionError, KeyError, TypeError):
        raise InputError(f"The request cannot be read. {_LAYOUT}") from None
    if not isinstance(participants, dict) or not isinstance(config, dict):
        raise InputError(f"participants and config must be objects. {_LAYOUT}")
    if not 2 <= len(participants) <= MAX_PARTICIPANTS:
        raise InputError(f"Name 2 to {MAX_PARTICIPANTS} participants, not {len(participants)}.")
    return participants, {key: value for key, value in config.items() if value is not None}


def _player(name: str, url: object) -> PlayerConfig:
    """The kind is ours to set: a caller can name no bot, class, model or key variable."""
    if not name.strip() or not isinstance(url, str) or not url.strip():
        raise InputError(f"The participant {excerpt(name)} needs a name and a URL.")
    return validated(PlayerConfig, {"spec": f"a2a:{url}", "name": name})


def _shard(jobs: list[MatchJob], share: _Share) -> list[MatchJob]:
    """Equal shares from all over the plan, with a seed's two backstories together if they fit."""
    count, total = share.num_shards, len(jobs)
    dealt = sorted(range(total), key=lambda place: place // len(SCENARIOS) % count)
    start, stop = (
        -(-total * index // count) for index in (share.shard_index, share.shard_index + 1)
    )
    return [jobs[place] for place in sorted(dealt[start:stop])]


def _dealt_afresh(jobs: list[MatchJob]) -> list[MatchJob]:
    """A participant that can guess the seed can work out the other players' secrets."""
    salt = secrets.token_hex(16)
    return [
        replace(
            job,
            id=identify(job.id, salt),
            spec=replace(job.spec, seed=derive_seed(salt, job.spec.seed)),
        )
        for job in jobs
    ]


def _game_ids(count: int, share: _Share) -> range:
    """A block at a random place below 2**31, in which no two shards can take the same id."""
    step = share.num_shards
    first = _FIRST_GAME_ID + secrets.randbelow(2**31 // step - _FIRST_GAME_ID - count)
    return range(first * step + share.shard_index, (first + count) * step, step)
