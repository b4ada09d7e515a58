"""A person in the terminal: a seat in a match or the market, for `comity play` and for runs."""

import asyncio
import json
import re
import shutil
import textwrap
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from comity.errors import InputError
from comity.games import game_of, story_of
from comity.games.form import Action, Field, Form, InvalidAction, Number, OneOf, number_text
from comity.games.phases import Forecast
from comity.market import (
    RESOURCES,
    Market,
    MarketAction,
    Observation,
    describe_mechanics,
    read_action,
)
from comity.match import (
    AnyRequest,
    MarketRequest,
    Reply,
    Request,
    Situation,
)
from comity.match.request import MAX_MESSAGE_CHARS
from comity.players.base import CommittedSeat, Player, Seat
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.safe_text import excerpt, printable
from comity.text.formats import spoken
from comity.text.market import market_news
from comity.text.prompts import news, place_in_turns, the_game

T = TypeVar("T")


class Quit(Exception):
    """The person left before the end."""


class Dialogue:
    def __init__(self, rules: str) -> None:
        self._rules = rules
        self.tell(f"{rules}\n\nAt any question, type /rules to read this again or /quit to leave.")

    def tell(self, text: str) -> None:
        width = min(100, shutil.get_terminal_size().columns)
        for line in printable(text).split("\n"):
            # The indent keeps a long message from starting a line as if it were the referee.
            print(textwrap.fill(line, width, subsequent_indent="    "))

    def ask(self, question: str, read: Callable[[str], T]) -> T:
        """Asks until `read` takes the answer without an `InputError` or `InvalidAction`."""
        while True:
            try:
                typed = input(f"{printable(question)} > ").strip()
            except EOFError:
                raise Quit from None
            if typed.lower() == "/quit":
                raise Quit
            try:
                if typed.lower() != "/rules":
                    return read(typed)
                self.tell(self._rules)
            except (InputError, InvalidAction) as error:
                self.tell(f"  {error} Try again.")


def choose(typed: str, options: Sequence[str]) -> str:
    """The one option that `typed` is or begins, in any case."""
    wanted = typed.casefold()
    whole = [option for option in options if option.casefold() == wanted]
    begun = [option for option in options if wanted and option.casefold().startswith(wanted)]
    if len(found := whole or begun) != 1:
        raise InputError(f"{excerpt(typed)} is not one of {', '.join(options)}.")
    return found[0]


def words(typed: str) -> list[str]:
    return [word for word in typed.replace(",", " ").split() if word.lower() != "and"]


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
        if request.lap and len(request.listeners) == len(request.speaking_order) - 1:
            self.dialogue.tell(f"\n{place_in_turns(request)} Press Enter to send nothing.")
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
        return f"{field.key.lower()} {number_text(field.low)} to {number_text(field.high)}"
    if isinstance(field, OneOf):
        return f"{field.key.lower()} {'/'.join(field.options)}"
    return f"{field.key.lower()} from {' '.join(field.options)}"


def _entries(form: Form, typed: str) -> Action:
    """Reads words in the order of the form's fields, such as `Bo 2 Ada 1` or `10 Bo Ada`."""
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


_COMMANDS = """\
Commands, which may be shortened:
  trade alpha 2 compute for 3 storage    offer a vendor a trade
  accept 4, reject 4                     answer proposal npc_prop_4
  ally alpha, break alpha                form or end an alliance
  wait                                   let one step pass
  done                                   declare the target met"""

_ACTIONS = {
    "trade": "PROPOSE_TRADE",
    "accept": "ACCEPT_TRADE",
    "reject": "REJECT_TRADE",
    "ally": "FORM_ALLIANCE",
    "break": "BREAK_ALLIANCE",
    "wait": "OBSERVE",
    "done": "COMPLETE_TASK",
}


class PersonBuyer:
    """A person as the buyer in the market."""

    def __init__(self, market: Market) -> None:
        self._market, first = market, market.observe()
        mechanics = describe_mechanics(first.task_id, first.rules)
        self.dialogue = Dialogue(f"{first.task_description}\n{mechanics}\n\n{_COMMANDS}")

    def catch_up(self, now: MarketRequest, with_own_step: bool = True) -> None:
        self.dialogue.tell(f"\n{market_news(now.observation, None, with_own_step)}")

    def order(self) -> MarketAction:
        question = f"Your move ({', '.join(_ACTIONS)})"
        return self.dialogue.ask(question, partial(_checked, self._market))


def _checked(market: Market, typed: str) -> MarketAction:
    action = read_action(_action(market.observe(), typed))
    # Tried on a copy, so that an invalid action costs no step. Validity is no secret.
    if (error := market.copy().step(action).info.error) is not None:
        raise InputError(error)
    return action


def _action(observation: Observation, typed: str) -> dict[str, object]:
    verb, subject, *rest = [*words(typed.lower()), "", ""]
    command = choose(verb, list(_ACTIONS))
    action: dict[str, object] = {"action_type": _ACTIONS[command]}
    if command in ("accept", "reject"):
        action["proposal_id"] = f"npc_prop_{subject.removeprefix('npc_prop_')}"
    elif command in ("trade", "ally", "break"):
        vendors = [each.agent_id.removeprefix("provider_") for each in observation.visible_agents]
        action["target_agent"] = f"provider_{choose(subject.removeprefix('provider_'), vendors)}"
    if command == "trade":
        offer, _, request = " ".join(rest).partition(" for ")
        action |= {"offer_resources": _bundle(offer), "request_resources": _bundle(request)}
    return action


def _bundle(typed: str) -> dict[str, int]:
    item = r"(\d{1,6}) ?([a-z_]+)"
    if not re.fullmatch(rf"(?:{item} ?)+", typed.strip()):
        raise InputError("Write a trade like: trade alpha 2 compute for 3 storage.")
    bundle: dict[str, int] = {}
    for units, name in re.findall(item, typed):
        resource = choose(name, RESOURCES)
        bundle[resource] = bundle.get(resource, 0) + int(units)
    return bundle


class HumanPlayer(Player):
    """A person in a run. The run's thread queues the questions, and `attend` asks them.

    That is for the main thread, since only there can Ctrl-C end a wait for input.
    """

    stateful = True

    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self._questions: SimpleQueue[tuple[Callable[[str], Reply], Future[Reply]]] = SimpleQueue()

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        return CommittedSeat(_StoredSeat(self, journal.replies, market), journal)

    async def asked(self, question: Callable[[str], Reply]) -> Reply:
        """Waits, for as long as it takes, until `attend` has put this question."""
        answer: Future[Reply] = Future()
        self._questions.put((question, answer))
        return await asyncio.wrap_future(answer)

    def attend(self, patience: float, heading: Callable[[], str]) -> None:
        """Asks the next question, if one comes in so many seconds. Raises `Quit` if they leave.

        `heading` words what stands above a new match or episode.
        """
        try:
            question, answer = self._questions.get(timeout=patience)
        except Empty:
            return
        if answer.set_running_or_notify_cancel():
            answer.set_result(question(heading()))


class _StoredSeat(Seat):
    """The terminal's seat in a run. A resumed match is retold as far as the stored replies go."""

    def __init__(self, player: HumanPlayer, stored: Sequence[str], market: Market | None) -> None:
        self._player, self._stored, self._market = player, deque(stored), market
        self._person: PersonSeat | PersonBuyer | None = None

    async def reply(self, request: AnyRequest) -> Reply:
        return await self._player.asked(partial(self._ask, request))

    async def leave(self, final: Situation | MarketRequest) -> None:
        """Tells the end. Who the others were stays hidden, as it does from every player."""
        person = self._person
        if isinstance(person, PersonSeat) and isinstance(final, Situation):
            person.catch_up(final)
        elif person and self._market:
            grade = self._market.grade()
            state = "complete" if grade.completed else "unfinished"
            person.dialogue.tell(f"\nThe task is {state}. Your score: {grade.score:.3f}.")

    def _ask(self, request: Any, heading: str) -> Reply:
        if (person := self._person) is None:
            resumed = " This one is resumed, and your earlier replies stand." * bool(self._stored)
            print(f"\n{'=' * 60}\n{heading}{resumed}\n")
            person = PersonBuyer(self._market) if self._market else PersonSeat(request)
            self._person = person
        if self._stored:
            person.catch_up(request)
            if said := _retold(request, json.loads(self._stored.popleft())):
                person.dialogue.tell(said)
            return Reply()  # the stored reply is played in its place
        if isinstance(person, PersonSeat):
            return person.reply(request)
        person.catch_up(request)
        return Reply(action=person.order())


def _retold(request: AnyRequest, reply: dict[str, Any]) -> str | None:
    """The person's own stored message. The news retells their moves."""
    if not (isinstance(request, Request) and (reply["text"] or reply["pledge"] is not None)):
        return None
    pledge = "" if reply["pledge"] is None else f" You pledged {spoken(reply['pledge'])}."
    return f'You said to {request.partner or "everyone"}: "{reply["text"]}"{pledge}'
