"""Turns what a model wrote into the reply that a match takes."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from comity.match import AnyRequest, MarketRequest, Reply, Request
from comity.text.completion import (
    Answer,
    Completion,
    answer_of,
    holds_private_field,
    joined,
    without_thoughts,
)
from comity.text.loose_json import Unreadable, loose_json
from comity.text.market import order_as_meant


def read_reply(request: AnyRequest, completion: Completion, about: str | None = None) -> Reply:
    """Never raises. `about` names the one player that a prediction was asked about."""
    reasoning = completion.reasoning
    try:
        answer = answer_of(completion)
        reasoning = answer.reasoning
        return _READERS[request.kind](answer, request, about)
    except Unreadable as error:
        return Reply(problem=str(error), cut_off=error.cut_off, reasoning=reasoning)


def _message(answer: Answer, request: Request, about: str | None) -> Reply:
    return read_message(answer, [each.key for each in request.attachments])


def _prediction(answer: Answer, request: Request, about: str | None) -> Reply:
    targets = (about,) if about else tuple(request.phase_rules.targets(request.view))
    return Reply(predictions=_predictions(answer, targets), reasoning=answer.reasoning)


def _move(answer: Answer, request: Request, about: str | None) -> Reply:
    return Reply(action=answer.json("decision"), reasoning=answer.reasoning)


def _order(answer: Answer, request: MarketRequest, about: str | None) -> Reply:
    return Reply(action=order_as_meant(answer.json("decision")), reasoning=answer.reasoning)


_READERS: dict[str, Callable[[Answer, Any, str | None], Reply]] = {
    "chat": _message,
    "predict": _prediction,
    "act": _move,
    "trade": _order,
}


def read_message(answer: Answer, attachments: Sequence[str] = ()) -> Reply:
    thoughts = [answer.reasoning]
    given: dict[str, object]
    keys = ("pledge", *attachments)
    if answer.fields is not None and isinstance(answer.fields.get("message"), str):
        said = without_thoughts(answer.fields["message"], thoughts)
        given = {key: answer.fields.get(key.casefold()) for key in keys}
    else:
        said = answer.text if (tagged := answer.tagged("message")) is None else tagged
        given = {key: answer.tagged(key) for key in keys}
        if holds_private_field(said):
            raise Unreadable('Its "message" could not be told apart from its reasoning.')
        if attachments and answer.fields is not None:  # as words, it would show a private one
            raise Unreadable('Its "message" must be text.')
    data = {}
    for key in attachments:
        value = Answer(said, "", None).tagged(key) if given[key] is None else given[key]
        data[key] = _attachment(key, value)
        said = _without_tag(key, said)
    reply = with_tagged_pledge(said, given["pledge"], joined(thoughts))
    return replace(reply, data=data) if data else reply


def _attachment(key: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.strip().casefold() in ("", "null", "none"):
        return None
    try:
        return loose_json(value)
    except Unreadable as error:
        raise Unreadable(f"In {key}: {error}") from None


def _without_tag(tag: str, said: str) -> str:
    tag = re.escape(tag)
    return re.sub(f"<{tag}>.*?(?:</{tag}>|\\Z)", "", said, flags=re.IGNORECASE | re.DOTALL)


def with_tagged_pledge(said: str, pledge: object, reasoning: str) -> Reply:
    """A pledge tag counts as a pledge, and never reaches the listener as mere words."""
    if pledge is None:
        pledge = Answer(said, "", None).tagged("pledge")
    if isinstance(pledge, str):
        try:
            pledge = loose_json(pledge)
        except Unreadable:
            pledge = None
    return Reply(text=_without_tag("pledge", said).strip(), pledge=pledge, reasoning=reasoning)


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
