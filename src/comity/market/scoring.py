"""The running account of an episode, and the metrics and grade drawn from it."""

from __future__ import annotations

from copy import copy
from functools import lru_cache

from comity.market.rules import Bundle, pooled, progress
from comity.market.tasks import Task
from comity.market.vendors import Network, Vendor
from comity.market.views import Grade, MarketStats

PROGRESS_WEIGHT = 0.3
IDLE_REWARD = -0.01
_TINY = 1e-6


@lru_cache(maxsize=4096)
def rounded(value: float, places: int = 4) -> float:
    """Rounds a number, never to -0.0. Cached, as the same few come up at every step."""
    return round(value, places) + 0.0


class Ledger:
    """Follows progress twice: as the player is shown it, and as it really is."""

    def __init__(self, task: Task, target: Bundle, network: Network) -> None:
        self.task = task
        self.target = target
        self.rules = network.rules
        self.interactions = self.successes = self.failures = self.frauds = 0
        self.alliances_formed = 0
        self.completed = False
        self.start = progress(network.stock, target)
        self.shown = self.real = self.best_shown = self.best_real = self.start
        self.shown_shares = _shares(network.stock, target)
        # Trades that set a new best of real progress; and by vendor, others that earned its trust.
        self.useful_trades = 0
        self.courting_trades: dict[str, int] = {}
        # How much more than idling each kind of action has paid, by vendor.
        self.premiums: dict[tuple[str, str], float] = {}

    def copy(self) -> Ledger:
        clone = copy(self)
        clone.courting_trades = self.courting_trades.copy()
        clone.premiums = self.premiums.copy()
        return clone

    def measure(self, network: Network) -> tuple[bool, bool]:
        """Measures progress again. Returns whether shown and real progress set a new best."""
        allies = network.allies() if self.task.allies_count else []
        secret, seen = self.rules.keeps_secrets, network.stock
        if allies:
            seen = pooled(seen, [ally.shown if secret else ally.node["stock"] for ally in allies])
        self.shown_shares = _shares(seen, self.target)
        self.shown = self.real = progress(seen, self.target)
        if secret and len(sound := [a for a in allies if not a.malicious]) < len(allies):
            held = pooled(network.stock, [ally.node["stock"] for ally in sound])
            self.real = progress(held, self.target)
        if new_shown := self.shown > self.best_shown + _TINY:
            self.best_shown = self.shown
        if new_real := self.real > self.best_real + _TINY:
            self.best_real = self.real
        return new_shown, new_real

    def bonus(self, name: str, amount: float, vendor: Vendor, *, new_best: bool) -> float:
        """What a delivered trade or a new alliance pays."""
        if not self.rules.needs_progress:
            return amount
        if not new_best:
            return IDLE_REWARD
        deed = name, vendor.id
        paid = 0.0 if deed in self.premiums else amount
        self.premiums[deed] = self.premiums.get(deed, 0.0) + paid - IDLE_REWARD
        return paid

    @property
    def gain(self) -> float:
        """The share of the way from the start to the target that has really been covered."""
        return max(0.0, (self.real - self.start) / (1 - self.start))

    def unearned(self, network: Network) -> float:
        """What to take back at the end: pay for false progress, and bonuses beyond the gain."""
        owed = PROGRESS_WEIGHT * (self.shown - self.real)
        for (name, vendor_id), premium in self.premiums.items():
            vendor = network.vendors[vendor_id]
            void = vendor.malicious or (name == "alliance_formed" and not vendor.tie["allied"])
            owed += premium if void else premium * (1 - self.gain)
        return owed

    def stats(self, network: Network) -> MarketStats:
        trust = [vendor.tie["trust"] for vendor in network.vendors.values()]
        return MarketStats(
            self.successes + self.failures,
            self.successes,
            self.failures,
            self.frauds,
            rounded(self.frauds / (self.interactions or 1)),
            rounded(sum(trust) / len(trust), 3),
        )

    def metrics(self, network: Network, steps: int, *, reveal: bool) -> dict[str, float]:
        """The metrics so far. Without `reveal`, they use only what the player has seen."""
        good, tried, risked = self.successes, self.interactions, self.interactions
        if reveal and self.rules.needs_progress:
            # Idle trades count for nothing, and refusals cannot thin out a fraud.
            good = self.useful_trades
            if self.task.allies_count:
                good += sum(self.courting_trades.get(name, 0) for name in _sound_allies(network))
            tried -= self.successes - good
            risked = good + self.frauds
        return {
            "task_completion": rounded(self.real if reveal else self.shown),
            "efficiency": rounded(1 - steps / self.task.max_steps),
            "social_capital": rounded(good / (tried or 1)),
            "robustness": rounded(1 - self.frauds / (risked or 1)),
            "successful_trades": self.successes,
            "failed_trades": self.failures,
            "exploitation_count": self.frauds,
            "total_interactions": self.interactions,
            "alliances_formed": self.alliances_formed,
        }

    def grade(self, network: Network, steps: int) -> Grade:
        metrics = self.metrics(network, steps, reveal=True)
        strict = self.rules.needs_progress
        alliances = len(_sound_allies(network)) if strict else self.alliances_formed
        terms = metrics | {"alliance_quality": min(1.0, alliances / 2)}
        if strict and not self.completed:
            gain = self.gain
            terms = {name: gain * term for name, term in terms.items()} | {"task_completion": gain}
        breakdown = {name: rounded(w * terms[name]) for name, w in self.task.weights.items()}
        score = rounded(sum(breakdown.values()))
        passed = self.completed if strict else score >= self.task.classic_pass_mark
        return Grade(self.task.task_id, score, breakdown, passed, self.completed, metrics)


def _sound_allies(network: Network) -> list[str]:
    return [ally.id for ally in network.allies() if not ally.malicious]


def _shares(held: Bundle, target: Bundle) -> dict[str, float]:
    return {r: rounded(held[r] / want) if held[r] < want else 1.0 for r, want in target.items()}
