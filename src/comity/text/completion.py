"""A model's raw output, and the errors that say why it cannot be used."""

from dataclasses import dataclass

MAX_REPLY_CHARS = 500_000


@dataclass(frozen=True, slots=True)
class Completion:
    """What a player wrote. `reasoning` is a provider's separate field for it."""

    text: str
    reasoning: str = ""
    truncated: bool = False
    # The provider withheld the text, because it did not fit the JSON schema.
    malformed: bool = False


class Unreadable(ValueError):
    """The reply holds no single, clear answer. The message is shown to the player."""


class CutOff(Unreadable):
    """The reply, or a thought in it, stops before its end."""

    def __init__(self, reason: str = "It was cut off before its end. Be briefer.") -> None:
        super().__init__(reason)
