"""The five tasks of the A2A protocol: as Comity words them, and as another assessor sends them."""

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import Any, Generic, Literal

from comity.games import game_of, story_of
from comity.market import to_json
from comity.match import MarketRequest, Message, Request, Situation
from comity.match.referee import R
from comity.match.request import MAX_REASONING_CHARS, RunKind
from comity.safe_text import storable
from comity.text.completion import Completion, Unreadable
from comity.text.formats import NOT_ACCEPTED, reply_shape, written
from comity.text.market import ACTIONS, market_briefing, market_prompt
from comity.text.parsing import answer_of
from comity.text.prompts import (
    ArenaPrompts,
    in_quotes,
    introduced,
    message_question,
    news,
    observation,
    prediction_placeholder,
    prediction_task,
    question,
    quoted,
    standing,
    the_game,
)
from comity.text.replies import joined, read_json, read_message

OPENER = "Hello"


@dataclass(frozen=True, slots=True)
class A2ATask:
    """The text part of one A2A message."""

    task: Literal["background", "chat", "predict", "act", "observe"]
    message: str = ""
    info: Any = None

    def text(self) -> str:
        return json.dumps(asdict(self))


class TaskSet(ABC, Generic[R]):
    """Words the requests of one seat."""

    @abstractmethod
    def leading_to(self, request: R) -> list[A2ATask]:
        """The tasks to send first, whose replies are ignored."""

    @abstractmethod
    def asking(self, request: R, target: str | None = None) -> A2ATask:
        """`target` is the one player to predict."""

    @abstractmethod
    def ending(self, final: Any) -> A2ATask: ...


class ArenaTasks(TaskSet[Request]):
    """For agents that keep no history, each task tells the round so far, and `act` the rules."""

    _told: Situation | None = None

    def leading_to(self, request: Request) -> list[A2ATask]:
        view, played = request.view, request.view.played
        if self._told is None:
            aim = story_of(view).aim(view)
            info = {"name": view.me, "opponents": list(view.opponents), "preferences": aim}
            return [A2ATask("background", ArenaPrompts().briefing(request), info)]
        if self._told.view.played < played:
            # Any chat of the new round belongs to the task that follows.
            past = tuple(message for message in request.messages if message.round <= played)
            return [self.ending(Situation(view, past, request.moves))]
        return []

    def asking(self, request: Request, target: str | None = None) -> A2ATask:
        view, self._told = request.view, request
        info: object
        if target is not None:
            ask, info = _prediction_of(target, request), target
        elif request.kind == "chat":
            ask = introduced(request, message_question(request))
            # A post answers nobody, and an agent may put "from" into its own prompt.
            said = _last_words(request) if request.partner else ""
            info = {"from": request.partner or "everyone", "to": view.me, "message": said}
        else:
            ask, info = question(request), game_of(view).own_form(view).description
        return A2ATask(request.kind, "\n\n".join([*_round_so_far(request), ask]), info)

    def ending(self, final: Situation) -> A2ATask:
        view, previous, self._told = final.view, self._told, final
        shown = (each.name for each in fields(view) if each.name not in ("history", "version"))
        state = {name: getattr(view, name) for name in shown}
        return A2ATask("observe", "\n\n".join(news(final, previous)), state)


def _round_so_far(request: Request) -> list[str]:
    view = request.view
    me = f"You are {view.me}. {story_of(view).aim(view)}"
    said = [
        _own_words(message) if message.sender == view.me else quoted(view, message)
        for message in request.messages
        if message.round == view.round
    ]
    return [
        the_game(view) if request.kind == "act" else me,
        *([observation(request)] if view.played else []),
        standing(view),
        *(["\n".join(["Messages so far this round:", *said])] if said else []),
    ]


def _own_words(message: Message) -> str:
    lines = [f"You said to {message.listener or 'everyone'}: {in_quotes(message.text)}"]
    if message.pledge is not None:
        lines.append(f"You pledged to play: {written(message.pledge)}")
    lines += [f"You attached {key}: {written(value)}" for key, value in message.data.items()]
    return "\n".join(lines)


def _last_words(request: Request) -> str:
    """What the partner has said since this seat last wrote to it, or the protocol's opener."""
    here = (request.view.round, request.phase or request.kind)
    for each in reversed(request.messages):
        if (each.round, each.phase) == here and request.partner in (each.sender, each.listener):
            return with_pledge(each.text, each.pledge) if each.sender == request.partner else ""
    return OPENER


def _prediction_of(target: str, request: Request) -> str:
    name = prediction_placeholder(request)
    lines = [
        prediction_task(request, target),
        reply_shape("prediction", name, structured=False),
        f"{name} is {request.prediction_forms[target].description}",
    ]
    return introduced(request, "\n".join(lines))


class MarketTasks(TaskSet[MarketRequest]):
    """For agents that keep no history, each task tells the rules and the whole market."""

    _has_begun = False

    def leading_to(self, request: MarketRequest) -> list[A2ATask]:
        if self._has_begun:
            return []
        seen = request.observation
        info = {
            "name": seen.agent_id,
            "opponents": [vendor.agent_id for vendor in seen.visible_agents],
            "preferences": seen.task_description,
        }
        return [A2ATask("background", market_briefing(seen), info)]

    def asking(self, request: MarketRequest, target: str | None = None) -> A2ATask:
        self._has_begun, seen = True, request.observation
        prompt = market_prompt(seen, None, request.rejection, structured=False)
        return A2ATask("act", f"{market_briefing(seen)}\n\n{prompt}", ACTIONS)

    def ending(self, final: MarketRequest) -> A2ATask:
        return A2ATask("observe", "The episode is over.", to_json(final.observation))


def task_set(part: RunKind) -> TaskSet[Any]:
    """New tasks, for one seat."""
    return ArenaTasks() if part == "arena" else MarketTasks()


def with_pledge(text: str, pledge: object) -> str:
    return text if pledge is None else f"{text} <pledge>{written(pledge)}</pledge>".lstrip()


_TAGS = {"predict": "prediction", "act": "decision"}


def retold(a2a_task: A2ATask) -> str:
    """The task's message, and whatever its `info` adds: assessors differ in what they repeat."""
    info, message = a2a_task.info, a2a_task.message
    if a2a_task.task == "background" and isinstance(info, dict):
        extras = [f"Your {key}: {_plain(value)}" for key, value in info.items() if value]
    elif a2a_task.task == "chat" and isinstance(info, dict):
        said, sender = _plain(info.get("message", "")), _plain(info.get("from", "The other player"))
        extras = [] if said in message else [f"{sender} says to you: {in_quotes(said)}"]
        extras.append(f"Reply to {sender} with <message>what you say</message>.")
    elif a2a_task.task == "predict":
        extras = [f"The player to predict is {_plain(info)}."]
    else:
        known = not info or _plain(info) in message
        label = "ACTION is" if a2a_task.task == "act" else "Your state:"
        extras = [] if known else [f"{label} {_plain(info)}"]
    if a2a_task.task in _TAGS and f"<{_TAGS[a2a_task.task]}>" not in message:
        extras.append(reply_shape(_TAGS[a2a_task.task], "ACTION", structured=False))
    return storable("\n".join(filter(None, [message, *extras])))


def passed_on(a2a_task: A2ATask, completion: Completion) -> str:
    """The reply in its plainest spelling, or `Unreadable`.

    Another assessor may hand a chat reply to the listener as it is, and may take the first tag
    that it finds, so reasoning is left out of the one and holds no tag in the other.
    """
    answer = answer_of(completion)
    if a2a_task.task == "chat":
        sender = a2a_task.info.get("from") if isinstance(a2a_task.info, dict) else None
        said = read_message(answer, sender if isinstance(sender, str) else None)
        return with_pledge(said.text, said.pledge)
    tag = _TAGS[a2a_task.task]
    move, prose = read_json(answer, tag)
    reasoning = joined([completion.reasoning, *answer.thoughts, prose])[:MAX_REASONING_CHARS]
    reasoning = reasoning.replace("<", "&lt;")
    action = written([move] if isinstance(move, dict) else move)
    return f"<reasoning>{reasoning}</reasoning>\n<{tag}>{action}</{tag}>"


def asked_again(problem: Unreadable) -> str:
    return f"{NOT_ACCEPTED} {problem} Reply again."


def _plain(value: object) -> str:
    return value if isinstance(value, str) else written(value)
