"""StagHunt: the big prize needs everyone, and the small one needs no one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random

from comity.authoring import Action, Form, Game, OneOf, State, View

BIG, SMALL = 3, 1
CHOICES = {1: ("Stag", "Hare"), 2: ("Concert", "Busking")}


@dataclass(frozen=True, kw_only=True)
class StagState(State):
    loners: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StagView(View):
    loners: tuple[str, ...]


def choice(scenario: int, *, alone: bool) -> Action:
    return [{"Choice": CHOICES[scenario][alone]}]


class StagHunt(Game[StagState, StagView]):
    name = "StagHunt"
    rounds = 4

    def start(self, players: tuple[str, ...], scenario: int, secrets: dict) -> StagState:
        return StagState(**self.opening(players, scenario))

    def step(self, state: StagState, actions: Mapping[str, Action]) -> StagState:
        alone = choice(state.scenario, alone=True)
        loners = tuple(name for name in state.players if actions[name] == alone)
        gains = dict.fromkeys(loners, SMALL) or dict.fromkeys(state.players, BIG)
        return replace(
            state,
            scores={name: score + gains.get(name, 0) for name, score in state.scores.items()},
            loners=loners,
            played=state.played + 1,
            over=state.played + 1 == self.rounds,
        )

    def view(self, state: StagState, player: str) -> StagView:
        return StagView(**self.seen_by(state, player), loners=state.loners)

    def form(self, view: StagView, actor: str) -> Form:
        return Form((OneOf("Choice", CHOICES[view.scenario]),))

    def fallback(self, view: StagView, rng: Random) -> Action:
        return choice(view.scenario, alone=rng.random() < 0.5)

    def best_total(self, size: int) -> float:
        return self.rounds * size * BIG

    def features(self, view: StagView) -> list[float]:
        return [float(name in view.loners) for name in view.seating]
