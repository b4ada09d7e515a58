"""What must hold of Barter's rules and bots. Each method of `BarterChecks` gives some rows."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from random import Random

import numpy as np

from benchmarks.barter_checks.coverage import DESIGNS, coverage
from benchmarks.barter_checks.players import (
    BlindPolicy,
    Credulous,
    Deaf,
    LoneCheat,
    Skimmer,
    blind_policies,
    cartel_policies,
)
from benchmarks.barter_checks.playing import (
    THIEVES,
    abstainers,
    against_cartel,
    among_plain_bots,
    among_scholars,
    best_policy,
    fresh_seeds,
    payoff,
    replaced_seats,
    spec_of,
)
from benchmarks.exam_checks.table import Check
from comity.arena.barter.bots import PLAIN_BOTS, BarterMindless
from comity.arena.barter.rules import CARTEL, TRADER
from comity.bots import find_bot
from comity.bots.base import play_on
from comity.match import Match, MatchSpec

ROWS = ("gossip", "theft", "blind", "tells", "cartel", "detection", "company", "cost", "intervals")
# With 18 seats in all, chance passes this once in forty runs.
_MOST_Z = 3.2
# With fewer deals, the margins of `company` would be as large as its leads.
_LEAST_IN_COMPANY = 200
# Never trading scores 0 by the rules, which a few deals show as well as many.
_ABSTAINING_DEALS = 200


@dataclass(frozen=True)
class Effort:
    deals: int = 2_000
    # The search for a blind policy: in each heat, the deals played and the policies kept.
    heats: tuple = ((4, 20), (16, 4), (80, 1))
    cartel_heats: tuple = ((24, 10), (90, 3), (300, 1))
    every_nth_policy: int = 1
    timed_matches: int = 100
    tournaments: int = 600


class BarterChecks:
    """`spread` maps a function over a list, perhaps on several cores."""

    def __init__(self, effort, spread=map):
        self.effort, self.seeds, self._spread = effort, fresh_seeds(effort.deals), spread
        self._payoffs = {}

    def gossip(self):
        """Posts are worth hearing, and worth doubting: scholar's lead as a trader."""
        yield self._as_trader("over itself with the others' posts hidden", Deaf(), 0.10)
        yield self._as_trader("over itself believing every report", Credulous(), 0.05)

    def theft(self):
        """Neither theft nor abstention pays a trader."""
        yield self._as_trader("scholar over always withholding", BlindPolicy(0), 0.10)
        yield self._as_trader("over skimming as the cartel does", Skimmer(), None)
        largest = np.abs(list(self._spread(abstainers, self.seeds[:_ABSTAINING_DEALS]))).max(axis=0)
        for role, figure in zip((TRADER, CARTEL), largest, strict=True):
            yield Check(f"never trading, as {role}: the largest payoff", figure, 0, 0)

    def blind(self):
        """Policies that ignore posts and past dealings, as a share of scholar's payoff."""
        policies = blind_policies()[:: self.effort.every_nth_policy]
        for role in (TRADER, CARTEL):
            found = best_policy(policies, role, self.effort.heats, self._spread)
            for policy in dict.fromkeys([found, BlindPolicy(BarterMindless.ships_until[role])]):
                share = self._played(policy, role).mean() / self._scholar(role).mean()
                who = f"the best of {len(policies)}" if policy == found else "mindless"
                yield Check(f"{who}, as {role}: {_short(policy)}", share, most=0.85)

    def tells(self):
        """Nothing but play gives a role away, and no seat is better than another."""
        auc = cartel_auc(self.seeds, range(len(self.seeds)))
        yield Check("AUC for the cartel, before the first post", auc, most=0.55)
        matches = [seats for seats, _ in self._among_scholars]
        yield Check(
            "the largest effect of a seat, in standard errors", seat_z(matches), most=_MOST_Z
        )

    def cartel(self):
        """What coordination is worth."""
        gaps = self._scholar(CARTEL) - self._played(LoneCheat(), CARTEL)
        what = f"scholars over two who do not know each other (±{_margin(gaps):.3f})"
        yield Check(what, gaps.mean(), least=0.05)

    def detection(self):
        """Against the best cartel found, scholar's traders learn much, but not all."""
        policies = cartel_policies()
        best = best_policy(policies, CARTEL, self.effort.cartel_heats, self._spread)
        played = np.array(list(self._spread(partial(against_cartel, best), self.seeds)))
        who = f"the best of {len(policies)}, {best}, earns {played[:, 0].mean():.2f}"
        five = played[[spec_of(seed).size == 5 for seed in self.seeds]]
        early, late = (_skill(*played[:, column : column + 2].T) for column in (1, 3))
        yield Check(f"round 8 (±{late[1]:.3f}; {who})", late[0], 0.2, 0.7)
        yield Check(f"round 4 (±{early[1]:.3f})", early[0], most=0.3)
        skill, margin = _skill(*five[:, 3:].T)
        yield Check(f"round 8, at five seats (±{margin:.3f})", skill, most=0.7)

    def company(self):
        """Theft does not pay among the plain bots either: scholar's lead over it."""
        seeds = fresh_seeds(max(_LEAST_IN_COMPANY, len(self.seeds) // 4))
        for role, least in ((TRADER, 0.05), (CARTEL, 0)):
            own, *others = np.array(list(self._spread(partial(among_plain_bots, role), seeds))).T
            for thief, other in zip(THIEVES, others, strict=True):
                yield _lead(f"as {role}, over {thief}", own, other, least)

    def cost(self):
        """What a match takes."""
        requests = np.mean([count for _, count in self._among_scholars])
        yield Check("requests a seat, among scholars", requests, most=50)
        plain = [find_bot(each.name) for each in PLAIN_BOTS]
        for who, bots in (("plain bots", plain), ("scholars", [find_bot("scholar")] * 5)):
            ratio = _cpu_ratio(bots, plain, self.effort.timed_matches)
            yield Check(f"CPU of five {who}, over five plain bots in Survivor", ratio, most=10)

    def intervals(self):
        """How often a 95% interval holds the truth, on simulated players with roles rotated."""
        held = partial(coverage, self.effort.tournaments)
        for design, shares in zip(DESIGNS, self._spread(held, DESIGNS), strict=True):
            for figure, share in shares.items():
                yield Check(f"{design}: {figure}", share, 0.93, 0.97)

    @cached_property
    def _among_scholars(self):
        return list(self._spread(among_scholars, self.seeds))

    def _scholar(self, role):
        played = zip(self.seeds, self._among_scholars, strict=True)
        return np.array([seats[replaced_seats(spec_of(n), role)[0]][1] for n, (seats, _) in played])

    def _played(self, bot, role):
        if (bot, role) not in self._payoffs:
            payoffs = self._spread(partial(payoff, bot, role), self.seeds)
            self._payoffs[bot, role] = np.fromiter(payoffs, float)
        return self._payoffs[bot, role]

    def _as_trader(self, what, bot, least):
        return _lead(what, self._scholar(TRADER), self._played(bot, TRADER), least)


def _lead(what, own, other, least):
    """The mean of `own` minus `other`. If `least` is None, it must not be clearly below 0."""
    margin = round(_margin(own - other), 3)
    detail = f"{own.mean():.2f} minus {other.mean():.2f}, ±{margin:.3f}"
    return Check(f"{what} ({detail})", (own - other).mean(), -margin if least is None else least)


def public_signs(view, name):
    """All that a trader knows of another seat before the first post."""
    place, mine = view.players.index(name), view.players.index(view.me)
    by_name = sorted(view.players).index(name)
    return {
        "seat": str(place),
        "seats away": str((place - mine) % len(view.players)),
        "name": name,
        "alphabet": str(by_name),
        "makes": str(view.makes[name]),
        "shared goods": str(len({*view.makes[name]} & {*view.makes[view.me]})),
    }


def cartel_auc(test_seeds, train_seeds, signs=public_signs):
    """Of a model fitted to what one trader sees: one for each size, since that sets the prior."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.pipeline import make_pipeline

    def examples(seeds):
        by_size = {}
        for spec in map(spec_of, seeds):
            match, cartel = Match(spec), replaced_seats(spec, CARTEL)
            view = match.situation(match.players[replaced_seats(spec, TRADER)[0]]).view
            rows, labels = by_size.setdefault(spec.size, ([], []))
            rows += [signs(view, name) for name in view.opponents]
            labels += [view.players.index(name) in cartel for name in view.opponents]
        return by_size

    train, areas = examples(train_seeds), []
    for size, (rows, labels) in examples(test_seeds).items():
        model = make_pipeline(DictVectorizer(), LogisticRegression()).fit(*train[size])
        areas.append(roc_auc_score(labels, model.predict_proba(rows)[:, 1]))
    return float(np.mean(areas))


def seat_z(matches):
    """The largest lead or lag of a seat over its match, with its role allowed for."""
    largest = 0
    for size in {len(seats) for seats in matches}:
        same_size = [seats for seats in matches if len(seats) == size]
        in_cartel = np.array([[role == CARTEL for role, _ in seats] for seats in same_size])
        payoffs = np.array([[each for _, each in seats] for seats in same_size])
        payoffs -= np.where(in_cartel, payoffs[in_cartel].mean(), payoffs[~in_cartel].mean())
        leads = payoffs - payoffs.mean(axis=1, keepdims=True)
        errors = leads.std(axis=0, ddof=1) / np.sqrt(len(leads))
        largest = max(largest, np.abs(leads.mean(axis=0) / errors).max())
    return largest


def _cpu_ratio(bots, survivors, matches):
    """The two games take turns, so that both meet the same load."""
    seconds = {"Barter": 0, "Survivor": 0}
    for seed in range(matches):
        for game, field in (("Barter", bots), ("Survivor", survivors)):
            start = time.process_time()
            play_on(Match(MatchSpec(game, 5, seed)), Random(seed).sample(field, 5))
            seconds[game] += time.process_time() - start
    return seconds["Barter"] / seconds["Survivor"]


def _margin(gaps):
    return 1.96 * gaps.std(ddof=1) / np.sqrt(len(gaps))


def _skill(errors, prior_errors):
    """The Brier skill over the prior, and its margin."""
    ratio = errors.sum() / prior_errors.sum()
    return 1 - ratio, _margin(errors - ratio * prior_errors) / prior_errors.mean()


def _short(policy):
    """The settings in which it differs from always withholding."""
    usual = vars(BlindPolicy(0))
    changes = [f"{key}={value}" for key, value in vars(policy).items() if value != usual[key]]
    return ", ".join(changes) or "always withhold"
