"""The exam: one player, alone, against a frozen cast, in the same matches as everyone else."""

from comity.exam.cast import CastMember
from comity.exam.grading import BASELINES, grade
from comity.exam.suites import ExamSetup, Suite, find_suite, play_setup

__all__ = ["BASELINES", "CastMember", "ExamSetup", "Suite", "find_suite", "grade", "play_setup"]
