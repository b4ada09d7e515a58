"""The exam as the green agent gives it: its matches, and the score that stands beside the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comity.exam import ExamDeal, ExamScore, find_suite
from comity.exam.grading import scale_of
from comity.exam.playing import payoff_in
from comity.exam.twins import SURPRISE
from comity.match import Match, MatchRecord
from comity.players.base import Player
from comity.players.bot import BotSeat
from comity.providers.journal import Journal
from comity.runs.play import play_match

CAST_PREFIX = "cast:"


@dataclass(frozen=True, slots=True)
class ExamMatch:
    """`place` is the deal's in its paper. It is played as a `MatchJob` is, by one player."""

    id: str
    agents: tuple[str]
    deal: ExamDeal
    place: int

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> MatchRecord:
        match, cast = Match(self.deal.spec), find_suite(self.deal.suite).cast
        own = players[0].seat(journals[0])
        await play_match(match, [BotSeat(cast[k].reply) if k else own for k in self.deal.cast])
        return match.record(tuple(self._name_at(seat) for seat in range(len(self.deal.cast))))

    def _name_at(self, seat: int) -> str:
        """The layout tells seats apart by their agents, and a character may hold two."""
        if (kind := self.deal.cast[seat]) is None:
            return self.agents[0]
        count = self.deal.cast[: seat + 1].count(kind)
        return f"{CAST_PREFIX}{kind}" + f"-{count}" * (count > 1)


@dataclass(frozen=True)
class ExamShard:
    """This shard's matches, by `game_id`, of a paper that has `matches` in all."""

    suite: int
    seed: int
    agent: str
    matches: int
    jobs: Mapping[int, ExamMatch]

    def entry(self, records: Mapping[int, MatchRecord]) -> dict[str, Any]:
        """A shard has no score. From its `deals`, a query scores the shards together."""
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
            "place": job.place,
            "twin": job.deal.twin,
            "pairing": job.deal.pairing,
            "payoff": payoff_in(job.deal, record),
            "moves": len(moves),
            "fallbacks": sum(move.fallback for move in moves),
        }
