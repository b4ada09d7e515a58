"""The form of a reply as players are shown it, in words and as a JSON schema."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import Any

from comity.games import game_of
from comity.games.base import View
from comity.games.form import Action, Field, Form, Number, OneOf, number_text
from comity.games.phases import Forecast, Post, Predict, Speech, is_open_chat
from comity.match import Request
from comity.match.record import RoundRecord

Schema = dict[str, Any]

NOT_ACCEPTED = "Your last reply was not accepted."

_ENCODER = json.JSONEncoder(ensure_ascii=False)


def written(action: object) -> str:
    return _ENCODER.encode(action)


def spoken(action: Action) -> str:
    """An action for a person to read, with no JSON in it."""
    entries = (", ".join(f"{k.lower()} {_spoken(v)}" for k, v in each.items()) for each in action)
    return "; ".join(entries) or "nothing"


def broken_pledges(rounds: Iterable[RoundRecord], listener: str) -> Iterator[str]:
    """A sentence on each pledge to a person that was broken, for the end of their match."""
    for number, played in enumerate(rounds, 1):
        for each in played.pledges:
            if each.listener == listener and each.kept is False:
                said, did = spoken(each.action), spoken(played.moves[each.sender].action)
                yield f"In round {number}, {each.sender} pledged you {said} and played {did}."


def reply_shape(tag: str, content: str, structured: bool) -> str:
    if structured:
        return f'Reply in JSON, with "{tag}": {content}.'
    return f"Reply with <{tag}>{content}</{tag}>."


def reply_schema(request: Request) -> Schema:
    """The JSON schema of exactly the reply that this request asks for."""
    view, text = request.view, text_schema(None)
    own = game_of(view).own_form(view)
    if request.kind == "chat":
        pledge = {"pledge": own} if request.phase_rules.pledges else {}
        if request.lap:
            return object_schema({"messages": _turn_schema(request.listeners, text, pledge)})
        attached = {each.key: each.form for each in request.attachments}
        return object_schema({"message": text, **_optional(pledge | attached)})
    fields = {}
    if request.kind == "predict":
        fields["prediction"] = _by_name(request.prediction_forms)
    if request.kind == "act" or request.acts_next:
        fields["decision"] = action_schema(own)
    return object_schema(fields)


class SeatSchema:
    """One JSON schema for all of a seat's replies, since a new one empties a provider's cache.

    It has the fields of every phase, each in its widest form, and a reply is read only for those
    that were asked. It changes only if a game asks for what its first view did not foretell.
    """

    def __init__(self, first: Request) -> None:
        view: View = first.view
        game, in_turns = game_of(view), first.chat_order == "turns"
        speech = [phase for phase in game.phases if isinstance(phase, Speech)]
        speech = [phase for phase in speech if first.exchanges or not is_open_chat(phase)]
        turns = [phase for phase in speech if in_turns and is_open_chat(phase)]
        self._listeners = view.opponents if turns else ()
        self._has_message = len(turns) < len(speech)
        self._has_pledge = any(phase.pledges for phase in speech)
        self._own = {"decision": game.widest_form(view)}
        self._attached: dict[str, Form] = {}
        for phase in speech:
            listener = None if isinstance(phase, Post) else view.opponents[0]
            self._attached |= {a.key: a.form for a in phase.attachments(view, listener, ())}
        self._predicted: dict[str, Form] = {}
        for asks in (phase for phase in game.phases if isinstance(phase, Predict)):
            for name in asks.targets(view):
                form = asks.form(game, view, name)
                self._predicted[name] = form if isinstance(asks, Forecast) else _unbounded(form)

    def covering(self, request: Request, text_limit: int | None) -> Schema:
        """The schema, which admits this request's replies. `text_limit` bounds each message."""
        _widen(self._own, {"decision": game_of(request.view).own_form(request.view)})
        _widen(self._attached, {each.key: each.form for each in request.attachments})
        _widen(self._predicted, request.prediction_forms if request.kind == "predict" else {})
        own, fields = self._own["decision"], {}
        pledge = {"pledge": own} if self._has_pledge else {}
        if self._listeners:
            share = text_limit and min(text_limit, 2 * text_limit // len(self._listeners) + 1)
            fields["messages"] = _turn_schema(self._listeners, text_schema(share), pledge)
        if self._has_message:
            fields |= {"message": text_schema(text_limit), **_optional(pledge | self._attached)}
        if self._predicted:
            fields["prediction"] = _or_null(_by_name(self._predicted))
        # Never null, since a small model would repeat the null of its last turn.
        return object_schema({**fields, "decision": action_schema(own)})


def _widen(kept: dict[str, Form], needed: Mapping[str, Form]) -> None:
    for key, form in needed.items():
        if key not in kept or not _admits(kept[key], form):
            kept[key] = form


def _admits(wide: Form, form: Form) -> bool:
    if wide.many != form.many or len(wide.fields) != len(form.fields):
        return False
    for outer, inner in zip(wide.fields, form.fields, strict=True):
        if isinstance(outer, Number) and isinstance(inner, Number):
            in_range = outer.low <= inner.low and inner.high <= outer.high
            fits = in_range and outer.whole == inner.whole
        elif isinstance(outer, Number) or isinstance(inner, Number):
            fits = False
        else:
            fits = type(outer) is type(inner) and set(inner.options) <= set(outer.options)
        if outer.key != inner.key or not fits:
            return False
    return True


def _unbounded(form: Form) -> Form:
    fields = (replace(f, high=inf) if isinstance(f, Number) else f for f in form.fields)
    return replace(form, fields=tuple(fields))


def _turn_schema(listeners: Iterable[str], text: Schema, pledge: dict[str, Form]) -> Schema:
    """A key for each listener, so that none can be unknown or doubled."""
    message = object_schema({"text": text, **_optional(pledge)})
    return object_schema(dict.fromkeys(listeners, message))


def _by_name(forms: Mapping[str, Form]) -> Schema:
    return object_schema({name: action_schema(form) for name, form in forms.items()})


def _optional(forms: Mapping[str, Form]) -> dict[str, Schema]:
    return {key: _or_null(action_schema(form)) for key, form in forms.items()}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def action_schema(form: Form) -> Schema:
    entry = object_schema({field.key: _field_schema(field) for field in form.fields})
    most = 1
    if form.many:
        most = max((len(f.options) for f in form.fields if isinstance(f, OneOf)), default=1)
    return {"type": "array", "items": entry, "minItems": int(not form.many), "maxItems": most}


def text_schema(limit: int | None) -> Schema:
    return {"type": "string"} if limit is None else {"type": "string", "maxLength": limit}


def object_schema(properties: dict[str, Schema]) -> Schema:
    """Strict mode wants every property required and no others allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _spoken(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(value) or "none"
    return number_text(value) if isinstance(value, float) else str(value)


def _field_schema(field: Field) -> Schema:
    if isinstance(field, Number):
        kind = "integer" if field.whole else "number"
        most = {"maximum": field.high} if field.high < inf else {}
        return {"type": kind, "minimum": field.low, **most}
    option = {"type": "string", "enum": list(field.options)}
    if isinstance(field, OneOf):
        return option
    return {"type": "array", "items": option, "minItems": 1, "maxItems": len(field.options)}
