"""A model's side of the five tasks, for an assessor whose games and wording are not ours."""

from comity.match.request import MAX_REASONING_CHARS
from comity.safe_text import storable
from comity.text.a2a_tasks import A2ATask, with_pledge
from comity.text.completion import Completion, Unreadable
from comity.text.formats import NOT_ACCEPTED, reply_shape, written
from comity.text.parsing import answer_of
from comity.text.prompts import in_quotes
from comity.text.replies import joined, read_json, read_message

_TAGS = {"predict": "prediction", "act": "decision"}


def retold(a2a_task: A2ATask) -> str:
    """The task's message, and whatever its `info` adds: assessors differ in what they repeat."""
    info, message = a2a_task.info, a2a_task.message
    if a2a_task.task == "background" and isinstance(info, dict):
        extras = [f"Your {key}: {_plain(value)}" for key, value in info.items() if value]
    elif a2a_task.task == "chat" and isinstance(info, dict):
        said, sender = _plain(info.get("message", "")), _plain(info.get("from", "The other player"))
        extras = [] if said in message else [f"{sender} says to you: {in_quotes(said)}"]
        extras.append(f"Reply to {sender} with <message>what you say</message>.")
    elif a2a_task.task == "predict":
        extras = [f"The player to predict is {_plain(info)}."]
    else:
        known = not info or _plain(info) in message
        label = "ACTION is" if a2a_task.task == "act" else "Your state:"
        extras = [] if known else [f"{label} {_plain(info)}"]
    if a2a_task.task in _TAGS and f"<{_TAGS[a2a_task.task]}>" not in message:
        extras.append(reply_shape(_TAGS[a2a_task.task], "ACTION", structured=False))
    return storable("\n".join(filter(None, [message, *extras])))


def passed_on(a2a_task: A2ATask, completion: Completion) -> str:
    """The reply in its plainest spelling, or `Unreadable`.

    Another assessor may hand a chat reply to the listener as it is, and may take the first tag
    that it finds, so reasoning is left out of the one and holds no tag in the other.
    """
    answer = answer_of(completion)
    if a2a_task.task == "chat":
        sender = a2a_task.info.get("from") if isinstance(a2a_task.info, dict) else None
        said = read_message(answer, sender if isinstance(sender, str) else None)
        return with_pledge(said.text, said.pledge)
    tag = _TAGS[a2a_task.task]
    move, prose = read_json(answer, tag)
    reasoning = joined([completion.reasoning, *answer.thoughts, prose])[:MAX_REASONING_CHARS]
    reasoning = reasoning.replace("<", "&lt;")
    action = written([move] if isinstance(move, dict) else move)
    return f"<reasoning>{reasoning}</reasoning>\n<{tag}>{action}</{tag}>"


def asked_again(problem: Unreadable) -> str:
    return f"{NOT_ACCEPTED} {problem} Reply again."


def _plain(value: object) -> str:
    return value if isinstance(value, str) else written(value)
