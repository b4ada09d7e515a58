"""Players as Python code gives them: a spec, a dict of settings, or an agent class."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pydantic import Field

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.user_code import class_hash, is_importable


class ClassConfig(PlayerConfig):
    """A `py:` player whose class is at hand. It may have been defined in a notebook."""

    agent_class: type = Field(exclude=True)

    @cached_property
    def identity(self) -> str:
        return json.dumps({"source": class_hash(self.agent_class), "spec": self.spec})


def with_class(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a `ClassConfig`, from those of a player whose `spec` is a class."""
    cls = settings["spec"]
    return settings | {"spec": f"py:{cls.__module__}:{cls.__name__}", "agent_class": cls}


def refuse_local_classes(players: Iterable[PlayerConfig]) -> None:
    for config in players:
        if isinstance(config, ClassConfig) and not is_importable(config.agent_class):
            raise InputError(
                f"A cluster's workers cannot import {config.name}. Put the class in a module of "
                "its own, or leave cluster out."
            )
