"""Reads an assessment's run folder into the artifacts that AgentBeats saves as its results."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from comity.exam.grading import scale_of
from comity.exam.suites import payoff_in
from comity.match import MatchRecord
from comity.runs.exam import ExamJob, ExamRun
from comity.serve.green.plan import AssessmentPlan
from comity.stats import PSEUDO_RESIDUAL, with_ends
from comity.store.agentbeats.writing import game_entry, result_rows
from comity.store.folder import DATABASE, reading
from comity.store.outages import StoredOutage, outages_in
from comity.store.records import StoredMatch, has_match, load_match

Entry = dict[str, Any]


@dataclass(frozen=True)
class AssessmentResults:
    """The finished matches by `game_id`, and one outage for each match and agent that had any."""

    plan: AssessmentPlan
    matches: Mapping[int, StoredMatch]
    outages: list[StoredOutage]

    @classmethod
    def read(cls, plan: AssessmentPlan, path: Path) -> "AssessmentResults":
        if not (path / DATABASE).exists():
            return cls(plan, {}, [])
        with reading(path) as folder:
            matches = {
                game_id: load_match(folder, job.id)
                for game_id, job in plan.jobs.items()
                if has_match(folder, job.id)
            }
            return cls(plan, matches, outages_in(folder))

    @property
    def is_complete(self) -> bool:
        return len(self.matches) == len(self.plan.jobs)

    def summary(self) -> str:
        parts = [f"Finished {len(self.matches)} of {len(self.plan.jobs)} matches."]
        reasons = {outage.agent: outage.reason for outage in self.outages}
        counts = sorted(Counter(outage.agent for outage in self.outages).items())
        parts += [f"Outages of {name}: {count} ({reasons[name]})." for name, count in counts]
        return " ".join(parts)

    def artifacts(self) -> dict[str, Entry]:
        """The data of each artifact by its name: `Game1`, `Game2` and so on, then `Results`."""
        artifacts: dict[str, Entry] = {}
        rows: list[Entry] = []
        for number, (game_id, match) in enumerate(self.matches.items(), 1):
            artifacts[f"Game{number}"] = {f"Game{number}": game_entry(match, game_id)}
            rows += [
                row | {"payoff": match.record.payoff(row["name"])}
                for row in result_rows(match, game_id)
            ]
        game_ids = {job.id: game_id for game_id, job in self.plan.jobs.items()}
        outages = [
            {
                "game_id": game_ids[outage.job],
                "agent": outage.agent,
                "reason": outage.reason,
                "left_out": game_ids[outage.job] not in self.matches,
            }
            for outage in self.outages
            if outage.job in game_ids
        ]
        results: Entry = {"results": rows, "outages": outages, "planned": self.plan.planned}
        if self.plan.exam is not None:
            results["exam"] = self._exam_entry(self.plan.exam)
        return artifacts | {"Results": results}

    def _exam_entry(self, exam: ExamRun) -> Entry:
        """The exam's score and its `deals`. A shard has no score; a query adds up all shards."""
        jobs = {
            game_id: job
            for game_id, job in self.plan.jobs.items()
            if game_id in self.matches and isinstance(job, ExamJob)
        }
        rows, score = [], None
        if jobs:
            scale = scale_of([job.setup for job in jobs.values()])
            rows = [
                _exam_row(game_id, job, self.matches[game_id].record)
                | {"scholar": float(high), "mindless": float(low)}
                for (game_id, job), high, low in zip(
                    jobs.items(), scale.scholar, scale.mindless, strict=True
                )
            ]
            if len(rows) == self.plan.planned:
                score = scale.score(np.array([row["payoff"] for row in rows]))
        return {
            "suite": exam.suite,
            "seed": str(exam.seed),  # A2A's data parts round large numbers
            "secret_seed": self.plan.has_secret_seed,
            "agent": exam.players[0].name,
            "matches": self.plan.planned,
            **with_ends("score", score),
            "surprise": PSEUDO_RESIDUAL,
            "deals": rows,
        }


def _exam_row(game_id: int, job: ExamJob, record: MatchRecord) -> Entry:
    fallbacks = record.fallbacks(record.players[job.setup.seat])
    return {
        "game_id": game_id,
        "place": job.place.place,
        "twin": job.setup.pair,
        "pairing": job.setup.pairing,
        "payoff": payoff_in(job.setup, record),
        "moves": len(fallbacks),
        "fallbacks": sum(fallbacks),
    }
