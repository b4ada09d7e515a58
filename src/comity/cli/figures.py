"""comity figures"""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.cli import options as shared
from comity.errors import require_extra
from comity.safe_text import printable


def command(
    folders: Annotated[list[Path], Argument(help="Run folders, ranked together.")],
    out: Annotated[
        Path | None, Option(help="The folder to write to. Default: figures, in the first one.")
    ] = None,
    format: Annotated[Literal["svg", "pdf"], Option(help="The kind of file.")] = "svg",
    rank_by: Annotated[
        str | None, Option(metavar="FIGURE", help="Order by this figure. Default: payoff.")
    ] = None,
    pool_versions: shared.PoolVersions = False,
) -> None:
    """Draw the leaderboard as SVG or PDF files, and print their paths."""
    require_extra("figures")
    from comity.ratings import read_results
    from comity.report.plots import write_plots

    results = read_results(folders, pool_versions=pool_versions)
    home = folders[0] if folders[0].is_dir() else folders[0].parent
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        paths = write_plots(results, out or home / "figures", format, rank_by)
    print(*(printable(str(path)) for path in paths), sep="\n")
    if format == "pdf" and any("missing from" in str(each.message) for each in caught):
        print("The PDF's font lacks letters of some names. SVG keeps them.", file=sys.stderr)
