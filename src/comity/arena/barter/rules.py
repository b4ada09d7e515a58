"""Barter: swap goods on trust, while two of the seats are secretly a cartel.

A round is the cartel's huddle, posts, haggling, forecasts and shipping. This file holds the state,
the data that messages carry, the phases and the game, in that order.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, cycle
from random import Random
from typing import Any, ClassVar, NamedTuple

from comity.games.base import ROTATION, Actions, Game, Secrets, State, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, SomeOf, tidy
from comity.games.frozen import changed, quick_init
from comity.games.phases import Act, Attachment, Data, Forecast, Message, Pair, Phase, Post, Talk
from comity.market.rules import RESOURCES
from comity.seeds import derive_seed

TRADER, CARTEL = "trader", "cartel"
CARTEL_SIZE = 2

MOST_LOTS = 3


class Economy(NamedTuple):
    """A lot's points to its receiver, its cost by role, and the chance that a shipment is lost."""

    worth: int
    cost: Mapping[str, int]
    loss: float

    @property
    def expected_worth(self) -> float:
        """What a lot that is shipped brings its receiver on average."""
        return self.worth * (1 - self.loss)


# Losses keep a missing shipment from proving a theft. An honest swap earns the cartel nothing on
# average, so it gains only by cheating, and yet can afford to ship for cover. If lots cost a trader
# more, it would do best to skim too, and if less, it would hardly matter whom it trusts.
ECONOMY = Economy(worth=16, cost={TRADER: 5, CARTEL: 12}, loss=0.25)

FEWEST_ROUNDS, MOST_ROUNDS = 8, 20
# The same in every round from the eighth, so that no round before the cap invites a last theft.
END_CHANCE = 0.2
MEAN_ROUNDS = FEWEST_ROUNDS + sum(
    (1 - END_CHANCE) ** extra for extra in range(1, MOST_ROUNDS - FEWEST_ROUNDS + 1)
)
FORECAST_ROUNDS = (4, FEWEST_ROUNDS)


class DealTerms(NamedTuple):
    """The lots that one side of a deal gives and gets."""

    give: int
    get: int

    @property
    def mirrored(self) -> "DealTerms":
        """The same deal, from the other side."""
        return DealTerms(self.get, self.give)


class Meeting(NamedTuple):
    """What one seat knows of a past meeting. `terms` is None if the two made no deal.

    It knows whether it `shipped`, but not whether that arrived. It knows whether it `received` the
    partner's lots, but not why they are missing.
    """

    round: int
    partner: str
    terms: DealTerms | None = None
    shipped: bool = False
    received: bool = False


@dataclass(frozen=True, kw_only=True)
class BarterState(State):
    cartel: tuple[str, ...]
    makes: dict[str, tuple[str, ...]]
    # The seed of the pairings and losses, and the order of players that they are drawn for.
    luck_seed: int
    draw_order: tuple[str, ...]
    meetings: dict[str, tuple[Meeting, ...]]
    # This round's pairs, each with its opener first, and its deals.
    pairs: tuple[tuple[str, str], ...] = ()
    deals: tuple[tuple[str, DealTerms], ...] = ()

    def role(self, player: str) -> str:
        return CARTEL if player in self.cartel else TRADER

    def partner(self, player: str) -> str | None:
        for opener, other in self.pairs:
            if player in (opener, other):
                return other if player == opener else opener
        return None


@quick_init
@dataclass(frozen=True, kw_only=True)
class BarterView(View):
    """What one seat knows.

    `ally` is the other cartel member. `partner` and `terms` are this round's, once settled.
    """

    economy: Economy
    role: str
    ally: str | None
    makes: dict[str, tuple[str, ...]]
    meetings: tuple[Meeting, ...]
    partner: str | None
    terms: DealTerms | None

    @property
    def last_meeting(self) -> Meeting | None:
        """Its meeting in the round before this one, if it had one."""
        return met_in(self.meetings, self.played)

    def gain(self, terms: DealTerms) -> float:
        """Its average points from a deal in which both sides ship."""
        return self.economy.expected_worth * terms.get - self.economy.cost[self.role] * terms.give


def prior(size: int) -> float:
    """A trader's chance that another seat is in the cartel, before any evidence."""
    return CARTEL_SIZE / (size - 1)


def met_in(meetings: tuple[Meeting, ...], round_number: int) -> Meeting | None:
    """The latest of these meetings, if it was in this round."""
    return meetings[-1] if meetings and meetings[-1].round == round_number else None


REPORTS, VOUCHES, PARTNERS, OFFER, ACCUSE = "reports", "vouches", "partners", "offer", "accuse"
ARRIVED, MISSING, SHIPPED, WITHHELD = "arrived", "missing", "shipped", "withheld"
NAME_LISTS = (VOUCHES, PARTNERS, ACCUSE)

OFFER_FORM = Form(
    (Number("Give", 1, MOST_LOTS, whole=True), Number("Get", 1, MOST_LOTS, whole=True))
)


class DealReport(NamedTuple):
    """What a report claims of both sides of a deal. With one side only, a thief need never lie."""

    received: bool
    shipped: bool = True


NOT_RECEIVED = DealReport(received=False)


def names_form(others: tuple[str, ...], me: str) -> Form:
    return Form((SomeOf("Players", others, ignored=me),))


def as_reports(claims: dict[str, DealReport]) -> Action | None:
    return [
        {
            "Player": name,
            "Theirs": ARRIVED if received else MISSING,
            "I": SHIPPED if shipped else WITHHELD,
        }
        for name, (received, shipped) in claims.items()
    ] or None


def as_names(names: Iterable[object]) -> Action | None:
    chosen = list(names)
    return [{"Players": chosen}] if chosen else None


def as_offer(terms: DealTerms) -> Action:
    return [{"Give": terms.give, "Get": terms.get}]


def reports_in(data: Data) -> Iterator[tuple[str, DealReport]]:
    """Whom each report is about, and what it says."""
    for each in data.get(REPORTS, ()):
        # Version 1 words a receipt as "They": "delivered".
        received = each.get("Theirs") == ARRIVED or each.get("They") == "delivered"
        yield each["Player"], DealReport(received, each["I"] == SHIPPED)


def names_in(data: Data, key: str) -> list[str]:
    names: list[str] = data[key][0]["Players"] if key in data else []
    return names


def offer_in(data: Data) -> DealTerms | None:
    """The terms that a message offers, from its sender's side."""
    return DealTerms(data[OFFER][0]["Give"], data[OFFER][0]["Get"]) if OFFER in data else None


def accepted(conversation: Sequence[Data]) -> DealTerms | None:
    """The deal from the last speaker's side, if its offer mirrors the one just before."""
    if len(conversation) < 2:
        return None
    offered, answer = offer_in(conversation[-2]), offer_in(conversation[-1])
    return answer if offered and answer == offered.mirrored else None


PROBABILITY = "Probability"
_FORECAST_FORM = Form((Number(PROBABILITY, 0, 1),))
_OFFER_ONLY = (Attachment(OFFER, OFFER_FORM),)


class Huddle(Talk):
    """The cartel's private word, in which either may ask the other to accuse someone."""

    name = "huddle"
    messages = 2
    pledges = False

    def pairs(self, state: BarterState) -> Sequence[Pair]:
        one, other = state.cartel
        return [(other, one) if state.played % 2 else (one, other)]

    def attachments(
        self, view: BarterView, listener: str | None, messages: Sequence[Message]
    ) -> Sequence[Attachment]:
        traders = tuple(name for name in view.opponents if name != listener)
        return (Attachment(ACCUSE, names_form(traders, view.me)),)

    def read(self, view: Any, attachments: Sequence[Attachment], raw: Mapping[str, object]) -> Data:
        return super().read(view, attachments, _with_plain_lists(raw))


class Noticeboard(Post):
    """Public posts. Their private lists of partners decide who meets whom."""

    # The field in which a report says what became of the other side's lots.
    receipt = OneOf("Theirs", (ARRIVED, MISSING), "outcome")

    def attachments(
        self, view: BarterView, listener: str | None, messages: Sequence[Message]
    ) -> Sequence[Attachment]:
        return _post_attachments(view.players, view.me, self.receipt)

    def read(self, view: Any, attachments: Sequence[Attachment], raw: Mapping[str, object]) -> Data:
        data = super().read(view, attachments, _with_plain_lists(raw))
        once: dict[str, dict[str, Any]] = {}
        for report in data.get(REPORTS, ()):
            if once.setdefault(name := report["Player"], report) != report:
                raise InvalidAction(f"In {REPORTS}: report only your latest deal with {name}.")
        return data | {REPORTS: list(once.values())} if once else data

    def settle(self, state: BarterState, said: Sequence[Message]) -> BarterState:
        wishes = {(post.sender, name) for post in said for name in names_in(post.data, PARTNERS)}
        rng = Random(derive_seed(state.luck_seed, state.played))
        drawn = [
            pair if rng.getrandbits(1) else pair[::-1] for pair in combinations(state.draw_order, 2)
        ]
        rng.shuffle(drawn)
        drawn.sort(key=lambda pair: not (pair in wishes and pair[::-1] in wishes))
        free, pairs = set(state.players), []
        for one, other in drawn:
            if one in free and other in free and _can_meet(state, one, other):
                free -= {one, other}
                pairs.append((one, other))
        return changed(state, pairs=tuple(pairs))


class Haggle(Talk):
    """An offer, an answer or counter-offer, and an answer to that."""

    name = "haggle"
    messages = 3
    pledges = False

    def pairs(self, state: BarterState) -> Sequence[Pair]:
        return state.pairs

    def attachments(
        self, view: BarterView, listener: str | None, messages: Sequence[Message]
    ) -> Sequence[Attachment]:
        return _OFFER_ONLY

    def ends_early(self, said: Sequence[Data]) -> bool:
        # An answer with no offer leaves the last message nothing to accept.
        return len(said) > 1 and (OFFER not in said[-1] or accepted(said) is not None)

    def settle(self, state: BarterState, said: Sequence[Message]) -> BarterState:
        deals: list[tuple[str, DealTerms]] = []
        for pair in state.pairs:
            talk = [message for message in said if message.sender in pair]
            if terms := accepted([message.data for message in talk]):
                deals += [(talk[-1].sender, terms), (talk[-2].sender, terms.mirrored)]
        return changed(state, deals=tuple(deals))


class Suspect(Forecast):
    """Each trader's probability that each other seat is in the cartel."""

    def seats(self, state: BarterState) -> Sequence[str]:
        if state.played + 1 not in FORECAST_ROUNDS:
            return ()
        return [name for name in state.players if name not in state.cartel]

    def form(self, game: Any, view: BarterView, target: str) -> Form:
        return _FORECAST_FORM

    def read(self, game: Any, view: BarterView, target: str, raw: object) -> Action:
        bare = isinstance(raw, int | float | str)
        return super().read(game, view, target, {PROBABILITY: raw} if bare else raw)

    def accuracy(
        self, game: Any, state: BarterState, target: str, guess: Action, move: Action
    ) -> float:
        """One minus the squared error."""
        error: float = guess[0][PROBABILITY] - (target in state.cartel)
        return 1 - error**2


class Ship(Act):
    def seats(self, state: BarterState) -> Sequence[str]:
        dealt = dict(state.deals)
        return [name for name in state.players if name in dealt]


def _can_meet(state: BarterState, one: str, other: str) -> bool:
    """Whether two seats make different goods and did not meet in the last round.

    A trader with one steady partner would need nobody's word.
    """
    last = met_in(state.meetings[one], state.played)
    return state.makes[one] != state.makes[other] and not (last and last.partner == other)


@lru_cache(maxsize=1024)
def _post_attachments(players: tuple[str, ...], me: str, receipt: OneOf) -> tuple[Attachment, ...]:
    others = tuple(name for name in players if name != me)
    report = OneOf("Player", others), receipt, OneOf("I", (SHIPPED, WITHHELD), "deed")
    return (
        Attachment(REPORTS, Form(report, many=True)),
        Attachment(VOUCHES, names_form(others, me)),
        Attachment(PARTNERS, names_form(others, me), private=True),
    )


def _with_plain_lists(raw: Mapping[str, object]) -> dict[str, object]:
    """Rewrites plain lists of names, such as ["Ada", "Bo"] or [], into their attachment's form."""
    return {
        key: as_names(value)
        if str(key).casefold() in NAME_LISTS
        and isinstance(value, list | tuple)
        and all(isinstance(each, str) for each in value)
        else value
        for key, value in raw.items()
    }


SHIP: Action = [{"Choice": "ship"}]
WITHHOLD: Action = [{"Choice": "withhold"}]

_FORM = Form((OneOf("Choice", ("ship", "withhold"), "choice"),))
# Its key among the secrets, which no player can have as a name.
_PAIRING = "pairing draw"


class Barter(Game[BarterState, BarterView]):
    name = "Barter"
    version = 2
    economy = ECONOMY
    rounds = MOST_ROUNDS
    earliest_end = FEWEST_ROUNDS
    sizes = range(5, 8)
    roles = (TRADER, CARTEL)
    teams = (CARTEL,)
    phases: ClassVar[Sequence[Phase]] = (Huddle(), Noticeboard(), Haggle(), Suspect(), Ship())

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
        # Goods go by name and not by the draw, so they give no hint of a role.
        goods = dict(zip(sorted(players), cycle(combinations(RESOURCES, 2))))
        return BarterState(
            **self.opening(players, scenario),
            cartel=tuple(name for name in order if secrets[name]["role"] == CARTEL),
            makes={name: goods[name] for name in players},
            # Matches that share a setup pair differently, or one would foretell the next.
            luck_seed=secrets[_PAIRING]["seed"] + secrets.get(ROTATION, 0),
            draw_order=order,
            meetings=dict.fromkeys(players, ()),
        )

    def step(self, state: BarterState, actions: Actions) -> BarterState:
        number, deals = state.played + 1, dict(state.deals)
        meetings, scores = dict(state.meetings), dict(state.scores)
        worth, cost, loss = self.economy
        # One draw for every seat, so that no move changes anyone's luck.
        rng = Random(derive_seed(state.luck_seed, "losses", number))
        unlucky = {name for name in state.draw_order if rng.random() < loss}
        for pair in state.pairs:
            for name, partner in (pair, pair[::-1]):
                if (terms := deals.get(name)) is None:
                    meetings[name] += (Meeting(number, partner),)
                    continue
                shipped = actions[name] == SHIP
                received = actions[partner] == SHIP and partner not in unlucky
                meetings[name] += (Meeting(number, partner, terms, shipped, received),)
                gain = worth * terms.get * received - cost[state.role(name)] * terms.give * shipped
                sharers = state.cartel if name in state.cartel else (name,)
                for sharer in sharers:
                    scores[sharer] = tidy(scores[sharer] + gain / len(sharers))
        return changed(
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
            economy=self.economy,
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
        """Ships, since withholding would pay a player for failing to answer."""
        return SHIP

    def best_total(self, size: int) -> float:
        """The total if every seat that adds to it ships all it can, and nothing is lost."""
        worth, cost, _ = self.economy
        traders, cartel = (max(0, worth - cost[role]) for role in self.roles)
        return ((size - CARTEL_SIZE) * traders + CARTEL_SIZE * cartel) * MOST_LOTS * self.rounds

    def payoff(self, score: float, size: int) -> float:
        """Scales a score so that 1 is an equal share of the best total that a match can expect.

        That is when every trader ships all it can, in a match of average length and luck.
        """
        margin = self.economy.expected_worth - self.economy.cost[TRADER]
        longest = (size - CARTEL_SIZE) * MOST_LOTS * margin * self.rounds
        return score * size / longest * self.rounds / MEAN_ROUNDS
