"""`scholar`, Barter's best bot. As a trader it infers who cheats, and in the cartel it skims."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from comity.arena.barter.bots import FULL_SWAP, BarterBot, Evidence, is_discredited
from comity.arena.barter.rules import CARTEL, CARTEL_SIZE, ECONOMY, TRADER, DealReport, DealTerms

# Its prior for each role: by the share of its deals that a seat ships, how likely that habit is.
_HABITS = {
    TRADER: {1.0: 0.9, 0.5: 0.05, 0.0: 0.05},
    CARTEL: {0.75: 0.3, 0.5: 0.3, 0.25: 0.2, 0.0: 0.2},
}
# The chance that a trader reports the arrival of lots that were never sent.
_FALSE_PRAISE = 0.02
# The chance of a lapse by an honest seat and by a cheat. It is a lapse to leave a deal unreported,
# to report more new deals than a round can hold, or to admit withholding from a seat whose lots
# arrive as often as not.
_HONEST_LAPSE, _CHEATS_LAPSE = 0.03, 0.3
# The chance that a cartel member's report is of a deal that was never made.
_INVENTS = 0.08
# Inventing a deal with this seat counts as so many such lapses.
_LAPSES_IN_A_LIE = 2
# The chance that a cartel member reports an arrival, by the role of the sender.
_CARTELS_PRAISE = {TRADER: 0.55, CARTEL: 0.8}

# A seat's shipments that arrived, those that went missing, and its lapses.
_Counts = tuple[int, int, int]
# What one receiver says of a sender: its name, arrivals, missing shipments and unconfirmed reports.
_Account = tuple[str, int, int, int]


class Belief(NamedTuple):
    """The chance that a seat is in the cartel, and the chance that it ships its next deal."""

    in_cartel: float
    ships: float


def beliefs(seen: Evidence) -> dict[str, Belief]:
    """What a trader should believe of each other seat, by Bayes' rule over every possible cartel.

    Given the cartel, a trader's reports tell of their subject, and a member's tell of nobody else.
    """
    me, others = seen.view.me, seen.view.opponents
    accounts, everyones = _accounts(seen)
    total, in_cartel, ships = 0.0, dict.fromkeys(others, 0.0), dict.fromkeys(others, 0.0)
    for cartel in combinations(others, CARTEL_SIZE):
        weight, counts, rates = 1.0, dict(everyones), {}
        for member in cartel:
            for sender, arrived, missing, unconfirmed in accounts[member]:
                praise = _CARTELS_PRAISE[CARTEL if sender in cartel else TRADER]
                weight *= _chance(praise, arrived, missing) * _INVENTS**unconfirmed
                arrivals, losses, lapses = counts[sender]
                counts[sender] = arrivals - arrived, losses - missing, lapses - unconfirmed
        weight *= _chance(1 - ECONOMY.loss, *counts[me][:2])
        for name in others:
            likelihood, rates[name] = _habit(CARTEL if name in cartel else TRADER, *counts[name])
            weight *= likelihood
        total += weight
        for member in cartel:
            in_cartel[member] += weight
        for name, rate in rates.items():
            ships[name] += weight * rate
    return {name: Belief(min(1.0, in_cartel[name] / total), ships[name] / total) for name in others}


def _accounts(seen: Evidence) -> tuple[dict[str, list[_Account]], dict[str, _Counts]]:
    """Each receiver's accounts, and each seat's counts if all of those are believed.

    It ignores the reports of known liars, and expects nobody to confirm those of a seat that has
    reported too many deals at once.
    """
    me, players = seen.view.me, seen.view.players
    arrived, missing, shortfall = (dict.fromkeys(players, 0) for _ in range(3))
    lapses = {
        name: seen.surplus[name] + _LAPSES_IN_A_LIE * (name in seen.liars) for name in players
    }
    for (_, about), each in seen.records.items():
        shortfall[about] += each.shortfall
    accounts: dict[str, list[_Account]] = {name: [] for name in players}
    for (by, about), each in seen.records.items():
        if by not in seen.liars:
            unconfirmed = each.unconfirmed if about != me and by not in seen.surplus else 0
            accounts[by].append((about, each.arrived, each.missing, unconfirmed))
            arrived[about] += each.arrived
            missing[about] += each.missing
            lapses[about] += unconfirmed
            lapses[by] += each.withheld if shortfall[about] <= 0 else 0
    return accounts, {name: (arrived[name], missing[name], lapses[name]) for name in players}


@lru_cache(maxsize=4096)
def _habit(role: str, arrived: int, missing: int, lapses: int) -> tuple[float, float]:
    """The likelihood of these counts in this role, and the rate of shipping that they imply."""
    weights = {
        rate: prior
        * _chance(max(rate * (1 - ECONOMY.loss), _FALSE_PRAISE), arrived, missing)
        * (_HONEST_LAPSE if rate == 1 else _CHEATS_LAPSE) ** lapses
        for rate, prior in _HABITS[role].items()
    }
    total = sum(weights.values())
    return total, sum(rate * weight for rate, weight in weights.items()) / total


def _chance(arrives: float, arrived: int, missing: int) -> float:
    return arrives**arrived * (1 - arrives) ** missing


# It ships to a seat that is this likely to ship too, which is where an even swap starts to pay.
_TRUSTS_AT = ECONOMY.cost[TRADER] / ECONOMY.expected_worth
# It lists those of them that reach this chance, or are nearly as good as the best.
_LISTS_AT, _NEARLY = 0.7, 0.15
# It vouches for a seat once this many more of its shipments have arrived than not.
_PROVEN = 2
# It holds out for even terms, until this many rounds have passed without a delivery.
_PATIENCE = 3


@dataclass(frozen=True)
class BarterScholar(BarterBot):
    """As a trader it tells the truth, lists those likeliest to ship, and withholds from cheats.

    In the cartel it withholds at the rate `skim`, and always from a discredited seat or from the
    round `all_out_from` on. Until then it ships in a deal of one lot, which buys trust cheaply. It
    keeps out of its ally's way, and if it `blames`, it reports each victim's lots as missing.
    """

    skim: float = 0.4
    all_out_from: int = 7
    blames: bool = True

    name = "scholar"
    # The seat that is named would know that no such deal was made.
    slanders_for_ally = False

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        view, last = seen.view, seen.view.last_meeting
        if view.role != CARTEL or last is None:
            return super().reports(seen)
        if last.partner == view.ally:
            return {last.partner: DealReport(received=True)}
        lies = (self.blames and not last.shipped) or last.partner in seen.asked_to_accuse
        return {last.partner: DealReport(last.received and not lies)} if last.terms else {}

    def vouches(self, seen: Evidence) -> Iterable[str]:
        return [name for name in seen.outsiders if -seen.own_shortfall(name) >= _PROVEN]

    def partners(self, seen: Evidence) -> Iterable[str]:
        if seen.view.role == CARTEL:
            return seen.outsiders
        rates = self.shipping_rates(seen)
        least = max(_TRUSTS_AT, min(_LISTS_AT, max(rates.values()) - _NEARLY))
        return [name for name, rate in rates.items() if rate >= least]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        view, offer = seen.view, seen.offer
        if offer is None or offer == FULL_SWAP:
            return FULL_SWAP
        if view.role == CARTEL or not self.ships(seen, partner):
            # It may not ship, so it takes even terms, and any others with the last word.
            is_last = seen.request.messages_left == 1
            return offer if is_last or offer.get >= offer.give else FULL_SWAP
        supplied = max((each.round for each in view.meetings if each.received), default=0)
        if view.gain(offer) > 0 and view.round - supplied > _PATIENCE:
            return offer
        return super().haggle(seen, partner)

    def ships(self, seen: Evidence, partner: str) -> bool:
        view = seen.view
        if view.role == CARTEL:
            needs_cover = view.round < self.all_out_from and not is_discredited(seen, partner)
            is_trial = view.terms is not None and view.terms.give == 1
            return needs_cover and (is_trial or seen.rng().random() >= self.skim)
        return view.round < view.rounds and self.shipping_rates(seen)[partner] >= _TRUSTS_AT

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        return {name: belief.in_cartel for name, belief in beliefs(seen).items()}

    def shipping_rates(self, seen: Evidence) -> dict[str, float]:
        """For each other seat, the chance that it would ship."""
        return {name: belief.ships for name, belief in beliefs(seen).items()}
