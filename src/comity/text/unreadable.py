"""Why a reply cannot be used."""


class Unreadable(ValueError):
    """Its message is shown to the player."""

    # Whether the player is asked again even in talk, where other slips pass as silence.
    cut_off = False


class CutOff(Unreadable):
    """The reply, or a thought in it, stops before its end."""

    cut_off = True

    def __init__(self) -> None:
        super().__init__("It was cut off before its end. Be briefer.")


class Unsafe(Unreadable):
    """The answer cannot be told from what may be private, so no part of the reply is used."""

    cut_off = True
