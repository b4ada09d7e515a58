"""Default tournaments among bots, for the checks that set the exam beside one."""

from collections import Counter

import numpy as np

from comity.bots import Bot
from comity.bots.base import play_on
from comity.match import Match
from comity.ratings.fits import fit_payoffs
from comity.runs.config import Tournament
from comity.runs.plan import planned_matches
from tests.simulated_players import unplayed


class Counted(Bot):
    def __init__(self, bot):
        self.bot, self.kinds = bot, Counter()

    def reply(self, request):
        self.kinds[request.kind] += 1
        return self.bot.reply(request)

    @property
    def requests(self):
        return self.kinds.total()


def payoff_fit(bots, matches, seed):
    """The leaderboard's own estimate of each bot's payoff, in the order given."""
    names = [f"{number}=bot:random" for number in range(len(bots))]
    plan, payoffs = [], []
    for table in planned_matches(Tournament(players=names, matches=matches, seed=seed)):
        spec, seats = table.spec, [int(agent) for agent in table.agents]
        record = play_on(Match(spec), [bots[seat] for seat in seats]).record(table.agents)
        plan.append((spec.seed, spec.game, spec.scenario, seats))
        payoffs += map(record.payoff, record.players)
    results = unplayed(plan, len(bots))
    results.seats["payoff"] = np.array(payoffs)
    return fit_payoffs(results).own
