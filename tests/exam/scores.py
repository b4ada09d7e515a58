"""An exam's score from its records alone, without a run folder."""

import numpy as np

from comity.exam.grading import scale_of
from comity.exam.suites import payoff_in


def grade(setups, records):
    payoffs = [payoff_in(*pair) for pair in zip(setups, records, strict=True)]
    return scale_of(setups).score(np.array(payoffs))
