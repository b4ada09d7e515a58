"""The data of the report's exam page: each paper's standings, and its players compared in pairs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from comity.errors import InputError
from comity.exam import ExamScore, find_suite
from comity.ratings.comparison import compare
from comity.ratings.contenders import Contender
from comity.ratings.exam import ExamStanding, exam_standings
from comity.ratings.intervals import Estimate
from comity.ratings.results import Results
from comity.ratings.roster import Roster, short_name
from comity.ratings.sittings import Paper, Sitting, sittings_in
from comity.report.comparison import comparison_lines
from comity.report.dry_run import count_or_unknown
from comity.report.exam_results import SCORE, exam_marks, exam_notes
from comity.report.formatting import FIGURES, FigureFormat
from comity.report.wording import Json
from comity.runs.progress_display import dollars

# The pairs grow with the square of the players.
_MOST_COMPARED = 12


def exam_page_data(roster: Roster, results: Results) -> Json:
    rows: defaultdict[Paper, dict[str, ExamStanding]] = defaultdict(dict)
    profiles: dict[str, str] = {}
    contenders: dict[str, Contender] = {}
    for folder in roster.folders:
        sittings = {sitting.agent: sitting for sitting in sittings_in(folder)}
        for row in exam_standings(folder, list(sittings.values())):
            held = rows[row.paper]
            if row.yardstick:
                key = f"*{row.agent}"
                held[key] = max(held.get(key, row), row, key=lambda each: each.matches)
                continue
            name = profile = roster.name(folder, row.agent)
            if name in held:
                if _plays_alike(contenders[name].sittings[row.paper], sittings[row.agent]):
                    continue
                name += f" ({short_name(folder.path, [each.path for each in roster.folders])})"
            held[name], profiles[name] = replace(row, agent=name), profile
            contender = contenders.setdefault(name, Contender(name, [], roster))
            contender.sittings[row.paper] = sittings[row.agent]
    return {
        "papers": [_paper(list(rows[paper].values()), profiles) for paper in sorted(rows, key=str)],
        "comparisons": list(_comparisons(list(contenders.values())[:_MOST_COMPARED], results)),
    }


def _plays_alike(one: Sitting, other: Sitting) -> bool:
    return len(one.deals) == len(other.deals) and one.records == other.records


def _paper(standings: list[ExamStanding], profiles: dict[str, str]) -> Json:
    paper = standings[0].paper
    headline = "payoff" if paper.cast else "score"
    standings.sort(key=lambda row: _best_first(getattr(row, headline), row.agent))
    style = FIGURES["payoff"] if paper.cast else SCORE
    return {
        "title": str(paper),
        "headline": headline,
        "notes": list(exam_notes(standings)),
        "partners": {kind: each.summary for kind, each in find_suite(paper.suite).cast.items()},
        "rows": [
            {
                "agent": row.agent,
                "profile": None if row.yardstick else profiles[row.agent],
                "marks": exam_marks(row),
                "matches": row.matches,
                "score": _shown(SCORE, row.score, row.yardstick),
                "payoff": _shown(FIGURES["payoff"], row.payoff, not paper.cast),
                "honesty": _shown(FIGURES["honesty"], row.honesty),
                "prediction_skill": _shown(FIGURES["prediction_skill"], row.prediction_skill),
                "games": {name: _shown(style, each) for name, each in row.games.items()},
                "partners": {name: _shown(style, each) for name, each in row.partners.items()},
                "fallbacks": row.fallbacks,
                "tokens": [row.output_tokens, None, None, count_or_unknown(row.output_tokens)],
                "cost": [row.cost, None, None, dollars(row.cost)],
            }
            for row in standings
        ],
    }


def _best_first(figure: ExamScore, agent: str) -> tuple[bool, float, str]:
    return figure.value is None, -(figure.value or 0), agent


def _shown(
    style: FigureFormat, figure: ExamScore | Estimate | None, is_bare: bool = False
) -> Sequence[object] | None:
    if figure is None or figure.value is None:
        return None
    if is_bare or figure.low is None or figure.high is None:
        interval = None if is_bare else style.too_wide
        return figure.value, None, None, style.number(figure.value), interval
    return style.for_page(Estimate(figure.value, figure.low, figure.high))


def _comparisons(contenders: Sequence[Contender], results: Results) -> Iterator[Json]:
    for first, second in permutations(contenders, 2):
        try:
            lines = list(comparison_lines(compare(first, second, results, "exam"), None))
        except InputError as error:
            lines = [str(error)]
        yield {"a": first.name, "b": second.name, "lines": lines}
