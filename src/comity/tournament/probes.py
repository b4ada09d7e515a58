"""Sends each model its one small call before the first match."""

import asyncio
from collections.abc import Sequence

from comity.players.base import Halted
from comity.players.config import PlayerConfig
from comity.tournament.crew import Crew, WorkerLost
from comity.tournament.jobs import Probe
from comity.tournament.ledger import Ledger
from comity.tournament.signals import GRACE_SECONDS


async def send_probes(models: Sequence[PlayerConfig], crew: Crew, ledger: Ledger) -> None:
    """All at once. If one fails, those in flight may still land, since they are paid for."""
    if not models:
        return
    probes = [asyncio.create_task(_send(Probe.of(config), crew, ledger)) for config in models]
    try:
        done, pending = await asyncio.wait(probes, return_when=asyncio.FIRST_EXCEPTION)
        if pending:
            ledger.halt(next(str(error) for probe in done if (error := probe.exception())))
            await asyncio.wait(pending, timeout=GRACE_SECONDS)
    finally:
        for probe in probes:
            probe.cancel()
        outcomes = await asyncio.gather(*probes, return_exceptions=True)
    if errors := [each for each in outcomes if isinstance(each, Exception)]:
        raise min(errors, key=lambda error: isinstance(error, Halted))


async def _send(probe: Probe, crew: Crew, ledger: Ledger) -> None:
    while True:
        # One earlier reply without its usage must not rule out a budget for good.
        again = ledger.purse.awaits_a_cost(probe.agents[0])
        (journal,) = journals = ledger.journals(probe, afresh=again)
        try:
            await crew.play(probe, journals)
            return
        except WorkerLost:
            continue
        finally:
            journal.close()
