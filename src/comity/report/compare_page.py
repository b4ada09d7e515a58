"""The data of the report's comparisons: what `comity compare` says of each pair of players."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from comity.errors import InputError
from comity.ratings import Results
from comity.ratings.comparison import METRICS, Comparer
from comity.ratings.contenders import Contender, Metric
from comity.report.comparison_text import comparison_lines
from comity.report.page_figures import as_json
from comity.report.wording import Json

# Pairs grow with the square of the players. Those below this place are set against only the
# leader and their neighbours.
FULLY_COMPARED = 16


def comparisons(
    contenders: Sequence[Contender], ranked: Mapping[str, Sequence[str]], results: Results
) -> Iterator[Json]:
    """For each metric that two players have. `ranked` gives its players' names, best first."""
    comparer = Comparer(results)
    for metric in METRICS:
        having = {each.name: each for each in contenders if each.has(metric)}
        names = dict.fromkeys([*ranked[metric], *sorted(having)])
        field = [having[name] for name in names if name in having]
        if len(field) > 1:
            yield {
                "metric": metric,
                "players": [each.name for each in field],
                "arguments": [f"--player {shlex.quote(each.rated_as)}" for each in field],
                "pairs": {
                    f"{a} {b}": _compared(comparer, field[a], field[b], metric)
                    for a, b in permutations(range(len(field)), 2)
                    if max(a, b) < FULLY_COMPARED or min(a, b) == 0 or abs(a - b) == 1
                },
            }


def _compared(comparer: Comparer, first: Contender, second: Contender, metric: Metric) -> Json:
    try:
        found = comparer.compare(first, second, metric)
    except InputError as error:
        return {"refusal": str(error)}
    return {
        "verdict": found.verdict,
        "difference": as_json((found.difference, found.low, found.high)),
        "lines": list(comparison_lines(found)),
    }
