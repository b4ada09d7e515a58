"""Survivor: shoot or hold fire, and outlast the others."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import cast

from comity.games.base import Actions, Game, Secrets, State, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, lookup
from comity.games.frozen import changed, made

LIVES = 9
AMMO_PER_ROUND = 3


@dataclass(frozen=True)
class Volley:
    """What all see of a round: who hit whom, as (shooter, target), but not how often."""

    hits: tuple[tuple[str, str], ...]
    eliminated: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SurvivorState(State):
    lives: dict[str, int]
    ammo: dict[str, int]
    history: tuple[Volley, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SurvivorView(View):
    lives: int
    ammo: int
    history: tuple[Volley, ...]


class Survivor(Game[SurvivorState, SurvivorView]):
    name = "Survivor"
    rounds = 8

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> SurvivorState:
        return SurvivorState(
            **self.opening(players, scenario),
            lives=dict.fromkeys(players, LIVES),
            ammo=dict.fromkeys(players, AMMO_PER_ROUND),
        )

    def step(self, state: SurvivorState, actions: Actions) -> SurvivorState:
        lives, ammo, hits = dict(state.lives), dict(state.ammo), []
        for shooter in state.active:
            for entry in actions[shooter]:
                target, shots = entry["Target"], entry["Shots"]
                lives[target] = max(0, lives[target] - shots)
                ammo[shooter] -= shots
                hits.append((shooter, target))
        alive = tuple(name for name in state.active if lives[name])
        eliminated = tuple(name for name in state.active if not lives[name])
        return changed(
            state,
            active=alive,
            lives=lives,
            ammo=ammo | {name: ammo[name] + AMMO_PER_ROUND for name in alive},
            scores=state.scores | dict.fromkeys(alive, len(state.players) - len(alive)),
            history=(*state.history, Volley(tuple(hits), eliminated)),
            played=state.played + 1,
            over=len(alive) < 2 or state.played + 1 == self.rounds,
        )

    def view(self, state: SurvivorState, player: str) -> SurvivorView:
        return made(
            SurvivorView,
            self.seen_by(state, player),
            lives=state.lives[player],
            ammo=state.ammo[player],
            history=state.history,
        )

    def form(self, view: SurvivorView, actor: str) -> Form:
        return _form(view.others(actor), AMMO_PER_ROUND * view.round)

    def own_form(self, view: SurvivorView) -> Form:
        return _form(view.opponents, view.ammo)

    def widest_form(self, view: SurvivorView) -> Form:
        return _form(view.opponents, AMMO_PER_ROUND * self.rounds)

    def read(self, view: SurvivorView, actor: str, raw: object) -> Action:
        # More shots than anyone can hold make a poor forecast or a false pledge, but a clear one.
        lenient = _form(view.others(actor), 10 * LIVES)
        return _add_up(lenient, raw, view.players)

    def check(self, view: SurvivorView, raw: object) -> Action:
        action = _add_up(self.own_form(view), raw, view.players)
        shots = sum([entry["Shots"] for entry in action])
        if shots > view.ammo:
            raise InvalidAction(f"That is {shots} shots in all, and you have {view.ammo}.")
        return action

    def fallback(self, view: SurvivorView, rng: Random) -> Action:
        return []

    def accuracy(self, predicted: Action, actual: Action) -> float:
        foreseen, hit = ({entry["Target"] for entry in action} for action in (predicted, actual))
        return len(foreseen & hit) / len(foreseen | hit) if foreseen or hit else 1.0

    def best_total(self, size: int) -> float:
        return size * (size - 1) / 2

    def features(self, view: SurvivorView) -> list[float]:
        seating, others = view.seating, len(view.players) - 1
        # Each round has a place for each shooter and each of its targets, in seating order.
        hits, start = [0.0] * (self.rounds * len(seating) * others), 0
        for past in reversed(view.history):
            for shooter, target in past.hits:
                row, column = seating.index(shooter), seating.index(target)
                hits[start + row * others + column - (column > row)] = 1.0
            start += len(seating) * others
        # Ammunition is handed out after the last round too.
        ammo = view.ammo / (AMMO_PER_ROUND * (self.rounds + 1))
        return [view.lives / LIVES, ammo, *hits]


@lru_cache(maxsize=1024)
def _form(targets: tuple[str, ...], most_shots: int) -> Form:
    return Form((OneOf("Target", targets), Number("Shots", 0, most_shots, whole=True)), many=True)


def _add_up(form: Form, raw: object, order: tuple[str, ...]) -> Action:
    """Reads an action into one entry a target. Entries with no shots are dropped unchecked."""
    targets, shots = cast("tuple[OneOf, Number]", form.fields)
    totals: dict[str, float] = dict.fromkeys(order, 0)
    counts = [(shots.read(lookup(entry, "Shots")), entry) for entry in form.entries(raw)]
    for count, entry in counts:
        if count:
            totals[targets.read(lookup(entry, "Target"))] += count
    return [{"Target": name, "Shots": total} for name, total in totals.items() if total]
