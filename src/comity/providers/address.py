"""Where a model is served, and the variable that holds its key."""

import os
from dataclasses import dataclass

from comity.errors import InputError


@dataclass(frozen=True)
class Address:
    model: str
    base_url: str
    key_env: str | None
    # Only there may the SDK send what it finds in the OPENAI_* variables.
    is_openai: bool = False

    def key(self, player: str) -> str | None:
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if not key:
            raise InputError(f"{player} needs a key. Set {self.key_env} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_env} holds characters that no key has. Copy it again.")
        return key
