"""Barter: its rules, its story and its bots."""

from comity.arena.barter.characters import CHARACTERS
from comity.arena.barter.mindless import BarterMindless
from comity.arena.barter.rules import Barter
from comity.arena.barter.scholar import BarterScholar
from comity.arena.barter.story import BarterStory
from comity.games import GameBundle

GAME = GameBundle(Barter(), BarterStory(), bots=(*CHARACTERS, BarterScholar(), BarterMindless()))
