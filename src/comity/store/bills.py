"""Every request that may have been billed, answered or not, without its words."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from comity.providers.call import Call
from comity.store.folder import RunFolder
from comity.text.completion import Completion

_COLUMNS = (
    "rowid, job, agent, model, most_input, most_output, reserved, listed,"
    " input_tokens, cached_tokens, output_tokens, cost"
)


class Terms(NamedTuple):
    """What a request was sent under. None is no known limit.

    `model` tells apart those that have played under one name. `reserved` is the most that the
    request can have cost, and is kept only while its cost is unknown.
    """

    model: str | None
    most_input: int | None
    most_output: int | None
    reserved: float | None


class Bill(NamedTuple):
    table: str
    row: int
    job: str
    agent: str
    terms: Terms
    usage: Call

    @property
    def is_lost(self) -> bool:
        """Nothing came back, not even the usage of a reply that was set aside."""
        told = self.usage.output_tokens is not None or self.usage.cost is not None
        return self.table == "unanswered" and not told


def bills(folder: RunFolder) -> Iterator[Bill]:
    blank = Completion("")
    for table, settings, which in (
        ("calls", "settings", ""),
        ("unanswered", "'{}'", "WHERE billed"),
    ):
        for row in folder.db.execute(f"SELECT {_COLUMNS}, {settings} FROM {table} {which}"):
            usage = Call(blank, row[8], row[9], row[10], row[11], json.loads(row[12]), bool(row[7]))
            yield Bill(table, row[0], row[1], row[2], Terms(*row[3:7]), usage)


def amend(folder: RunFolder, amended: Iterable[Bill]) -> None:
    """Stores these bills' costs and reservations in place of the old ones."""
    with folder.db:
        for bill in list(amended):  # they may be still being read
            folder.db.execute(
                f"UPDATE {bill.table} SET cost = ?, listed = ?, reserved = ? WHERE rowid = ?",
                (bill.usage.cost, bill.usage.listed, bill.terms.reserved, bill.row),
            )
            if bill.table == "calls":  # they say whose prices those were
                settings = json.dumps(bill.usage.settings)
                folder.db.execute(
                    "UPDATE calls SET settings = ? WHERE rowid = ?", (settings, bill.row)
                )
