"""Finds broken-off jobs that no run can finish, because a player was mended afterwards.

A mended player's jobs get new ids. A run now marks the old ones as settled, but format 1 did not,
so its plan is dealt again to see which jobs are still in it.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from comity.runs.arena import match_jobs
from comity.runs.config import MAX_MATCHES, Tournament
from comity.runs.market import MAX_EPISODES, MarketRun, episode_jobs
from comity.runs.versions import recorded_in
from comity.store.folder import RunFolder
from comity.store.outages import is_settled, outages_in, parts_of_outages
from comity.store.runs import player_configs, settings_of

Plan = TypeVar("Plan", Tournament, MarketRun)

_FORMAT_1_SETTINGS = {
    *("players", "games", "sizes", "required", "chat", "seed", "rules"),
    *("prompt_version", "bots_version"),
}
# A folder does not say how long its plan was. No run gets this far past its last finished job.
_MOST_AHEAD = 2_000
_FINISHED = {
    "arena": "SELECT id FROM matches WHERE source IS NULL",
    "market": "SELECT id FROM episodes",
}


def abandoned_jobs(folder: RunFolder) -> set[str]:
    """Empty wherever the plan cannot be dealt again, so that in doubt a job stays open."""
    jobs = {each.job for each in outages_in(folder) if not is_settled(folder, each.job)}
    if not jobs or folder.db.execute("SELECT 1 FROM matches WHERE source IS NOT NULL").fetchone():
        return set()
    for part in parts_of_outages(folder):
        settings = settings_of(folder, part)
        if part not in _FINISHED or not settings or not _FORMAT_1_SETTINGS.issuperset(settings):
            return set()
        finished = {job for (job,) in folder.db.execute(_FINISHED[part])}
        try:
            jobs -= _planned(_job_ids(folder, part, settings), finished, len(jobs)) or jobs
        except ValueError:  # one of its games is not installed
            return set()
    return jobs


def _job_ids(folder: RunFolder, part: str, settings: dict[str, Any]) -> Iterator[str]:
    configs = player_configs(folder)
    if part == "market":
        market = MarketRun(
            players=tuple(configs.values()),
            rules=settings["rules"].rpartition("-")[0],
            seed=settings["seed"],
            episodes=MAX_EPISODES,
        )
        return (job.id for job in episode_jobs(_as_recorded(market, settings)))
    tournament = Tournament(
        players=tuple(configs[name] for name in settings["players"]),
        games=tuple(settings["games"]),
        min_size=min(settings["sizes"]),
        max_size=max(settings["sizes"]),
        matches=MAX_MATCHES,
        **{key: settings[key] for key in ("required", "chat", "seed")},
    )
    return (job.id for job in match_jobs(_as_recorded(tournament, settings)))


def _as_recorded(plan: Plan, settings: dict[str, Any]) -> Plan:
    return plan.model_copy(update={"versions": recorded_in(settings, plan.version_choices)})


def _planned(ids: Iterable[str], finished: set[str], broken_off: int) -> set[str]:
    """The plan to well past its last finished job. Empty if those are not all found in it."""
    planned, missing, ids = set(), set(finished), iter(ids)
    for job in islice(ids, 100 * len(finished)):
        planned.add(job)
        missing.discard(job)
        if not missing:
            return planned | set(islice(ids, broken_off + _MOST_AHEAD))
    return set()
