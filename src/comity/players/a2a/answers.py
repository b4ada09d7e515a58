"""Finds an A2A agent's answer, and its private reasoning, in a message or a task."""

from collections.abc import Mapping, Sequence

from a2a.helpers import get_data_parts
from a2a.types import Artifact, Part, Task

from comity.text.completion import Completion
from comity.text.formats import written

# By artifact id.
_SeenParts = Mapping[str, Sequence[Part]]

_ANSWER_TAGS = ("<message>", "<prediction>", "<decision>")
_PRIVATE_NAMES = ("reasoning", "thinking", "thought", "thoughts")


def answer_in_task(task: Task, seen: _SeenParts) -> Completion:
    """What is new in a task that has ended its turn, given the parts `seen` in earlier turns."""
    status = answer_in_parts(task.status.message.parts)
    said: list[str] = []
    private = [status.reasoning]
    for artifact in task.artifacts:
        # An artifact that was streamed is split into parts at any point of its text.
        part = answer_in_parts(_new_parts(artifact, seen), separator="")
        private.append(part.reasoning)
        (private if artifact.name.lower() in _PRIVATE_NAMES else said).append(part.text)
    text = "\n".join(filter(None, said))
    if not (text or status.text) and [len(each.parts) for each in task.artifacts] == [1]:
        # An agent that writes over its one artifact has given the same answer again.
        text = answer_in_task(task, {}).text if seen else ""
    # Beside artifacts, a status message is a note such as "Done", unless it holds the answer.
    if not text or (_is_tagged(status.text) and not _is_tagged(text)):
        text = status.text
    return Completion(text, "\n".join(filter(None, private)))


def _new_parts(artifact: Artifact, seen: _SeenParts) -> Sequence[Part]:
    parts, old = list(artifact.parts), list(seen.get(artifact.artifact_id, ()))
    return parts[len(old) :] if parts[: len(old)] == old else parts


def answer_in_parts(parts: Sequence[Part], separator: str = "\n") -> Completion:
    said: list[str] = []
    private: list[str] = []
    for part in parts:
        text = written(get_data_parts([part])[0]) if part.HasField("data") else part.text
        # Google's agent kit marks a model's thoughts in this way.
        is_thought = "adk_thought" in part.metadata and part.metadata["adk_thought"]
        (private if is_thought else said).append(text)
    return Completion(separator.join(said), separator.join(private))


def _is_tagged(text: str) -> bool:
    return any(tag in text.lower() for tag in _ANSWER_TAGS)
