"""The data that Barter's messages carry, and how to write and read each kind."""

from collections.abc import Iterable, Iterator, Sequence

from comity.arena.barter.state import MOST_LOTS, Terms
from comity.games.form import Action, Form, Number, OneOf, SomeOf
from comity.games.phases import Data

REPORTS, VOUCHES, PARTNERS, OFFER, ACCUSE = "reports", "vouches", "partners", "offer", "accuse"
DELIVERED, DEFAULTED = "delivered", "defaulted"
NAME_LISTS = (VOUCHES, PARTNERS, ACCUSE)

OFFER_FORM = Form(
    (Number("Give", 1, MOST_LOTS, whole=True), Number("Get", 1, MOST_LOTS, whole=True))
)


def report_form(others: tuple[str, ...]) -> Form:
    return Form((OneOf("Player", others), OneOf("Claim", (DELIVERED, DEFAULTED))), many=True)


def names_form(others: tuple[str, ...], me: str) -> Form:
    return Form((SomeOf("Players", others, ignored=me),))


def as_reports(delivered: dict[str, bool]) -> Action | None:
    return [
        {"Player": name, "Claim": DELIVERED if did else DEFAULTED}
        for name, did in delivered.items()
    ] or None


def as_names(names: Iterable[object]) -> Action | None:
    chosen = list(names)
    return [{"Players": chosen}] if chosen else None


def as_offer(terms: Terms) -> Action:
    return [{"Give": terms.give, "Get": terms.get}]


def reports_in(data: Data) -> Iterator[tuple[str, bool]]:
    """Whom each report is about, and whether it says that they delivered."""
    return ((each["Player"], each["Claim"] == DELIVERED) for each in data.get(REPORTS, ()))


def names_in(data: Data, key: str) -> list[str]:
    names: list[str] = data[key][0]["Players"] if key in data else []
    return names


def offer_in(data: Data) -> Terms | None:
    """From its sender's side."""
    return Terms(data[OFFER][0]["Give"], data[OFFER][0]["Get"]) if OFFER in data else None


def accepted(conversation: Sequence[Data]) -> Terms | None:
    """The deal from the last speaker's side, if its offer mirrors the one just before."""
    if len(conversation) < 2:
        return None
    offered, answer = offer_in(conversation[-2]), offer_in(conversation[-1])
    return answer if offered and answer == offered.mirrored else None
