"""What each kind of request asks for: in words, and as the JSON schema of a structured reply."""

from abc import ABC, abstractmethod

from comity.games import game_of, story_of
from comity.games.base import listed
from comity.games.phases import Forecast, Kind
from comity.match import Request
from comity.text.formats import (
    NOT_ACCEPTED,
    Schema,
    action_schema,
    described,
    object_schema,
    reply_shape,
    text_schema,
)

# By the messages left in a conversation, this one included.
_ENDINGS = {1: " (the last of this conversation)", 2: " (at most one answer will follow)"}


class Question(ABC):
    @abstractmethod
    def wording(self, request: Request, structured: bool) -> str: ...

    @abstractmethod
    def fields(self, request: Request, text: Schema) -> dict[str, Schema]:
        """A structured reply's fields after its reasoning. `text` is the schema of free text."""


class MessageQuestion(Question):
    def wording(self, request: Request, structured: bool) -> str:
        view, pledges = request.view, request.phase_rules.pledges
        last = " (your last this round)" * (request.messages_left <= 2)
        if game_of(view).has_own_phases:  # another phase may bring these two together again
            last = _ENDINGS.get(request.messages_left, "") if request.partner else ""
        parts = {each.key: each.key.upper() for each in request.attachments}
        if structured:
            extras = ['"pledge" (your ACTION, or null for no pledge)'] * pledges
            extras += [f'"{key}" ({name}, or null for none)' for key, name in parts.items()]
            keys = listed(['"reasoning" (private)', '"message" (what you say)', *extras])
            shape = f"Reply in JSON: {keys}."
        else:
            extras = ["<pledge>ACTION</pledge>"] * pledges
            extras += [f"<{key}>{name}</{key}>" for key, name in parts.items()]
            optional = f", and if you wish {listed(extras)}" if extras else ""
            shape = (
                f"Reply with <message>what you say</message>{optional}. "
                "Anything in <reasoning></reasoning> stays private."
            )
        lines = [f"Write your message to {request.partner or 'everyone'}{last}.", shape]
        if pledges:
            lines.append(f"ACTION is {described(game_of(view).own_form(view))}")
        for each in request.attachments:
            lines += [story_of(view).explain(view, each.key)]
            lines += [f"{parts[each.key]} is {described(each.form)}"]
        return "\n".join(filter(None, lines))

    def fields(self, request: Request, text: Schema) -> dict[str, Schema]:
        view = request.view
        forms = {"pledge": game_of(view).own_form(view)} if request.phase_rules.pledges else {}
        forms |= {each.key: each.form for each in request.attachments}
        optional = {k: {"anyOf": [action_schema(f), {"type": "null"}]} for k, f in forms.items()}
        return {"message": text, **optional}


class PredictionQuestion(Question):
    def wording(self, request: Request, structured: bool) -> str:
        forms = request.prediction_forms
        first, *others = forms.values()
        name = prediction_placeholder(request)
        by_name = "{" + ", ".join(f'"{target}": {name}' for target in forms) + "}"
        if all(form == first for form in others):
            shown = f"{name} is {described(first)}"
        else:
            shown = "\n".join(f"{who}'s {name} is {described(form)}" for who, form in forms.items())
        shape = reply_shape("prediction", by_name, structured)
        return f"{prediction_task(request, listed(forms))}\n{shape}\n{shown}"

    def fields(self, request: Request, text: Schema) -> dict[str, Schema]:
        each = {name: action_schema(form) for name, form in request.prediction_forms.items()}
        return {"prediction": object_schema(each)}


class MoveQuestion(Question):
    def wording(self, request: Request, structured: bool) -> str:
        view = request.view
        action = described(game_of(view).own_form(view))
        shape = reply_shape("decision", "ACTION", structured)
        return f"Choose your action for round {view.round}.\n{shape}\nACTION is {action}"

    def fields(self, request: Request, text: Schema) -> dict[str, Schema]:
        return {"decision": action_schema(game_of(request.view).own_form(request.view))}


QUESTIONS: dict[Kind, Question] = {
    "chat": MessageQuestion(),
    "predict": PredictionQuestion(),
    "act": MoveQuestion(),
}


def question(request: Request, structured: bool = False) -> str:
    return introduced(request, QUESTIONS[request.kind].wording(request, structured))


def introduced(request: Request, ask: str) -> str:
    """Puts before `ask` the reason why it is asked again, and what the game says first."""
    again = request.rejection and f"{NOT_ACCEPTED} {request.rejection}"
    first = story_of(request.view).before(request.view, request.phase or request.kind)
    return "\n".join(filter(None, [again, first, ask]))


def reply_schema(request: Request, text_limit: int | None = None) -> Schema:
    """The JSON schema of a structured reply. `text_limit` bounds each free-text field."""
    text = text_schema(text_limit)
    return object_schema({"reasoning": text, **QUESTIONS[request.kind].fields(request, text)})


def prediction_task(request: Request, whom: str) -> str:
    if isinstance(request.phase_rules, Forecast):
        return f"Give your forecast for {whom}."
    return f"Predict what {whom} will do this round."


def prediction_placeholder(request: Request) -> str:
    return "FORECAST" if isinstance(request.phase_rules, Forecast) else "ACTION"
