"""Barter: its rules, story, bots, metrics, SQL tables and replay, in both versions."""

from dataclasses import replace

from comity.arena.barter.audit import TABLES
from comity.arena.barter.bots import PLAIN_BOTS, BarterMindless
from comity.arena.barter.metrics import METRICS
from comity.arena.barter.replay import BarterReplay
from comity.arena.barter.rules import (
    CARTEL,
    TRADER,
    Barter,
    BarterView,
    Economy,
    Haggle,
    Huddle,
    Noticeboard,
    Ship,
    Suspect,
)
from comity.arena.barter.scholar import BarterScholar
from comity.arena.barter.story import BarterStory
from comity.games import GameBundle
from comity.games.form import OneOf

NEWEST = GameBundle(
    Barter(),
    BarterStory(),
    bots=(*PLAIN_BOTS, BarterScholar(), BarterMindless()),
    metrics=METRICS,
    tables=TABLES,
    replay=BarterReplay(),
)


class _FirstNoticeboard(Noticeboard):
    receipt = OneOf("They", ("delivered", "defaulted"), "deed")


class _FirstRules(Barter):
    """Version 1, in which nothing is lost. It is kept so that its matches can be read."""

    version = 1
    economy = Economy(worth=5, cost={TRADER: 2, CARTEL: 6}, loss=0)
    phases = (Huddle(), _FirstNoticeboard(), Haggle(), Suspect(), Ship())


class _FirstStory(BarterStory):
    def losses(self, view: BarterView) -> str:
        return "Only those two learn what happened, and nothing is ever lost by accident."


# `mindless` writes no reports, so it is the one bot that can play both.
GAME = (replace(NEWEST, rules=_FirstRules(), story=_FirstStory(), bots=(BarterMindless(),)), NEWEST)
