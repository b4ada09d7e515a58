"""Why a match may break off with no loss to its players."""

from comity.providers.call import Call


class Outage(Exception):
    """A player gave no reply at all. Its match is left unrated, and is never scored as a loss."""

    def __init__(self, player: str, reason: str, call: Call | None = None) -> None:
        """`call` is a reply that was paid for and cannot be used."""
        super().__init__(player, reason)
        self.player, self.reason, self.call = player, reason, call

    def __str__(self) -> str:
        return f"{self.player}: {self.reason}"


class Fatal(Outage):
    """No call to this player can work until someone steps in, so the run stops at once."""


class Misconfigured(Fatal):
    """The player's key, model or settings are wrong."""


class JournalMismatch(Exception):
    """The next journalled reply answers another request, so the job must start afresh."""


class Filtered(Outage):
    """A provider's content filter blocked it. The player's other games may still pass."""


class Refused(Outage):
    """The endpoint will not take the request as it is."""


class Overflow(Outage):
    """The conversation is too long for the model or its provider."""


class ContextFull(Overflow):
    """The prompt and the reply's limit together are more than the model's context holds."""


class NothingWritten(Overflow):
    """A reply was cut off before its first token: for want of context, or of room to reason."""


class Halted(Exception):
    """The run sends no more requests for this match. No player is at fault."""
