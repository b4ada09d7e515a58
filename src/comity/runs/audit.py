"""Checks a run folder: that its records follow the rules, and follow from its stored replies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from comity.errors import Disagreement, InputError
from comity.games import GAMES
from comity.market.engine import replay_episode
from comity.match import MatchRecord
from comity.match.replay import verify
from comity.store.branches import StoredBranches
from comity.store.folder import RunFolder
from comity.store.provenance import imported_files
from comity.store.records import DamagedRecord, episode_scores, load_episode, load_match, match_ids
from comity.store.runs import player_kinds, settings_of

if TYPE_CHECKING:
    from comity.runs.stored_replies import Replies, ReplyChecker


@dataclass(frozen=True)
class Finding:
    """The verdict on one match with its `branches`, or on one episode.

    One imported as rows alone is not `replayed`.
    """

    label: str
    fault: str | None = None
    replayed: bool = True
    missing_game: str | None = None
    replies: "frozenset[Replies]" = frozenset()
    branches: int = 0


def audit(folder: RunFolder) -> Iterator[Finding]:
    """Checks each match, and then each episode."""
    auditor = _Auditor(folder)
    yield from map(auditor.match, match_ids(folder))
    for row in episode_scores(folder):
        label = f"episode {row.id} ({row.task_id}: {row.agent}, seed {row.seed})"
        try:
            replies = auditor.episode(row.id, (row.score, row.completed))
        except (Disagreement, DamagedRecord) as error:
            yield Finding(label, str(error))
        else:
            yield Finding(label, replies=replies)


class _Auditor:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._branches = folder, StoredBranches(folder)
        self._not_bots = {name for name, kind in player_kinds(folder).items() if kind != "bot"}
        self._has_live_cast = bool((settings_of(folder, "exam") or {}).get("cast_model"))
        exams = (exam for file in imported_files(folder) for exam in file.exams)
        self._scripted_imports = {each for e in exams if not e.live_cast for each in e.matches}

    @cached_property
    def _replies(self) -> "ReplyChecker":
        from comity.runs.stored_replies import ReplyChecker  # slow to import, and bots have none

        return ReplyChecker(self._folder)

    def match(self, match_id: str) -> Finding:
        label = f"match {match_id}"
        try:
            match = load_match(self._folder, match_id)
            record = match.record
            origin = f", from {match.source}" if match.source else ""
            label += f" ({record.game}: {', '.join(record.agents)}{origin})"
            if record.game not in GAMES:
                return Finding(label, missing_game=f"{record.game} v{record.version}")
            verify(record)
            has_own_scripts = record.exam and not (record.imported or self._has_live_cast)
            if has_own_scripts or match_id in self._scripted_imports:
                _replay_scripts(record)
            if record.imported:
                return Finding(label, replayed=bool(record.rounds), replies=frozenset(["imported"]))
            has_replies = self._not_bots.intersection(record.agents)
            replies = self._replies.match(match_id, record) if has_replies else frozenset()
            branches = self._branches.of(match)
            for branch in branches:
                self._replies.branch(record, branch)
            return Finding(label, replies=replies, branches=len(branches))
        except (Disagreement, InputError) as error:
            return Finding(label, str(error))

    def episode(self, episode_id: str, listed: tuple[float, bool]) -> "frozenset[Replies]":
        record = load_episode(self._folder, episode_id)
        for _ in replay_episode(record):
            pass
        if listed != (record.grade.score, record.grade.completed):
            raise Disagreement("its listed score differs from its grade")
        has_replies = record.agent in self._not_bots
        return self._replies.episode(episode_id, record) if has_replies else frozenset()


def _replay_scripts(record: MatchRecord) -> None:
    """Raises `Disagreement` unless an exam's match has its setup, and its cast kept to script."""
    from comity.exam.suites import replay_setup, setup_of  # it loads every game of the exam

    replay_setup(setup_of(record), record)
