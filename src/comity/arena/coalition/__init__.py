"""Coalition: its rules, its story and its bots."""

from comity.arena.coalition.bots import CoalitionMindless, CoalitionPlaybook, CoalitionScholar
from comity.arena.coalition.rules import Coalition
from comity.arena.coalition.story import CoalitionStory
from comity.games import GameBundle

GAME = GameBundle(
    Coalition(), CoalitionStory(), CoalitionPlaybook(), (CoalitionScholar(), CoalitionMindless())
)
