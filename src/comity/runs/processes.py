"""Plays bots' jobs on this machine's other cores."""

import asyncio
import multiprocessing
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial

from comity.players import make_player
from comity.players.base import Player
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.runs.executors import LocalExecutor, WorkerLost
from comity.runs.jobs import Playable, played
from comity.runs.journal import SeatJournal
from comity.runs.signals import children_deaf_to_ctrl_c, follow_the_driver
from comity.store.records import RecordRow

_BATCH = 16


class ProcessExecutor(LocalExecutor):
    """Plays bots' jobs in batches, in one process for each core."""

    def __init__(self, players: Mapping[str, Player], cores: int) -> None:
        super().__init__(players)
        self.width = 3 * _BATCH * cores
        self._configs = [player.config for player in players.values()]
        # A pool for each process: one of several can hang if a process dies while another starts.
        spawn = multiprocessing.get_context("spawn")
        self._batches_of = {
            ProcessPoolExecutor(1, spawn, follow_the_driver): 0 for _ in range(cores)
        }
        self._is_broken = False
        self._waiting: list[tuple[Playable, asyncio.Future[RecordRow | None]]] = []

    async def play(self, job: Playable, journals: Sequence[SeatJournal]) -> RecordRow | None:
        if self._is_broken:
            return await super().play(job, journals)
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._send)
        result: asyncio.Future[RecordRow | None] = loop.create_future()
        self._waiting.append((job, result))
        try:
            return await result
        except BrokenExecutor:  # a process was killed, so the driver plays the rest
            self._is_broken, self.width = True, 1
            raise WorkerLost from None

    async def close(self) -> None:
        for pool in self._batches_of:
            pool.shutdown(cancel_futures=True)
        await super().close()

    def _send(self) -> None:
        waiting, self._waiting = self._waiting, []
        for start in range(0, len(waiting), _BATCH):
            jobs, results = zip(*waiting[start : start + _BATCH], strict=True)
            loop = asyncio.get_running_loop()
            pool = min(self._batches_of, key=self._batches_of.__getitem__)
            try:
                with children_deaf_to_ctrl_c():
                    batch = loop.run_in_executor(pool, _play_batch, self._configs, jobs)
            except (BrokenExecutor, OSError):  # or its process could not be started
                (batch := loop.create_future()).set_exception(BrokenExecutor())
            self._batches_of[pool] += 1
            batch.add_done_callback(partial(self._count_off, pool))
            batch.add_done_callback(partial(_hand_out, results))

    def _count_off(self, pool: ProcessPoolExecutor, batch: object) -> None:
        self._batches_of[pool] -= 1


def _hand_out(
    results: Sequence[asyncio.Future[RecordRow | None]],
    batch: asyncio.Future[list[RecordRow | None]],
) -> None:
    if batch.cancelled():
        return
    error = batch.exception()
    for place, result in enumerate(results):
        if result.done():
            continue
        if error is None:
            result.set_result(batch.result()[place])
        else:
            result.set_exception(error)


def _play_batch(
    configs: Sequence[PlayerConfig], jobs: Sequence[Playable]
) -> list[RecordRow | None]:
    players = {config.name: make_player(config) for config in configs}

    async def play_all() -> list[RecordRow | None]:
        return [await played(job, players, [Journal()] * len(job.agents)) for job in jobs]

    return asyncio.run(play_all())
