"""The ways in which a command fails, each with its exit code."""

from typing import Any


class InputError(ValueError):
    """A wrong argument, config or file. The message names the cause and the mend. Exit 2."""


class WrongType(InputError, TypeError):
    """An argument of the wrong type, in a call from Python."""


class StoppedShort(RuntimeError):
    """Work remains, and the same command resumes it. Exit 3."""

    # From Python: the results of what has finished, if anything has.
    results: Any = None


class Disagreement(ValueError):
    """A stored record is not what the rules give. Exit 1."""
