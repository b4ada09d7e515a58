"""A comparison of two players, in words and as JSON."""

from collections.abc import Iterator

from comity.ratings.comparison import Comparison, unit_of
from comity.ratings.verdicts import MOST_WORTH_PLAYING
from comity.report.rows import Row


def comparison_row(result: Comparison, gated: bool) -> Row:
    return {
        "metric": result.metric,
        "a": result.first,
        "b": result.second,
        "difference": result.difference,
        "low": result.low,
        "high": result.high,
        "verdict": result.verdict,
        "unit": _measure(result),
        "matches": result.matches,
        "paired": result.paired,
        "matches_to_settle": result.matches_to_settle,
        "fallbacks": result.fallbacks[0].made,
        "moves": result.fallbacks[0].moves,
        "margin": result.margin,
        "gate": result.gate if gated else None,
        "passed": result.gate == "passed" if gated else None,
        "notes": list(result.notes),
    }


def comparison_lines(result: Comparison, gated: bool = False) -> Iterator[str]:
    first, second, more = result.first, result.second, result.matches_to_settle
    if result.verdict == "unclear":
        yield f"It is unclear whether {first} or {second} is better."
    elif result.verdict == "equivalent":
        yield f"{first} and {second} are equivalent: they differ by {result.margin:g} at most."
    else:
        yield f"{first} is {result.verdict} than {second}."
    style = "+z.1f" if result.in_points else "+z.3f"
    what = "points" if result.in_points else f"in {_measure(result)}"
    interval = "too few matches for an interval"
    if result.low is not None and result.high is not None:
        interval = f"95% interval {result.low:{style}} to {result.high:{style}}"
    yield f"{first} less {second}: {result.difference:{style}} {what} ({interval})."
    yield f"That is over {result.basis}."
    unit = unit_of(result.metric)
    if result.verdict == "unclear" and more is not None and more <= MOST_WORTH_PLAYING:
        yield f"If the gap is real, about {more:,} more {unit} each would settle it."
    elif result.verdict == "unclear" and result.low is not None:
        yield f"They are level so far: a gap as small as this would take too many {unit} to show."
    yield from result.notes
    failed = "steps were invalid" if result.metric == "market" else "moves were fallbacks"
    for name, fallbacks in zip((first, second), result.fallbacks, strict=True):
        if fallbacks.made:
            yield f"{fallbacks.made:,} of {name}'s {fallbacks.moves:,} {failed}."
    if not gated:
        return
    margin = result.margin
    if result.gate == "passed":
        yield f"The gate is passed: {first} is no worse by more than {margin:g}."
    elif result.gate == "unclear":
        yield f"The gate is undecided: {first} may be worse by more than {margin:g}. Play more."
    elif result.mostly_fallbacks:
        yield f"The gate is failed: most of {first}'s replies could not be played."
    else:
        yield f"The gate is failed: {first} is clearly worse by more than {margin:g}."


def _measure(result: Comparison) -> str:
    if result.in_points:
        return "points"
    return "score" if result.metric == "market" else "payoff"
