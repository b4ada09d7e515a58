"""Prints what a run will use, and what it has used."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from comity.cli.progress import dollars
from comity.runs.costs.budget import Limits
from comity.runs.costs.estimate import CHARS_PER_TOKEN, REPLY_TOKENS, CostEstimate
from comity.runs.jobs import Work
from comity.safe_text import printable
from comity.store.folder import reading
from comity.store.usage import usage_by_agent


def show_usage(path: Path) -> None:
    with reading(path) as folder:
        usage = {name: u for name, u in usage_by_agent(folder).items() if u.calls or u.failed}
    rows = [
        (
            name,
            *map(_count, (u.calls, u.failed, u.input_tokens, u.cached_tokens, u.output_tokens)),
            dollars(u.cost),
        )
        for name, u in usage.items()
    ]
    sys.stdout.flush()
    if rows:
        _print(sys.stderr, ("calls", "failed", "tokens in", "cached", "tokens out", "cost"), rows)
    if at_risk := sum(used.unconfirmed or 0 for used in usage.values()):
        print(f"Requests that got no reply may add up to {dollars(at_risk)}.", file=sys.stderr)
    for name, used in usage.items():
        if used.unconfirmed is None and used.cost is not None:
            warning = f"Those of {name}'s requests that got no reply may add an unknown sum."
            print(printable(warning), file=sys.stderr)


def show_estimate(
    work: Work, estimates: Sequence[CostEstimate], limits: Limits, as_json: bool
) -> None:
    if as_json:
        named = (
            {work.unit if k == "jobs" else k: v for k, v in asdict(e).items()} for e in estimates
        )
        print(json.dumps(list(named), indent=2))
        return
    rows = [
        (
            e.agent,
            *map(_count, (e.jobs, e.calls, e.input_tokens, e.output_tokens)),
            *map(dollars, (e.cost, e.cached_cost)),
        )
        for e in estimates
    ]
    _print(sys.stdout, (work.unit, "calls", "tokens in", "tokens out", "cost", "if cached"), rows)
    calls = sum(e.calls or 0 for e in estimates)
    tokens = sum((e.input_tokens or 0) + (e.output_tokens or 0) for e in estimates)
    cost = sum(e.cost or 0 for e in estimates)
    price = f"about {dollars(cost)}"
    if any(e.cost is None for e in estimates):
        price = f"over {dollars(cost)} (some prices are unknown)" if cost else "an unknown cost"
    print(f"\n{work.total:,} {work.unit}, about {calls:,} calls, {tokens:,} tokens and {price}.")
    if calls:
        print(
            f"This assumes full-length {work.unit}, {CHARS_PER_TOKEN} characters a token and "
            f"{REPLY_TOKENS} tokens a reply. A reasoning model writes far more."
        )
    if limits.budget is not None and cost > limits.budget:
        print(f"The budget of {dollars(limits.budget)} would stop the run short.")
    if limits.max_calls is not None and calls > limits.max_calls:
        print(f"The limit of {limits.max_calls:,} calls would stop the run short.")


def _count(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def _print(file: TextIO, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("agent", overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(file=file, width=None if file.isatty() else 200, highlight=False).print(table)
