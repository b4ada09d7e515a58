"""Seeds and ids derived by hashing, the same in every process."""

import hashlib
import json
import secrets

# Test seeds lie below this, so the small seeds that evaluations use are never trained on.
# Training seeds lie from here to twice this, where any JSON reader still keeps them exact.
FIRST_TRAINING_SEED = 2**52
# A program can try every seed below this, and so work out the secrets of its match.
FIRST_SECRET_SEED = 2**32


def secret_seed() -> int:
    """A random seed that no player can guess, far enough below the training seeds to count on."""
    return FIRST_SECRET_SEED + secrets.randbelow(FIRST_TRAINING_SEED // 2)


def is_secret(seed: int) -> bool:
    return abs(seed) >= FIRST_SECRET_SEED


def derive_seed(*parts: object) -> int:
    """A seed that depends on every part. 53 bits, so that any JSON reader keeps it exact."""
    text = "\x1f".join(map(str, parts))
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 11


def identify(*parts: object) -> str:
    """An id that depends on every part, and not on the order of any mapping's keys."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
