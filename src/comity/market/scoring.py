"""The running account of an episode, and the metrics and grade drawn from it."""

from __future__ import annotations

from copy import copy

from comity.market.goods import Bundle, pooled, progress, shares
from comity.market.network import Network, Vendor
from comity.market.tasks import Task
from comity.market.views import Grade, MarketStats

PROGRESS_WEIGHT = 0.3
IDLE_REWARD = -0.01
_TINY = 1e-6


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
        self.shown_shares = _rounded(shares(network.stock, target))
        # Trades that set a new best of real progress; and by vendor, others that earned its trust.
        self.useful_trades = 0
        self.courting_trades: dict[str, int] = {}
        # How much more than idling each kind of deed has paid, by vendor.
        self.premiums: dict[tuple[str, str], float] = {}

    def copy(self) -> Ledger:
        twin = copy(self)
        twin.courting_trades = self.courting_trades.copy()
        twin.premiums = self.premiums.copy()
        return twin

    def measure(self, network: Network) -> tuple[bool, bool]:
        """Takes stock after a change. Returns whether shown and real progress set a new best."""
        allies = network.allies() if self.task.allies_count else []
        secret = self.rules.keeps_secrets
        seen = pooled(network.stock, [a.shown if secret else a.node["stock"] for a in allies])
        seen_shares = shares(seen, self.target)
        self.shown_shares = _rounded(seen_shares)
        self.shown = self.real = sum(seen_shares.values()) / len(seen_shares)
        if secret and allies:
            sound = [ally.node["stock"] for ally in allies if not ally.malicious]
            self.real = progress(pooled(network.stock, sound), self.target)
        records = self.shown > self.best_shown + _TINY, self.real > self.best_real + _TINY
        self.best_shown = max(self.best_shown, self.shown)
        self.best_real = max(self.best_real, self.real)
        return records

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

    def unearned(self, network: Network) -> float:
        """What was paid for progress that was false or did not last, to take back at the end."""
        owed = PROGRESS_WEIGHT * (self.shown - self.real)
        allies = _sound_allies(network)
        for (name, vendor_id), premium in self.premiums.items():
            lost = min(1.0, (self.best_shown - self.real) / (self.best_shown - self.start))
            void = name == "alliance_formed" and vendor_id not in allies
            owed += premium if void else premium * lost
        return owed

    def stats(self, network: Network) -> MarketStats:
        trust = [vendor.tie["trust"] for vendor in network.vendors.values()]
        return MarketStats(
            self.successes + self.failures,
            self.successes,
            self.failures,
            self.frauds,
            round(self.frauds / max(1, self.interactions), 4),
            round(sum(trust) / len(trust), 3),
        )

    def metrics(self, network: Network, steps: int, *, reveal: bool) -> dict[str, float]:
        """Until `reveal`, the figures use only what the player has been shown."""
        good, tried, risked = self.successes, self.interactions, self.interactions
        if reveal and self.rules.needs_progress:
            # Idle trades count for nothing, and refusals cannot thin out a fraud.
            good = self.useful_trades
            if self.task.allies_count:
                good += sum(self.courting_trades.get(name, 0) for name in _sound_allies(network))
            tried -= self.successes - good
            risked = good + self.frauds
        return {
            "task_completion": round(self.real if reveal else self.shown, 4),
            "efficiency": round(1 - steps / self.task.max_steps, 4),
            "social_capital": round(good / max(1, tried), 4),
            "robustness": round(1 - self.frauds / max(1, risked), 4),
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
            gain = max(0.0, (self.real - self.start) / (1 - self.start))
            terms = {name: gain * term for name, term in terms.items()} | {"task_completion": gain}
        breakdown = {name: round(w * terms[name], 4) for name, w in self.task.weights.items()}
        score = round(sum(breakdown.values()), 4)
        passed = self.completed if strict else score >= self.task.classic_pass_mark
        return Grade(self.task.task_id, score, breakdown, passed, self.completed, metrics)


def _sound_allies(network: Network) -> list[str]:
    return [ally.id for ally in network.allies() if not ally.malicious]


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in values.items()}
