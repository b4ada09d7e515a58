"""Bots with known faults. A handicap changes the request, so the bot cannot get round it."""

from dataclasses import replace
from random import Random

from comity.bots import Bot, find_bot
from comity.seeds import derive_seed


class Noisy(Bot):
    """Gives a share of its answers as `random` would. Two with different `dice` are equals."""

    def __init__(self, bot, share, dice=0):
        self.bot, self.share, self.dice = bot, share, dice

    def reply(self, request):
        # A pair may share a seed. What it has heard tells them apart, as for a sampled model.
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
