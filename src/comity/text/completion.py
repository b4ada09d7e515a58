"""A model's raw output, and the way from it to an answer."""

from dataclasses import dataclass
from functools import lru_cache

from comity.safe_text import storable
from comity.text.answer import Answer
from comity.text.first_reader import FirstAnswer
from comity.text.unreadable import CutOff, Unreadable, Unsafe

MAX_REPLY_CHARS = 500_000
MAX_REMEMBERED_CHARS = 12_000


@dataclass(frozen=True, slots=True)
class Completion:
    """What a player wrote. `reasoning` is a provider's separate field for it."""

    text: str
    reasoning: str = ""
    truncated: bool = False
    # The provider withheld the text, because it did not fit the JSON schema.
    malformed: bool = False
    # It was journalled in format 1, and the match has gone on from how it was read then.
    from_first_release: bool = False


@lru_cache(maxsize=1)  # each reply is remembered, and then read
def answer_of(completion: Completion) -> Answer:
    """Raises `Unreadable` rather than guess at, or pass on, words that may be private."""
    if len(completion.text) > MAX_REPLY_CHARS:
        raise Unreadable(f"It is over the limit of {MAX_REPLY_CHARS} characters.")
    if completion.truncated:
        # Even with no tag in sight, this may be the first part of a thought.
        raise CutOff
    if completion.malformed:
        raise Unsafe("It was not the JSON that was asked for.")
    reader = FirstAnswer if completion.from_first_release else Answer
    return reader.read(completion.text.strip(), completion.reasoning)


def remembered(completion: Completion) -> str:
    """A reply as it stands in the seat's later prompts. Some providers refuse an empty one.

    Its own <reasoning> stays, as the seat's memory of its plans.
    """
    try:
        return storable(answer_of(completion).kept, MAX_REMEMBERED_CHARS) or "(nothing)"
    except Unreadable as error:
        return "(cut off)" if isinstance(error, CutOff) else "(unreadable)"
