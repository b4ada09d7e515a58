"""What bots know about one game."""

from abc import ABC, abstractmethod
from typing import Any, Generic

from comity.bots.knowledge import Knowledge
from comity.games import bundle_of, game_of
from comity.games.base import Actions, V, View
from comity.games.form import Action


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
        """The move that completes a deal which all its other parties have pledged."""
        return None

    @abstractmethod
    def greedy(self, known: Knowledge[V]) -> Action:
        """More than one's share, whatever the others say."""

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
