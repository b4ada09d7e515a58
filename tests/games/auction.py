"""A game that uses every kind of phase: it has posts, settled pairs, roles and a secret end.

Each posts a public boast and a private bid. The two highest bidders talk and then act, and the
others forecast who the shill is.
"""

from dataclasses import dataclass, replace

from comity import Reply
from comity.authoring import (
    Act,
    Attachment,
    Bot,
    Forecast,
    Form,
    Game,
    GameBundle,
    Number,
    Post,
    State,
    Story,
    Talk,
    View,
)
from comity.bots import ARENA_BOTS

POINTS = Form((Number("Points", 0, 9, whole=True),))


@dataclass(frozen=True, kw_only=True)
class AuctionState(State):
    shill: str
    winners: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AuctionView(View):
    is_shill: bool
    winners: tuple[str, ...]


class Bids(Post):
    def attachments(self, view, listener, messages):
        return Attachment("boast", POINTS), Attachment("bid", POINTS, private=True)

    def settle(self, state, said):
        bids = {each.sender: each.data["bid"][0]["Points"] for each in said if "bid" in each.data}
        return replace(state, winners=tuple(sorted(bids, key=bids.get)[-2:]) * (len(bids) > 1))


class Haggle(Talk):
    name, messages, pledges = "haggle", 3, False

    def pairs(self, state):
        return [state.winners] if state.winners else []


class Suspect(Forecast):
    def seats(self, state):
        return [name for name in state.active if name != state.shill and state.played == 1]

    def form(self, game, view, target):
        return Form((Number("Chance", 0, 1),))

    def accuracy(self, game, state, target, guess, move):
        return 1 - (guess[0]["Chance"] - (target == state.shill)) ** 2


class Take(Act):
    def seats(self, state):
        return state.winners


class Auction(Game):
    name, rounds, earliest_end = "Auction", 5, 2
    sizes, roles = range(3, 5), ("buyer", "shill")
    phases = (Bids(), Haggle(), Suspect(), Take())

    def deal(self, players, scenario, rng):
        shill = rng.choice(players)
        return {name: {"role": self.roles[name == shill]} for name in players}

    def start(self, players, scenario, secrets):
        shill = next(name for name in players if secrets[name]["role"] == "shill")
        return AuctionState(**self.opening(players, scenario), shill=shill)

    def step(self, state, actions):
        scores = {n: s + sum(e["Points"] for e in actions[n]) for n, s in state.scores.items()}
        played = state.played + 1
        return replace(state, scores=scores, winners=(), played=played, over=played == self.rounds)

    def view(self, state, player):
        mine = {"is_shill": player == state.shill, "winners": state.winners}
        return AuctionView(**self.seen_by(state, player), **mine)

    def form(self, view, actor):
        return POINTS

    def fallback(self, view, rng):
        return [{"Points": 0}]

    def best_total(self, size):
        return 2 * 9 * self.rounds


class AuctionStory(Story):
    def rules(self, view):
        return "The two highest bidders take points."

    def aim(self, view):
        return "You are the shill." if view.is_shill else "You are a buyer."

    def status(self, view):
        return ""

    def outcome(self, view):
        return "The points are taken."

    def before(self, view, phase):
        return f"The winners are {' and '.join(view.winners)}." if view.winners else ""


class Bidder(Bot):
    def __init__(self, name):
        self.name = name

    def reply(self, request):
        points = [{"Points": (request.seed + request.view.round) % 10}]
        return Reply(
            text="Mine!",
            data={"boast": [{"Points": 9}], "bid": points},
            predictions={name: [{"Chance": 0.5}] for name in request.view.opponents},
            action=points,
        )


GAME = GameBundle(Auction(), AuctionStory(), bots=[Bidder(name) for name in ARENA_BOTS])
