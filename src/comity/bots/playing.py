"""Plays the bots' seats of a match, at once and with no event loop."""

from collections.abc import Sequence

from comity.bots.base import Bot
from comity.match import Match


def play_on(match: Match, bots: Sequence[Bot | None], rounds: int | None = None) -> Match:
    """Plays until the match ends, `rounds` are over, or it waits only for seats given as None."""
    seated = {name: bot for name, bot in zip(match.players, bots, strict=True) if bot}
    while len(match.rounds) != rounds and (name := next(filter(seated.get, match.pending), None)):
        match.submit(name, seated[name].reply(match.pending[name]))
    return match
