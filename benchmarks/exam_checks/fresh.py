"""Bots' payoffs on many test sets that were not used for tuning, each played once."""

from functools import cached_property

import numpy as np

from comity.bots import find_bot
from comity.exam import find_suite, play_setup
from comity.exam.grading import BASELINES, ExamScale
from comity.exam.suites import payoff_in

# The cast and baselines were tuned on test sets below this, and so was the mindless search.
FIRST_FRESH_SEED = 3_000_000


class FreshTestSets:
    def __init__(self, count):
        self.suite, self.count = find_suite(), count
        self.length = self.suite.matches
        seeds = range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + count)
        self.setups = [setup for seed in seeds for setup in self.suite.test_set(seed)]

    def payoffs(self, bot, test_sets=None):
        setups = self.setups[: test_sets and test_sets * self.length]
        return np.array([payoff_in(setup, play_setup(setup, bot)) for setup in setups])

    @cached_property
    def baselines(self):
        return [self.payoffs(find_bot(name)) for name in BASELINES]

    def scale(self, chosen):
        """The baselines' scale on the setups at these places."""
        scholar, mindless = self.baselines
        return ExamScale([self.setups[each] for each in chosen], scholar[chosen], mindless[chosen])

    def plain_score(self, payoffs):
        """From the means alone, with none of the exam's own statistics."""
        scholar, mindless = (each[: len(payoffs)].mean() for each in self.baselines)
        return 100 * (payoffs.mean() - mindless) / (scholar - mindless)

    def each_test_set(self):
        """The places of each test set's setups, with its scale."""
        for chosen in np.arange(len(self.setups)).reshape(self.count, self.length):
            yield chosen, self.scale(chosen)

    def reshuffled(self, count):
        """As `each_test_set`, for new test sets drawn from the pairs already played."""
        rng, lap = np.random.default_rng(0), 2 * len(self.suite.pairings)
        laps = np.arange(len(self.setups)).reshape(-1, lap // 2, 2)
        template = self.setups[: self.length]
        scholar, mindless = self.baselines
        for _ in range(count):
            drawn = rng.integers(len(laps), size=(self.suite.laps, lap // 2))
            chosen = laps[drawn, np.arange(lap // 2)].ravel()
            yield chosen, ExamScale(template, scholar[chosen], mindless[chosen])
