"""Turns what a player wrote into the reply that a match takes.

A message is the text inside its tag. A move or a prediction is the JSON inside its tag, or the
whole reply, or a code block that ends it. All other text is kept as the player's reasoning.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from comity.games.frozen import changed
from comity.match import AnyRequest, MarketRequest, Reply, Request
from comity.safe_text import excerpt, storable
from comity.text.completion import Completion, CutOff, Unreadable
from comity.text.market import order_as_meant
from comity.text.parsing import Answer, Tag, answer_of, merged, parse_json, split_tags
from comity.text.reasoning import SPECIAL_TOKEN, is_named

MAX_REMEMBERED_CHARS = 16_000  # room for a message of full length to each of six listeners

_TAGS = ("message", "pledge", "prediction", "decision")
# Looser than a tag that is read, so that no misspelt one passes as plain words.
_MESSAGE_TAG = re.compile(r"<\s{0,3}/?\s{0,3}message(?![a-z])([^<>]*+)>?", re.IGNORECASE)
_SENDER = re.compile(r"""\b(?:from|sender)\s*=\s*(?:"\w*"|'\w*'|\w+)""", re.IGNORECASE)
_PASS = re.compile(r"<\s{0,3}pass\s{0,3}/?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["'\u201c]?\s*(\w+)\s*["'\u201d]?""")
_ADDRESS_WORDS = ("to", "for", "recipient", "listener")
_SILENCE = Reply()


def read_reply(
    request: AnyRequest, completion: Completion, about: str | None = None, bare: bool = False
) -> Reply:
    """Reads a reply of the kind that was asked for. It never raises: a fault is its `problem`.

    A model answers a whole turn, or predictions and its move, in one reply. With `bare`, as for
    A2A agents, a reply answers one request, and one with no message tag is the message. `about`
    then names the one player that a prediction was asked about.
    """
    reasons = [completion.reasoning]
    try:
        answer = answer_of(completion)
        reasons += answer.thoughts
        if isinstance(request, MarketRequest):
            order, prose = read_json(answer, "decision")
            reply = Reply(action=order_as_meant(order), reasoning=prose)
        elif request.lap and not bare:
            return _turn(answer, request, reasons)
        elif request.acts_next and not bare:
            return _predictions_and_move(answer, request, reasons)
        elif request.kind == "chat":
            reply = read_message(answer, request.partner, _keys(request), bare)
        elif request.kind == "predict":
            targets = (about,) if about else tuple(request.phase_rules.targets(request.view))
            tags, prose = answer.tags(_TAGS)
            guesses, prose = _predictions(answer, tags, prose, targets)
            reply = Reply(predictions=guesses, reasoning=prose)
        else:
            action, prose = read_json(answer, "decision")
            reply = Reply(action=action, reasoning=prose)
    except Unreadable as error:
        reply = _invalid(request, error)
        if isinstance(request, Request) and request.lap and not bare:
            # After its last try, the whole turn is a pass.
            reply = changed(reply, following=(_SILENCE,) * len(request.listeners[1:]))
    reasoning = joined([*reasons, reply.reasoning])
    return reply if reasoning == reply.reasoning else changed(reply, reasoning=reasoning)


def answers_one_request(request: Request, completion: Completion) -> bool:
    """Whether a reply is only a message that names no listener, or only predictions."""
    try:
        answer = answer_of(completion)
        tags, _ = answer.tags(_TAGS)
    except Unreadable:
        return False
    given = _parts_of(answer, tags)
    if request.kind == "predict":
        return "prediction" in given and "decision" not in given
    return "message" in given and "messages" not in given and not any(t.attributes for t in tags)


def checked_message(request: Request, reply: Reply) -> Reply:
    """Reads the tags in a message that came as data, such as from a Python class.

    Its text is sent as it is, unless it has a message tag: then it is read as a model's would be.
    """
    if request.kind != "chat" or not isinstance(reply.text, str) or "<" not in reply.text:
        return reply
    try:
        if _MESSAGE_TAG.search(reply.text):
            said = read_message(Answer.read(reply.text), request.partner, _keys(request), bare=True)
        else:
            said = _message(reply.text, [], request.partner, ())
    except Unreadable as error:
        return replace(_invalid(request, error), reasoning=reply.reasoning)
    return replace(
        reply,
        text=said.text,
        pledge=said.pledge if reply.pledge is None else reply.pledge,
        data=reply.data if reply.data and any(reply.data.values()) else said.data or reply.data,
        reasoning=joined([reply.reasoning or "", said.reasoning]),
    )


def remembered(completion: Completion) -> str:
    """A reply as it stands in the seat's later prompts. Some providers refuse an empty one."""
    try:
        return storable(answer_of(completion).kept, MAX_REMEMBERED_CHARS) or "(nothing)"
    except Unreadable as error:
        return "(cut off)" if isinstance(error, CutOff) else "(unreadable)"


def joined(thoughts: Iterable[str]) -> str:
    return "\n".join(filter(None, map(str.strip, thoughts)))


def _invalid(request: AnyRequest, error: Unreadable) -> Reply:
    cut_off = isinstance(error, CutOff)
    return Reply(problem=str(error), cut_off=cut_off, ask_again=request.kind == "chat")


def _keys(request: Request) -> list[str]:
    return [each.key for each in request.attachments]


def _parts_of(answer: Answer, tags: list[Tag]) -> Collection[str]:
    """The names of its fields, or else of its tags."""
    return answer.fields or [tag.name for tag in tags]


# Moves and predictions


def read_json(answer: Answer, name: str) -> tuple[Any, str]:
    """The one value that the answer gives for `name`, and the prose around it."""
    values, prose = _values(answer, *answer.tags(_TAGS), name)
    return _only(values, name), prose


def _values(answer: Answer, tags: list[Tag], prose: str, name: str) -> tuple[list[Any], str]:
    """The JSON of each tag of this name, or else the answer's untagged JSON, and the prose."""
    if values := [parse_json(tag.content) for tag in tags if tag.name == name]:
        return values, prose
    if (untagged := answer.untagged_json()) is None:
        raise Unreadable(f"Put your answer in <{name}></{name}>.")
    value, prose = untagged
    if isinstance(value, dict):
        value = value.get(name, value)
    return [parse_json(value) if isinstance(value, str) else value], prose


def _only(values: Sequence[Any], name: str) -> Any:
    """The value that all of them share, or None if there are none."""
    for value in values[1:]:
        if value != values[0]:
            raise Unreadable(f"It holds more than one <{name}>. Give only one.")
    return values[0] if values else None


def _predictions(
    answer: Answer, tags: list[Tag], prose: str, targets: tuple[str, ...]
) -> tuple[dict[str, Any], str]:
    """Merges the predictions of all its tags, since some models write one for each opponent."""
    values, prose = _values(answer, tags, prose, "prediction")
    pairs: list[tuple[str, object]] = []
    for value, tag in zip_longest(values, [tag for tag in tags if tag.name == "prediction"]):
        named = tag and tag.attributes and _named_in(tag, ("of", "for"), targets)
        pairs += _by_name(value, (named,) if named else targets)
    return merged(pairs), prose


def _predictions_and_move(answer: Answer, request: Request, reasons: list[str]) -> Reply:
    """Each part stands if the other is unreadable. Only the move is then asked for again."""
    tags, prose = answer.tags(_TAGS)
    given, reasoning = _parts_of(answer, tags), joined([*reasons, prose])
    # Untagged JSON could be either part.
    try:
        if "decision" not in given:
            raise Unreadable("Put your action in <decision></decision>.")
        actions, _ = _values(answer, tags, prose, "decision")
        move = Reply(action=_only(actions, "decision"), reasoning=reasoning)
    except Unreadable as error:
        move = changed(_invalid(request, error), reasoning=reasoning)
    try:
        if "prediction" not in given:
            raise Unreadable("It holds no prediction.")
        targets = tuple(request.phase_rules.targets(request.view))
        return Reply(predictions=_predictions(answer, tags, prose, targets)[0], following=(move,))
    except Unreadable as error:
        # One reply counts as invalid once.
        missed = _invalid(request, error) if move.problem is None else _SILENCE
        return changed(missed, following=(move,))


def _named_in(tag: Tag, keys: Sequence[str], names: Sequence[str]) -> str:
    """The one of `names` that a tag's only attribute gives, as in `to="Bo"`."""
    alone = _ATTRIBUTE.fullmatch
    found = alone(tag.attributes) or alone(_SENDER.sub("", tag.attributes).strip())
    if found and found[1].casefold() in keys:
        written = found[2].casefold()
        for name in names:
            if name.casefold() == written:
                return name
    marked = f"is marked {excerpt(tag.attributes)}" if tag.attributes else "names nobody"
    raise Unreadable(
        f'A <{tag.name}> {marked}. Give each one {keys[0]}="NAME", with one of: {", ".join(names)}.'
    )


def _by_name(value: Any, targets: tuple[str, ...]) -> list[tuple[str, object]]:
    """From `{name: action}`, a list of such objects, or a bare action for a lone target."""
    parts = value if isinstance(value, list) else [value]
    named = [pair for part in parts if isinstance(part, dict) for pair in part.items()]
    wanted = set(map(str.casefold, targets))
    for key, _ in named:
        if key.strip().casefold() in wanted:
            return named
    if len(targets) == 1:
        return [(targets[0], value)]
    raise Unreadable("It does not give a prediction under each player's name.")


# Messages


def _turn(answer: Answer, request: Request, reasons: list[str]) -> Reply:
    """A reply for each listener of a turn. Any doubt about an addressee refuses them all."""
    listeners = request.listeners
    if answer.fields is None:
        said, prose = _tagged_turn(answer, listeners)
    else:
        said, prose = _structured_turn(answer.fields, request), ""
    first, *rest = [said.get(name, _SILENCE) for name in listeners]
    reasoning = joined([*reasons, first.reasoning, prose])
    return changed(first, reasoning=reasoning, following=tuple(rest))


def _tagged_turn(answer: Answer, listeners: Sequence[str]) -> tuple[dict[str, Reply], str]:
    tags, prose = answer.tags(_TAGS)
    messages, pledges = [], []
    is_unclosed = not all(map(is_named, _MESSAGE_TAG.finditer(prose)))
    for tag in tags:
        is_unclosed = is_unclosed or _MESSAGE_TAG.search(tag.content) is not None
        if tag.name == "message":
            messages.append(tag)
        elif tag.name == "pledge":
            pledges.append(tag)
    if is_unclosed:
        raise Unreadable("Close each <message> with </message> before the next one begins.")
    if not (messages or _PASS.search(prose)):
        raise Unreadable('Put what you say in <message to="NAME"></message>, or reply <pass/>.')
    if pledges and len(messages) != 1:
        raise Unreadable("Put each <pledge> inside the <message> that carries it.")
    said = {}
    for tag in messages:
        is_plain = len(listeners) == 1 and not tag.attributes
        name = listeners[0] if is_plain else _named_in(tag, _ADDRESS_WORDS, listeners)
        if name in said:
            raise Unreadable(f"It holds two messages to {name}. Write one at most to each player.")
        if SPECIAL_TOKEN.search(tag.content):
            raise Unreadable("Its message holds a special token.")
        said[name] = _message(tag.content, pledges, name, ())
    return said, _PASS.sub("", prose)


def _structured_turn(fields: dict[str, Any], request: Request) -> dict[str, Reply]:
    listeners, given = request.listeners, fields.get("messages")
    if given is None and len(listeners) == 1 and "message" in fields:
        return {listeners[0]: _from_fields(fields, listeners[0], ())}
    if not isinstance(given, dict):
        raise Unreadable('Its "messages" must be an object, with a key for each listener.')
    names = {name.casefold(): name for name in request.view.players if name != request.view.me}
    said = {}
    for key, message in given.items():
        if (name := names.get(key.strip().casefold())) is None:
            raise Unreadable(f"You cannot write to {excerpt(key)}, only to {', '.join(listeners)}.")
        # The schema keeps a key for a player who has left, and its words go nowhere.
        if message is not None and name in listeners:
            parts = message if isinstance(message, dict) else {"text": message}
            if not isinstance(parts.get("text"), str):
                raise Unreadable(f'The "text" for {name} must be text.')
            said[name] = _from_fields({**parts, "message": parts["text"]}, name, ())
    return said


def read_message(
    answer: Answer, listener: str | None, keys: Sequence[str] = (), bare: bool = False
) -> Reply:
    """The message for `listener` (None is everyone), its pledge, and the attachments in `keys`."""
    if answer.fields is not None:
        return _from_fields(answer.fields, listener, keys)
    # Even a tag that is never closed, or is inside another, marks words as someone else's.
    found = list(_MESSAGE_TAG.finditer(answer.text))
    for each in found:
        _require_addressed(each[1], listener)
    if not all(map(is_named, found)):
        tags, prose = answer.tags((*_TAGS, *keys))
        words = _only([tag.content for tag in tags if tag.name == "message"], "message")
    else:
        tags, prose = [], ""
        words = answer.text if bare and not answer.starts_as_object else None
    if words is None:
        if answer.starts_as_object:
            parse_json(answer.text)  # raises the more exact reason
        raise Unreadable("Put what you say in <message></message>.")
    if SPECIAL_TOKEN.search(words):
        raise Unreadable("Its message holds a special token.")
    return changed(_message(words, tags, listener, keys), reasoning=prose)


def _from_fields(fields: dict[str, Any], listener: str | None, keys: Sequence[str]) -> Reply:
    """A structured reply, whose "message" field stands for the tag."""
    if not isinstance(words := fields.get("message"), str):
        raise Unreadable('Its "message" must be text.')
    for key in _ADDRESS_WORDS:
        _require_addressed(str(fields.get(key) or ""), listener)
    inner = Answer.read(words)
    said = read_message(inner, listener, keys, bare=True)
    given = {key: fields.get(key.casefold()) for key in ("pledge", *keys)}
    given = {key: _attached(key, value) for key, value in given.items() if value is not None}
    return Reply(
        text=said.text,
        pledge=given.pop("pledge", said.pledge),
        data=said.data and {**said.data, **given},
        reasoning=joined([*inner.thoughts, said.reasoning]),
    )


def _message(words: str, beside: list[Tag], listener: str | None, keys: Sequence[str]) -> Reply:
    """Takes the pledge and attachments from inside the words and from the tags beside them."""
    names = ("pledge", *keys)
    inside, words = split_tags(words, names) if "<" in words else ([], words)
    given = dict.fromkeys(names)
    for name in names if inside or beside else ():
        tags = [tag for tag in inside + beside if tag.name == name.lower()]
        for tag in tags:
            _require_addressed(tag.attributes, listener)
        given[name] = _only([_attached(name, tag.content) for tag in tags], name)
    words = "" if _PASS.fullmatch(words := words.strip()) else words
    return Reply(text=words, pledge=given.pop("pledge"), data=given or None)


def _attached(key: str, value: object) -> object:
    """The JSON of a pledge or an attachment. An unreadable pledge is no pledge."""
    if not isinstance(value, str):
        return value
    try:
        return None if value.strip().casefold() in ("", "null", "none") else parse_json(value)
    except Unreadable as error:
        if key == "pledge":
            return None
        raise Unreadable(f"In {key}: {error}") from None


def _require_addressed(attributes: str, listener: str | None) -> None:
    """Raises unless a tag's attributes name no one, or only those who will read it."""
    if not attributes:
        return
    allowed = {*_ADDRESS_WORDS, "everyone", "all", (listener or "").casefold()}
    if not allowed.issuperset(re.findall(r"[^\W_]+", _SENDER.sub("", attributes).casefold())):
        raise Unreadable(
            f"This message goes to {listener or 'everyone'}, but part of it is marked "
            f"{excerpt(attributes.strip())}. Write one message, to {listener or 'everyone'}."
        )
