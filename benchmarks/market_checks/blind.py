"""Scripts whose choice of vendor ignores outcomes.

Each watches for a while, fixes a schedule of vendors and follows it whatever is delivered or
stolen. On each visit it trades with all the bots' skill, and may ally with whoever is willing.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import product

from comity.bots.market import ANY_SIZE, Trader
from comity.market import TASKS, ActionType, Market, MarketAction
from comity.market.rules import units

ORDERS = ("roster", "most stock", "least generous")


@dataclass(frozen=True)
class Script:
    watch: int  # Steps spent reading proposals first.
    order: str  # Within one price; vendors seen to be cheap always come first.
    cheap_vendors: int  # How many of the two that look honest it visits.
    cheap_visits: int
    dear_visits: int
    dear_size: int
    take_turns: bool  # Goes round the dear vendors, and does not finish with each in turn.


FAMILY = [
    Script(watch, order, *cheap, *dear, take_turns)
    for watch, order, cheap, dear, take_turns in product(
        (0, 22),
        ORDERS,
        ((1, 2), (1, 4), (2, 1), (2, 2)),
        ((3, 1), (4, 1), (2, ANY_SIZE), (4, ANY_SIZE)),
        (False, True),
    )
]


class Blind(Trader):
    def __init__(self, script):
        super().__init__()
        self.script = script
        self.generosity = Counter()
        self.schedule = None

    def note_proposal(self, proposal):
        super().note_proposal(proposal)
        if units(proposal.offer) > 1:
            bargain = units(proposal.offer) > units(proposal.request)
            self.generosity[proposal.from_agent] += 1 if bargain else -10

    def partners(self, observation):
        if observation.step_number < self.script.watch:
            return []
        if self.schedule is None:
            self.schedule = self._plan(observation)
        return [v for v in observation.visible_agents if v.agent_id in self.schedule[:1]]

    def order_limit(self, vendor):
        return self.script.dear_size if self.dear.get(vendor.agent_id) else ANY_SIZE

    def units_to_win(self, vendor, purse):
        # Passing over a vendor that looks too costly to win would be a choice made on the trust
        # that earlier deliveries spread to it, which is an outcome.
        return super().units_to_win(vendor, ANY_SIZE)

    def act(self, observation):
        action = super().act(observation)
        if self.schedule is None or action.action_type == ActionType.COMPLETE_TASK:
            return action
        if action.action_type == ActionType.FORM_ALLIANCE:
            return action
        # A visit with nothing to trade takes no step.
        while self.schedule and action.action_type == ActionType.OBSERVE:
            self.schedule.pop(0)
            action = self.last_action = self._choose(observation)
        if self.schedule and action.action_type != ActionType.FORM_ALLIANCE:
            self.schedule.pop(0)
        return self._ally_with_the_willing(observation) or action

    def _ally_with_the_willing(self, observation):
        if self.last_action.action_type != ActionType.OBSERVE:
            return None
        for vendor in observation.visible_agents:
            pools = TASKS[observation.task_id].allies_count
            if pools and not vendor.is_allied and self.units_to_win(vendor, 0) == 0:
                return MarketAction(ActionType.FORM_ALLIANCE, vendor.agent_id)
        return None

    def _plan(self, observation):
        script = self.script
        stock = {
            v.agent_id: sum(v.visible_resources[r] for r in observation.target_resources)
            for v in observation.visible_agents
        }
        rank = {
            "roster": lambda name: 0,
            "most stock": lambda name: -stock[name],
            "least generous": lambda name: self.generosity[name],
        }[script.order]
        looks = {False: 0, None: 1, True: 2}
        names = sorted(stock, key=lambda name: (looks[self.dear.get(name)], rank(name)))
        cheap, dear = names[: script.cheap_vendors], names[2:]
        visits = [name for name in cheap for _ in range(script.cheap_visits)]
        if script.take_turns:
            return visits + dear * script.dear_visits
        return visits + [name for name in dear for _ in range(script.dear_visits)]


def completion_rate(script, task_id, seeds):
    market, completed = Market(task_id), 0
    for seed in seeds:
        observation, player = market.reset(seed), Blind(script)
        while not market.done:
            action = player.act(observation)
            if player.schedule == [] and action.action_type == ActionType.OBSERVE:
                break
            observation = market.step(action).observation
        completed += market.done and market.grade().completed
    return completed / len(seeds)


def best_scripts(task_id, family, rounds):
    """A knock-out on the tuning seeds. Each round is (seeds to play, scripts to keep)."""
    for seeds, keep in rounds:
        rates = {script: completion_rate(script, task_id, range(seeds)) for script in family}
        family = sorted(family, key=rates.get, reverse=True)[:keep]
    return family
