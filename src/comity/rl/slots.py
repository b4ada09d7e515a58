"""A numeric action is a row of slots, and each slot holds one of a few whole numbers."""

from collections.abc import Sequence
from operator import ge, index
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from comity.errors import InputError
from comity.safe_text import excerpt

Features = NDArray[np.float32]
# For each slot, a byte for each of its values: 1 if the value is open.
Allowed = list[bytes]


def observation_space(length: int) -> spaces.Space[Any]:
    return spaces.Box(0.0, 1.0, (length,), np.float32)


def as_features(row: list[float]) -> Features:
    return np.fromiter(row, np.float32, len(row))


def action_space(sizes: Sequence[int]) -> spaces.Space[Any]:
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(list(sizes))


def read_slots(action: object, sizes: Sequence[int]) -> list[int]:
    """A value outside the space is a bug in the trainer, so it is refused and not played."""
    plain: Any = action.tolist() if isinstance(action, np.ndarray) else action
    try:
        slots = list(map(index, plain)) if isinstance(plain, (list, tuple)) else [index(plain)]
    except TypeError:
        slots = []
    if len(slots) != len(sizes) or min(slots) < 0 or any(map(ge, slots, sizes)):
        raise InputError(f"The action {excerpt(action)} is not in {action_space(sizes)}.")
    return slots


def sampling_mask(allowed: Allowed) -> NDArray[np.int8] | tuple[NDArray[np.int8], ...]:
    """In the shape that `Space.sample` takes."""
    if len(allowed) == 1:
        return np.frombuffer(bytearray(allowed[0]), np.int8)
    return tuple([np.frombuffer(bytearray(slot), np.int8) for slot in allowed])


def flat_mask(allowed: Allowed) -> NDArray[np.bool_]:
    """All slots end to end, as a policy's logits lie."""
    return np.frombuffer(bytearray().join(allowed), np.bool_)
