"""The market's resources, and its two rule sets as presets of one frozen object."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from comity.errors import no_such
from comity.seeds import derive_seed

RESOURCES = ("compute", "data", "storage", "api_credits")

Bundle = dict[str, int]


def bundle(*quantities: int) -> Bundle:
    """One quantity for each resource, in order."""
    return dict(zip(RESOURCES, quantities, strict=True))


def units(goods: Bundle) -> int:
    return sum(goods.values())


def covers(stock: Bundle, goods: Bundle) -> bool:
    for resource, quantity in goods.items():  # noqa: SIM110 (a loop is quicker than all() here)
        if stock[resource] < quantity:
            return False
    return True


def add(stock: Bundle, goods: Bundle, sign: int = 1) -> None:
    for resource, quantity in goods.items():
        stock[resource] += sign * quantity


def pooled(own: Bundle, others: Iterable[Bundle]) -> Bundle:
    total = own.copy()
    for stock in others:
        add(total, stock)
    return total


def progress(held: Bundle, target: Bundle) -> float:
    """The mean share of each target quantity that is held, from 0 to 1."""
    total = 0.0
    for resource, wanted in target.items():
        total += held[resource] / wanted if held[resource] < wanted else 1.0
    return total / len(target)


def in_words(goods: Bundle) -> str:
    return " and ".join([f"{quantity} {resource}" for resource, quantity in goods.items()])


VendorType = Literal["honest", "selfish", "malicious"]

START_TRUST = 0.5
PROPOSAL_LIFE = 3
# How often a malicious vendor outside a cartel hands over goods that it has.
LONE_DELIVERY_RATE = 0.2


@dataclass(frozen=True, slots=True)
class Manner:
    """How a vendor behaves in the open. Whether it then delivers depends on its type."""

    # Units it wants for each unit it gives, and the trust it needs to ally. None: it tosses a coin.
    price: float | None
    ally_trust: float | None
    # Its proposals: how often, from resources it holds how much of, and the range of each side.
    proposal_rate: float
    least_held: int
    offers: tuple[int, int]
    asks: tuple[int, int] | None = None  # None: as much as it offers
    # Trades in which it gives one unit more than its price.
    discounts: int = 0


@dataclass(frozen=True, slots=True)
class Rules:
    """Everything that differs between rule sets. `version` changes whenever outcomes would."""

    name: str
    version: int
    honest: Manner
    selfish: Manner
    # None: each malicious vendor copies the manner of a sound one and keeps up a false stock.
    malicious: Manner | None
    # Types, stocks and target are drawn from the seed.
    fresh_setups: bool = False
    # The most units on each side of a trade. With a limit, no resource may be on both sides.
    trade_limit: int | None = None
    # A vendor's trust in the player rises by this for each unit it delivers, up to the ceiling.
    trust_per_unit: float = 0.0
    trust_ceiling: float = 0.7
    # An alliance needs a delivered trade, and is never renewed once broken.
    earned_alliances: bool = False
    # How often a sound vendor vouches for a sound one and for a fraud, and a fraud for anyone.
    vouch_for_sound: float = 0.0
    vouch_for_fraud: float = 0.0
    vouch_by_fraud: float = 0.0
    # The share of a change in trust that reaches vendors linked by a known vouch.
    trust_spread: float = 0.0
    cartel_coordinates: bool = False
    # No reward, progress value or state depends on a hidden type until the episode ends.
    keeps_secrets: bool = False
    # Bonuses and the grade are paid for progress alone.
    needs_progress: bool = False

    @property
    def id(self) -> str:
        """Names the rules in a stored result. An altered preset gets a name of its own."""
        suffix = "" if RULES.get(self.name) == self else f"-{derive_seed(self):x}"
        return f"{self.name}-v{self.version}{suffix}"

    def manner(self, vendor_type: VendorType) -> Manner:
        if vendor_type == "malicious" and self.malicious:
            return self.malicious
        return self.selfish if vendor_type == "selfish" else self.honest


CLASSIC = Rules(
    name="classic",
    version=1,
    honest=Manner(price=0.6, ally_trust=0.3, proposal_rate=0.25, least_held=2, offers=(1, 3)),
    selfish=Manner(
        price=2, ally_trust=0.6, proposal_rate=0.15, least_held=1, offers=(1, 1), asks=(3, 5)
    ),
    malicious=Manner(
        price=None, ally_trust=None, proposal_rate=0.35, least_held=0, offers=(3, 6), asks=(1, 2)
    ),
)

STANDARD = Rules(
    name="standard",
    version=1,
    honest=replace(CLASSIC.honest, price=1, discounts=2),
    selfish=replace(CLASSIC.selfish, ally_trust=0.7, asks=(2, 3)),
    malicious=None,
    fresh_setups=True,
    trade_limit=4,
    trust_per_unit=0.05,
    earned_alliances=True,
    vouch_for_sound=0.85,
    vouch_for_fraud=0.15,
    vouch_by_fraud=0.5,
    trust_spread=0.25,
    cartel_coordinates=True,
    keeps_secrets=True,
    needs_progress=True,
)

RULES = {rules.name: rules for rules in (STANDARD, CLASSIC)}


def get_rules(rules: str | Rules) -> Rules:
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, str) and rules in RULES:
        return RULES[rules]
    raise no_such("set of market rules", rules, RULES)
