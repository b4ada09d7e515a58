"""A person in the terminal: one seat of a match, or the buyer in the market."""

import asyncio
import re
import shutil
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import TypeVar

from comity.errors import InputError
from comity.games import game_of, story_of
from comity.games.form import Action, Field, Form, InvalidAction, Number, OneOf, number_text
from comity.games.phases import Forecast
from comity.market import RESOURCES, Market, Observation, describe_mechanics, read_action
from comity.match import Match, MatchRecord, MatchSpec, Reply, Request, Situation
from comity.match.request import MAX_MESSAGE_CHARS
from comity.players import make_player
from comity.players.base import Seat
from comity.players.config import PlayerConfig
from comity.providers.journal import Journal
from comity.runs.jobs import play_match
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
        """`read` raises `InputError` or `InvalidAction` to have the question asked again."""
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


def play_arena(spec: MatchSpec, opponents: Sequence[PlayerConfig]) -> None:
    match, players = Match(spec), [make_player(config) for config in opponents]
    place = spec.rng("person").randrange(spec.size)
    me = match.players[place]
    # The loop runs only between questions, so no one's timeout runs while the person thinks.
    with asyncio.Runner() as loop:
        try:
            for player in players:
                player.require("arena")
                loop.run(player.check())
            seats: list[Seat | None] = [player.seat(Journal()) for player in players]
            seats.insert(place, None)
            person = PersonSeat(match.situation(me))
            while True:
                loop.run(play_match(match, seats))
                if match.done:
                    break
                match.submit(me, person.reply(match.pending[me]))
        finally:
            for player in players:
                loop.run(player.close())
    agents = [player.name for player in players]
    agents.insert(place, "you")
    person.catch_up(match.situation(me))
    person.dialogue.tell(_summary(match.record(tuple(agents)), me))


def _summary(record: MatchRecord, me: str) -> str:
    seated = sorted(
        zip(record.players, record.agents, strict=True), key=lambda s: -record.scores[s[0]]
    )
    lines = ["", "Final scores:"]
    for name, agent in seated:
        role = f", {record.roles[name]}" if record.roles else ""
        lines.append(f"  {name} ({agent}{role}): {number_text(record.scores[name])}")
    for number, played in enumerate(record.rounds, 1):
        lines += [
            f"In round {number}, {each.sender} pledged you {spoken(each.action)} "
            f"and played {spoken(played.moves[each.sender].action)}."
            for each in played.pledges
            if each.listener == me and each.kept is False
        ]
    mine = [each for r in record.rounds for each in r.predictions if each.predictor == me]
    if not mine:
        return "\n".join(lines)
    accuracy = fmean(each.accuracy or 0 for each in mine)
    return "\n".join([*lines, f"Your predictions were {accuracy:.0%} right; a skip is a miss."])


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


def play_market(market: Market) -> None:
    """Plays a market that has been reset to its end, and shows the grade."""
    observation = market.observe()
    mechanics = describe_mechanics(observation.task_id, observation.rules)
    dialogue = Dialogue(f"{observation.task_description}\n{mechanics}\n\n{_COMMANDS}")
    while not market.done:
        dialogue.tell(f"\n{market_news(observation, None, with_own_step=False)}")
        action = dialogue.ask(f"Your move ({', '.join(_ACTIONS)})", partial(_checked, market))
        result = market.step(action)
        dialogue.tell(f"\n{result.reward.message} Reward: {result.reward.value:+.2f}")
        observation = result.observation
    grade = market.grade()
    parts = ", ".join(f"{k.replace('_', ' ')} {v:.3f}" for k, v in grade.breakdown.items())
    types = ", ".join(f"{name} {kind}" for name, kind in market.vendor_types().items())
    dialogue.tell(
        f"\nThe task is {'complete' if grade.completed else 'unfinished'}. "
        f"Your score: {grade.score:.3f} ({parts}).\nThe vendors were: {types}."
    )


def _checked(market: Market, typed: str) -> object:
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
