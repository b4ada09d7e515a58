"""Independent random streams from one seed, the same in every process."""

import hashlib


def derive_seed(*parts: object) -> int:
    """A seed that depends on every part. 53 bits, so that any JSON reader keeps it exact."""
    text = "\x1f".join(map(str, parts))
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) >> 11
