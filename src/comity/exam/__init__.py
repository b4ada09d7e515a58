"""The exam: one player, alone, against a frozen cast, in the same matches as everyone else."""

from comity.exam.cast import CastMember
from comity.exam.suites import ExamSetup, Suite, find_suite, play_setup

__all__ = ["CastMember", "ExamSetup", "Suite", "find_suite", "play_setup"]
