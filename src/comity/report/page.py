"""Writes the page: one HTML file that holds its styles, scripts and data."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from comity.errors import InputError
from comity.files import replacing
from comity.ratings.reading import Folders, opened_together
from comity.report.page_data import page_data
from comity.report.provenance_text import provenance_lines
from comity.report.replays import EmbeddedReplays, ReplayChoice, ReplayPicker, script_json
from comity.safe_text import printable, storable

_STYLES = ("theme", "layout", "tables", "charts", "replay", "replay_view")
# They form one script. A file's constants may use those of the files before it.
_SCRIPTS = (
    *("text", "dom", "router", "parts", "table", "charts", "scatter", "graph"),
    *("highlights", "prices", "leaderboard", "matches", "market", "exam", "compare", "player"),
    *("seat", "match", "episode", "replay_view", "start"),
)


def write_report(
    folders: Folders,
    out: Path | str | None = None,
    choice: ReplayChoice | None = None,
    *,
    pool_versions: bool = False,
) -> Path:
    """Write the report and return its path.

    By default it is report.html in the run folder, or for several in the working folder.
    """
    with opened_together(folders) as roster:
        home = roster.folders[0].path if len(roster.folders) == 1 else Path()
        target = Path(out) if out else home.resolve() / "report.html"
        if target.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{target} does not end in .html. Name the file to write.")
        picker = ReplayPicker(choice or ReplayChoice(), roster.bots)
        data = page_data(roster, picker, pool_versions)
        style, script = _joined("styles", _STYLES, "css"), _joined("scripts", _SCRIPTS, "js")
        embedded = EmbeddedReplays(
            roster, picker, len((style + script + script_json(data)).encode())
        )
        templates = Environment(
            loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
        )
        templates.filters |= {"script_json": script_json, "sha256": _sha256}
        parts = templates.get_template("page.html").generate(
            name=storable(", ".join(map(roster.folder_name, roster.folders))),
            provenance=map(printable, provenance_lines(roster.provenance)),
            totals=picker.totals,
            data=data,
            embedded=embedded,
            style=style,
            script=script,
        )
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)
    return target


def _joined(folder: str, names: Iterable[str], suffix: str) -> Markup:
    sources = files(__package__) / folder
    return Markup("\n".join((sources / f"{name}.{suffix}").read_text("utf-8") for name in names))


def _sha256(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
