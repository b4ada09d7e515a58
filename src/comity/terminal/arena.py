"""A person in one seat of a match. The questions derive from the game's form."""

from collections.abc import Callable
from functools import partial

from comity.errors import InputError
from comity.games import game_of, story_of
from comity.games.form import Action, Field, Form, Number, OneOf, figure
from comity.games.phases import Forecast
from comity.match import Reply, Request, Situation
from comity.match.request import MAX_MESSAGE_CHARS
from comity.terminal.dialogue import Dialogue, choose, words
from comity.text.formats import spoken
from comity.text.prompts import news, the_game


class PersonSeat:
    def __init__(self, first: Situation) -> None:
        self._game = game_of(first.view)
        self._previous: Situation | None = None
        steps = "\n".join(story_of(first.view).steps(first.view)) or (
            "Each round you talk with each player in private, predict what they will do, and then "
            "act. A pledge says what you will do; it binds nobody."
        )
        self.dialogue = Dialogue(f"{the_game(first.view)}\n\n{steps}")

    def catch_up(self, now: Situation) -> None:
        for part in news(now, self._previous, spoken):
            self.dialogue.tell(f"\n{part}")
        self._previous = now

    def reply(self, request: Request) -> Reply:
        self.catch_up(request)
        if request.rejection:
            self.dialogue.tell(f"  {request.rejection} Try again.")
        if first := story_of(request.view).before(request.view, request.phase):
            self.dialogue.tell(first)
        ask: Callable[[Request], Reply] = getattr(self, f"_{request.kind}")
        return ask(request)

    def _chat(self, request: Request) -> Reply:
        view, game, phase = request.view, self._game, request.phase_rules
        listener, pledge, data = request.partner or "everyone", None, {}
        text = self.dialogue.ask(f"Say to {listener}", _message)
        if phase.pledges:
            read = partial(game.read, view, view.me)
            pledge = self._optional(f"Pledge to {listener}", game.own_form(view), read)
        for each in request.attachments:
            data[each.key] = self._optional(each.key.capitalize(), each.form, each.form.read)
        return Reply(text=text, pledge=pledge, data=data)

    def _predict(self, request: Request) -> Reply:
        is_forecast = isinstance(request.phase_rules, Forecast)
        guesses = {}
        for name, form in request.prediction_forms.items():
            read = form.read if is_forecast else partial(self._game.read, request.view, name)
            guesses[name] = self._optional(f"Predict {name}", form, read)
        return Reply(predictions=guesses)

    def _act(self, request: Request) -> Reply:
        view, game = request.view, self._game
        return Reply(
            action=self._action("Your move", game.own_form(view), partial(game.check, view))
        )

    def _optional(
        self, question: str, form: Form, read: Callable[[object], Action]
    ) -> Action | None:
        return self._action(f"{question}, or Enter to skip", form, read, may_skip=True)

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
