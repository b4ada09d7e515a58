"""Checks all that a run folder holds against the rules."""

from collections.abc import Iterator
from dataclasses import dataclass

from comity.errors import Disagreement
from comity.games import GAMES
from comity.market.engine import replay_episode
from comity.match.replay import verify
from comity.store.folder import RunFolder
from comity.store.records import DamagedRecord, episode_scores, load_episode, load_match, match_ids


@dataclass(frozen=True)
class Finding:
    """A match imported as rows alone has no moves, so it is neither `replayed` nor at fault."""

    label: str
    fault: str | None = None
    replayed: bool = True
    missing_game: str | None = None


def audit(folder: RunFolder) -> Iterator[Finding]:
    for match_id in match_ids(folder):
        label = f"match {match_id}"
        try:
            match = load_match(folder, match_id)
            record = match.record
            origin = f", from {match.source}" if match.source else ""
            label += f" ({record.game}: {', '.join(record.agents)}{origin})"
            if record.game not in GAMES:
                yield Finding(label, missing_game=f"{record.game} v{record.version}")
                continue
            verify(record)
        except (Disagreement, DamagedRecord) as error:
            yield Finding(label, str(error))
        else:
            yield Finding(label, replayed=bool(record.rounds))
    for row in episode_scores(folder):
        label = f"episode {row.id} ({row.task_id}: {row.agent}, seed {row.seed})"
        try:
            episode = load_episode(folder, row.id)
            for _ in replay_episode(episode):
                pass
            if (row.score, row.completed) != (episode.grade.score, episode.grade.completed):
                raise Disagreement("its listed score differs from its grade")
        except (Disagreement, DamagedRecord) as error:
            yield Finding(label, str(error))
        else:
            yield Finding(label)
