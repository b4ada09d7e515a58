"""A person in one seat of a match. The questions derive from the game's form."""

from collections.abc import Callable
from functools import partial

from comity.errors import InputError
from comity.games import game_of
from comity.games.form import Action, Field, Form, Number, OneOf, figure
from comity.match import Reply, Request, Situation
from comity.match.request import MAX_MESSAGE_CHARS
from comity.terminal.dialogue import Dialogue, choose, words
from comity.text.formats import spoken
from comity.text.prompts import news, the_game


class PersonSeat:
    def __init__(self, first: Situation) -> None:
        self._game = game_of(first.view)
        self._previous: Situation | None = None
        self.dialogue = Dialogue(
            f"{the_game(first.view)}\n\nEach round you talk with each player in private, predict "
            "what they will do, and then act. A pledge says what you will do; it binds nobody."
        )

    def catch_up(self, now: Situation) -> None:
        for part in news(now, self._previous, spoken):
            self.dialogue.tell(f"\n{part}")
        self._previous = now

    def reply(self, request: Request) -> Reply:
        self.catch_up(request)
        view, game = request.view, self._game
        own = game.own_form(view)
        if request.kind == "act":
            return Reply(action=self._action("Your move", own, partial(game.check, view)))

        def optional(question: str, form: Form, actor: str) -> Action | None:
            read = partial(game.read, view, actor)
            return self._action(f"{question}, or Enter to skip", form, read, may_skip=True)

        if request.kind == "chat":
            text = self.dialogue.ask(f"Say to {request.partner}", _message)
            return Reply(text=text, pledge=optional(f"Pledge to {request.partner}", own, view.me))
        guesses = {n: optional(f"Predict {n}", game.form(view, n), n) for n in view.opponents}
        return Reply(predictions=guesses)

    def _action(
        self, question: str, form: Form, check: Callable[[object], Action], may_skip: bool = False
    ) -> Action | None:
        def read(typed: str) -> Action | None:
            return None if may_skip and not typed else check(_entries(form, typed))

        return self.dialogue.ask(f"{question} ({_hint(form)})", read)


def _message(typed: str) -> str:
    if len(typed) > MAX_MESSAGE_CHARS:
        raise InputError(f"A message holds {MAX_MESSAGE_CHARS} characters at most.")
    return typed


def _hint(form: Form) -> str:
    hint = ", then ".join(_field_hint(field) for field in form.fields)
    return f"{hint}; repeat for more, or type none" if form.many else hint


def _field_hint(field: Field) -> str:
    if isinstance(field, Number):
        return f"{field.key.lower()} {figure(field.low)} to {figure(field.high)}"
    if isinstance(field, OneOf):
        return f"{field.key.lower()} {'/'.join(field.options)}"
    return f"{field.key.lower()} from {' '.join(field.options)}"


def _entries(form: Form, typed: str) -> Action:
    """Words in the order of the form's fields, such as `Bo 2 Ada 1` or `10 Bo Ada`."""
    if form.many and typed.lower() == "none":
        return []
    left, entries = words(typed), list[dict[str, object]]()
    while left or not entries:
        if entries and not form.many:
            raise InputError(f"That is more than is needed: {_hint(form)}.")
        entries.append({field.key: _take(field, left) for field in form.fields})
    return entries


def _take(field: Field, left: list[str]) -> object:
    if not left:
        raise InputError(f"This is missing: {_field_hint(field)}.")
    if isinstance(field, Number):
        return left.pop(0)
    if isinstance(field, OneOf):
        return choose(left.pop(0), field.options)
    return [choose(left.pop(0), (*field.options, field.ignored)) for _ in range(len(left))]
