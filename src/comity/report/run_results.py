"""What `comity.run_arena` and its kin return: rows for programs, and tables for people."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from comity.errors import InputError, require_extra
from comity.report.rows import Row
from comity.report.tables import TEXT_HEADINGS, Sheet
from comity.report.text_tables import print_tables
from comity.runs.progress import Progress
from comity.sql_tables import find_table
from comity.store.folder import reading


class Tabular(ABC):
    """It prints as its tables, and a notebook draws them."""

    @property
    @abstractmethod
    def rows(self) -> list[Row]:
        """As the command line's `--format json` gives them."""

    @property
    @abstractmethod
    def sheets(self) -> Sequence[Sheet]: ...

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]: ...

    def to_pandas(self) -> Any:
        return _pandas().DataFrame(self.rows)

    def show(self, file: TextIO | None = None) -> None:
        print_tables(self.sheets, self.notes, file=file)

    def __repr__(self) -> str:
        self.show(text := io.StringIO())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        # A notebook would take what lies between two dollar signs for mathematics.
        plain = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{plain}">{"".join(map(_html, self.sheets))}<ul>{notes}</ul></div>'


class RunResults(Tabular):
    """`folder` is None for a run that was not kept. `progress` says how the run went."""

    def __init__(self, folder: Path | None, progress: Progress) -> None:
        self.folder, self.progress = folder, progress

    def to_pandas(self, table: str | None = None) -> Any:
        """The `rows`, or one of the folder's SQL tables."""
        if table is None:
            return super().to_pandas()
        found = find_table(table)
        with reading(self._kept()) as folder:
            rows = list(found.rows(folder))
        return _pandas().DataFrame(rows, columns=list(found.columns))

    def report(self, out: Path | str | None = None) -> Path:
        """Writes the HTML report, by default into the folder, and returns its path."""
        from comity.report.page import write_report  # here, as it imports this module

        return write_report(self._kept(), out)

    def _kept(self) -> Path:
        if self.folder is None:
            raise InputError("This run was not kept. Play it again with out=FOLDER.")
        return self.folder


def _pandas() -> Any:
    require_extra("pandas")
    return import_module("pandas")


def _html(sheet: Sheet) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align:{"left" if heading in TEXT_HEADINGS else "right"}">'
                f"{escape(cell)}</{tag}>"
                for heading, cell in zip(sheet.headings, cells, strict=True)
            )
        )

    head, body = line("th", sheet.headings), "".join(line("td", row) for row in sheet.rows)
    title = f"<p><b>{escape(sheet.title)}</b></p>"
    return f"{title}<table><thead>{head}</thead><tbody>{body}</tbody></table>"
