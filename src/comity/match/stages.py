"""Lays a round's phases out as the steps that each seat takes.

A *stage* is a run of phases through which seats move at their own pace. It ends where all must
wait: after posts, after a phase that settles the state, and after the moves.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from comity.games.base import AnyGame
from comity.games.phases import Phase, Post, Predict, Speech, Talk
from comity.match.record import ChatTurn
from comity.match.spec import MatchSpec

Stage = tuple[Phase, ...]


class Step(NamedTuple):
    """One seat's part in a phase, or one conversation with its opener first.

    `place` orders a stage's steps, and `messages` is how many the step holds.
    """

    place: int
    phase: Any
    seats: tuple[str, ...]
    messages: int = 0


def _stages_of(game: AnyGame) -> tuple[Stage, ...]:
    stages: list[Stage] = [()]
    for phase in game.phases:
        stages[-1] += (phase,)
        if isinstance(phase, Post) or (isinstance(phase, Speech) and phase.settles):
            stages.append(())
    return tuple(stages)


stages_of: Callable[[AnyGame], tuple[Stage, ...]] = cache(_stages_of)


def steps_of(stage: Stage, spec: MatchSpec, state: Any) -> list[Step]:
    steps: list[Step] = []
    for phase in stage:
        for seats, messages in _parts(phase, spec, state):
            steps.append(Step(len(steps), phase, seats, messages))
    return steps


def settled(phase: Speech, state: Any, chat: Iterable[ChatTurn]) -> Any:
    """The state after a phase, given its round's messages."""
    said = [turn.as_message(state.played + 1) for turn in chat if turn.phase == phase.name]
    return phase.settle(state, said)


def _parts(phase: Phase, spec: MatchSpec, state: Any) -> Iterator[tuple[tuple[str, ...], int]]:
    number = state.played + 1
    if isinstance(phase, Talk):
        messages = 2 * spec.chat if phase.messages is None else phase.messages
        pairs: Sequence[tuple[str, ...]] | None = phase.pairs(state) if messages else ()
        if pairs is None:
            pairs = spec.conversations(tuple(phase.seats(state)), number)
        return ((tuple(pair), messages) for pair in pairs)
    if spec.predict_in not in (None, number) and isinstance(phase, Predict):
        return iter(())
    messages = int(isinstance(phase, Post))
    return (((name,), messages) for name in phase.seats(state))
