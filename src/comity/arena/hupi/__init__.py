"""HUPI: its rules, its story and its bots."""

from comity.arena.hupi.mindless import HupiMindless
from comity.arena.hupi.playbook import HupiPlaybook
from comity.arena.hupi.rules import Hupi
from comity.arena.hupi.scholar import HupiScholar
from comity.arena.hupi.story import HupiStory
from comity.games import GameBundle

GAME = GameBundle(Hupi(), HupiStory(), HupiPlaybook(), (HupiScholar(), HupiMindless()))
