"""Sends each model its one small call before the first match."""

import asyncio
from collections.abc import Sequence

from comity.players.config import PlayerConfig
from comity.providers.outages import Halted
from comity.runs.executors.local import LocalExecutor, WorkerLost
from comity.runs.jobs import Probe
from comity.runs.journal import RunJournal
from comity.runs.signals import GRACE_SECONDS


async def send_probes(
    models: Sequence[PlayerConfig], executor: LocalExecutor, run_journal: RunJournal
) -> None:
    """All at once. If one fails, those in flight may still land, since they are paid for."""
    if not models:
        return
    probes = [
        asyncio.create_task(_send(Probe.of(config), executor, run_journal)) for config in models
    ]
    try:
        done, pending = await asyncio.wait(probes, return_when=asyncio.FIRST_EXCEPTION)
        if pending:
            run_journal.halt(next(str(error) for probe in done if (error := probe.exception())))
            await asyncio.wait(pending, timeout=GRACE_SECONDS)
    finally:
        for probe in probes:
            probe.cancel()
        outcomes = await asyncio.gather(*probes, return_exceptions=True)
    if errors := [each for each in outcomes if isinstance(each, Exception)]:
        raise min(errors, key=lambda error: isinstance(error, Halted))


async def _send(probe: Probe, executor: LocalExecutor, run_journal: RunJournal) -> None:
    while True:
        # One earlier reply without its usage must not rule out a budget for good.
        again = run_journal.budget.awaits_a_cost(probe.agents[0])
        (journal,) = journals = run_journal.journals(probe, probe.agents if again else ())
        try:
            await executor.play(probe, journals)
            return
        except WorkerLost:
            continue
        finally:
            journal.close()
