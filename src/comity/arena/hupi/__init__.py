"""HUPI: its rules, its story and its bots."""

from comity.arena.hupi.bots import HupiMindless, HupiPlaybook, HupiScholar
from comity.arena.hupi.rules import Hupi
from comity.arena.hupi.story import HupiStory
from comity.games import GameBundle

GAME = GameBundle(Hupi(), HupiStory(), HupiPlaybook(), (HupiScholar(), HupiMindless()))
