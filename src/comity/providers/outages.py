"""How a call fails: with a `Retry`, or with an error that breaks off its match unrated."""

from comity.providers.call import Call, Failure

# How many of a call's retries one failure uses up. Being asked to wait is hardly a fault, and
# a failure that is slow or paid for is not worth many repeats.
PATIENT, COSTLY = 0.25, 3.0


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


class Unpriced(Exception):
    """The budget has no price for an agent's model, and the reply to a probe may bring one."""


class Retry(Exception):
    """Raised by an attempt that may be made again. The arguments are those of `Failure`.

    `outage` is what is raised in its place when the retries are used up. `backoff` multiplies the
    wait before the next attempt.
    """

    def __init__(
        self,
        reason: str,
        *,
        billed: bool = True,
        pause: float = 0,
        call: Call | None = None,
        weight: float = 1,
        backoff: float = 1,
        needs_room: bool = False,
        outage: type[Outage] = Outage,
    ) -> None:
        super().__init__(reason)
        self.outage, self.backoff = outage, backoff
        self.failure = Failure(reason, billed, pause, call, needs_room=needs_room)
        self.weight = PATIENT if pause else weight


def too_slow(timeout: float) -> str:
    return f"no reply within its timeout of {timeout:g} s"
