"""The market in words: its briefing, each step's prompt, and the reading of an order."""

import json
from dataclasses import dataclass

from comity.market import Observation, describe_mechanics, to_json
from comity.text.completion import Completion, answer_of
from comity.text.formats import Schema
from comity.text.loose_json import Unreadable


@dataclass(frozen=True, slots=True)
class Order:
    """One step's answer. With a `problem` there is no action, and the step is spent as invalid."""

    action: object = None
    reasoning: str = ""
    problem: str | None = None
    cut_off: bool = False


def market_briefing(observation: Observation) -> str:
    mechanics = describe_mechanics(observation.task_id, observation.rules)
    return f"{observation.task_description}\n\n{mechanics}"


def market_prompt(
    observation: Observation, previous: Observation | None, error: str | None, structured: bool
) -> str:
    return json.dumps(to_json(observation))


def order_schema(observation: Observation, text_limit: int | None) -> Schema:
    return {"type": "object"}


def read_order(completion: Completion) -> Order:
    try:
        answer = answer_of(completion)
        return Order(answer.json("decision"), answer.reasoning)
    except Unreadable as error:
        return Order(problem=str(error), cut_off=error.cut_off)
