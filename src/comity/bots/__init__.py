"""The arena's bots. `strategies` holds their characters, and each game has a playbook file."""

from comity.bots.characters import (
    Bot,
    Cooperator,
    Liar,
    RandomBot,
    Reciprocator,
    Strategist,
    Stubborn,
)

# Part of a match's identity. Raise it whenever a bot would answer some request differently.
BOTS_VERSION = 1

ARENA_BOTS: dict[str, Bot] = {
    "random": RandomBot(),
    "cooperator": Cooperator(),
    "reciprocator": Reciprocator(),
    "stubborn": Stubborn(),
    "liar": Liar(),
    "strategist": Strategist(),
}

__all__ = ["ARENA_BOTS", "BOTS_VERSION", "Bot"]
