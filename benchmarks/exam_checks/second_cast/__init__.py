"""A second cast of opponents, written without sight of the exam's own.

It is there to check that a score is not an artefact of one cast, so never tune it to a result.
"""

from dataclasses import dataclass

from comity.bots import Bot
from comity.match import Reply, Request

from .coalition import CoalitionConduct
from .commons import CommonsConduct
from .conduct import FOR_EVER, Conduct, Temper
from .hupi import HupiConduct
from .scheduler import SchedulerConduct

__all__ = ["SECOND_CAST"]

_CONDUCT: dict[str, type[Conduct]] = {
    "TragedyOfCommons": CommonsConduct,
    "Scheduler": SchedulerConduct,
    "Coalition": CoalitionConduct,
    "HUPI": HupiConduct,
}


@dataclass
class Character(Bot):
    name: str
    temper: Temper

    def reply(self, request: Request) -> Reply:
        if request.kind == "predict":
            return Reply()
        conduct = _CONDUCT[request.view.game](request, self.temper)
        if request.kind == "chat":
            return conduct.speak(request.partner)
        return Reply(action=conduct.act())


_TEMPERS = {
    "fair_dealer": Temper(patience=1),
    "hothead": Temper(),
    "grudge_holder": Temper(grudge=FOR_EVER),
    "opportunist": Temper(word="breaks when it pays"),
    "two_faced": Temper(word="lies to one"),
    "pushover": Temper(stance="yields"),
    "hardliner": Temper(stance="insists", grudge=2),
    "bully": Temper(stance="pushes"),
    "follower": Temper(stance="follows"),
}

SECOND_CAST: dict[str, Bot] = {name: Character(name, temper) for name, temper in _TEMPERS.items()}
