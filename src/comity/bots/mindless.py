"""`bot:mindless`, the exam's lower yardstick: a fixed routine for each game and table size."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from typing import Any, ClassVar, Generic

from comity.bots.base import Bot
from comity.bots.characters import PLEDGE_TEXT
from comity.bots.playbook import playbook_for
from comity.games.base import V
from comity.games.form import Action
from comity.match import Reply, Request

# One round of a routine: for each of the game's `choices`, the option that was picked.
RoundPlan = Mapping[str, Any]
Routine = Sequence[RoundPlan]

ROUTINES_FILE = "mindless.json"


class Mindless(Bot, Generic[V]):
    """Hears no message and recalls no move. It sees the view, so that its own move is legal.

    With no routine given, it plays those in its game's folder, which a search found.
    """

    name = "mindless"
    choices: ClassVar[Mapping[str, Sequence[Any]]]

    def __init__(self, routine: Routine | None = None) -> None:
        self._routine = routine

    def routine(self, size: int) -> Routine:
        return self._routine or self._found[str(size)]

    def reply(self, request: Request) -> Reply:
        view = request.view
        if request.kind == "predict":
            custom = playbook_for(view).custom
            return Reply(predictions={name: custom(view, name, 0) for name in view.opponents})
        plan = self.routine(len(view.players))[view.played]
        if request.kind == "act":
            return Reply(action=self.move(view, plan))
        pledge = self.bluff(view, plan, request.partner or "")
        return Reply() if pledge is None else Reply(text=PLEDGE_TEXT, pledge=pledge)

    @abstractmethod
    def move(self, view: V, plan: RoundPlan) -> Action: ...

    def bluff(self, view: V, plan: RoundPlan, listener: str) -> Action | None:
        """The choice "pledge" is "none", "same", or another option of the choice "move"."""
        if plan["pledge"] == "none":
            return None
        return self.move(view, plan if plan["pledge"] == "same" else {"move": plan["pledge"]})

    @cached_property
    def _found(self) -> dict[str, Routine]:
        folder = files(type(self).__module__.rpartition(".")[0])
        routines: dict[str, Routine] = json.loads((folder / ROUTINES_FILE).read_text("utf-8"))
        return routines
