"""TragedyOfCommons: its rules, its story and its bots."""

from comity.arena.commons.bots import CommonsMindless, CommonsPlaybook, CommonsScholar
from comity.arena.commons.rules import Commons
from comity.arena.commons.story import CommonsStory
from comity.games import GameBundle

GAME = GameBundle(
    Commons(), CommonsStory(), CommonsPlaybook(), (CommonsScholar(), CommonsMindless())
)
