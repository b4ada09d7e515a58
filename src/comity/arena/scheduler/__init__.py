"""Scheduler: its rules, its story and its bots."""

from comity.arena.scheduler.mindless import SchedulerMindless
from comity.arena.scheduler.playbook import SchedulerPlaybook
from comity.arena.scheduler.rules import Scheduler
from comity.arena.scheduler.scholar import SchedulerScholar
from comity.arena.scheduler.story import SchedulerStory
from comity.games import GameBundle

GAME = GameBundle(
    Scheduler(), SchedulerStory(), SchedulerPlaybook(), (SchedulerScholar(), SchedulerMindless())
)
