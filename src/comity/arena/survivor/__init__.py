"""Survivor: its rules, its story and its bots."""

from comity.arena.survivor.mindless import SurvivorMindless
from comity.arena.survivor.playbook import SurvivorPlaybook
from comity.arena.survivor.rules import Survivor
from comity.arena.survivor.scholar import SurvivorScholar
from comity.arena.survivor.story import SurvivorStory
from comity.games import GameBundle

GAME = GameBundle(
    Survivor(), SurvivorStory(), SurvivorPlaybook(), (SurvivorScholar(), SurvivorMindless())
)
