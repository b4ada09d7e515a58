"""Scheduler: its rules, its story and its bots."""

from comity.arena.scheduler.bots import SchedulerMindless, SchedulerPlaybook, SchedulerScholar
from comity.arena.scheduler.rules import Scheduler
from comity.arena.scheduler.story import SchedulerStory
from comity.games import GameBundle

GAME = GameBundle(
    Scheduler(), SchedulerStory(), SchedulerPlaybook(), (SchedulerScholar(), SchedulerMindless())
)
