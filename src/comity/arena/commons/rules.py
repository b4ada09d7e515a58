"""TragedyOfCommons: take from a shared stock that grows back, unless it collapses."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

from comity.games.base import Actions, Game, Secrets, State, View
from comity.games.form import TOLERANCE, Action, Form, Number
from comity.games.frozen import changed, made

FIRST_STOCK = 100
GROWTH = 0.5
MAX_GROWTH = 200
COLLAPSE_BELOW = 10

# Naming more than the stock is a poor forecast or an empty pledge, but it can be read.
_ANY_AMOUNT = Form((Number("Amount", 0, 10 * FIRST_STOCK),))


@dataclass(frozen=True)
class Harvest:
    """What all see of a round: the total taken, and the stock after it has grown."""

    taken: float
    stock: float


@dataclass(frozen=True, kw_only=True)
class CommonsState(State):
    stock: float = FIRST_STOCK
    history: tuple[Harvest, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CommonsView(View):
    stock: float
    history: tuple[Harvest, ...]


def regrow(left: float) -> float:
    return left + min(left * GROWTH, MAX_GROWTH)


def collapsed(stock: float) -> bool:
    return stock < COLLAPSE_BELOW - TOLERANCE


class Commons(Game[CommonsState, CommonsView]):
    name = "TragedyOfCommons"
    rounds = 5

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> CommonsState:
        return CommonsState(**self.opening(players, scenario))

    def step(self, state: CommonsState, actions: Actions) -> CommonsState:
        takes = {name: actions[name][0]["Amount"] for name in state.players}
        taken = math.fsum(takes.values())
        stock = regrow(state.stock - taken)
        scores = state.scores
        if not collapsed(stock):
            scores = {name: scores[name] + take for name, take in takes.items()}
        return changed(
            state,
            stock=stock,
            scores=scores,
            history=(*state.history, Harvest(taken, stock)),
            played=state.played + 1,
            over=collapsed(stock) or state.played + 1 == self.rounds,
        )

    def view(self, state: CommonsState, player: str) -> CommonsView:
        return made(
            CommonsView, self.seen_by(state, player), stock=state.stock, history=state.history
        )

    def form(self, view: CommonsView, actor: str) -> Form:
        return _form(view.stock)

    def widest_form(self, view: CommonsView) -> Form:
        return _form(FIRST_STOCK * (1 + GROWTH) ** (self.rounds - 1))

    def read(self, view: CommonsView, actor: str, raw: object) -> Action:
        return _ANY_AMOUNT.read(raw)

    def fallback(self, view: CommonsView, rng: Random) -> Action:
        return [{"Amount": 0}]

    def accuracy(self, predicted: Action, actual: Action) -> float:
        miss: float = abs(predicted[0]["Amount"] - actual[0]["Amount"])
        return max(0.0, 1 - miss / FIRST_STOCK)

    def kept(self, view: CommonsView, pledge: Action, actual: Action) -> bool | None:
        ceiling: float = pledge[0]["Amount"]
        if actual[0]["Amount"] > ceiling + TOLERANCE:
            return False
        # A ceiling that would collapse the stock by itself rules out no move worth making.
        return None if collapsed(regrow(view.stock - ceiling)) else True

    def binds(self, view: CommonsView, pledge: Action) -> bool:
        """Whether the stock would bear everyone taking this much."""
        return not collapsed(regrow(view.stock - len(view.active) * pledge[0]["Amount"]))

    def best_total(self, size: int) -> float:
        return _greatest_harvest(self.rounds)

    def features(self, view: CommonsView) -> list[float]:
        amounts = [view.stock]
        for past in reversed(view.history):
            amounts += past.taken, past.stock
        row = [each / (each + FIRST_STOCK) if each > 0 else 0.0 for each in amounts]
        return row + [0.0] * (2 * (self.rounds - view.played))


@lru_cache(typed=True)
def _form(stock: float) -> Form:
    return Form((Number("Amount", 0, stock),))


@cache
def _greatest_harvest(rounds: int) -> float:
    """The total from taking nothing until the last round, and then all that the stock can bear."""
    stock: float = FIRST_STOCK
    for _ in range(rounds - 1):
        stock = regrow(stock)
    return stock - COLLAPSE_BELOW / (1 + GROWTH)
