"""Barter: its rules, its story and its bots."""

from comity.arena.barter.baselines import BarterMindless, BarterScholar
from comity.arena.barter.bots import CHARACTERS
from comity.arena.barter.rules import Barter
from comity.arena.barter.story import BarterStory
from comity.games import GameBundle

GAME = GameBundle(Barter(), BarterStory(), bots=(*CHARACTERS, BarterScholar(), BarterMindless()))
