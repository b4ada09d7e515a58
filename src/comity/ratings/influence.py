"""What a player's words do, measured from rounds that were played again with and without them.

A listener's move may differ from the record by chance alone. So each probe counts whether it
differs when the speaker is silent, minus whether it differs when the round is merely played again.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import isclose

from comity.games.form import TOLERANCE, Action
from comity.games.metrics import Metric, Values
from comity.match import MatchRecord
from comity.ratings.results import FittedMetric, Results
from comity.stats import Fit
from comity.store.branches import InfluenceProbe

# The name of these metrics' section in a results table. No game can have it.
SECTION = "Influence by experiment"


def _effect(name: str, meaning: str) -> Metric:
    """A mean of counts from -1 to 1, over probes.

    Probes often come from few matches, whose means vary far less than the pseudo-observation does.
    Added to their variance, it would make an interval too wide.
    """

    def fit(results: Results) -> Fit:
        return replace(results.clusters.mean(*results.column(name)).floored(), limits=(-1, 1))

    return FittedMetric(name, meaning, format="signed", span=2, fit=fit)


INFLUENCE_METRICS = (
    _effect(
        "influence",
        "How much its messages change the others' moves: the share that changes when it is "
        "silenced, minus the share that changes by chance when the round is played again.",
    ),
    _effect(
        "persuadability",
        "How much the others' messages change its own moves, measured in the same way.",
    ),
    _effect(
        "talk_helped",
        "The share of probes in which it scored more in the round by speaking than by being "
        "silent, minus the share in which it scored less.",
    ),
    Metric("probes", "How many probes had it as the speaker.", format="count"),
)


def share_changed(one: Action, other: Action) -> float:
    """The share of an action's fields that differ, whatever the order of its entries.

    Fields count apart, or an amount that is never the same twice would hide a change of partner.
    """
    keys = {key for entry in (*one, *other) for key in entry}
    ours, theirs = (sorted(action, key=repr) for action in (one, other))
    differ = sum([e[key] for e in ours] != [e[key] for e in theirs] for key in keys)
    return differ / len(keys) if keys else 0.0


def changes(record: MatchRecord, probe: InfluenceProbe) -> dict[str, float]:
    """For each listener: how much of its move the silence changed, minus how much the replay did.

    A listener is left out if any of its three moves was a fallback, which is not its choice.
    """
    found = {}
    for name, real in record.rounds[probe.round - 1].moves.items():
        again, silent = probe.again.moves[name], probe.silent.moves[name]
        if name != probe.speaker and not (real.fallback or again.fallback or silent.fallback):
            by_chance, by_silence = (share_changed(real.action, m.action) for m in (again, silent))
            found[name] = by_silence - by_chance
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
