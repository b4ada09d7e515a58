"""comity compare"""

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from comity.cli import options as shared
from comity.cli.process import print_json
from comity.errors import InputError
from comity.safe_text import printable

_GATE_EXITS = {"passed": 0, "failed": 1, "unclear": 3}


def command(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders.")],
    player: Annotated[list[str], Option(metavar="NAME", help="Give it twice: A, then B.")],
    metric: Annotated[
        Literal["exam", "payoff", "market"] | None,
        Option(help="Default: the first of these that both have."),
    ] = None,
    gate: Annotated[
        bool,
        Option(
            "--gate",
            help="Exit 0 if A is shown to be no worse than B by more than the margin, 1 if it is "
            "worse than that or mostly played fallbacks, and 3 if that is unclear.",
        ),
    ] = False,
    margin: Annotated[
        float | None,
        Option(help="A difference too small to matter. Default: 10 exam points, or else 0.05."),
    ] = None,
    format: shared.Format = "table",
) -> None:
    """Say whether player A is better than player B, on the deals that both played."""
    from comity.ratings.comparison import Comparer
    from comity.ratings.named_pair import named_pair
    from comity.ratings.provenance_notes import on_models_of
    from comity.ratings.reading import opened_together, results_of
    from comity.report.comparison_text import comparison_lines, comparison_row

    if len(player) != 2:
        raise InputError("Name two players: --player A --player B.")
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"--margin must be a number from 0, not {margin}.")
    with opened_together(folders) as roster:
        results = results_of(roster)
        first, second = named_pair(roster, results, player, folders)
        result = Comparer(results).compare(first, second, metric)
    for note in on_models_of(results.provenance, (first.rated_as, second.rated_as)):
        print(printable(note), file=sys.stderr)
    if margin is not None:
        result = replace(result, margin=margin)
    if format == "json":
        print_json(comparison_row(result, gate))
    else:
        print(*map(printable, comparison_lines(result, gate)), sep="\n")
    raise Exit(_GATE_EXITS[result.gate] if gate else 0)
