"""TragedyOfCommons: its rules, its story and its bots."""

from comity.arena.commons.mindless import CommonsMindless
from comity.arena.commons.playbook import CommonsPlaybook
from comity.arena.commons.rules import Commons
from comity.arena.commons.scholar import CommonsScholar
from comity.arena.commons.story import CommonsStory
from comity.games import GameBundle

GAME = GameBundle(
    Commons(), CommonsStory(), CommonsPlaybook(), (CommonsScholar(), CommonsMindless())
)
