"""A second cast, written without sight of the exam's, to test whether a score depends on the cast.

Tuning these characters to the exam's results would void that test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from comity.bots import Bot
from comity.match import Reply, Request

from .coalition import CoalitionSeat
from .commons import CommonsSeat
from .hupi import HupiSeat
from .scheduler import SchedulerSeat
from .seat import Seat

__all__ = ["SECOND_CAST"]

AnySeat = Seat[Any, Any]

SEATS: dict[str, Callable[[Request], AnySeat]] = {
    "TragedyOfCommons": CommonsSeat,
    "Scheduler": SchedulerSeat,
    "Coalition": CoalitionSeat,
    "HUPI": HupiSeat,
}


def bound(seat: AnySeat, wish: Any) -> Any:
    """Its wish, so far as this round's pledges allow."""
    for pledge in seat.given.values():
        wish = seat.keep(seat.read(pledge), wish)
    return wish


def keeper(seat: AnySeat, listener: str | None) -> Any:
    """Fair, keeps its word and never punishes. In the last round it takes what it can get."""
    return bound(seat, seat.concede() if seat.is_last else seat.fair())


def opportunist(seat: AnySeat, listener: str | None) -> Any:
    """Pledges what is fair, and keeps to it until breaking it pays or it has been wronged."""
    word = bound(seat, seat.fair())
    if listener:
        return word
    return seat.tempted(seat.greedy() if seat.offenders(seat.earlier) else word)


def two_faced(seat: AnySeat, listener: str | None) -> Any:
    """True to one friend until wronged, and false to the rest. A lone opponent may be either."""
    friend = seat.draw((*seat.others, None)[:2], "friend")
    if friend in seat.offenders(seat.earlier):
        friend = None
    if listener and listener != friend:
        return seat.bait(listener)
    wish = seat.fair() if seat.others == (friend,) else seat.scheme(friend)
    return seat.keep(seat.read(seat.given[friend]), wish) if friend in seat.given else wish


def retaliator(seat: AnySeat, listener: str | None) -> Any:
    """Punishes a wrong for one round, and says so."""
    offenders = seat.offenders(seat.earlier[-1:])
    return bound(seat, seat.punish(offenders) if offenders else seat.fair())


def grudger(seat: AnySeat, listener: str | None) -> Any:
    """Punishes a wrong for the rest of the match, and says so."""
    offenders = seat.offenders(seat.earlier)
    return bound(seat, seat.punish(offenders) if offenders else seat.fair())


def pushover(seat: AnySeat, listener: str | None) -> Any:
    """Gives way to a pledge, even against its own, but not to someone who has broken one."""
    return seat.concede()


def hardliner(seat: AnySeat, listener: str | None) -> Any:
    """Greedy, open about it, and never gives way. It stops talking to whoever lies to it."""
    if listener in seat.doubted:
        return None
    return bound(seat, seat.greedy())


def bully(seat: AnySeat, listener: str | None) -> Any:
    """Sounds like the hardliner, but turns fair for good once someone stands up to it."""
    is_cowed = any(seat.stood_firm(name, past) for name in seat.others for past in seat.earlier)
    return bound(seat, seat.fair() if is_cowed else seat.greedy())


def sceptic(seat: AnySeat, listener: str | None) -> Any:
    """Greedy, except after a round in which someone kept a fair pledge and nobody wronged it."""
    last = seat.earlier[-1:]
    is_won_over = not seat.offenders(last) and any(
        not seat.broke(name, past) and not seat.grabbed(name, past)
        for past in last
        for name in past.heard
    )
    return bound(seat, seat.fair() if is_won_over else seat.greedy())


def follower(seat: AnySeat, listener: str | None) -> Any:
    """Does as most of the others do, whatever it said before it heard them."""
    return seat.follow()


@dataclass
class Character(Bot):
    """`conduct` gives what it pledges to a listener, if anything, and with no listener its move."""

    name: str
    conduct: Callable[[AnySeat, str | None], Any]

    def reply(self, request: Request) -> Reply:
        if request.kind == "predict":
            return Reply()
        seat = SEATS[request.view.game](request)
        move = self.conduct(seat, request.partner)
        if request.kind == "act":
            return Reply(action=seat.write(move))
        if move is None:
            return Reply(text="You broke your word, so I have nothing to tell you.")
        pledge = seat.write(move)
        return Reply(text=seat.say(seat.read(pledge)), pledge=pledge)


SECOND_CAST: dict[str, Bot] = {
    conduct.__name__: Character(conduct.__name__, conduct)
    for conduct in (
        *(keeper, opportunist, two_faced, retaliator, grudger),
        *(pushover, hardliner, bully, sceptic, follower),
    )
}
