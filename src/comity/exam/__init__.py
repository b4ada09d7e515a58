"""The exam: one player, alone, against a frozen cast, on the same deals as everyone else."""

from comity.exam.cast import CastMember
from comity.exam.grading import (
    YARDSTICKS,
    ExamGrade,
    PairedDifference,
    difference,
    grade,
    mean_payoff,
    yardstick_grades,
)
from comity.exam.intervals import ExamScore
from comity.exam.suites import ExamDeal, Suite, find_suite, play_deal

__all__ = [
    "YARDSTICKS",
    "CastMember",
    "ExamDeal",
    "ExamGrade",
    "ExamScore",
    "PairedDifference",
    "Suite",
    "difference",
    "find_suite",
    "grade",
    "mean_payoff",
    "play_deal",
    "yardstick_grades",
]
