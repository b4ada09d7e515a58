"""Players that are put together from the built-in bots."""

from functools import partial

from comity.bots import PLAIN_BOTS, Bot, find_bot
from comity.exam import find_suite
from comity.exam.grading import BASELINES
from comity.match import Reply
from tests.exam.handicaps import Handicapped, credulous, cynical, deaf, forgetful, wordless


class Mute(Bot):
    def __init__(self, bot):
        self.bot = bot

    def reply(self, request):
        return Reply() if request.kind == "chat" else self.bot.reply(request)


class FromClass(Bot):
    """A `py:` agent that keeps no state and makes no predictions, as a bot."""

    def __init__(self, agent_class):
        self.agent = agent_class()

    def reply(self, request):
        if request.kind == "act":
            return Reply(action=self.agent.act(request))
        return self.agent.chat(request) if request.kind == "chat" else Reply()


class Split(Bot):
    """Plays as `first` where `chooses` holds for the request, and otherwise as `second`."""

    def __init__(self, first, second, chooses):
        self.first, self.second, self.chooses = first, second, chooses

    def reply(self, request):
        return (self.first if self.chooses(request) else self.second).reply(request)


class ByTable(Bot):
    def __init__(self, bots):
        self.bots = bots

    def reply(self, request):
        return self.bots[request.view.game, len(request.view.players)].reply(request)


def thirty_players():
    """Players that differ in kind. None is another with more noise."""
    bots = {name: find_bot(name) for name in (*PLAIN_BOTS, *BASELINES)}
    scholar, strategist = bots["scholar"], bots["strategist"]
    players = dict(bots)
    for handicap in (deaf, credulous, cynical, wordless, forgetful):
        players[f"{handicap.__name__} scholar"] = Handicapped(scholar, handicap)
    for name in ("strategist", "cooperator", "liar"):
        players[f"deaf {name}"] = Handicapped(bots[name], deaf)
    for name in ("scholar", "strategist", "stubborn"):
        players[f"mute {name}"] = Mute(bots[name])
    for game in find_suite().games:
        here = partial(_is_game, game)
        players[f"scholar at {game} alone"] = Split(scholar, bots["cooperator"], here)
        players[f"scholar but at {game}"] = Split(bots["stubborn"], scholar, here)
    players["scholar for two"] = Split(scholar, strategist, lambda r: len(r.view.players) == 2)
    players["scholar at first"] = Split(scholar, bots["liar"], lambda r: r.view.round < 3)
    players["scholar at last"] = Split(bots["stubborn"], scholar, lambda r: r.view.round < 3)
    return players


def _is_game(game, request):
    return request.view.game == game
