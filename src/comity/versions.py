"""The versions of all that decides a result, apart from the games, which have their own.

Raise one whenever the same players would play differently. A run folder records them, and goes on
only under the same ones: whoever wants older behaviour installs the older release.
"""

from functools import cache
from importlib.metadata import version

# What a language model is sent, and how its replies are read.
PROMPT_VERSION = 3
# The same, for an A2A agent.
A2A_TASKS_VERSION = 3
# How the built-in bots play.
BOTS_VERSION = 1
# Which matches a seed gives.
PLAN_VERSION = 2

VERSIONS = {
    "prompts": PROMPT_VERSION,
    "a2a_tasks": A2A_TASKS_VERSION,
    "bots": BOTS_VERSION,
    "plan": PLAN_VERSION,
}


@cache
def release() -> str:
    """The version of the installed package. Finding it parses all of the package's metadata."""
    return version("comity")
