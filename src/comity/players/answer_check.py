"""Tells a model that slips now and then from one whose set-up lets no answer through."""

from comity.providers.call import Call
from comity.text.thoughts import split_thoughts
from comity.text.unreadable import Unreadable

# Fewer than a move's tries, so that these alone bring about no fallback.
FIRST_CUTS = 2
# An end token, and perhaps a line break: the model chose to say nothing.
_SILENCE_TOKENS = 3


class AnswerCheck:
    """Watches one player's replies. A blank one is its own slip only once it has answered."""

    def __init__(self, cuts: int = FIRST_CUTS) -> None:
        self._cuts_left, self._has_answered = cuts, False
        # The server may have changed since a journalled answer.
        self.answers_now = False

    def fault_in(self, call: Call) -> str | None:
        """Why this new reply must not be played, if its set-up may be to blame."""
        said = call.completion
        if not _is_blank(call):
            self.answers_now = True
            return None
        if said.truncated:
            if self._has_answered or self._cuts_left > 0:
                return None
            return (
                "its replies reach their limit on tokens before any answer, as when reasoning "
                "uses them up. Raise max_tokens, or lower reasoning_effort"
            )
        is_silence = not said.reasoning and (call.output_tokens or 0) <= _SILENCE_TOKENS
        if is_silence and self.answers_now:
            return None
        where = (
            "all that it writes arrives as reasoning (reasoning_content), and no answer does"
            if said.reasoning
            else "its replies count tokens, but have neither content nor reasoning"
        )
        return f"{where}. Check its server's reasoning parser and chat template"

    def note(self, call: Call) -> None:
        """A reply is played, whether new or journalled."""
        if not self._has_answered:
            self._has_answered = not _is_blank(call)
            self._cuts_left -= call.completion.truncated


def _is_blank(call: Call) -> bool:
    text = call.completion.text
    if "refused" in call.settings or "malformed" in call.settings:
        return False
    try:
        return not (split_thoughts(text).public if call.completion.truncated else text.strip())
    except Unreadable:
        return True
