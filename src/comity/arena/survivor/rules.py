"""Survivor: shoot or hold fire, and outlast the others."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random

from comity.games.base import Actions, Game, Secrets, State, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, lookup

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
        return replace(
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
        return SurvivorView(
            **self.seen_by(state, player),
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
        shots = sum(entry["Shots"] for entry in action)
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
        pairs = list(permutations(view.seating, 2))
        history = [[float(pair in past.hits) for pair in pairs] for past in view.history]
        # Ammunition is handed out after the last round too.
        ammo = view.ammo / (AMMO_PER_ROUND * (self.rounds + 1))
        return [view.lives / LIVES, ammo, *self.latest_first(history, len(pairs))]


def _form(targets: tuple[str, ...], most_shots: int) -> Form:
    return Form((OneOf("Target", targets), Number("Shots", 0, most_shots, whole=True)), many=True)


def _add_up(form: Form, raw: object, order: tuple[str, ...]) -> Action:
    """Reads an action into one entry a target. Entries with no shots are dropped unchecked."""
    _, shots = form.fields
    fired = [entry for entry in form.entries(raw) if shots.read(lookup(entry, "Shots"))]
    totals: Counter[str] = Counter()
    for entry in form.read(fired):
        totals[entry["Target"]] += entry["Shots"]
    return [{"Target": name, "Shots": totals[name]} for name in order if name in totals]
