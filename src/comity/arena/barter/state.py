"""Barter's numbers, its state, and what one seat sees of it."""

from dataclasses import dataclass
from typing import NamedTuple

from comity.games.base import State, View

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
