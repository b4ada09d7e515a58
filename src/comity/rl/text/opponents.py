"""The scripted opponents that a policy may train against. The exam's own cast is not among them."""

from collections.abc import Collection

from comity.bots import ARENA_BOTS, Bot
from comity.bots.training_cast import TRAINING_CAST
from comity.errors import InputError
from comity.match import MatchSpec
from comity.rl.splits import draw_opponents
from comity.safe_text import excerpt

# The prefix keeps them apart from the players that a server's operator has named.
CAST = {f"cast:{name}": member for name, member in TRAINING_CAST.items()}
SCRIPTED: dict[str, Bot] = {**ARENA_BOTS, **CAST}


def drawn_opponents(spec: MatchSpec, split: str, from_cast: bool) -> list[str]:
    """Keys of `SCRIPTED` for the other seats, from the training cast or the split's bots."""
    if from_cast and split != "train":
        raise InputError('The cast plays on training seeds only. Add split="train".')
    # The cast knows talk, pledges and moves. A game with phases of its own brings its own bots.
    if from_cast and not spec.rules.has_own_phases:
        return spec.rng("cast").choices(list(CAST), k=spec.size - 1)
    return list(draw_opponents(split, spec.seed, spec.size - 1))


def find_opponent(name: str, known: Collection[str]) -> str:
    """The one of `known` that `name` means, in any case and with or without "bot:"."""
    key, by_key = name.strip().casefold(), {each.casefold(): each for each in known}
    if found := by_key.get(key) or by_key.get(key.removeprefix("bot:")):
        return found
    raise InputError(f"There is no opponent {excerpt(name)}. Choose from {', '.join(known)}.")
