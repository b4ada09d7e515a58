"""Survivor: its rules, its story and its bots."""

from comity.arena.survivor.bots import SurvivorMindless, SurvivorPlaybook, SurvivorScholar
from comity.arena.survivor.rules import Survivor
from comity.arena.survivor.story import SurvivorStory
from comity.games import GameBundle

GAME = GameBundle(
    Survivor(), SurvivorStory(), SurvivorPlaybook(), (SurvivorScholar(), SurvivorMindless())
)
