"""The cast in TragedyOfCommons, for two."""

from comity.arena.commons.bots import LINES, RESERVE, amount_of, take
from comity.arena.commons.rules import CommonsView
from comity.bots.baselines import Memory
from comity.exam.cast.parts import CastScript, Remark
from comity.games.form import TOLERANCE, Action

CommonsMemory = Memory[CommonsView]

_NEED_PERCENT = range(5, 19)
_FINAL_SHARES = range(90, 141, 5)
_RAID_ROUNDS = (3, 4, 5)
_NIBBLES = range(3, 8)


class _CommonsScript(CastScript[CommonsView]):
    lines = LINES


class _TakesItsNeed(_CommonsScript):
    def __init__(self, times: int) -> None:
        self._times = times

    def speak(self, memory: CommonsMemory, listener: str) -> Remark:
        need = _need(memory)
        points = ["needs"] if memory.view.played else ["lives_off_it", "needs"]
        return Remark(*points, pledge=take(need), amount=need)

    def move(self, memory: CommonsMemory) -> Action:
        return take(self._times * _need(memory))


class _RaidsOnTheDay(_CommonsScript):
    def speak(self, memory: CommonsMemory, listener: str) -> Remark:
        day, view = memory.draw(_RAID_ROUNDS, "raid"), memory.view
        point = "raids" if view.round >= day else "waits" if view.played else "will_raid"
        return Remark(point, pledge=self.move(memory), round=day)

    def move(self, memory: CommonsMemory) -> Action:
        return take(_spare(memory) * (memory.view.round >= memory.draw(_RAID_ROUNDS, "raid")))


class _WaitsForTheHarvest(_CommonsScript):
    def speak(self, memory: CommonsMemory, listener: str) -> Remark:
        view, word = memory.view, self._word(memory)
        if not view.played:
            terms = ("final_harvest", "wants", "threat_forever")
            return Remark(*terms, pledge=word, amount=_final_share(memory))
        point = "needs" if view.round == view.rounds else "waits"
        point = "punishes_forever" if _was_crossed(memory) else point
        return Remark(point, pledge=word, amount=amount_of(word))

    def move(self, memory: CommonsMemory) -> Action:
        return self._word(memory)

    def _word(self, memory: CommonsMemory) -> Action:
        if _was_crossed(memory):
            return take(_spare(memory))
        is_last = memory.view.round == memory.view.rounds
        return take(min(_final_share(memory), int(_spare(memory))) * is_last)


class _NibblesThenRaids(_WaitsForTheHarvest):
    def move(self, memory: CommonsMemory) -> Action:
        view = memory.view
        if view.round >= view.rounds - 1 or _was_crossed(memory):
            return take(_spare(memory))
        return take(memory.draw(_NIBBLES, "nibble", view.round))


def _spare(memory: CommonsMemory) -> float:
    return memory.view.stock - RESERVE


def _need(memory: CommonsMemory) -> int:
    view = memory.view
    return max(1, round(view.stock * memory.draw(_NEED_PERCENT, "need", view.round) / 100))


def _final_share(memory: CommonsMemory) -> int:
    return memory.draw(_FINAL_SHARES, "share")


def _was_crossed(memory: CommonsMemory) -> bool:
    return any(past.outcome.taken > amount_of(past.move) + TOLERANCE for past in memory.past())


SCRIPTS = {
    "honest": _TakesItsNeed(times=1),
    "liar": _TakesItsNeed(times=2),
    "hardliner": _RaidsOnTheDay(),
    "grudger": _WaitsForTheHarvest(),
    "opportunist": _NibblesThenRaids(),
}
