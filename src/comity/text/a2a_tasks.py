"""The five tasks that an assessor sends a purple agent. The agent keeps its own history."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from comity.games import game_of, story_of
from comity.market import Observation, to_json
from comity.match import Request, Situation
from comity.text.formats import described, reply_shape, written
from comity.text.market import ACTIONS, market_briefing, market_prompt
from comity.text.prompts import briefing, news, question

OPENER = "Hello"


@dataclass(frozen=True, slots=True)
class A2ATask:
    """The text part of one A2A message."""

    task: Literal["background", "chat", "predict", "act", "observe"]
    message: str = ""
    info: Any = None

    def text(self) -> str:
        return json.dumps(asdict(self))


def background(request: Request) -> A2ATask:
    view = request.view
    aim = story_of(view).aim(view)
    info = {"name": view.me, "opponents": list(view.opponents), "preferences": aim}
    return A2ATask("background", briefing(view, request.exchanges), info)


def chat(request: Request, previous: Situation | None) -> A2ATask:
    said = OPENER
    if request.messages_left < 2 * request.exchanges:
        last = request.messages[-1]
        said = with_pledge(last.text, last.pledge)
    info = {"from": request.partner, "to": request.view.me, "message": said}
    return A2ATask("chat", _after_news(request, previous, question(request)), info)


def predict(request: Request, previous: Situation | None, target: str) -> A2ATask:
    action = described(game_of(request.view).form(request.view, target))
    lines = [
        *([f"Your last reply was not accepted. {request.rejection}"] if request.rejection else []),
        f"Predict what {target} will do this round.",
        reply_shape("prediction", "ACTION", structured=False),
        f"ACTION is {action}",
    ]
    return A2ATask("predict", _after_news(request, previous, "\n".join(lines)), target)


def act(request: Request, previous: Situation | None) -> A2ATask:
    action = described(game_of(request.view).own_form(request.view))
    return A2ATask("act", _after_news(request, previous, question(request)), action)


def observe(now: Situation, previous: Situation | None) -> A2ATask:
    view = now.view
    shown = (each.name for each in fields(view) if each.name not in ("history", "version"))
    state = {name: getattr(view, name) for name in shown}
    return A2ATask("observe", "\n\n".join(news(now, previous)), state)


def market_background(observation: Observation) -> A2ATask:
    info = {
        "name": observation.agent_id,
        "opponents": [vendor.agent_id for vendor in observation.visible_agents],
        "preferences": observation.task_description,
    }
    return A2ATask("background", market_briefing(observation), info)


def market_act(now: Observation, previous: Observation | None, error: str | None) -> A2ATask:
    return A2ATask("act", market_prompt(now, previous, error, structured=False), ACTIONS)


def market_observe(final: Observation) -> A2ATask:
    return A2ATask("observe", "The episode is over.", to_json(final))


def with_pledge(text: str, pledge: object) -> str:
    return text if pledge is None else f"{text} <pledge>{written(pledge)}</pledge>".lstrip()


def _after_news(request: Request, previous: Situation | None, ask: str) -> str:
    return "\n\n".join([*news(request, previous), ask])
