"""Plays one match or market episode by calling its seats, as many at once as the match allows."""

import asyncio
from collections.abc import Sequence
from typing import Any

from comity.match import Reply
from comity.match.referee import Referee
from comity.players.base import Seat
from comity.players.bot import BotSeat


async def play_match(match: Referee[Any], seats: Sequence[Seat | None]) -> None:
    """Play until the match ends, or waits only for the seats given as None.

    When a seat fails, calls in flight are allowed to land first, since they are paid for.
    """
    seated = {name: seat for name, seat in zip(match.players, seats, strict=True) if seat}
    remote = [(name, seat) for name, seat in seated.items() if not isinstance(seat, BotSeat)]
    asking: dict[str, asyncio.Task[Reply]] = {}
    try:
        while True:
            while idle := [n for n in match.pending if n in seated and n not in asking]:
                for name in idle:
                    seat, request = seated[name], match.pending[name]
                    if isinstance(seat, BotSeat):  # a task would cost more than the bot does
                        match.submit(name, seat.answer(request))
                    elif len(remote) == 1:  # nothing else can be in flight
                        match.submit(name, await seat.reply(request))
                    else:
                        asking[name] = asyncio.create_task(seat.reply(request))
            if not asking:
                break
            await asyncio.wait(asking.values(), return_when=asyncio.FIRST_COMPLETED)
            for name in [name for name, task in asking.items() if task.done()]:
                match.submit(name, asking.pop(name).result())
    except asyncio.CancelledError:
        for task in asking.values():
            task.cancel()
        raise
    finally:
        await asyncio.gather(*asking.values(), return_exceptions=True)
    if match.done:
        await asyncio.gather(*(seat.leave(match.situation(name)) for name, seat in remote))
