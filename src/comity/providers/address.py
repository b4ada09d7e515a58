"""Where a model is served, and how its key is read."""

import os
from dataclasses import dataclass

from comity.errors import InputError


@dataclass(frozen=True)
class Address:
    """Where a model is served, and the variable that holds its key."""

    model: str
    base_url: str
    key_env: str | None
    # It is the provider's own address and key, so variables such as OPENAI_CUSTOM_HEADERS apply.
    is_home: bool = False
    # Azure's dated API, which has other paths than its v1.
    api_version: str | None = None

    def key(self, player: str) -> str | None:
        """Reads the key from the environment, and raises if it is missing or garbled."""
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if not key:
            raise InputError(f"{player} needs a key. Set {self.key_env} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_env} holds characters that no key has. Copy it again.")
        return key
