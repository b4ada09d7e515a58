"""The exam's score, as the green agent reports it beside the result rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from comity.exam import ExamScore
from comity.exam.grading import scale_of
from comity.exam.intervals import SURPRISE
from comity.exam.suites import payoff_in
from comity.match import MatchRecord
from comity.runs.exam import ExamJob


@dataclass(frozen=True)
class ExamShard:
    """This shard's matches, by `game_id`, of a paper that has `matches` in all."""

    suite: int
    seed: int
    agent: str
    matches: int
    jobs: Mapping[int, ExamJob]

    def entry(self, records: Mapping[int, MatchRecord]) -> dict[str, Any]:
        """The results' `exam`. A shard has no score: a query gets one from all shards' `deals`."""
        deals = [self.jobs[game_id].deal for game_id in records]
        rows, score = [], ExamScore(None)
        if deals:
            scale = scale_of(deals)
            rows = [
                self._row(game_id, record) | {"scholar": float(high), "mindless": float(low)}
                for (game_id, record), high, low in zip(
                    records.items(), scale.scholar, scale.mindless, strict=True
                )
            ]
            if len(rows) == self.matches:
                score = scale.score(np.array([row["payoff"] for row in rows]))
        return {
            "suite": self.suite,
            "seed": str(self.seed),  # A2A's data parts round large numbers
            "agent": self.agent,
            "matches": self.matches,
            "score": score.value,
            "score_low": score.low,
            "score_high": score.high,
            "surprise": SURPRISE,
            "deals": rows,
        }

    def _row(self, game_id: int, record: MatchRecord) -> dict[str, Any]:
        job = self.jobs[game_id]
        me = record.players[job.deal.seat]
        moves = [played.moves[me] for played in record.rounds if me in played.moves]
        return {
            "game_id": game_id,
            "place": job.place.place,
            "twin": job.deal.twin,
            "pairing": job.deal.pairing,
            "payoff": payoff_in(job.deal, record),
            "moves": len(moves),
            "fallbacks": sum(move.fallback for move in moves),
        }
