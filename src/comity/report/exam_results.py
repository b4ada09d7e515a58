"""The exam's results: its rows for programs, and its tables and notes for people."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from comity.exam import ExamScore, find_suite
from comity.ratings.exam import ExamStanding, best_first, exam_standings
from comity.ratings.sittings import Paper, on_restarts, sittings_in
from comity.report.formatting import (
    FIGURES,
    NOT_MEASURED,
    FigureFormat,
    Shown,
    count,
    count_or_unknown,
)
from comity.report.rows import Row, with_ends
from comity.report.run_results import RunResults
from comity.report.tables import Sheet, marks
from comity.runs.exam import ExamRun
from comity.runs.progress import Progress, dollars
from comity.store.folder import reading


class ExamResults(RunResults):
    """Only this run's players and matches, whatever else the folder holds."""

    def __init__(self, run: ExamRun, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        lengths = dict.fromkeys((config.name for config in run.players), len(run.paper()))
        with reading(folder) as opened:
            sittings = {each.agent: each for each in sittings_in(opened, lengths)}
            self._standings = exam_standings(sittings)

    @property
    def is_whole(self) -> bool:
        return all(each.why_no_result is None for each in self._standings)

    @property
    def rows(self) -> list[Row]:
        return [exam_row(each) for each in self._standings]

    @property
    def sheets(self) -> Sequence[Sheet]:
        return list(exam_sheets(self._standings))

    @property
    def notes(self) -> Sequence[str]:
        return list(exam_notes(self._standings))


def exam_row(row: ExamStanding) -> Row:
    def parts(figures: Mapping[str, ExamScore]) -> dict[str, Row]:
        if row.paper.cast is None:
            return {name: with_ends("score", each) for name, each in figures.items()}
        no_score = with_ends("score", None)
        return {name: no_score | with_ends("payoff", each) for name, each in figures.items()}

    return {
        "agent": row.agent,
        "suite": row.paper.suite,
        "seed": row.paper.seed,
        "cast_model": row.paper.cast_model,
        "matches": row.matches,
        "unfinished": row.unfinished,
        "restarts": row.restarts,
        "requests": row.requests,
        **with_ends("score", row.score),
        **with_ends("payoff", row.payoff),
        "games": parts(row.games),
        "partners": parts(row.partners),
        "worst_partner": row.worst_partner,
        **with_ends("honesty", row.honesty),
        **with_ends("prediction_skill", row.prediction_skill),
        "fallbacks": row.fallbacks,
        "moves": row.moves,
        "mostly_fallbacks": row.mostly_fallbacks,
        "output_tokens": row.output_tokens,
        "cost": row.cost,
        "cast_moves_by_script": row.cast_moves_by_script,
        "yardstick": row.yardstick,
    }


def exam_sheets(standings: Sequence[ExamStanding]) -> Iterator[Sheet]:
    if not standings:
        return
    paper, matches = standings[0].paper, max(s.matches + s.unfinished for s in standings)
    figure = headline_format(paper)
    rows = best_first(standings)
    headings = ["agent", "score", "payoff", "pledges\nkept", "prediction\nskill", "fallbacks"]
    cells = [
        [
            _name(row),
            *(str(each or NOT_MEASURED) for each in exam_figures(row)),
            FIGURES["honesty"].point(row.honesty),
            FIGURES["prediction_skill"].point(row.prediction_skill),
            count(row.fallbacks),
            NOT_MEASURED if row.yardstick else count_or_unknown(row.output_tokens),
            NOT_MEASURED if row.yardstick else dollars(row.cost),
        ]
        for row in rows
    ]
    title = f"The exam: {paper}, {matches:,} matches. ± is a 95% interval."
    marked = max((len(_name(row)) for row in rows if exam_marks(row)), default=0)
    yield Sheet(title, [*headings, "tokens\nout", "cost"], cells, marked)
    if scored := [row for row in rows if row.games and not row.yardstick]:
        games = list(scored[0].games)
        by_game = [
            [_name(row), *(figure.with_interval(row.games.get(game)) for game in games)]
            for row in scored
        ]
        yield Sheet(f"{figure.label} by game", ["agent", *games], by_game)


def exam_notes(standings: Sequence[ExamStanding]) -> Iterator[str]:
    for row in standings:
        suite = find_suite(row.paper.suite)
        if row.why_no_result is not None:
            yield f"{row.agent} has no result: {row.why_no_result}."
        elif row.cast_moves_by_script:
            yield (
                f"Against {row.agent}, the cast's model gave no valid move "
                f"{row.cast_moves_by_script:,} times, and the characters' scripts stood in."
            )
        if row.restarts:
            yield on_restarts(row.agent, row.restarts)
        if row.cast_rarely_pledges:
            yield (
                f"Against {row.agent}, the cast's model wrote no pledge in most of its messages. "
                "It may be refusing its parts: read a replay before you trust this result."
            )
        if row.worst_partner is not None:
            yield f"{row.agent} does worst against {suite.cast[row.worst_partner].summary}."
        if row.mostly_fallbacks:
            yield (
                f"{row.fallbacks:,} of {row.agent}'s {row.moves:,} moves were fallbacks, so its "
                "result says little of its judgement. The report shows the refused replies."
            )
    if any(row.yardstick for row in standings):
        yield (
            "The yardsticks (*) set the scale: mindless ignores everyone and is 0, and scholar "
            "reads its partners and is 100."
        )
    elif standings:
        yield "A live cast has no 0 or 100. Compare payoffs only under the same cast model."


def headline_format(paper: Paper) -> FigureFormat:
    return FIGURES["payoff" if paper.cast else "exam_score"]


def exam_figures(row: ExamStanding) -> tuple[Shown | None, Shown | None]:
    """Its score and its payoff. Only the one that ranks has an interval, and no yardstick has."""
    return (
        FIGURES["exam_score"].shown(row.score, bare=row.yardstick),
        FIGURES["payoff"].shown(row.payoff, bare=not row.paper.cast),
    )


def exam_marks(row: ExamStanding) -> list[str]:
    return marks(row) + [f"{row.restarts:,} restarted"] * bool(row.restarts)


def _name(row: ExamStanding) -> str:
    found = exam_marks(row)
    return row.agent + " *" * row.yardstick + f" ({', '.join(found)})" * bool(found)
