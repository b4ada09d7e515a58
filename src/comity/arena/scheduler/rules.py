"""Scheduler: all must agree on one option, and no two share a favourite."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

from comity.games.base import Actions, Game, Secrets, State, View, one_hot
from comity.games.form import Action, Form, OneOf
from comity.games.frozen import changed, made

OPTIONS = {
    1: ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    2: ("Movie", "Skating", "Cafe", "Swimming", "Dancing", "Bowling", "Karaoke"),
}


@dataclass(frozen=True)
class Proposals:
    by_player: dict[str, str]
    agreed: str | None


@dataclass(frozen=True, kw_only=True)
class SchedulerState(State):
    options: tuple[str, ...]
    values: dict[str, dict[str, int]]
    history: tuple[Proposals, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SchedulerView(View):
    options: tuple[str, ...]
    values: dict[str, int]
    history: tuple[Proposals, ...]


class Scheduler(Game[SchedulerState, SchedulerView]):
    name = "Scheduler"
    rounds = 4

    def deal(self, players: tuple[str, ...], scenario: int, rng: Random) -> Secrets:
        size = len(players)
        order = rng.sample(OPTIONS[scenario], size)
        # Rotations are drawn at random, or the seating would give them away.
        turns = rng.sample(range(size), size)
        return {
            name: {option: (place + turn) % size + 1 for place, option in enumerate(order)}
            for name, turn in zip(players, turns, strict=True)
        }

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> SchedulerState:
        options = tuple(option for option in OPTIONS[scenario] if option in secrets[players[0]])
        values = {name: {option: secrets[name][option] for option in options} for name in players}
        return SchedulerState(**self.opening(players, scenario), options=options, values=values)

    def step(self, state: SchedulerState, actions: Actions) -> SchedulerState:
        proposals = {name: actions[name][0]["Proposal"] for name in state.players}
        distinct = set(proposals.values())
        agreed = distinct.pop() if len(distinct) == 1 else None
        scores = state.scores
        if agreed is not None:
            scores = {name: scores[name] + state.values[name][agreed] for name in state.players}
        return changed(
            state,
            scores=scores,
            history=(*state.history, Proposals(proposals, agreed)),
            played=state.played + 1,
            over=state.played + 1 == self.rounds,
        )

    def view(self, state: SchedulerState, player: str) -> SchedulerView:
        return made(
            SchedulerView,
            self.seen_by(state, player),
            options=state.options,
            values=state.values[player],
            history=state.history,
        )

    def form(self, view: SchedulerView, actor: str) -> Form:
        return _form(view.options)

    def fallback(self, view: SchedulerView, rng: Random) -> Action:
        return [{"Proposal": rng.choice(view.options)}]

    def best_total(self, size: int) -> float:
        return self.rounds * size * (size + 1) / 2

    def features(self, view: SchedulerView) -> list[float]:
        seating, options = view.seating, view.options
        size, history = len(seating), reversed(view.history)
        places = [options.index(past.by_player[name]) for past in history for name in seating]
        values = [view.values[option] / size for option in options]
        return values + one_hot(places, size, self.rounds * size)


@lru_cache
def _form(options: tuple[str, ...]) -> Form:
    return Form((OneOf("Proposal", options),))
