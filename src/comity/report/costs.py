"""The tables of cost: what a run would take, as `--dry-run` shows it, and what it has used."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TextIO

from comity.report.render import print_tables
from comity.report.run_results import Tabular
from comity.report.tables import Table, count_or_unknown
from comity.runs.batches import MOST_FORESEEN
from comity.runs.budget import Limits
from comity.runs.estimate import THINKING_TOKENS, CostForecast
from comity.runs.prices import may_report_costs
from comity.runs.rehearsal import CHARS_PER_TOKEN, REPLY_TOKENS
from comity.runs.settling import FEWEST_RESULTS, expected_reach
from comity.safe_text import dollars, printable
from comity.store.folder import reading
from comity.store.usage import usage_by_agent

_SCALES = {"arena": "in payoff", "exam": "points", "market": "in score"}


class DryRun(Tabular):
    def __init__(
        self, forecast: CostForecast, limits: Limits, more_notes: Sequence[str] = ()
    ) -> None:
        self._forecast, self._limits = forecast, limits
        self._work, self._estimates = forecast.work, forecast.estimates
        unit = self._work.unit
        self.rows = [
            {unit if key == "jobs" else key: value for key, value in asdict(each).items()}
            for each in self._estimates
        ]
        self.tables, self.notes = [self._table()], self._notes(more_notes)

    def _table(self) -> Table:
        rows = [
            [
                e.agent,
                *map(count_or_unknown, (e.jobs, e.calls, e.input_tokens, e.output_tokens)),
                *map(dollars, (e.cost, e.cached_cost, e.thinking_cost)),
            ]
            for e in self._estimates
        ]
        used = ["calls", "tokens in", "tokens out", "cost", "if cached", "if it thinks"]
        headings = ["agent", self._work.unit, *used]
        return Table.of_text("An estimate. Nothing was played.", headings, rows)

    def _notes(self, more: Sequence[str]) -> Sequence[str]:
        if not self._forecast.jobs_left:
            work = self._work
            return [f"All {work.total:,} {work.unit} are in the folder already. Nothing is left."]
        notes = self._totals(), self._on_settling(), self._basis(), self._within_limits()
        return [*chain(*notes), *more]

    def show(self, file: TextIO | None = None) -> None:
        print_tables(self.tables, (), file=file)
        print(*map(printable, self.notes), sep="\n", file=file)

    def _totals(self) -> Iterator[str]:
        forecast, work, estimates = self._forecast, self._work, self._estimates
        done, calls, cost = forecast.done, forecast.calls, forecast.cost
        if done.finished or done.begun:
            yield (
                f"The folder holds {len(done.finished):,} of the {work.total:,} {work.unit}, and "
                f"replies for {len(done.begun):,} more. These numbers are for what is left."
            )
        tokens = sum((e.input_tokens or 0) + (e.output_tokens or 0) for e in estimates)
        price = f"about {dollars(cost)}"
        if not forecast.knows_cost:
            price = f"over {dollars(cost)} (some prices are unknown)" if cost else "an unknown cost"
        if forecast.thinking_cost > cost:
            price += f", or {dollars(forecast.thinking_cost)} if the models think"
        counted = f"{'about' if forecast.knows_calls else 'over'} {calls:,} calls"
        used = f"{counted}, {tokens:,} tokens"
        if not tokens and any(e.input_tokens is None for e in estimates):
            used = f"{counted}, unknown tokens" if calls else "unknown calls"
        yield f"{forecast.jobs_left:,} {work.unit}, {used} and {price}."
        yield f"The whole run gives {self._precision(1)}."

    def _on_settling(self) -> Iterator[str]:
        work = self._work
        if work.margin is not None:
            yield (
                f"The run stops once it is settled at a margin of {work.margin:g}. These numbers "
                f"are for evenly matched players, up to the limit or {MOST_FORESEEN:,} more "
                f"{work.unit}. Clear gaps take fewer, and gaps of half the margin may take three "
                "times as many."
            )

    def _basis(self) -> Iterator[str]:
        """Says what the estimates rest on."""
        estimates = self._estimates
        if measured := sum(e.measured_calls for e in estimates):
            yield f"This goes by the size and cost of the {measured:,} calls in the folder."
        if any(e.output_tokens and not e.measured_calls for e in estimates):
            yield (
                f"For a model with no calls yet, this assumes full-length {self._work.unit}, "
                f"{CHARS_PER_TOKEN} characters a token, and about {REPLY_TOKENS} tokens a reply, "
                f"or {THINKING_TOKENS:,} more if it thinks. Many models think unasked."
            )
        for config, estimate in zip(self._work.players, estimates, strict=True):
            if config.kind == "py" and estimate.cost is None:
                yield (
                    f"Comity cannot foresee {config.name}'s own calls to models. Play a few "
                    f"{self._work.unit} into the run's folder, and then repeat the dry run."
                )
        yield from (f"{e.agent} is priced at {e.list_prices}." for e in estimates if e.list_prices)

    def _within_limits(self) -> Iterator[str]:
        """Says what the limits buy, where that is less than the whole run."""
        forecast, limits = self._forecast, self._limits
        if limits.budget is not None:
            for config, estimate in zip(self._work.players, self._estimates, strict=True):
                if estimate.cost is None and config.kind != "py":
                    unless = " unless its replies give costs" if may_report_costs(config) else ""
                    yield f"{config.name} has no price, so the budget is refused{unless}."
        if refusal := forecast.too_small(limits.budget):
            yield refusal
            return
        share = forecast.share_within(limits, forecast.cost)
        if share < 1:
            is_money = forecast.share_within(limits, 0) > share
            limit = (
                f"budget of {dollars(limits.budget)}"
                if is_money
                else f"limit of {limits.max_calls:,} calls"
            )
            yield f"The {limit} would stop the run short, {self._stop(share)}."
            yield f"To finish it, raise {forecast.higher_limits(limits)}."
        if (thinking := forecast.share_within(limits, forecast.thinking_cost)) < share:
            yield f"If the models think, the budget stops it {self._stop(thinking)}."

    def _stop(self, share: float) -> str:
        forecast = self._forecast
        jobs = len(forecast.done.finished) + int(share * forecast.jobs_left)
        if not (forecast.knows_calls if self._limits.budget is None else forecast.knows_cost):
            return f"after at most {jobs:,} {self._work.unit}"
        return f"at about {jobs:,} {self._work.unit}. That gives {self._precision(share)}"

    def _precision(self, share: float) -> str:
        """Says how wide the intervals will be once this share of what is left is played."""
        work, results = self._work, self._forecast.fewest_results(share)
        if work.branches_of:
            done = len(self._forecast.done.finished) + int(share * self._forecast.jobs_left)
            return f"{done // 2:,} probes, of two branches each"
        if results < FEWEST_RESULTS:
            return f"some player too few {work.unit} for an interval"
        reach = expected_reach(work.name, results, settling=work.margin is not None)
        width = f"{reach:,.0f}" if reach >= 10 else f"{reach:#.2g}"
        return (
            f"intervals of about ±{width} {_SCALES[work.name]}, "
            f"from {results:,.0f} {work.unit} a player"
        )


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
        print_tables([Table.of_text("Used so far", headings, rows)], (), file=sys.stderr)
    if at_risk := sum(used.unconfirmed or 0 for used in usage.values()):
        print(f"Requests that got no reply may add up to {dollars(at_risk)}.", file=sys.stderr)
    for name, used in usage.items():
        if used.unconfirmed is None and used.cost is not None:
            warning = f"Those of {name}'s requests that got no reply may add an unknown sum."
            print(printable(warning), file=sys.stderr)
