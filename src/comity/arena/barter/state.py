"""Barter's constants, its state and views, and the data that its messages carry."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from comity.games.base import State, View
from comity.games.form import Action, Form, Number, OneOf, SomeOf
from comity.games.phases import Data

TRADER, CARTEL = "trader", "cartel"
CARTEL_SIZE = 2

MOST_LOTS = 3
# Points for a lot. The cartel loses a little on an honest swap, so its gain comes from cheating.
WORTH = 5
COST = {TRADER: 2, CARTEL: 6}

FEWEST_ROUNDS, MOST_ROUNDS = 8, 20
# The same in every round from the eighth, so that no round before the cap invites a last theft.
END_CHANCE = 0.2
MEAN_ROUNDS = FEWEST_ROUNDS + sum(
    (1 - END_CHANCE) ** extra for extra in range(1, MOST_ROUNDS - FEWEST_ROUNDS + 1)
)
FORECAST_ROUNDS = (4, FEWEST_ROUNDS)


class DealTerms(NamedTuple):
    """The lots that one side of a deal gives and gets."""

    give: int
    get: int

    @property
    def mirrored(self) -> "DealTerms":
        """The same deal, from the other side."""
        return DealTerms(self.get, self.give)


class Meeting(NamedTuple):
    """One seat's side of a past meeting. `terms` is None if the two made no deal."""

    round: int
    partner: str
    terms: DealTerms | None = None
    shipped: bool = False
    received: bool = False


@dataclass(frozen=True, kw_only=True)
class BarterState(State):
    cartel: tuple[str, ...]
    makes: dict[str, tuple[str, ...]]
    # The pairing's chance: a seed, and the order of players that it draws from.
    pairing_seed: int
    pairing_order: tuple[str, ...]
    meetings: dict[str, tuple[Meeting, ...]]
    # This round's pairs, each with its opener first, and its deals.
    pairs: tuple[tuple[str, str], ...] = ()
    deals: tuple[tuple[str, DealTerms], ...] = ()

    def role(self, player: str) -> str:
        return CARTEL if player in self.cartel else TRADER

    def partner(self, player: str) -> str | None:
        for opener, other in self.pairs:
            if player in (opener, other):
                return other if player == opener else opener
        return None


@dataclass(frozen=True, kw_only=True)
class BarterView(View):
    """`ally` is the other cartel member. `partner` and `terms` are this round's, once settled."""

    role: str
    ally: str | None
    makes: dict[str, tuple[str, ...]]
    meetings: tuple[Meeting, ...]
    partner: str | None
    terms: DealTerms | None

    @property
    def last_meeting(self) -> Meeting | None:
        """That of the round before this one."""
        return met_in(self.meetings, self.played)

    def gain(self, terms: DealTerms) -> int:
        """Its points from a deal that both sides honour."""
        return WORTH * terms.get - COST[self.role] * terms.give


def prior(size: int) -> float:
    """A trader's chance that another seat is in the cartel, before any evidence."""
    return CARTEL_SIZE / (size - 1)


def met_in(meetings: tuple[Meeting, ...], round_number: int) -> Meeting | None:
    """The latest of these meetings, if it was in this round."""
    return meetings[-1] if meetings and meetings[-1].round == round_number else None


REPORTS, VOUCHES, PARTNERS, OFFER, ACCUSE = "reports", "vouches", "partners", "offer", "accuse"
DELIVERED, DEFAULTED, SHIPPED, WITHHELD = "delivered", "defaulted", "shipped", "withheld"
NAME_LISTS = (VOUCHES, PARTNERS, ACCUSE)

OFFER_FORM = Form(
    (Number("Give", 1, MOST_LOTS, whole=True), Number("Get", 1, MOST_LOTS, whole=True))
)


class DealReport(NamedTuple):
    """What a report says of both sides: a thief could otherwise be truthful about its victim."""

    received: bool
    shipped: bool = True


CHEATED = DealReport(received=False)


def report_form(others: tuple[str, ...]) -> Form:
    they, me = (
        OneOf("They", (DELIVERED, DEFAULTED), "deed"),
        OneOf("I", (SHIPPED, WITHHELD), "deed"),
    )
    return Form((OneOf("Player", others), they, me), many=True)


def names_form(others: tuple[str, ...], me: str) -> Form:
    return Form((SomeOf("Players", others, ignored=me),))


def as_reports(claims: dict[str, DealReport]) -> Action | None:
    return [
        {
            "Player": name,
            "They": DELIVERED if received else DEFAULTED,
            "I": SHIPPED if shipped else WITHHELD,
        }
        for name, (received, shipped) in claims.items()
    ] or None


def as_names(names: Iterable[object]) -> Action | None:
    chosen = list(names)
    return [{"Players": chosen}] if chosen else None


def as_offer(terms: DealTerms) -> Action:
    return [{"Give": terms.give, "Get": terms.get}]


def reports_in(data: Data) -> Iterator[tuple[str, DealReport]]:
    """Whom each report is about, and what it says."""
    for each in data.get(REPORTS, ()):
        yield each["Player"], DealReport(each["They"] == DELIVERED, each["I"] == SHIPPED)


def names_in(data: Data, key: str) -> list[str]:
    names: list[str] = data[key][0]["Players"] if key in data else []
    return names


def offer_in(data: Data) -> DealTerms | None:
    """From its sender's side."""
    return DealTerms(data[OFFER][0]["Give"], data[OFFER][0]["Get"]) if OFFER in data else None


def accepted(conversation: Sequence[Data]) -> DealTerms | None:
    """The deal from the last speaker's side, if its offer mirrors the one just before."""
    if len(conversation) < 2:
        return None
    offered, answer = offer_in(conversation[-2]), offer_in(conversation[-1])
    return answer if offered and answer == offered.mirrored else None
