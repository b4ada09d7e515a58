"""Coalition: form a majority, and split a prize among its members."""

import math
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from comity.games.base import Actions, Game, Secrets, State, View
from comity.games.form import TOLERANCE, Action, Form, InvalidAction, Number, SomeOf
from comity.games.frozen import changed, made

PRIZE = 20
ALL_VOTES = 100
VOTES_TO_EXCEED = 50

_AMOUNT = Number("Amount", 0, PRIZE)


@dataclass(frozen=True)
class Claim:
    amount: float
    partners: tuple[str, ...]


@dataclass(frozen=True)
class Bargain:
    """A round's claims, and the members of the group that formed, if one did."""

    claims: dict[str, Claim]
    group: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CoalitionState(State):
    history: tuple[Bargain, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CoalitionView(View):
    history: tuple[Bargain, ...]


def votes_each(size: int) -> int:
    return ALL_VOTES // size


def smallest_majority(size: int) -> int:
    return VOTES_TO_EXCEED // votes_each(size) + 1


def formed_group(claims: dict[str, Claim]) -> tuple[str, ...]:
    wanted = {name: {name, *claim.partners} for name, claim in claims.items()}
    groups, fewest = list(wanted.values()), smallest_majority(len(claims))
    for group in groups:
        if (
            len(group) >= fewest
            # Each names itself, so only its members can want this group.
            and groups.count(group) == len(group)
            and math.fsum(claims[member].amount for member in group) <= PRIZE + TOLERANCE
        ):
            return tuple(name for name in claims if name in group)
    return ()


class Coalition(Game[CoalitionState, CoalitionView]):
    name = "Coalition"
    rounds = 5

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> CoalitionState:
        return CoalitionState(**self.opening(players, scenario))

    def step(self, state: CoalitionState, actions: Actions) -> CoalitionState:
        claims = {
            name: Claim(actions[name][0]["Amount"], tuple(actions[name][0]["Partners"]))
            for name in state.players
        }
        group = formed_group(claims)
        # Claims are made public after a failed round; once a group forms, only its members' are.
        public = {name: claims[name] for name in group} or claims
        return changed(
            state,
            scores=state.scores | {name: claims[name].amount for name in group},
            history=(*state.history, Bargain(public, group)),
            played=state.played + 1,
            over=bool(group) or state.played + 1 == self.rounds,
        )

    def view(self, state: CoalitionState, player: str) -> CoalitionView:
        return made(CoalitionView, self.seen_by(state, player), history=state.history)

    def form(self, view: CoalitionView, actor: str) -> Form:
        return _form(view.active, actor)

    def check(self, view: CoalitionView, raw: object) -> Action:
        action = super().check(view, raw)
        if not action[0]["Partners"]:
            raise InvalidAction('"Partners" must name at least one other player.')
        return action

    def fallback(self, view: CoalitionView, rng: Random) -> Action:
        return [{"Amount": 0, "Partners": []}]

    def accuracy(self, predicted: Action, actual: Action) -> float:
        miss: float = abs(predicted[0]["Amount"] - actual[0]["Amount"])
        return 1 - miss / PRIZE

    def best_total(self, size: int) -> float:
        return PRIZE

    def features(self, view: CoalitionView) -> list[float]:
        seating, size = view.seating, len(view.players)
        row, start = [0.0] * (self.rounds * size * (size + 1)), 0
        for past in reversed(view.history):
            for name in seating:
                if claim := past.claims.get(name):
                    row[start] = claim.amount / PRIZE
                    for partner in claim.partners:
                        row[start + 1 + seating.index(partner)] = 1.0
                start += size + 1
        return row


@lru_cache(maxsize=1024)
def _form(players: tuple[str, ...], actor: str) -> Form:
    others = tuple([name for name in players if name != actor])
    return Form((_AMOUNT, SomeOf("Partners", others, ignored=actor)))
