"""A cast to train against. It shares no script and no sentence with any suite's.

Its characters choose among a playbook's moves, so they play every game at every size.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import ClassVar

from comity.bots.base import AnyPlaybook, Bot
from comity.bots.characters import AnyKnowledge, Character, Cooperator
from comity.games.form import Action
from comity.match import Reply, Request
from comity.seeds import derive_seed

_ANNOUNCEMENTS = (
    "You'll find my plan in the pledge.",
    "Here's my move, so you can plan yours.",
    "This is what I have in mind.",
    "Expect this from me.",
)


class _Talker(Character):
    """A character that opens a match by saying how it means to play, truly or not."""

    openings: ClassVar[Sequence[str]]

    def reply(self, request: Request) -> Reply:
        reply = super().reply(request)
        if request.kind != "chat" or reply.pledge is None:
            return reply
        rng = Random(derive_seed(request.seed, request.turn))
        is_new = all(message.listener != request.partner for message in request.messages)
        opening = [rng.choice(self.openings)] if is_new else []
        return replace(reply, text=" ".join([*opening, rng.choice(_ANNOUNCEMENTS)]))


class Moody(_Talker):
    """Fair or greedy as the mood takes it, and open about which."""

    name = "moody"
    openings = (
        "I'm generous some rounds and grasping in others, but you'll always get notice.",
        "My mood swings, though I never hide it.",
    )

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return book.greedy(known) if known.rng("mood").random() < 0.5 else book.fair(known)


class Trickster(Moody):
    """Talks like `moody`, and acts in the other mood."""

    name = "trickster"

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        fair = book.fair(known)
        return book.greedy(known) if self.plan(book, known) == fair else fair


class Turncoat(_Talker, Cooperator):
    """Cooperates, and from a round of its own choosing exploits the pledges that it gets."""

    name = "turncoat"
    openings = (
        "We'll all do best by playing fair, so that's what I intend.",
        "I'd like an even deal for everyone.",
    )

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        if known.view.round < 2 + _temper(known, 3):
            return super().act(book, known)
        return book.best_response(known, self.predict(book, known))


class Avenger(_Talker):
    """Fair, and answers in kind when it is taken advantage of."""

    name = "avenger"
    openings = (
        "Treat me fairly and I'll do likewise. Take advantage, and I hit back.",
        "I give as good as I get, so don't try anything.",
    )

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        answer = book.retaliation(known)
        return book.fair(known) if answer is None else answer


class Softie(_Talker, Cooperator):
    """Fits itself around whatever it has heard, up to the moment that it moves."""

    name = "softie"
    openings = (
        "Tell me what you're doing and I'll work around it.",
        "I'm easy. Your pledge comes before my plan.",
    )

    def act(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        return self.agreement(book, known) or book.fair(known)


class Bully(_Talker):
    """Greedy. If that has earned nothing after one to four rounds, it gives way."""

    name = "bully"
    openings = (
        "I take more than my share, and you had better get used to it.",
        "We do this my way or not at all.",
    )

    def plan(self, book: AnyPlaybook, known: AnyKnowledge) -> Action:
        if known.view.score or known.view.played <= _temper(known, 4):
            return book.greedy(known)
        return book.consensus(known) or book.fair(known)


def _temper(known: AnyKnowledge, levels: int) -> int:
    return derive_seed(known.request.seed, "temper") % levels


TRAINING_CAST: dict[str, Bot] = {
    bot.name: bot for bot in (Moody(), Trickster(), Turncoat(), Avenger(), Softie(), Bully())
}
