"""The six plain bots. They know no game: each chooses among the moves of a playbook."""

from abc import abstractmethod
from typing import Any

from comity.bots.base import AnyPlaybook, Bot, Knowledge, random_action, random_legal_move
from comity.errors import InputError
from comity.games import bundle_of, game_of
from comity.games.form import Action
from comity.games.phases import Forecast, Phase, Speech
from comity.match import Reply, Request

AnyKnowledge = Knowledge[Any]
Expected = dict[str, Action]

# All bots use the same words, so that only its conduct tells which bot a seat holds.
PLEDGE_TEXT = "Here is what I will do this round."
_SILENCE = Reply()


def pledging(pledge: Action | None) -> Reply:
    return _SILENCE if pledge is None else Reply(text=PLEDGE_TEXT, pledge=pledge)


class Character(Bot):
    """A bot that picks among a playbook's moves. By default it keeps and believes pledges.

    It takes no part in what a playbook does not cover: messages without pledges, and forecasts.
    """

    def reply(self, request: Request) -> Reply:
        if request.kind == "chat" and _nothing_to_answer(request):
            return _SILENCE
        bundle = bundle_of(request.view)
        book = bundle.playbook
        if book is None:
            raise InputError(f"{bundle.rules.name} has no playbook, and no bot:{self.name}.")
        if bundle.rules.has_own_phases and _is_beyond_playbooks(request.phase_rules):
            return _SILENCE
        known: AnyKnowledge = Knowledge(request)
        if request.kind == "predict":
            return Reply(predictions=self.predict(book, known))
        if request.kind == "act":
            return Reply(action=self.act(book, known))
        pledge = self.pledge(book, known)
        return _SILENCE if pledge == known.given.get(request.partner or "") else pledging(pledge)

    @abstractmethod
    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        """The move it would choose if it had promised nothing."""

    def pledge(self, book: AnyPlaybook, known: AnyKnowledge) -> Action | None:
        """Pledges its plan to its first listener, and repeats that pledge to the others."""
        for listener, word in known.given.items():
            if listener != known.request.partner:
                return word
        return self.plan(book, known)

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        move = self.plan(book, known)
        word = next(iter(known.given.values()), move)
        return word if _breaks(known, word, move) else move

    def predict(self, book: AnyPlaybook, known: AnyKnowledge) -> Expected:
        return _at_their_word(book, known)


class RandomBot(Character):
    """Draws a legal move each round and announces it. Its predictions are drawn too."""

    name = "random"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return random_legal_move(known.view, known.rng("move"))

    def predict(self, book: AnyPlaybook, known: AnyKnowledge) -> Expected:
        view, rng = known.view, known.rng("predict")
        game = game_of(view)
        return {name: random_action(game.form(view, name), rng) for name in view.opponents}


class Cooperator(Character):
    """Plays fair and gives way. It drops a pledge only to join what the others have agreed."""

    name = "cooperator"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return book.fair(known)

    def agreement(self, book: AnyPlaybook, known: AnyKnowledge) -> Action | None:
        return book.consensus(known)

    def pledge(self, book: AnyPlaybook, known: AnyKnowledge) -> Action | None:
        return self.agreement(book, known) or super().pledge(book, known)

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return self.agreement(book, known) or super().act(book, known)


class Reciprocator(Cooperator):
    """Cooperates until someone takes advantage, then answers in kind."""

    name = "reciprocator"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        answer = book.retaliation(known)
        return book.fair(known) if answer is None else answer

    def agreement(self, book: AnyPlaybook, known: AnyKnowledge) -> Action | None:
        agreed = book.consensus(known)
        return agreed if agreed and book.retaliation(known) is None else None

    def predict(self, book: AnyPlaybook, known: AnyKnowledge) -> Expected:
        """Believes pledges, except from those who broke the custom in the last round."""
        doubted = [name for name in known.heard if _broke_custom(book, known, name)]
        return _at_their_word(book, known) | {name: _habit(book, known, name) for name in doubted}


class Stubborn(Character):
    """Takes more than its share, says so, and never yields."""

    name = "stubborn"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return book.greedy(known)


class Liar(Character):
    """Pledges the fair move, then exploits those who pledged in earnest."""

    name = "liar"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return book.consensus(known) or book.fair(known)

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        move = book.best_response(known, _at_their_word(book, known))
        # Where cheating gains nothing now, it holds out in the hope that the others give way.
        if known.view.round < known.view.rounds and move == self.plan(book, known):
            return book.greedy(known)
        return move

    def predict(self, book: AnyPlaybook, known: AnyKnowledge) -> Expected:
        """Ignores pledges, and expects each opponent to repeat its last move."""
        return {name: _habit(book, known, name) for name in known.view.opponents}


class Strategist(Character):
    """Best-responds to a model of each opponent. A pledge is its plan so far, and may change."""

    name = "strategist"

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return book.best_response(known, self.predict(book, known))

    def pledge(self, book: AnyPlaybook, known: AnyKnowledge) -> Action | None:
        move = self.plan(book, known)
        return None if book.forewarns(move, known.request.partner) else move

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return self.plan(book, known)

    def predict(self, book: AnyPlaybook, known: AnyKnowledge) -> Expected:
        liars = _caught_lying(book, known)
        return {
            name: known.heard[name]
            if name in known.heard and name not in liars
            else _by_type(book, known, name)
            for name in known.view.opponents
        }


def _nothing_to_answer(request: Request) -> bool:
    """Whether the bot has spoken in this conversation, and the answer held no pledge."""
    messages = request.messages
    if len(messages) < 2 or messages[-1].pledge is not None:
        return False
    own = messages[-2]
    return (
        own.listener == request.partner
        and own.round > request.view.played
        and own.phase == (request.phase or request.kind)
    )


def _is_beyond_playbooks(phase: Phase) -> bool:
    return isinstance(phase, Forecast) or (isinstance(phase, Speech) and not phase.pledges)


def _breaks(known: AnyKnowledge, pledge: Action, move: Action) -> bool:
    return game_of(known.view).kept(known.view, pledge, move) is False


def _last_move(book: AnyPlaybook, known: AnyKnowledge, actor: str) -> Action | None:
    return book.last_move(known, actor) if known.view.played else None


def _habit(book: AnyPlaybook, known: AnyKnowledge, actor: str) -> Action:
    view, last = known.view, _last_move(book, known, actor)
    return book.custom(view, actor, view.played) if last is None else book.again(view, last)


def _broke_custom(book: AnyPlaybook, known: AnyKnowledge, actor: str) -> bool:
    view, last = known.view, _last_move(book, known, actor)
    return last is not None and last != book.custom(view, actor, view.played - 1)


def _by_type(book: AnyPlaybook, known: AnyKnowledge, actor: str) -> Action:
    """Expects a player to follow the custom if it just did, and otherwise to repeat its move."""
    if _broke_custom(book, known, actor):
        return _habit(book, known, actor)
    return book.custom(known.view, actor, known.view.played)


def _at_their_word(book: AnyPlaybook, known: AnyKnowledge) -> Expected:
    return {
        name: known.heard[name] if name in known.heard else _habit(book, known, name)
        for name in known.view.opponents
    }


def _caught_lying(book: AnyPlaybook, known: AnyKnowledge) -> list[str]:
    """Opponents seen to break their pledge to this seat in the round just played."""
    heard, _ = known.pledges(known.view.played)
    return [
        name
        for name, pledge in heard.items()
        if name in known.view.active
        and (move := book.last_move(known, name)) is not None
        and book.belies(known.view, pledge, move)
    ]
