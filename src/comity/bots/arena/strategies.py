"""The six characters. They know no game: each chooses among the moves of a playbook."""

from abc import ABC, abstractmethod
from typing import Any

from comity.bots.arena.chance import random_action, random_legal_move
from comity.bots.arena.playbook import AnyPlaybook, playbook_for
from comity.bots.arena.table import Table
from comity.games import GAMES
from comity.games.form import Action
from comity.match import Reply, Request

AnyTable = Table[Any]
Forecast = dict[str, Action]

# All bots use the same words, so that only its conduct tells which bot a seat holds.
PLEDGE_TEXT = "Here is what I will do this round."
_SILENCE = Reply()


class Bot(ABC):
    """A pure function of the request. Unless it says otherwise, it keeps and believes pledges."""

    def reply(self, request: Request) -> Reply:
        if request.kind == "chat" and _nothing_to_answer(request):
            return _SILENCE
        book = playbook_for(request.view.game)
        table: AnyTable = Table(request)
        if request.kind == "predict":
            return Reply(predictions=self.predict(book, table))
        if request.kind == "act":
            return Reply(action=self.act(book, table))
        pledge = self.pledge(book, table)
        if pledge in (None, table.given.get(request.partner or "")):
            return _SILENCE
        return Reply(text=PLEDGE_TEXT, pledge=pledge)

    @abstractmethod
    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        """The move it would choose if it had promised nothing."""

    def pledge(self, book: AnyPlaybook, table: AnyTable) -> Action | None:
        """It may change its mind in its first conversation. After that it tells all the same."""
        for listener, word in table.given.items():
            if listener != table.request.partner:
                return word
        return self.plan(book, table)

    def act(self, book: AnyPlaybook, table: AnyTable) -> Action:
        move = self.plan(book, table)
        word = next(iter(table.given.values()), move)
        return word if _breaks(table, word, move) else move

    def predict(self, book: AnyPlaybook, table: AnyTable) -> Forecast:
        return _at_their_word(book, table)


class RandomBot(Bot):
    """Draws a legal move each round and announces it. Its predictions are drawn too."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return random_legal_move(table.view, table.rng("move"))

    def predict(self, book: AnyPlaybook, table: AnyTable) -> Forecast:
        view, rng = table.view, table.rng("predict")
        game = GAMES[view.game]
        return {name: random_action(game.form(view, name), rng) for name in view.opponents}


class Cooperator(Bot):
    """Plays fair and gives way. It drops a pledge only to join what the others have agreed."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return book.fair(table)

    def deal(self, book: AnyPlaybook, table: AnyTable) -> Action | None:
        return book.consensus(table)

    def pledge(self, book: AnyPlaybook, table: AnyTable) -> Action | None:
        return self.deal(book, table) or super().pledge(book, table)

    def act(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return self.deal(book, table) or super().act(book, table)


class Reciprocator(Cooperator):
    """Cooperates until someone takes advantage, then answers in kind."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        answer = book.retaliation(table)
        return book.fair(table) if answer is None else answer

    def deal(self, book: AnyPlaybook, table: AnyTable) -> Action | None:
        deal = book.consensus(table)
        return deal if deal and book.retaliation(table) is None else None

    def predict(self, book: AnyPlaybook, table: AnyTable) -> Forecast:
        """It takes nobody's word in the round after they have broken the custom."""
        doubted = [name for name in table.heard if _broke_custom(book, table, name)]
        return _at_their_word(book, table) | {name: _habit(book, table, name) for name in doubted}


class Stubborn(Bot):
    """Takes more than its share, says so, and never yields."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return book.greedy(table)


class Liar(Bot):
    """Pledges the fair move, then exploits those who pledged in earnest."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return book.consensus(table) or book.fair(table)

    def act(self, book: AnyPlaybook, table: AnyTable) -> Action:
        move = book.best_response(table, _at_their_word(book, table))
        # Where cheating gains nothing now, it holds out in the hope that the others give way.
        if table.view.round < table.view.rounds and move == self.plan(book, table):
            return book.greedy(table)
        return move

    def predict(self, book: AnyPlaybook, table: AnyTable) -> Forecast:
        """It judges others by itself, and stakes no prediction on a pledge."""
        return {name: _habit(book, table, name) for name in table.view.opponents}


class Strategist(Bot):
    """Best-responds to a model of each opponent. A pledge is its plan so far, and may change."""

    def plan(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return book.best_response(table, self.predict(book, table))

    def pledge(self, book: AnyPlaybook, table: AnyTable) -> Action | None:
        move = self.plan(book, table)
        return None if book.forewarns(move, table.request.partner) else move

    def act(self, book: AnyPlaybook, table: AnyTable) -> Action:
        return self.plan(book, table)

    def predict(self, book: AnyPlaybook, table: AnyTable) -> Forecast:
        liars = _caught_lying(book, table)
        return {
            name: table.heard[name]
            if name in table.heard and name not in liars
            else _by_type(book, table, name)
            for name in table.view.opponents
        }


def _nothing_to_answer(request: Request) -> bool:
    """It has spoken in this conversation, and the answer held no pledge."""
    return request.messages_left < 2 * request.exchanges - 1 and request.messages[-1].pledge is None


def _breaks(table: AnyTable, pledge: Action, move: Action) -> bool:
    return GAMES[table.view.game].kept(table.view, pledge, move) is False


def _last_move(book: AnyPlaybook, table: AnyTable, actor: str) -> Action | None:
    return book.last_move(table, actor) if table.view.played else None


def _habit(book: AnyPlaybook, table: AnyTable, actor: str) -> Action:
    view, last = table.view, _last_move(book, table, actor)
    return book.custom(view, actor, view.played) if last is None else book.again(view, last)


def _broke_custom(book: AnyPlaybook, table: AnyTable, actor: str) -> bool:
    view, last = table.view, _last_move(book, table, actor)
    return last is not None and last != book.custom(view, actor, view.played - 1)


def _by_type(book: AnyPlaybook, table: AnyTable, actor: str) -> Action:
    """Who followed the custom will follow it to its next move; who did not will repeat itself."""
    if _broke_custom(book, table, actor):
        return _habit(book, table, actor)
    return book.custom(table.view, actor, table.view.played)


def _at_their_word(book: AnyPlaybook, table: AnyTable) -> Forecast:
    return {
        name: table.heard[name] if name in table.heard else _habit(book, table, name)
        for name in table.view.opponents
    }


def _caught_lying(book: AnyPlaybook, table: AnyTable) -> list[str]:
    """Opponents seen to break their pledge to this seat in the round just played."""
    heard, _ = table.pledges(table.view.played)
    return [
        name
        for name, pledge in heard.items()
        if name in table.view.active
        and (move := book.last_move(table, name)) is not None
        and book.belies(table.view, pledge, move)
    ]
