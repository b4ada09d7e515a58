"""The train and test splits, which share no seed and no bot."""

from numbers import Integral
from random import Random

from comity.errors import InputError, no_such
from comity.safe_text import excerpt
from comity.seeds import FIRST_TRAINING_SEED, derive_seed

# Each split has a bot that cooperates and a bot that breaks its word.
OPPONENTS = {
    "train": ("random", "cooperator", "liar"),
    "test": ("reciprocator", "stubborn", "strategist"),
}
SPLITS = tuple(OPPONENTS)


def check_split(split: object) -> str:
    if isinstance(split, str) and split in SPLITS:
        return split
    raise no_such("split", split, SPLITS)


def split_seed(split: str, number: int) -> int:
    """The split's seed with this number. Test seed 7 is plain seed 7."""
    if not isinstance(number, (int, Integral)) or number < 0:
        raise InputError(f"The seed must be a whole number from 0, not {excerpt(number)}.")
    first = FIRST_TRAINING_SEED if check_split(split) == "train" else 0
    return first + int(number) % FIRST_TRAINING_SEED


def draw_bots(split: str, seed: int, count: int) -> tuple[str, ...]:
    """The names of `count` arena bots of the split, for the match with this seed."""
    rng = Random(derive_seed(seed, "opponents"))
    return tuple(rng.choices(OPPONENTS[check_split(split)], k=count))


def next_seed(split: str, number: int | None, previous: int | None) -> int:
    """The seed for a reset. With no number it follows from the previous one, so runs repeat."""
    if number is None:
        number = Random().getrandbits(64) if previous is None else derive_seed(previous, "next")
    return split_seed(split, number)
