"""The data that Barter's messages carry, and how to write and read each kind."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from comity.arena.barter.state import MOST_LOTS, DealTerms
from comity.games.form import Action, Form, Number, OneOf, SomeOf
from comity.games.phases import Data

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
