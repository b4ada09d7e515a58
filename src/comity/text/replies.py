"""Turns what a model wrote into the reply that a match takes."""

import re
from contextlib import suppress
from typing import Any

from comity.match import Reply, Request
from comity.text.completion import (
    Answer,
    Completion,
    answer_of,
    holds_private_field,
    joined,
    without_thoughts,
)
from comity.text.loose_json import Unreadable, loose_json

_PLEDGE = re.compile(r"<pledge>.*?(?:</pledge>|\Z)", re.IGNORECASE | re.DOTALL)


def read_reply(request: Request, completion: Completion, about: str | None = None) -> Reply:
    """Never raises. `about` names the one player that a prediction was asked about."""
    reasoning = completion.reasoning
    try:
        answer = answer_of(completion)
        reasoning = answer.reasoning
        if request.kind == "chat":
            return read_message(answer)
        if request.kind == "act":
            return Reply(action=answer.json("decision"), reasoning=reasoning)
        targets = (about,) if about else request.view.opponents
        return Reply(predictions=_predictions(answer, targets), reasoning=reasoning)
    except Unreadable as error:
        return Reply(problem=str(error), cut_off=error.cut_off, reasoning=reasoning)


def read_message(answer: Answer) -> Reply:
    thoughts = [answer.reasoning]
    pledge: object
    if answer.fields is not None and isinstance(answer.fields.get("message"), str):
        said = without_thoughts(answer.fields["message"], thoughts)
        pledge = answer.fields.get("pledge")
    else:
        said = answer.text if (tagged := answer.tagged("message")) is None else tagged
        pledge = answer.tagged("pledge")
        if holds_private_field(said):
            raise Unreadable('Its "message" could not be told apart from its reasoning.')
    return with_tagged_pledge(said, pledge, joined(thoughts))


def with_tagged_pledge(said: str, pledge: object, reasoning: str) -> Reply:
    """A pledge tag counts as a pledge, and never reaches the listener as mere words."""
    if pledge is None:
        pledge = Answer(said, "", None).tagged("pledge")
    if isinstance(pledge, str):
        try:
            pledge = loose_json(pledge)
        except Unreadable:
            pledge = None
    return Reply(text=_PLEDGE.sub("", said).strip(), pledge=pledge, reasoning=reasoning)


def _predictions(answer: Answer, targets: tuple[str, ...]) -> dict[str, object]:
    """Some models write one tag for each opponent."""
    earlier: dict[str, object] = {}
    for content in answer.all_tagged("prediction")[:-1] if answer.fields is None else []:
        with suppress(Unreadable):
            earlier |= _by_name(loose_json(content), targets)
    return earlier | _by_name(answer.json("prediction"), targets)


def _by_name(value: Any, targets: tuple[str, ...]) -> dict[str, object]:
    """`{name: action}`, also from a list of such objects, or a bare action for a lone target."""
    parts = value if isinstance(value, list) else [value]
    named = {key: each for part in parts if isinstance(part, dict) for key, each in part.items()}
    wanted = {target.casefold() for target in targets}
    if any(str(key).strip().casefold() in wanted for key in named):
        return named
    if len(targets) == 1:
        return {targets[0]: value}
    raise Unreadable("It does not give a prediction under each player's name.")
