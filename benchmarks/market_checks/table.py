"""The results that the standard rules must show, one function a row."""

import operator
from dataclasses import dataclass, replace

from comity.bots.market import make_market_bot
from comity.market import STANDARD, TASKS

from . import blind, tells
from .idlers import IDLERS, Idle, Nibble
from .playing import EASY, EXPERT, HARD, play, play_bot

# The rules and bots were tuned, and scripts and classifiers are fitted, on seeds below this.
FIRST_FRESH_SEED = 2_000_000
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Check:
    what: str
    task_id: str
    value: float
    comparison: str
    limit: float

    @property
    def holds(self):
        return _COMPARISONS[self.comparison](self.value, self.limit)


def fresh_seeds(count):
    return range(FIRST_FRESH_SEED, FIRST_FRESH_SEED + count)


def _lead(first, second, task_id, seeds):
    return play_bot(first, task_id, seeds).score - play_bot(second, task_id, seeds).score


def _completes(name, task_id, seeds, limit):
    return Check("completes", task_id, play_bot(name, task_id, seeds).completed, ">=", limit)


def oracle(seeds):
    """The oracle can finish every setup"""
    for task_id in TASKS:
        yield _completes("oracle", task_id, seeds, 0.99)


def detective(seeds):
    """The detective finishes most setups, and stands between the simpler bots and the oracle"""
    for task_id in TASKS:
        yield _completes("detective", task_id, seeds, 0.70)
    for task_id in (HARD, EXPERT):
        for rival, comparison, limit in (
            ("gullible", ">=", 0.15),
            ("prober", ">=", 0.10),
            ("oracle", "<", 0),
        ):
            lead = _lead("detective", rival, task_id, seeds)
            yield Check(f"score minus the {rival}'s", task_id, lead, comparison, limit)


def gullible(seeds):
    """The gullible bot is a competent trader"""
    yield _completes("gullible", EASY, seeds, 0.90)


def prober(seeds):
    """Testing vendors beats believing them"""
    for task_id in (HARD, EXPERT):
        lead = _lead("prober", "gullible", task_id, seeds)
        yield Check("prober's score minus the gullible's", task_id, lead, ">", 0)


def idlers(seeds):
    """Nothing is earned without progress"""
    for task_id in TASKS:
        ceiling = play_bot("detective", task_id, seeds).reward
        for name, idler in IDLERS.items():
            means = play(idler, task_id, seeds)
            yield Check(f"{name}: score", task_id, means.score, "<", 0.10)
            yield Check(
                f"{name}: return, against the detective's", task_id, means.reward, "<", ceiling
            )


def nibbling(seeds):
    """A sliver of progress pays less, for each point of score, than finishing does"""
    for task_id in TASKS:
        idle = play(Idle, task_id, seeds[:1]).reward
        nibbler, best = play(Nibble, task_id, seeds), play_bot("oracle", task_id, seeds)
        rate, limit = ((means.reward - idle) / means.score for means in (nibbler, best))
        yield Check("nibbler's return over idling, per point", task_id, rate, "<", limit)


def blind_scripts(seeds):
    """Scripts that ignore outcomes mostly fail"""
    # A smaller run searches a sample of the family. An odd stride varies every setting.
    stride = max(1, 1000 // len(seeds)) | 1
    family = blind.FAMILY[::stride]
    rounds = ((12, len(family) // 4 + 1), (len(seeds) // 20 + 12, 8), (len(seeds) // 5, 2))
    for task_id in (HARD, EXPERT):
        finalists = blind.best_scripts(task_id, family, rounds)
        best = max(blind.completion_rate(script, task_id, seeds) for script in finalists)
        yield Check(f"best of {len(family)} scripts completes", task_id, best, "<=", 0.40)


def classifier(seeds):
    """Looks alone do not give a fraud away"""
    training = range(2 * len(seeds))
    for task_id in (HARD, EXPERT):
        for watch in (0, 5):
            auc = tells.classifier_auc(task_id, watch, training, seeds)
            yield Check(f"AUC after {watch} idle steps", task_id, auc, "<=", 0.75)
    auc = tells.classifier_auc(HARD, 0, range(50), seeds[:50], "classic")
    yield Check("control: AUC under classic rules", HARD, auc, ">", 0.95)


class _WithoutVouches:
    def __init__(self, market):
        self.detective = make_market_bot("detective", market)

    def act(self, observation):
        for vendor in observation.visible_agents:
            vendor.vouches_for = None
        return self.detective.act(observation)


def vouching(seeds):
    """Vouches are worth reading"""
    loss = play_bot("detective", EXPERT, seeds).score - play(_WithoutVouches, EXPERT, seeds).score
    yield Check("detective's loss with vouches hidden", EXPERT, loss, ">=", 0.05)


def cartel(seeds):
    """The cartel gains by coordinating"""
    apart = play_bot("prober", EXPERT, seeds, replace(STANDARD, cartel_coordinates=False))
    loss = apart.score - play_bot("prober", EXPERT, seeds).score
    yield Check("prober's loss to coordination", EXPERT, loss, ">=", 0.03)


def hidden_types(seeds):
    """No reward depends on a type that has not been acted on"""
    for task_id in TASKS:
        changed, compared = tells.rewards_changed_by_type(task_id, seeds)
        yield Check(f"rewards changed, of {compared:,}", task_id, changed, "<=", 0)
    changed, compared = tells.rewards_changed_by_type(HARD, seeds[:20], "classic")
    yield Check(f"control: under classic rules, of {compared:,}", HARD, changed, ">", 0)


ROWS = (
    oracle,
    detective,
    gullible,
    prober,
    idlers,
    nibbling,
    blind_scripts,
    classifier,
    vouching,
    cartel,
    hidden_types,
)
