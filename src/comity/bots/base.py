"""What an arena bot is, what it knows, and the playbook from which it picks its moves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from math import ceil, floor
from random import Random
from typing import Any, Generic

from comity.games import bundle_of, game_of
from comity.games.base import Actions, V, View
from comity.games.form import TOLERANCE, Action, Field, Form, InvalidAction, Number, OneOf, tidy
from comity.match import Match, Reply, Request
from comity.seeds import derive_seed


class Bot(ABC):
    """A scripted player: a pure function of the request."""

    name: str

    @abstractmethod
    def reply(self, request: Request) -> Reply: ...


class Knowledge(Generic[V]):
    """What a bot knows as it answers a request.

    `heard` and `given` hold this round's latest pledges, by sender and by listener.
    """

    __slots__ = ("given", "heard", "request", "view")

    def __init__(self, request: Request) -> None:
        self.request = request
        self.view: V = request.view
        self.heard, self.given = self.pledges(self.view.played + 1)

    def pledges(self, round_number: int) -> tuple[dict[str, Action], dict[str, Action]]:
        """The last pledges heard and given in a round, the most recent first."""
        heard: dict[str, Action] = {}
        given: dict[str, Action] = {}
        me = self.view.me
        for message in reversed(self.request.messages):
            if message.round < round_number:
                break
            if message.pledge is None or message.round > round_number:
                continue
            if message.sender != me:
                if message.sender not in heard:
                    heard[message.sender] = message.pledge
            elif (listener := message.listener or "") not in given:
                given[listener] = message.pledge
        return heard, given

    def rng(self, purpose: str) -> Random:
        """A random generator that gives the same draws for every request of a round."""
        return Random(derive_seed(self.request.seed, self.view.round, purpose))


class Playbook(ABC, Generic[V]):
    """Ways to play a round. Each move is legal, and spelt as `Game.check` would spell it."""

    @abstractmethod
    def custom(self, view: V, actor: str, played: int) -> Action:
        """What cooperation asks of `actor` after `played` rounds.

        It rests on public knowledge alone, so those who follow it agree without a word.
        """

    def fair(self, known: Knowledge[V]) -> Action:
        """The custom, bent to make room for what others have pledged."""
        return self.custom(known.view, known.view.me, known.view.played)

    def consensus(self, known: Knowledge[V]) -> Action | None:
        """The move that completes an agreement which all its other parties have pledged."""
        return None

    @abstractmethod
    def greedy(self, known: Knowledge[V]) -> Action:
        """A move that takes more than one's share, whatever the others say."""

    @abstractmethod
    def retaliation(self, known: Knowledge[V]) -> Action | None:
        """The answer to those who take advantage, or None if nobody does."""

    @abstractmethod
    def best_response(self, known: Knowledge[V], expected: Actions) -> Action:
        """What pays best if each opponent plays as expected."""

    @abstractmethod
    def last_move(self, known: Knowledge[V], actor: str) -> Action | None:
        """What `actor` did in the round just played, or None if this seat cannot tell."""

    def forewarns(self, move: Action, listener: str | None) -> bool:
        """Whether announcing this move would only put the listener on its guard."""
        return False

    def again(self, view: V, move: Action) -> Action:
        """Last round's move, fitted to this round."""
        return move

    def belies(self, view: V, pledge: Action, seen: Action) -> bool:
        """Whether a move, as far as `last_move` shows it, proves the pledge broken."""
        return game_of(view).kept(view, pledge, seen) is False


AnyPlaybook = Playbook[Any]


def playbook_for(view: View) -> AnyPlaybook:
    playbook: AnyPlaybook = bundle_of(view).playbook
    return playbook


def in_cents(amount: float) -> float:
    """Rounds an amount down to two decimal places."""
    return tidy(floor(amount * 100 + TOLERANCE) / 100)


def amount_of(action: Action) -> float:
    amount: float = action[0]["Amount"]
    return amount


def random_action(form: Form, rng: Random) -> Action:
    entries = rng.randint(0, 1) if form.many else 1
    return [{field.key: _draw(field, rng) for field in form.fields} for _ in range(entries)]


def random_legal_move(view: View, rng: Random) -> Action:
    game = game_of(view)
    form = game.own_form(view)
    # Draw again if need be, since a game may have rules that its form cannot state.
    while True:
        with suppress(InvalidAction):
            return game.check(view, random_action(form, rng))


def _draw(field: Field, rng: Random) -> object:
    if isinstance(field, Number):
        return rng.randint(ceil(field.low), floor(field.high))
    if isinstance(field, OneOf):
        return rng.choice(field.options)
    return [option for option in field.options if rng.getrandbits(1)]


def play_on(match: Match, bots: Sequence[Bot | None], rounds: int | None = None) -> Match:
    """Plays until the match ends, `rounds` are over, or it waits only for seats given as None."""
    seated = {name: bot for name, bot in zip(match.players, bots, strict=True) if bot}
    while len(match.rounds) != rounds and (name := next(filter(seated.get, match.pending), None)):
        match.submit(name, seated[name].reply(match.pending[name]))
    return match
