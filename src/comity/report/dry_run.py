"""What a run would take, as `--dry-run` shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TextIO

from comity.report.formatting import count_or_unknown
from comity.report.rows import Row
from comity.report.run_results import Tabular
from comity.report.tables import Sheet
from comity.report.text_tables import print_tables
from comity.runs.budget import Limits
from comity.runs.estimate import CHARS_PER_TOKEN, REPLY_TOKENS, CostEstimate, Done
from comity.runs.jobs import Work
from comity.runs.prices import may_report_costs
from comity.runs.progress import dollars
from comity.safe_text import printable


class DryRun(Tabular):
    def __init__(
        self, work: Work, estimates: Sequence[CostEstimate], limits: Limits, done: Done
    ) -> None:
        self._work, self._estimates, self._limits, self._done = work, estimates, limits, done

    @property
    def rows(self) -> list[Row]:
        unit = self._work.unit
        return [
            {unit if key == "jobs" else key: value for key, value in asdict(each).items()}
            for each in self._estimates
        ]

    @property
    def sheets(self) -> Sequence[Sheet]:
        rows = [
            [
                e.agent,
                *map(count_or_unknown, (e.jobs, e.calls, e.input_tokens, e.output_tokens)),
                *map(dollars, (e.cost, e.cached_cost)),
            ]
            for e in self._estimates
        ]
        used = ["calls", "tokens in", "tokens out", "cost", "if cached"]
        return [Sheet("An estimate. Nothing was played.", ["agent", self._work.unit, *used], rows)]

    @property
    def notes(self) -> Sequence[str]:
        return list(self._totals())

    def show(self, file: TextIO | None = None) -> None:
        print_tables(self.sheets, (), file=file)
        print(*map(printable, self.notes), sep="\n", file=file)

    def _totals(self) -> Iterator[str]:
        work, estimates, limits, done = self._work, self._estimates, self._limits, self._done
        left = work.total - len(done.finished)
        if not left:
            yield f"All {work.total:,} {work.unit} are in the folder already. Nothing is left."
            return
        if done.finished or done.begun:
            yield (
                f"The folder holds {len(done.finished):,} of the {work.total:,} {work.unit}, and "
                f"replies for {len(done.begun):,} more. These figures are for what is left."
            )
        calls = sum(e.calls or 0 for e in estimates)
        tokens = sum((e.input_tokens or 0) + (e.output_tokens or 0) for e in estimates)
        cost = sum(e.cost or 0 for e in estimates)
        price = f"about {dollars(cost)}"
        if any(e.cost is None for e in estimates):
            price = f"over {dollars(cost)} (some prices are unknown)" if cost else "an unknown cost"
        used = f"about {calls:,} calls, {tokens:,} tokens"
        if not tokens and any(e.input_tokens is None for e in estimates):
            used = f"about {calls:,} calls, unknown tokens" if calls else "unknown calls"
        yield f"{left:,} {work.unit}, {used} and {price}."
        if tokens:
            yield (
                f"This assumes full-length {work.unit}, {CHARS_PER_TOKEN} characters a token and "
                f"{REPLY_TOKENS} tokens a reply. A reasoning model writes far more."
            )
        yield from (f"{e.agent} is priced at {e.list_prices}." for e in estimates if e.list_prices)
        if limits.budget is not None:
            for config, estimate in zip(work.players, estimates, strict=True):
                if estimate.cost is None and config.kind != "py":
                    unless = " unless its replies give costs" if may_report_costs(config) else ""
                    yield f"{config.name} has no price, so the budget is refused{unless}."
            if done.committed + cost > limits.budget:
                yield f"The budget of {dollars(limits.budget)} would stop the run short."
        if limits.max_calls is not None and done.requests + calls > limits.max_calls:
            yield f"The limit of {limits.max_calls:,} calls would stop the run short."
