"""Coalition: its rules, its story and its bots."""

from comity.arena.coalition.mindless import CoalitionMindless
from comity.arena.coalition.playbook import CoalitionPlaybook
from comity.arena.coalition.rules import Coalition
from comity.arena.coalition.scholar import CoalitionScholar
from comity.arena.coalition.story import CoalitionStory
from comity.games import GameBundle

GAME = GameBundle(
    Coalition(), CoalitionStory(), CoalitionPlaybook(), (CoalitionScholar(), CoalitionMindless())
)
