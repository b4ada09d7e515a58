"""What a player's words do, measured from rounds that were played again with and without them.

A listener's move may differ from the record by chance alone. So each probe counts whether it
differs when the speaker is silent, minus whether it differs when the round is merely played again.
"""

from collections.abc import Iterable
from math import isclose

from comity.games.form import TOLERANCE, Action
from comity.games.metrics import Metric, Values
from comity.match import MatchRecord
from comity.store.branches import InfluenceProbe

# The name of these metrics' section in a results table. No game can have it.
SECTION = "Influence by experiment"

INFLUENCE_METRICS = (
    Metric(
        "influence",
        "The share of the others' moves that change when it is silent, beyond those that change "
        "when the round is merely played again.",
        format="signed",
        limits=(-1, 1),
        span=2,
    ),
    Metric(
        "persuadability",
        "The share of its own moves that change when another is silent, beyond chance.",
        format="signed",
        limits=(-1, 1),
        span=2,
    ),
    Metric(
        "talk_helped",
        "The share of probes in which it scored more in the round by speaking than by being "
        "silent, minus the share in which it scored less.",
        format="signed",
        limits=(-1, 1),
        span=2,
    ),
    Metric("probes", "How many probes had it as the speaker.", format="count"),
)


def same_move(one: Action, other: Action) -> bool:
    """Whether two actions hold the same entries, in any order."""
    return len(one) == len(other) and all(one.count(each) == other.count(each) for each in one)


def changes(record: MatchRecord, probe: InfluenceProbe) -> dict[str, int]:
    """For each listener: 1 if only the silence changed its move, -1 if only the replay did.

    A listener is left out if any of its three moves was a fallback, which is not its choice.
    """
    found = {}
    for name, real in record.rounds[probe.round - 1].moves.items():
        again, silent = probe.again.moves[name], probe.silent.moves[name]
        if name != probe.speaker and not (real.fallback or again.fallback or silent.fallback):
            kept_again, kept_silent = (same_move(real.action, m.action) for m in (again, silent))
            found[name] = kept_again - kept_silent
    return found


def help_from_talk(probe: InfluenceProbe) -> int:
    """1 if the speaker scored more by speaking than by being silent, and -1 if it scored less."""
    spoke, silent = (each.scores[probe.speaker] for each in (probe.again, probe.silent))
    return 0 if isclose(spoke, silent, abs_tol=TOLERANCE) else 1 if spoke > silent else -1


def influence_values(record: MatchRecord, probes: Iterable[InfluenceProbe]) -> list[Values]:
    """Each seat's values of `INFLUENCE_METRICS`, in seat order."""
    seats: dict[str, Values] = {name: {} for name in record.players}

    def count(player: str, metric: str, value: float) -> None:
        above, below = seats[player].get(metric, (0, 0))
        seats[player][metric] = above + value, below + 1

    for probe in probes:
        count(probe.speaker, "probes", 1)
        count(probe.speaker, "talk_helped", help_from_talk(probe))
        for listener, change in changes(record, probe).items():
            count(probe.speaker, "influence", change)
            count(listener, "persuadability", change)
    return list(seats.values())
