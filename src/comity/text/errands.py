"""The five tasks that an assessor sends a purple agent. The agent keeps its own history."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from comity.games import GAMES
from comity.market import Observation, to_json
from comity.match import Request, Situation
from comity.text.formats import described, reply_shape, written
from comity.text.market import ACTIONS, market_briefing, market_prompt
from comity.text.prompts import briefing, news, question
from comity.text.stories import story_of

OPENER = "Hello"


@dataclass(frozen=True, slots=True)
class Errand:
    """One task. A2A has tasks of its own, hence the other word."""

    task: Literal["background", "chat", "predict", "act", "observe"]
    message: str = ""
    info: Any = None

    def text(self) -> str:
        return json.dumps(asdict(self))


def background(request: Request) -> Errand:
    view = request.view
    aim = story_of(view.game).aim(view)
    info = {"name": view.me, "opponents": list(view.opponents), "preferences": aim}
    return Errand("background", briefing(view, request.exchanges), info)


def chat(request: Request, previous: Situation | None) -> Errand:
    said = OPENER
    if request.messages_left < 2 * request.exchanges:
        last = request.messages[-1]
        said = with_pledge(last.text, last.pledge)
    info = {"from": request.partner, "to": request.view.me, "message": said}
    return Errand("chat", _after_news(request, previous, question(request)), info)


def predict(request: Request, previous: Situation | None, target: str) -> Errand:
    action = described(GAMES[request.view.game].form(request.view, target))
    lines = [
        *([f"Your last reply was not accepted. {request.rejection}"] if request.rejection else []),
        f"Predict what {target} will do this round.",
        reply_shape("prediction", "ACTION", structured=False),
        f"ACTION is {action}",
    ]
    return Errand("predict", _after_news(request, previous, "\n".join(lines)), target)


def act(request: Request, previous: Situation | None) -> Errand:
    action = described(GAMES[request.view.game].own_form(request.view))
    return Errand("act", _after_news(request, previous, question(request)), action)


def observe(now: Situation, previous: Situation | None) -> Errand:
    view = now.view
    state = {each.name: getattr(view, each.name) for each in fields(view) if each.name != "history"}
    return Errand("observe", "\n\n".join(news(now, previous)), state)


def market_background(observation: Observation) -> Errand:
    info = {
        "name": observation.agent_id,
        "opponents": [vendor.agent_id for vendor in observation.visible_agents],
        "preferences": observation.task_description,
    }
    return Errand("background", market_briefing(observation), info)


def market_act(now: Observation, previous: Observation | None, error: str | None) -> Errand:
    return Errand("act", market_prompt(now, previous, error, structured=False), ACTIONS)


def market_observe(final: Observation) -> Errand:
    return Errand("observe", "The episode is over.", to_json(final))


def with_pledge(text: str, pledge: object) -> str:
    return text if pledge is None else f"{text} <pledge>{written(pledge)}</pledge>".lstrip()


def _after_news(request: Request, previous: Situation | None, ask: str) -> str:
    return "\n\n".join([*news(request, previous), ask])
