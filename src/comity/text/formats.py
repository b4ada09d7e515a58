"""An action's form as players are shown it: a template, its limits, and JSON schemas."""

import json
from typing import Any

from comity.games.form import Action, Field, Form, Number, OneOf, figure

Schema = dict[str, Any]

NOT_ACCEPTED = "Your last reply was not accepted."


def template(form: Form) -> str:
    """The action with placeholders, such as `[{"Price": <whole number>}]`."""
    entry = ", ".join(f'"{field.key}": {_placeholder(field)}' for field in form.fields)
    return f"[{{{entry}}}, ...]" if form.many else f"[{{{entry}}}]"


def limits(form: Form) -> str:
    """What may fill the placeholders. It ends without a full stop, so an option can end it."""
    text = "; ".join(f'"{field.key}" is {_allowed(field)}' for field in form.fields)
    return f"{text}; list any number of objects, or [] for none" if form.many else text


def described(form: Form) -> str:
    return f"{template(form)} where {limits(form)}"


def written(action: object) -> str:
    return json.dumps(action, ensure_ascii=False)


def spoken(action: Action) -> str:
    """An action for a person to read, with no JSON in it."""
    entries = (", ".join(f"{k.lower()} {_spoken(v)}" for k, v in each.items()) for each in action)
    return "; ".join(entries) or "nothing"


def reply_shape(tag: str, content: str, structured: bool) -> str:
    if structured:
        return f'Reply in JSON: "reasoning" (private) and "{tag}": {content}.'
    return f"You may think in <reasoning></reasoning> first. Then reply <{tag}>{content}</{tag}>."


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
    return figure(value) if isinstance(value, float) else str(value)


def _placeholder(field: Field) -> str:
    if isinstance(field, Number):
        return "<whole number>" if field.whole else "<number>"
    return f'"<{field.placeholder}>"' if isinstance(field, OneOf) else '["<name>", ...]'


def _allowed(field: Field) -> str:
    if isinstance(field, Number):
        return f"from {figure(field.low)} to {figure(field.high)}"
    return f"{'one' if isinstance(field, OneOf) else 'one or more'} of: {', '.join(field.options)}"


def _field_schema(field: Field) -> Schema:
    if isinstance(field, Number):
        kind = "integer" if field.whole else "number"
        return {"type": kind, "minimum": field.low, "maximum": field.high}
    option = {"type": "string", "enum": list(field.options)}
    if isinstance(field, OneOf):
        return option
    return {"type": "array", "items": option, "minItems": 1, "maxItems": len(field.options)}
