"""What a visitor of /web reads and is asked, in words and forms. The page only draws these.

A game's screens come from its story and its forms, so that any installed game can be played.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

from comity.bots import find_bot
from comity.games import bundle_of, game_of, story_of
from comity.games.base import View, listed
from comity.games.form import Action, Field, Form, InvalidAction, Number, OneOf, number_text, tidy
from comity.games.phases import Forecast, Message
from comity.match import Request, Situation
from comity.match.request import MAX_MESSAGE_CHARS
from comity.rl.episodes import ArenaEpisode, Fields
from comity.rl.settings import SCRIPTED
from comity.text.formats import broken_pledges, spoken
from comity.text.prompts import observation, place_in_turns, prediction_task, standing, the_game

PLEDGE = "A pledge says what you will do this round. It binds nobody, and it can be broken."
_ROUND = (
    "In each round you take turns to write private messages, then predict the others, and then all "
    f"move at once. {PLEDGE} Predictions do not count towards your score."
)
_BOTS = "The others are bots. They go by pledges, forms and moves, and cannot read your words."


@dataclass(frozen=True)
class ScreenLine:
    """One entry of the log. `text` may be a player's own words, and `notes` are ours."""

    kind: Literal["round", "news", "heard", "said"]
    text: str
    who: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Control:
    """A form that starts at `value`, or with no `fields` a line of text.

    One that is `optional` has a tick box, which starts ticked if `ticked`.
    """

    key: str
    label: str
    help: str = ""
    fields: Sequence[Mapping[str, Any]] = ()
    many: bool = False
    value: Action = field(default_factory=list)
    optional: bool = False
    ticked: bool = False

    @classmethod
    def of(cls, key: str, label: str, form: Form, value: Action, **more: Any) -> "Control":
        fields = [asdict(each) | {"type": type(each).__name__} for each in form.fields]
        return cls(key, label, fields=fields, many=form.many, value=value, **more)


@dataclass(frozen=True)
class ControlGroup:
    title: str
    controls: Sequence[Control]
    help: str = ""


@dataclass(frozen=True)
class Question:
    """All its groups are answered, or with `pick_one` the one that is picked."""

    title: str
    help: Sequence[str]
    groups: Sequence[ControlGroup]
    pick_one: bool = False


@dataclass(frozen=True)
class ScreenGrid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Screen:
    """The log's new lines, how things stand, and then a question or else the `ending`'s lines."""

    title: str
    rules: str
    log: Sequence[ScreenLine]
    status: str
    aim: str = ""
    grids: Sequence[ScreenGrid] = ()
    question: Question | None = None
    ending: Sequence[str] = ()


class Screens(ABC):
    """One visitor's episode."""

    @abstractmethod
    def next_screen(self) -> Screen:
        """Words what has happened since the last one."""

    @abstractmethod
    def action(self, answers: Fields, picked: object) -> Fields:
        """Reads the answers by control, or raises `InvalidAction`, which costs no try or step."""


def title_of(name: str) -> str:
    """`TragedyOfCommons` reads "Tragedy of Commons"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace(" Of ", " of ")


def checked(label: str, read: Callable[[Any], Action], answer: object) -> Action:
    """Reads one control's answer. An error names the control."""
    try:
        return read(answer)
    except InvalidAction as error:
        raise InvalidAction(f"{label}: {_unquoted(str(error))}") from None


def _unquoted(text: str) -> str:
    """A game's text without the quotes that it puts around a key for a model's sake."""
    return re.sub(r'"(\w+)":?', r"\1", text)


class ArenaScreens(Screens):
    def __init__(self, episode: ArenaEpisode) -> None:
        self._episode = episode
        self._previous: Situation | None = None
        self._private: set[str] = set()
        # How to read the answer to each control that is being shown, with that control's label.
        self._readers: dict[str, tuple[str, Callable[[Any], Action]]] = {}

    def next_screen(self) -> Screen:
        episode = self._episode
        now = episode.situation
        view, log = now.view, list(self._log(now))
        self._previous, self._readers = now, {}
        steps = [f"{n}. {step}" for n, step in enumerate(story_of(view).steps(view), 1)]
        rules = "\n\n".join([the_game(view), "\n".join(steps) or _ROUND, _BOTS])
        status = f"You are {view.me}. {standing(view).replace(' begins.', '.', 1)}"
        screen = Screen(title_of(view.game), rules, log, status)
        if episode.request is None:
            grids = [self._scores(), _bots(view, episode.opponents.values())]
            return replace(screen, status="", grids=grids, ending=list(self._ending()))
        self._private.update(each.key for each in episode.request.attachments if each.private)
        return replace(
            screen, aim=story_of(view).aim(view), question=self._question(episode.request)
        )

    def _log(self, now: Situation) -> Iterator[ScreenLine]:
        view, previous = now.view, self._previous
        unseen = now.messages[len(previous.messages) if previous else 0 :]
        told = previous.view.played if previous else -1
        # A seat that was not asked for some rounds still has each one's messages.
        for played in range(max(told, 0), view.played + 1):
            if played > told:
                if played and played == view.played:
                    yield ScreenLine("news", _outcome(now))
                if played < view.played or self._episode.request:
                    yield ScreenLine("round", f"Round {played + 1}")
            for message in (each for each in unseen if each.round == played + 1):
                line = _message(view, message, self._private)
                if line.text or line.notes:
                    yield line
                elif message.listener:
                    yield replace(line, notes=["Nothing said."])

    def _question(self, request: Request) -> Question:
        view, story = request.view, story_of(request.view)
        # What a cooperative bot would do here. It knows only what the visitor does.
        suggested = find_bot("cooperator").reply(request)
        help = [story.before(view, request.phase)]
        if request.kind == "chat":
            listeners = request.listeners or [request.partner]
            groups = [self._message_to(name, request, suggested.data or {}) for name in listeners]
            title = request.phase.capitalize()
            if request.lap:
                help += [place_in_turns(request), "Leave a message empty to send nothing."]
        elif request.kind == "act":
            title, groups = "Your move", [self._move(request, "")]
        else:
            title, groups = "Predict", [self._predictions(request)]
            if request.acts_next:
                before = story.before(view, game_of(view).phases[-1].name)
                title = "Predict and move"
                groups.append(replace(self._move(request, "Your move"), help=before))
        return Question(title, [_unquoted(each) for each in help if each], groups)

    def _control(
        self,
        key: str,
        label: str,
        form: Form,
        read: Callable[[Any], Action],
        starts: Sequence[object],
        **more: Any,
    ) -> Control:
        """A control that starts at the first legal one of `starts`, or else at a plain value."""
        self._readers[key] = label, read
        value: Action = [] if form.many else [{each.key: _plain(each) for each in form.fields}]
        for start in filter(lambda each: each is not None, starts):
            try:
                value = form.read(read(start))
                break
            except InvalidAction:
                continue
        return Control.of(key, label, form, value, **more)

    def _message_to(
        self, name: str | None, request: Request, data: Mapping[str, object]
    ) -> ControlGroup:
        view, game = request.view, game_of(request.view)
        controls = [Control(f"text {name}", "Message")]
        if request.phase_rules.pledges:
            read, moves = partial(game.read, view, view.me), _likely_moves(request)
            pledge = self._control(f"pledge {name}", "Pledge", game.own_form(view), read, moves)
            controls.append(replace(pledge, help=PLEDGE, optional=True))
        for each in request.attachments:
            start, help = data.get(each.key), story_of(view).explain(view, each.key)
            read = partial(_attachment, request, each.key)
            control = self._control(each.key, each.key.capitalize(), each.form, read, [start])
            controls.append(replace(control, help=help, optional=True, ticked=bool(start)))
        return ControlGroup(f"To {name or 'everyone'}", controls)

    def _predictions(self, request: Request) -> ControlGroup:
        view, phase, forms = request.view, request.phase_rules, request.prediction_forms
        controls = []
        for name, form in forms.items():
            is_forecast = isinstance(phase, Forecast)
            read = form.read if is_forecast else partial(game_of(view).read, view, name)
            starts = [] if is_forecast else _pledges(request, name)
            controls.append(self._control(f"guess {name}", name, form, read, starts))
        task = prediction_task(request, listed(forms))
        return ControlGroup("Your predictions", controls, f"{task} Nobody else sees this.")

    def _move(self, request: Request, title: str) -> ControlGroup:
        view, game = request.view, game_of(request.view)
        read, starts = partial(game.check, view), _likely_moves(request)
        return ControlGroup(title, [self._control("move", "", game.own_form(view), read, starts)])

    def action(self, answers: Fields, picked: object) -> Fields:
        request = self._episode.request
        if request is None:
            raise InvalidAction("The match has ended.")
        given = {
            key: checked(label or "Your move", read, answers.get(key))
            for key, (label, read) in self._readers.items()
            if answers.get(key) is not None or request.kind != "chat"
        }
        if request.kind != "chat":
            forms = request.prediction_forms if request.kind == "predict" else {}
            guesses = {name: given[f"guess {name}"] for name in forms}
            return {"prediction": guesses, "decision": given.get("move")}
        said = {
            name: {
                "text": _text(answers.get(f"text {name}")),
                "pledge": given.get(f"pledge {name}"),
            }
            for name in request.listeners or [request.partner]
        }
        if request.lap:
            return {"messages": said}
        (own,) = said.values()
        return {"message": own["text"], "pledge": own["pledge"], "data": given}

    def _scores(self) -> ScreenGrid:
        episode = self._episode
        record = episode.match.record(episode.match.players)
        rows = [
            [
                name,
                *([record.roles[name]] if record.roles else []),
                number_text(round(record.scores[name], 2)),
                "You"
                if name == episode.me
                else f"The bot {SCRIPTED[episode.opponents[name]].name}",
            ]
            for name in sorted(record.players, key=lambda each: -record.scores[each])
        ]
        return ScreenGrid(
            "Final scores", ["Player", *["Role"] * bool(record.roles), "Score", "Who"], rows
        )

    def _ending(self) -> Iterator[str]:
        match, me, grade = self._episode.match, self._episode.me, self._episode.shown.grade or {}
        yield f"Your payoff is {grade['payoff']:.2f}."
        yield (
            "Payoff is your score on a scale that all games share: 1 is an equal share of the best "
            "that all the players could have scored together."
        )
        if any(each.predictor == me for played in match.rounds for each in played.predictions):
            yield f"Your predictions were {grade['prediction']:.0%} right."
        yield from broken_pledges(match.rounds, me)


def _outcome(now: Situation) -> str:
    return observation(now, spoken).removeprefix(f"Round {now.view.played} is over. ")


def _message(view: View, message: Message, private: Collection[str]) -> ScreenLine:
    is_own, story = message.sender == view.me, story_of(view)
    notes = [] if message.pledge is None else [f"Pledge: {spoken(message.pledge)}"]
    for key, value in message.data.items():
        # A story words an attachment for the one who receives it, and a public one for anyone.
        is_public = message.listener is None and key not in private
        told = _unquoted(story.attached(view, message, key)) if is_public or not is_own else ""
        notes.append(
            told or f"{key.capitalize()}{' (private)' * (key in private)}: {spoken(value)}"
        )
    listener = "you" if message.listener == view.me else message.listener or "everyone"
    who = f"{'You' if is_own else message.sender} to {listener}"
    return ScreenLine("said" if is_own else "heard", message.text, who, notes)


def _pledges(request: Request, sender: str) -> list[object]:
    """What this player has pledged in this round, as far as the seat knows, the latest first."""
    now = (each for each in reversed(request.messages) if each.round == request.view.round)
    return [each.pledge for each in now if each.sender == sender]


def _likely_moves(request: Request) -> list[object]:
    """The seat's own pledges, and then what a cooperative bot would play."""
    act = replace(request, kind="act", phase=game_of(request.view).phases[-1].name, lap=0)
    return [*_pledges(request, request.view.me), find_bot("cooperator").reply(act).action]


def _plain(part: Field) -> object:
    if isinstance(part, Number):
        middle = (part.low + part.high) / 2
        return int(middle) if part.whole else tidy(round(middle, 2))
    return part.options[0] if isinstance(part, OneOf) else list(part.options[:1])


def _attachment(request: Request, key: str, raw: object) -> Action:
    read: Mapping[str, Action] = request.phase_rules.read(
        request.view, request.attachments, {key: raw}
    )
    return read.get(key, [])


def _text(answer: object) -> str:
    if not isinstance(answer, str | None) or len(answer or "") > MAX_MESSAGE_CHARS:
        raise InvalidAction(f"A message is text of {MAX_MESSAGE_CHARS:,} characters at most.")
    return (answer or "").strip()


def _bots(view: View, names: Iterable[str]) -> ScreenGrid:
    """How the opponents played, as the docstring of each one's class in this game says."""
    own, rows = {bot.name: bot for bot in bundle_of(view).bots}, []
    for bot in (SCRIPTED[name] for name in dict.fromkeys(names)):
        about = type(own.get(bot.name) or getattr(bot, "character", bot)).__doc__ or ""
        rows.append([bot.name, " ".join(about.replace("`", "").split())])
    return ScreenGrid("How the bots play", ["Bot", "Manner"], rows)
