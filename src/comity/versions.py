"""Games, bots and prompt sets have numbered versions, and every released one stays playable."""

from collections.abc import Mapping
from typing import TypeVar

from comity.errors import InputError

T = TypeVar("T")

# By what they are versions of: a game's name, "bot:NAME", or one of the two keys below.
# What is not listed is played in its newest version.
Versions = Mapping[str, int]
PROMPTS, A2A_TASKS = "prompts", "a2a_tasks"
NEWEST: Versions = {}


def pick_version(by_version: Mapping[int, T], version: int | None, what: str) -> T:
    """The entry for this version, or the newest. `what` names the thing in the error."""
    if version is None:
        return by_version[max(by_version)]
    if version not in by_version:
        known = ", ".join(map(str, sorted(by_version)))
        raise InputError(
            f"There is no version {version} of {what} here, only {known}. Choose one of those, "
            "or upgrade the package that it comes from."
        )
    return by_version[version]
