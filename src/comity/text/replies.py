"""Turns what a model wrote into the reply that a match takes."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from comity.match import AnyRequest, MarketRequest, Reply, Request
from comity.text.answer import Answer
from comity.text.completion import Completion, answer_of
from comity.text.market import order_as_meant
from comity.text.unreadable import Unreadable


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
    said, reasoning = answer.message(attachments)
    given: dict[str, object]
    keys = ("pledge", *attachments)
    if answer.fields is not None and isinstance(answer.fields.get("message"), str):
        given = {key: answer.fields.get(key.casefold()) for key in keys}
    else:
        given = {key: answer.tagged(key) for key in keys}
    data = {}
    for key in attachments:
        value = Answer(said).tagged(key) if given[key] is None else given[key]
        data[key] = _attachment(answer, key, value)
        said = _without_tag(key, said)
    reply = with_tagged_pledge(said, given["pledge"], reasoning, type(answer))
    return replace(reply, data=data) if data else reply


def _attachment(answer: Answer, key: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.strip().casefold() in ("", "null", "none"):
        return None
    try:
        return answer.parse_field(value)
    except Unreadable as error:
        raise Unreadable(f"In {key}: {error}") from None


def _without_tag(tag: str, said: str) -> str:
    tag = re.escape(tag)
    return re.sub(f"<{tag}>.*?(?:</{tag}>|\\Z)", "", said, flags=re.IGNORECASE | re.DOTALL)


def with_tagged_pledge(
    said: str, pledge: object, reasoning: str, reader: type[Answer] = Answer
) -> Reply:
    """A pledge tag counts as a pledge, and never reaches the listener as mere words."""
    words = reader(said)
    if pledge is None:
        pledge = words.tagged("pledge")
    if isinstance(pledge, str):
        try:
            pledge = words.parse_field(pledge)
        except Unreadable:
            pledge = None
    return Reply(text=_without_tag("pledge", said).strip(), pledge=pledge, reasoning=reasoning)


def _predictions(answer: Answer, targets: tuple[str, ...]) -> dict[str, object]:
    """Some models write one tag for each opponent."""
    earlier: dict[str, object] = {}
    for content in answer.all_tagged("prediction")[:-1] if answer.fields is None else []:
        with suppress(Unreadable):
            earlier |= _by_name(answer.parse(content), targets)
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
