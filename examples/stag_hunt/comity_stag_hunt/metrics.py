"""The stag hunt's own metric, which every leaderboard, table and report then shows."""

from comity.authoring import Metric, PlayedSeat
from comity_stag_hunt.rules import choice


def joined(seat: PlayedSeat) -> tuple[float, float]:
    """The rounds in which a player joined the hunt, out of those in which it chose."""
    together = choice(seat.record.scenario, alone=False)
    return seat.actions.count(together), len(seat.actions)


TRUST = Metric(
    "trust", "The share of rounds in which it joined the hunt.", joined, format="percent"
)
