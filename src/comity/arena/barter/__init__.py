"""Barter: its rules, story, bots, metrics, SQL tables and replay."""

from comity.arena.barter.audit import TABLES
from comity.arena.barter.bots import CHARACTERS, BarterMindless, BarterScholar
from comity.arena.barter.metrics import METRICS
from comity.arena.barter.replay import BarterReplay
from comity.arena.barter.rules import Barter
from comity.arena.barter.story import BarterStory
from comity.games import GameBundle

GAME = GameBundle(
    Barter(),
    BarterStory(),
    bots=(*CHARACTERS, BarterScholar(), BarterMindless()),
    metrics=METRICS,
    tables=TABLES,
    replay=BarterReplay(),
)
