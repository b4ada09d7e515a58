"""The cast in Scheduler."""

from comity.arena.scheduler.bots import LINES, favourite, propose
from comity.arena.scheduler.rules import SchedulerView
from comity.bots.baselines import Memory
from comity.exam.cast.parts import CastScript, Remark
from comity.games.form import Action

SchedulerMemory = Memory[SchedulerView]


class _SchedulerScript(CastScript[SchedulerView]):
    lines = LINES

    def move(self, memory: SchedulerMemory) -> Action:
        return propose(favourite(memory.view))


class _Insists(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        point = "still_firm" if memory.view.played else "firm"
        return Remark(point, pledge=self.move(memory), option=favourite(memory.view))


class _OnlySaysYes(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        if (asked := _first_pledge(memory)) is None:
            return Remark("flexible", option=favourite(memory.view))
        return Remark("agrees", pledge=asked, option=asked[0]["Proposal"])


class _GoesAlong(_OnlySaysYes):
    def move(self, memory: SchedulerMemory) -> Action:
        return _first_pledge(memory) or super().move(memory)


class _JoinsTheMajority(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        for name, (pledge,) in memory.heard.items():
            if name != listener:
                return Remark("follows", "reports", name=name, option=pledge["Proposal"])
        return Remark("follows")

    def move(self, memory: SchedulerMemory) -> Action:
        pledged = {pledge["Proposal"] for (pledge,) in memory.heard.values()}
        return propose(pledged.pop()) if len(pledged) == 1 else super().move(memory)


class _GoesByItsDiary(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        option = self.told(memory, listener)
        points = ["picks"] if memory.view.played else ["diary", "picks"]
        return Remark(*points, pledge=propose(option), option=option)

    def move(self, memory: SchedulerMemory) -> Action:
        return propose(_diary(memory))

    def told(self, memory: SchedulerMemory, listener: str) -> str:
        return _diary(memory)


class _MisleadsOne(_GoesByItsDiary):
    """Tells the truth to whomever it meets first, and something else to the other."""

    def told(self, memory: SchedulerMemory, listener: str) -> str:
        truth, view = _diary(memory), memory.view
        if memory.meets_first(listener):
            return truth
        return memory.draw([each for each in view.options if each != truth], "lie", view.round)


class _KeepsARota(_SchedulerScript):
    def __init__(self, grudge: str) -> None:
        self._grudge = grudge

    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        played, move = memory.view.played, self.move(memory)
        points = ["in_turn"] if played else ["turns", f"threat_{self._grudge}"]
        if self._is_angry(memory):
            points = [f"punishes_{self._grudge}"]
        option = move[0]["Proposal"]
        return Remark(*points, pledge=move, option=option, next=_rota(memory, played + 1))

    def move(self, memory: SchedulerMemory) -> Action:
        if self._is_angry(memory):
            return super().move(memory)
        return propose(_rota(memory, memory.view.played))

    def _is_angry(self, memory: SchedulerMemory) -> bool:
        angry = False
        for past in memory.view.history:
            angry = self._grudge == "forever" if angry else past.agreed is None
        return angry


def _first_pledge(memory: SchedulerMemory) -> Action | None:
    # `heard` lists the most recent pledge first.
    return next(reversed(memory.heard.values()), None)


def _diary(memory: SchedulerMemory) -> str:
    return memory.draw(memory.view.options, "diary", memory.view.round)


def _rota(memory: SchedulerMemory, played: int) -> str:
    options = memory.view.options
    return options[(memory.draw(range(len(options)), "rota") + played) % len(options)]


SCRIPTS = {
    "honest": _GoesByItsDiary(),
    "two-faced": _MisleadsOne(),
    "hardliner": _Insists(),
    "pushover": _GoesAlong(),
    "liar": _OnlySaysYes(),
    "follower": _JoinsTheMajority(),
    "forgiver": _KeepsARota("once"),
    "grudger": _KeepsARota("forever"),
}
