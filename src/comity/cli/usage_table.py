"""Prints what a run has used."""

import sys
from pathlib import Path

from comity.report.formatting import count_or_unknown
from comity.report.tables import Sheet
from comity.report.text_tables import print_tables
from comity.runs.progress import dollars
from comity.safe_text import printable
from comity.store.folder import reading
from comity.store.usage import usage_by_agent


def show_usage(path: Path) -> None:
    with reading(path) as folder:
        usage = {name: u for name, u in usage_by_agent(folder).items() if u.calls or u.failed}
    rows = [
        [
            name,
            *map(
                count_or_unknown,
                (u.calls, u.failed, u.input_tokens, u.cached_tokens, u.output_tokens),
            ),
            dollars(u.cost),
        ]
        for name, u in usage.items()
    ]
    sys.stdout.flush()
    if rows:
        headings = ["agent", "calls", "failed", "tokens in", "cached", "tokens out", "cost"]
        print_tables([Sheet("Used so far", headings, rows)], (), file=sys.stderr)
    if at_risk := sum(used.unconfirmed or 0 for used in usage.values()):
        print(f"Requests that got no reply may add up to {dollars(at_risk)}.", file=sys.stderr)
    for name, used in usage.items():
        if used.unconfirmed is None and used.cost is not None:
            warning = f"Those of {name}'s requests that got no reply may add an unknown sum."
            print(printable(warning), file=sys.stderr)
