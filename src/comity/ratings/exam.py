"""Each player's figures in the exam, beside those of the yardsticks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import inf

import numpy as np

from comity.exam import ExamGrade, ExamScore, find_suite, grade, mean_payoff, yardstick_grades
from comity.match.replay import requests
from comity.ratings.intervals import Averager, Estimate, Floats
from comity.ratings.sittings import Paper, Sitting
from comity.ratings.tally import Fallbacks
from comity.store.usage import usage_by_agent

NOTHING = ExamScore(None)


@dataclass(frozen=True, kw_only=True)
class ExamStanding:
    """Against a live cast there is no `score`, and `games` and `partners` hold payoffs."""

    agent: str
    paper: Paper
    matches: int
    unfinished: int = 0
    restarts: int = 0
    requests: int | None = None
    payoff: ExamScore = NOTHING
    score: ExamScore = NOTHING
    games: dict[str, ExamScore] = field(default_factory=dict)
    partners: dict[str, ExamScore] = field(default_factory=dict)
    worst_partner: str | None = None
    honesty: Estimate | None = None
    prediction_skill: Estimate | None = None
    fallbacks: int | None = None
    moves: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    unconfirmed: float | None = 0.0
    cast_moves_by_script: int | None = None
    cast_rarely_pledges: bool = False
    why_no_result: str | None = None
    yardstick: bool = False

    @property
    def mostly_fallbacks(self) -> bool:
        return Fallbacks(self.fallbacks or 0, self.moves or 0).are_most


def exam_standings(sittings: Mapping[str, Sitting]) -> list[ExamStanding]:
    """For sittings of one paper, by name: the players, best first, and then the yardsticks."""
    rows = best_first(_standing(name, sitting) for name, sitting in sittings.items())
    longest = max(sittings.values(), key=lambda each: len(each.deals), default=None)
    if longest is None or longest.paper.cast:
        return rows
    for name, graded in yardstick_grades(longest.deals).items():
        agent = f"{name} (yardstick)" if name in sittings else name
        row = ExamStanding(agent=agent, paper=longest.paper, matches=len(longest.deals))
        rows.append(replace(_graded(row, graded), worst_partner=None, yardstick=True))
    return rows


def best_first(standings: Iterable[ExamStanding]) -> list[ExamStanding]:
    """Those with no result come last."""

    def order(row: ExamStanding) -> tuple[object, ...]:
        values = (row.score.value, row.payoff.value)
        return *(inf if each is None else -each for each in values), row.yardstick, row.agent

    return sorted(standings, key=order)


def _standing(name: str, sitting: Sitting) -> ExamStanding:
    records, tallies = sitting.records, sitting.tallies
    jobs = [stored.id for stored in sitting.finished.values()]
    used = usage_by_agent(sitting.folder, jobs).get(sitting.agent)
    row = ExamStanding(
        agent=name,
        paper=sitting.paper,
        matches=len(records),
        unfinished=sitting.unfinished,
        restarts=sitting.restarts,
        requests=sum(
            request.view.me == record.players[seat]
            for record, seat in zip(records, sitting.seats, strict=True)
            for request, _ in requests(record)
        ),
        fallbacks=sum(each.fallbacks for each in tallies),
        moves=sum(each.moves for each in tallies),
        output_tokens=used.output_tokens if used else None,
        cost=used.cost if used else None,
        unconfirmed=used.unconfirmed if used else None,
        cast_moves_by_script=sitting.cast_moves[0] if sitting.paper.cast else None,
        cast_rarely_pledges=bool(sitting.paper.cast) and sitting.cast_rarely_pledges,
        why_no_result=sitting.why_no_result,
    )
    # The matches that a player broke off may be those that it was losing.
    if row.why_no_result is not None:
        return row
    twins = np.unique([deal.twin for deal in sitting.deals], return_inverse=True)[1]
    averager = Averager(np.zeros(len(twins), np.intp), twins, 1)

    def column(name: str) -> Floats:
        return np.array([getattr(each, name) for each in tallies], float)

    row = replace(
        row,
        honesty=averager.shares(column("kept"), column("pledges"))[0],
        prediction_skill=averager.gaps(column("lead_over_naive"), column("compared"))[0],
    )
    if sitting.paper.cast is None:
        row = _graded(row, grade(sitting.deals, records))
    else:
        suite, deals = find_suite(sitting.paper.suite), sitting.deals
        row = replace(
            row,
            games=_payoffs_by([deal.spec.game for deal in deals], suite.games, sitting),
            partners=_payoffs_by([deal.partner for deal in deals], suite.cast, sitting),
        )
    return replace(row, payoff=mean_payoff(sitting.deals, records))


def _graded(row: ExamStanding, graded: ExamGrade) -> ExamStanding:
    return replace(
        row,
        payoff=ExamScore(graded.payoff),
        score=graded.score,
        games=graded.games,
        partners=graded.partners,
        worst_partner=graded.worst_partner,
    )


def _payoffs_by(
    labels: Sequence[str], order: Iterable[str], sitting: Sitting
) -> dict[str, ExamScore]:
    records, payoffs = sitting.records, {}
    for label in filter(labels.__contains__, order):
        chosen = [each == label for each in labels]
        deals = list(compress(sitting.deals, chosen))
        payoffs[label] = mean_payoff(deals, list(compress(records, chosen)))
    return payoffs
