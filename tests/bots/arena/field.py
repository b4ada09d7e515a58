"""Seats bots, and stand-ins for other players, at a match."""

from comity.bots import ARENA_BOTS
from comity.match import Reply
from tests.match.driving import play


def seated(spec, *players):
    """Play with a bot's name, or a function from request to reply, for each seat in order."""
    replies = [ARENA_BOTS[each].reply if isinstance(each, str) else each for each in players]
    by_name = dict(zip(spec.names(), replies, strict=True))
    return play(spec, lambda request: by_name[request.view.me](request))


def always(action, pledge=None):
    return lambda request: Reply(action=action, pledge=pledge)


def moves_of(played, seat):
    name = played.match.players[seat]
    return [past.moves[name].action for past in played.record.rounds if name in past.moves]
