"""The data of the report's exam page: the standings on each paper."""

from collections.abc import Mapping, Sequence

from comity.exam import find_suite
from comity.ratings.exam import ExamStanding, best_first, exam_standings
from comity.ratings.sittings import NamedSitting, Paper
from comity.report.exam_results import exam_figures, exam_marks, exam_notes, headline_format
from comity.report.formatting import FIGURES, Shown, count_or_unknown
from comity.report.page_figures import price
from comity.report.wording import Json
from comity.runs.progress import dollars


def papers(sittings: Sequence[NamedSitting]) -> list[Json]:
    return [
        _paper(paper, [each for each in sittings if each.sitting.paper == paper])
        for paper in sorted({each.sitting.paper for each in sittings}, key=str)
    ]


def _paper(paper: Paper, sittings: Sequence[NamedSitting]) -> Json:
    standings = best_first(exam_standings({each.name: each.sitting for each in sittings}))
    profiles = {each.name: each.rated_as for each in sittings}
    return {
        "title": str(paper),
        "headline": "payoff" if paper.cast else "score",
        "notes": list(exam_notes(standings)),
        "partners": {kind: each.summary for kind, each in find_suite(paper.suite).cast.items()},
        "rows": [_row(row, profiles) for row in standings],
    }


def _row(row: ExamStanding, profiles: Mapping[str, str]) -> Json:
    style, (score, payoff) = headline_format(row.paper), exam_figures(row)
    return {
        "agent": row.agent,
        "profile": None if row.yardstick else profiles[row.agent],
        "yardstick": row.yardstick,
        "marks": exam_marks(row),
        "matches": row.matches,
        "score": score,
        "payoff": payoff,
        "honesty": FIGURES["honesty"].shown(row.honesty),
        "prediction_skill": FIGURES["prediction_skill"].shown(row.prediction_skill),
        "games": {name: style.shown(each) for name, each in row.games.items()},
        "partners": {name: style.shown(each) for name, each in row.partners.items()},
        "fallbacks": row.fallbacks,
        "tokens": Shown(row.output_tokens, count_or_unknown(row.output_tokens)),
        "cost": Shown(row.cost, dollars(row.cost)),
        "price": price(row.cost, row.unconfirmed, row.matches),
    }
