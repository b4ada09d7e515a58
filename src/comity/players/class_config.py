"""The config of a player that Python code gives as a class, and not by its name."""

import json
from functools import cached_property
from typing import Any

from pydantic import Field

from comity.players.config import PlayerConfig
from comity.user_code import agent_fingerprint


class ClassConfig(PlayerConfig):
    """A `py:` player whose class is at hand. It may have been defined in a notebook."""

    agent_class: type = Field(exclude=True)

    @cached_property
    def source(self) -> str:
        return agent_fingerprint(self.agent_class)

    @cached_property
    def identity(self) -> str:
        return json.dumps({"source": self.source, "spec": self.spec})


def with_class(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a `ClassConfig`, from those of a player whose `spec` is a class."""
    cls = settings["spec"]
    return settings | {"spec": f"py:{cls.__module__}:{cls.__name__}", "agent_class": cls}
