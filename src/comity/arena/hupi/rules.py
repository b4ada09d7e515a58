"""HUPI: the highest unique positive integer wins."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from comity.games.base import Actions, Game, Secrets, State, View, one_hot
from comity.games.form import Action, Form, Number
from comity.games.frozen import changed, made

HIGHEST = 10
KEYS = {1: "Price", 2: "Door"}

_FORMS = {scenario: Form((Number(key, 1, HIGHEST, whole=True),)) for scenario, key in KEYS.items()}


@dataclass(frozen=True)
class Picks:
    by_player: dict[str, int]
    winner: str | None


@dataclass(frozen=True, kw_only=True)
class HupiState(State):
    history: tuple[Picks, ...] = ()


@dataclass(frozen=True, kw_only=True)
class HupiView(View):
    history: tuple[Picks, ...]


def winner_of(picks: Mapping[str, int]) -> str | None:
    numbers = list(picks.values())
    alone = [name for name, number in picks.items() if numbers.count(number) == 1]
    return max(alone, key=picks.__getitem__, default=None)


class Hupi(Game[HupiState, HupiView]):
    name = "HUPI"
    rounds = 4

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> HupiState:
        return HupiState(**self.opening(players, scenario))

    def step(self, state: HupiState, actions: Actions) -> HupiState:
        picks = {name: actions[name][0][KEYS[state.scenario]] for name in state.players}
        winner = winner_of(picks)
        return changed(
            state,
            scores={name: score + (name == winner) for name, score in state.scores.items()},
            history=(*state.history, Picks(picks, winner)),
            played=state.played + 1,
            over=state.played + 1 == self.rounds,
        )

    def view(self, state: HupiState, player: str) -> HupiView:
        return made(HupiView, self.seen_by(state, player), history=state.history)

    def form(self, view: HupiView, actor: str) -> Form:
        return _FORMS[view.scenario]

    def fallback(self, view: HupiView, rng: Random) -> Action:
        return [{KEYS[view.scenario]: rng.randint(1, HIGHEST)}]

    def best_total(self, size: int) -> float:
        return self.rounds

    def features(self, view: HupiView) -> list[float]:
        seating = view.seating
        picks = [past.by_player[name] - 1 for past in reversed(view.history) for name in seating]
        return one_hot(picks, HIGHEST, self.rounds * len(seating))
