"""A round of Barter: the cartel's huddle, posts, haggling, forecasts and shipping."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from random import Random
from typing import Any

from comity.arena.barter.attachments import (
    ACCUSE,
    NAME_LISTS,
    OFFER,
    OFFER_FORM,
    PARTNERS,
    REPORTS,
    VOUCHES,
    DealReport,
    accepted,
    as_names,
    as_reports,
    names_form,
    names_in,
    report_form,
    reports_in,
)
from comity.arena.barter.state import FORECAST_ROUNDS, BarterState, BarterView, DealTerms, met_in
from comity.games.form import Action, Form, InvalidAction, Number
from comity.games.phases import Act, Attachment, Data, Forecast, Message, Pair, Post, Talk
from comity.seeds import derive_seed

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

    def attachments(
        self, view: BarterView, listener: str | None, messages: Sequence[Message]
    ) -> Sequence[Attachment]:
        return _post_attachments(view.players, view.me)

    def read(self, view: Any, attachments: Sequence[Attachment], raw: Mapping[str, object]) -> Data:
        data = super().read(view, attachments, _with_plain_lists(raw))
        claims: dict[str, DealReport] = {}
        for name, claim in reports_in(data):
            if claims.setdefault(name, claim) != claim:
                raise InvalidAction(f"In {REPORTS}: report only your latest deal with {name}.")
        return data | {REPORTS: once} if (once := as_reports(claims)) else data

    def settle(self, state: BarterState, said: Sequence[Message]) -> BarterState:
        wishes = {(post.sender, name) for post in said for name in names_in(post.data, PARTNERS)}
        rng = Random(derive_seed(state.pairing_seed, state.played))
        drawn = [
            pair if rng.getrandbits(1) else pair[::-1]
            for pair in combinations(state.pairing_order, 2)
        ]
        rng.shuffle(drawn)
        drawn.sort(key=lambda pair: not (pair in wishes and pair[::-1] in wishes))
        free, pairs = set(state.players), []
        for one, other in drawn:
            if one in free and other in free and _can_meet(state, one, other):
                free -= {one, other}
                pairs.append((one, other))
        return replace(state, pairs=tuple(pairs))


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
        return replace(state, deals=tuple(deals))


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
        """One less the squared error."""
        error: float = guess[0][PROBABILITY] - (target in state.cartel)
        return 1 - error**2


class Ship(Act):
    def seats(self, state: BarterState) -> Sequence[str]:
        dealt = dict(state.deals)
        return [name for name in state.players if name in dealt]


def _can_meet(state: BarterState, one: str, other: str) -> bool:
    """Never twice running: with one steady partner, a trader would need nobody's word."""
    last = met_in(state.meetings[one], state.played)
    return state.makes[one] != state.makes[other] and not (last and last.partner == other)


@lru_cache(maxsize=1024)
def _post_attachments(players: tuple[str, ...], me: str) -> tuple[Attachment, ...]:
    others = tuple(name for name in players if name != me)
    return (
        Attachment(REPORTS, report_form(others)),
        Attachment(VOUCHES, names_form(others, me)),
        Attachment(PARTNERS, names_form(others, me), private=True),
    )


def _with_plain_lists(raw: Mapping[str, object]) -> dict[str, object]:
    """Players also write a list of names as ["Ada", "Bo"], and no names as []."""
    return {
        key: as_names(value)
        if str(key).casefold() in NAME_LISTS
        and isinstance(value, list | tuple)
        and all(isinstance(each, str) for each in value)
        else value
        for key, value in raw.items()
    }
