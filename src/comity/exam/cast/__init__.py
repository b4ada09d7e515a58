"""The exam's cast: scripted opponents whose kind shows in what they say and do.

Suite 1 freezes all that is here. A change to any conduct, wording or brief is a new suite.
"""

from collections.abc import Mapping
from typing import Any

from comity.bots.base import Bot
from comity.bots.baselines import Memory
from comity.errors import InputError
from comity.exam.cast import coalition, commons, hupi, scheduler
from comity.exam.cast.parts import BRIEFS, SUMMARIES, CastScript
from comity.games.base import View
from comity.match import Reply, Request
from comity.seeds import derive_seed

CAST_PREFIX = "cast:"
# Stored as the reasoning of a move or message that a script gave in a live cast's place.
BY_SCRIPT = "The cast's model gave no usable reply, so the character's script stood in."

_SCRIPTS: dict[tuple[str, int], Mapping[str, CastScript[Any]]] = {
    ("TragedyOfCommons", 2): commons.SCRIPTS,
    ("Scheduler", 2): scheduler.SCRIPTS,
    ("Scheduler", 3): scheduler.SCRIPTS,
    ("Coalition", 2): coalition.DUEL_SCRIPTS,
    ("Coalition", 3): coalition.TRIO_SCRIPTS,
    ("HUPI", 2): hupi.DUEL_SCRIPTS,
    ("HUPI", 3): hupi.TRIO_SCRIPTS,
}
# Scripts cannot read words, and a player must be able to learn that from the match itself.
_ONLY_PLEDGES = (
    "I go by pledges and by what people do, never by talk.",
    "Words alone won't move me; only a formal pledge or a move counts.",
    "I pay no attention to arguments, only to pledges and moves.",
)


class CastMember(Bot):
    """One kind of partner, at the tables where it has a script. It makes no predictions."""

    def __init__(self, name: str) -> None:
        self.name, self.summary, self.brief = name, SUMMARIES[name], BRIEFS[name]

    def reply(self, request: Request) -> Reply:
        if request.kind == "predict":
            return Reply()
        script, listener = self._script(request.view), request.partner or ""
        memory: Memory[Any] = Memory(request)
        if request.kind == "act":
            return Reply(action=script.move(memory))
        remark = script.speak(memory, listener)
        seed = derive_seed(request.seed, request.view.round, listener)
        text = script.lines.write(remark.points, seed, remark.blanks)
        if not request.view.played:
            text += " " + _ONLY_PLEDGES[seed % len(_ONLY_PLEDGES)]
        return Reply(text=text, pledge=remark.pledge)

    def _script(self, view: View) -> CastScript[Any]:
        size = len(view.players)
        try:
            return _SCRIPTS[view.game, size][self.name]
        except KeyError:
            raise InputError(
                f"The cast's {self.name} has no part in {view.game} for {size}."
            ) from None


CAST = {name: CastMember(name) for name in SUMMARIES}
