"""HUPI: its rules, its story and its bots."""

from comity.arena.hupi.playbook import HupiPlaybook
from comity.arena.hupi.rules import Hupi
from comity.arena.hupi.story import HupiStory
from comity.games import GameBundle

GAME = GameBundle(Hupi(), HupiStory(), HupiPlaybook())
