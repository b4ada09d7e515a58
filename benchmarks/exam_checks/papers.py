"""Bots' payoffs on many papers that were not used for tuning, each played once."""

from functools import cached_property

import numpy as np

from comity.bots import find_bot
from comity.exam import BASELINES, find_suite, play_deal
from comity.exam.grading import ExamScale
from comity.exam.suites import payoff_in

# The cast and yardsticks were tuned on papers below this, and so was the mindless search.
FIRST_FRESH_PAPER = 3_000_000


class FreshPapers:
    def __init__(self, count):
        self.suite, self.count = find_suite(), count
        self.length = self.suite.matches
        seeds = range(FIRST_FRESH_PAPER, FIRST_FRESH_PAPER + count)
        self.deals = [deal for seed in seeds for deal in self.suite.paper(seed)]

    def payoffs(self, bot, papers=None):
        deals = self.deals[: papers and papers * self.length]
        return np.array([payoff_in(deal, play_deal(deal, bot)) for deal in deals])

    @cached_property
    def yardsticks(self):
        return [self.payoffs(find_bot(name)) for name in BASELINES]

    def scale(self, chosen):
        """The yardsticks' scale on the deals at these places."""
        scholar, mindless = self.yardsticks
        return ExamScale([self.deals[each] for each in chosen], scholar[chosen], mindless[chosen])

    def plain_score(self, payoffs):
        """From the means alone, with none of the exam's own statistics."""
        scholar, mindless = (each[: len(payoffs)].mean() for each in self.yardsticks)
        return 100 * (payoffs.mean() - mindless) / (scholar - mindless)

    def each_paper(self):
        """The places of each paper's deals, with its scale."""
        for chosen in np.arange(len(self.deals)).reshape(self.count, self.length):
            yield chosen, self.scale(chosen)

    def reshuffled(self, count):
        """As `each_paper`, for new papers drawn from the twins played. That takes no more play."""
        rng, lap = np.random.default_rng(0), 2 * len(self.suite.pairings)
        laps = np.arange(len(self.deals)).reshape(-1, lap // 2, 2)
        template = self.deals[: self.length]
        scholar, mindless = self.yardsticks
        for _ in range(count):
            drawn = rng.integers(len(laps), size=(self.suite.laps, lap // 2))
            chosen = laps[drawn, np.arange(lap // 2)].ravel()
            yield chosen, ExamScale(template, scholar[chosen], mindless[chosen])
