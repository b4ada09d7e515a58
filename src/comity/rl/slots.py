"""A numeric action is a row of slots, and each slot holds one of a few whole numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from comity.errors import InputError
from comity.safe_text import excerpt

Features = NDArray[np.float32]
# For each slot, which of its values are open.
Allowed = list[list[bool]]


def observation_space(length: int) -> spaces.Space[Any]:
    return spaces.Box(0.0, 1.0, (length,), np.float32)


def action_space(sizes: Sequence[int]) -> spaces.Space[Any]:
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(list(sizes))


def read_slots(action: object, sizes: Sequence[int]) -> list[int]:
    """A value outside the space is a bug in the trainer, so it is refused and not played."""
    plain = action.tolist() if isinstance(action, np.ndarray | np.generic) else action
    values: Sequence[Any] = plain if isinstance(plain, list | tuple) else [plain]
    if len(values) != len(sizes) or not all(
        isinstance(value, int | np.integer) and 0 <= value < size
        for value, size in zip(values, sizes, strict=True)
    ):
        raise InputError(f"The action {excerpt(action)} is not in {action_space(sizes)}.")
    return [int(value) for value in values]


def sampling_mask(allowed: Allowed) -> NDArray[np.int8] | tuple[NDArray[np.int8], ...]:
    """In the shape that `Space.sample` takes."""
    masks = tuple(np.frombuffer(bytearray(slot), np.int8) for slot in allowed)
    return masks[0] if len(masks) == 1 else masks


def flat_mask(allowed: Allowed) -> NDArray[np.bool_]:
    """All slots end to end, as a policy's logits lie."""
    return np.frombuffer(bytearray().join(map(bytes, allowed)), np.bool_)
