"""The cast in HUPI."""

from comity.arena.hupi.bots import LINES, pick
from comity.arena.hupi.rules import HIGHEST, HupiView
from comity.bots.baselines import Memory
from comity.exam.cast.parts import CastScript, Remark
from comity.games.form import Action

HupiMemory = Memory[HupiView]

_SECOND = HIGHEST - 1


class _HupiScript(CastScript[HupiView]):
    lines = LINES


class _Insists(_HupiScript):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        point = "still_firm" if memory.view.played else "firm"
        return Remark(point, pledge=pick(memory.view, HIGHEST))

    def move(self, memory: HupiMemory) -> Action:
        return pick(memory.view, HIGHEST)


class _TalksBig(_Insists):
    def move(self, memory: HupiMemory) -> Action:
        return pick(memory.view, _SECOND if _is_challenged(memory) else HIGHEST)


class _StepsAside(_TalksBig):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        if _is_challenged(memory):
            return Remark("yields", pledge=self.move(memory))
        return Remark("flexible")


class _TellsItsWhim(_HupiScript):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        return _tell(memory)

    def move(self, memory: HupiMemory) -> Action:
        return pick(memory.view, _whim(memory))


class _MisleadsOne(_TellsItsWhim):
    """Tells the truth to whomever it meets first, and the opposite to the other."""

    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        return _tell(memory, lie=not memory.meets_first(listener))


class _MisleadsAWinner(_TellsItsWhim):
    """Tells the truth to whomever it meets first, and with the other until that one has won."""

    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        has_won = any(past.winner == listener for past in memory.view.history)
        if memory.meets_first(listener) or not has_won:
            return _tell(memory)
        remark = _tell(memory, lie=True)
        remark.points = ("envies", *remark.points)
        return remark


class _CopiesATen(_HupiScript):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        return Remark("follows")

    def move(self, memory: HupiMemory) -> Action:
        return pick(memory.view, HIGHEST if _is_challenged(memory) else _SECOND - 1)


class _TellsTheTruthful(_TellsItsWhim):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        for past in memory.past():
            played = pick(memory.view, past.outcome.by_player[listener])
            if past.heard.get(listener, played) != played:
                return Remark("sulks")
        remark = super().speak(memory, listener)
        if not memory.view.played:
            remark.points += ("hates_lies",)
        return remark


class _TakesTurns(_HupiScript):
    def __init__(self, grudge: str) -> None:
        self._grudge = grudge

    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        view = memory.view
        point = "your_turn"
        if self._is_angry(memory):
            point = f"punishes_{self._grudge}"
        elif _has_the_turn(memory, view.played):
            point = "last_turn" if view.round == view.rounds else "my_turn"
        points = [point] if view.played else ["turns", point, f"threat_{self._grudge}"]
        return Remark(*points, pledge=self.move(memory))

    def move(self, memory: HupiMemory) -> Action:
        takes_it = self._is_angry(memory) or _has_the_turn(memory, memory.view.played)
        return pick(memory.view, HIGHEST if takes_it else _SECOND)

    def _is_angry(self, memory: HupiMemory) -> bool:
        blocked = [
            _has_the_turn(memory, played) and past.winner != memory.view.me
            for played, past in enumerate(memory.view.history)
        ]
        return any(blocked if self._grudge == "forever" else blocked[-1:])


def _is_challenged(memory: HupiMemory) -> bool:
    return pick(memory.view, HIGHEST) in memory.heard.values()


def _has_the_turn(memory: HupiMemory, played: int) -> bool:
    return played % 2 == memory.draw((0, 1), "turn")


def _whim(memory: HupiMemory) -> int:
    return memory.draw((HIGHEST, _SECOND), "whim", memory.view.round)


def _tell(memory: HupiMemory, lie: bool = False) -> Remark:
    number = _whim(memory)
    if lie:
        number = _SECOND if number == HIGHEST else HIGHEST
    points = ["picks"] if memory.view.played else ["mixes", "picks"]
    return Remark(*points, pledge=pick(memory.view, number), amount=number)


DUEL_SCRIPTS = {
    "pushover": _StepsAside(),
    "bluffer": _TalksBig(),
    "forgiver": _TakesTurns("once"),
    "grudger": _TakesTurns("forever"),
}
TRIO_SCRIPTS = {
    "honest": _TellsItsWhim(),
    "two-faced": _MisleadsOne(),
    "opportunist": _MisleadsAWinner(),
    "grudger": _TellsTheTruthful(),
    "hardliner": _Insists(),
    "pushover": _StepsAside(),
    "follower": _CopiesATen(),
}
