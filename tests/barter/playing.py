"""Plays Barter with its bots, or with functions from a request to a reply."""

from dataclasses import astuple

from comity.arena.barter import NEWEST
from comity.arena.barter.bots import BarterBot
from comity.arena.barter.rules import ECONOMY, Barter
from comity.games.base import LAST_ROUND
from comity.match import Match, MatchSpec
from tests.match.driving import finish

BOTS = {bot.name: bot for bot in NEWEST.bots}


def play_bots(spec, names):
    match = Match(spec)
    seated = dict(zip(match.players, names, strict=True))
    return finish(match, lambda request: BOTS[seated[request.view.me]].reply(request))


def dealt(spec, cartel=None, last_round=None):
    """The same spec, with the cartel in these seats or with this last round."""

    class Rigged(MatchSpec):
        def secrets(self, names):
            secrets = spec.secrets(names)
            for seat, name in enumerate(names if cartel else ()):
                secrets[name] = {"role": "cartel" if seat in cartel else "trader"}
            return secrets | ({LAST_ROUND: last_round} if last_round else {})

    return Rigged(*astuple(spec))


def lose(monkeypatch, share):
    """Makes this share of shipments get lost."""
    monkeypatch.setattr(Barter, "economy", ECONOMY._replace(loss=share))


def fair_dealer(request):
    """Lists everyone, swaps all it can, ships, and forecasts the prior."""
    return BarterBot().reply(request)
