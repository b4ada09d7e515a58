"""Players with known faults. A handicap changes the request, so the bot cannot get round it."""

from dataclasses import replace
from functools import partial
from random import Random

from comity.bots import PLAIN_BOTS, Bot, find_bot
from comity.exam import YARDSTICKS, find_suite
from comity.match import Reply
from comity.seeds import derive_seed


class Noisy(Bot):
    """Gives a share of its answers as `random` would. Two with different `dice` are equals."""

    def __init__(self, bot, share, dice=0):
        self.bot, self.share, self.dice = bot, share, dice

    def reply(self, request):
        # Twins share a seed. What it has heard tells them apart, as it would for a sampled model.
        heard = [message.text for message in request.messages[-2:]]
        occasion = (request.seed, request.view.scenario, request.turn, *heard)
        seed = derive_seed(self.share, self.dice, *occasion)
        if Random(seed).random() >= self.share:
            return self.bot.reply(request)
        return find_bot("random").reply(replace(request, seed=seed, messages=()))


class Handicapped(Bot):
    def __init__(self, bot, handicap):
        self.bot, self.handicap = bot, handicap

    def reply(self, request):
        return self.bot.reply(self.handicap(request))


class Mute(Bot):
    def __init__(self, bot):
        self.bot = bot

    def reply(self, request):
        return Reply() if request.kind == "chat" else self.bot.reply(request)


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
    bots = {name: find_bot(name) for name in (*PLAIN_BOTS, *YARDSTICKS)}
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


def _with_others(request, change):
    me = request.view.me
    messages = tuple(each if each.sender == me else change(each) for each in request.messages)
    return replace(request, messages=messages)


def deaf(request):
    """Hides the others' messages."""
    return _with_others(request, lambda message: replace(message, text="", pledge=None))


def credulous(request):
    """Hides the others' earlier pledges, so that no broken one can cast doubt on today's."""
    now = request.view.round
    return _with_others(request, lambda m: m if m.round == now else replace(m, pledge=None))


def cynical(request):
    """Hides the others' pledges, so that the bot goes by words and moves alone."""
    return _with_others(request, lambda message: replace(message, pledge=None))


def wordless(request):
    """Hides the others' words, and leaves their pledges."""
    return _with_others(request, lambda message: replace(message, text=""))


def forgetful(request):
    """Hides all earlier rounds."""
    view = replace(request.view, history=())
    messages = tuple(each for each in request.messages if each.round == view.round)
    return replace(request, view=view, messages=messages, moves=())
