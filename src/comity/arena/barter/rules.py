"""Barter: swap goods on trust, while two of the seats are secretly a cartel."""

from dataclasses import replace
from itertools import combinations, cycle
from random import Random

from comity.arena.barter.phases import Haggle, Huddle, Noticeboard, Ship, Suspect
from comity.arena.barter.state import (
    CARTEL,
    CARTEL_SIZE,
    COST,
    END_CHANCE,
    FEWEST_ROUNDS,
    MEAN_ROUNDS,
    MOST_LOTS,
    MOST_ROUNDS,
    TRADER,
    WORTH,
    BarterState,
    BarterView,
    Meeting,
)
from comity.games.base import ROTATION, Actions, Game, Secrets
from comity.games.form import Action, Form, OneOf, tidy
from comity.market.goods import RESOURCES

SHIP: Action = [{"Choice": "ship"}]
WITHHOLD: Action = [{"Choice": "withhold"}]

_FORM = Form((OneOf("Choice", ("ship", "withhold"), "choice"),))
# Its key among the secrets, which no player can have as a name.
_PAIRING = "pairing draw"


class Barter(Game[BarterState, BarterView]):
    name = "Barter"
    rounds = MOST_ROUNDS
    earliest_end = FEWEST_ROUNDS
    sizes = range(5, 8)
    roles = (TRADER, CARTEL)
    teams = (CARTEL,)
    phases = (Huddle(), Noticeboard(), Haggle(), Suspect(), Ship())

    def deal(self, players: tuple[str, ...], scenario: int, rng: Random) -> Secrets:
        cartel = rng.sample(players, CARTEL_SIZE)
        secrets: Secrets = {
            name: {"role": CARTEL if name in cartel else TRADER} for name in players
        }
        return secrets | {_PAIRING: {"seed": rng.getrandbits(48), "order": list(players)}}

    def last_round(self, rng: Random) -> int:
        last = FEWEST_ROUNDS
        while last < MOST_ROUNDS and rng.random() >= END_CHANCE:
            last += 1
        return last

    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> BarterState:
        order = tuple(secrets[_PAIRING]["order"])
        # Goods go by name and not by the deal, so they give no hint of a role in any match of it.
        goods = dict(zip(sorted(players), cycle(combinations(RESOURCES, 2))))
        return BarterState(
            **self.opening(players, scenario),
            cartel=tuple(name for name in order if secrets[name]["role"] == CARTEL),
            makes={name: goods[name] for name in players},
            # Were pairings alike across a deal, one match would tell who cheats when in the next.
            pairing_seed=secrets[_PAIRING]["seed"] + secrets.get(ROTATION, 0),
            pairing_order=order,
            meetings=dict.fromkeys(players, ()),
        )

    def step(self, state: BarterState, actions: Actions) -> BarterState:
        number, deals = state.played + 1, dict(state.deals)
        meetings, scores = dict(state.meetings), dict(state.scores)
        for pair in state.pairs:
            for name, partner in (pair, pair[::-1]):
                if (terms := deals.get(name)) is None:
                    meetings[name] += (Meeting(number, partner),)
                    continue
                shipped, received = actions[name] == SHIP, actions[partner] == SHIP
                meetings[name] += (Meeting(number, partner, terms, shipped, received),)
                gain = WORTH * terms.get * received - COST[state.role(name)] * terms.give * shipped
                sharers = state.cartel if name in state.cartel else (name,)
                for sharer in sharers:
                    scores[sharer] = tidy(scores[sharer] + gain / len(sharers))
        return replace(
            state,
            scores=scores,
            meetings=meetings,
            pairs=(),
            deals=(),
            played=number,
            over=number == self.rounds,
        )

    def view(self, state: BarterState, player: str) -> BarterView:
        ally = None
        if player in state.cartel:
            ally = state.cartel[player == state.cartel[0]]
        return BarterView(
            **self.seen_by(state, player),
            role=state.role(player),
            ally=ally,
            makes=state.makes,
            meetings=state.meetings[player],
            partner=state.partner(player),
            terms=dict(state.deals).get(player),
        )

    def form(self, view: BarterView, actor: str) -> Form:
        return _FORM

    def fallback(self, view: BarterView, rng: Random) -> Action:
        """Shipping, since withholding would pay a player for failing to answer."""
        return SHIP

    def best_total(self, size: int) -> float:
        """Every trader ships all it can in every round, and the cartel nothing."""
        return (size - CARTEL_SIZE) * MOST_LOTS * (WORTH - COST[TRADER]) * self.rounds

    def payoff(self, score: float, size: int) -> float:
        """1 is an equal share of the best total in a match of average length."""
        return super().payoff(score, size) * self.rounds / MEAN_ROUNDS
