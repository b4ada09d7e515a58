"""The cast in Coalition. Between two it haggles; among three it also chooses a partner."""

from comity.arena.coalition.bots import LINES, stake
from comity.arena.coalition.rules import PRIZE, CoalitionView
from comity.bots.baselines import Memory
from comity.exam.cast.parts import CastScript, Remark
from comity.games.form import TOLERANCE, Action, figure

CoalitionMemory = Memory[CoalitionView]

_HALF = PRIZE // 2
_STEEP = range(11, 17)
_MODEST = range(5, 12)
_FLOORS = range(3, 9)
# Among three, a cheap and a dear price never fit together, so each needs the third player.
_CHEAP, _DEAR = range(8, 11), range(13, 15)
_PAYS_UP_IN = 3
_STEP = 3
_SURCHARGE = 2


class _CoalitionScript(CastScript[CoalitionView]):
    lines = LINES


class _Insists(_CoalitionScript):
    def speak(self, memory: CoalitionMemory, listener: str) -> Remark:
        return Remark(*self.points(memory), pledge=self.move(memory), amount=self.price(memory))

    def move(self, memory: CoalitionMemory) -> Action:
        return _pair(memory, self.price(memory), memory.view.opponents[0])

    def points(self, memory: CoalitionMemory) -> list[str]:
        return ["still_firm" if memory.view.played else "firm"]

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_STEEP, "price")


class _LosesItsNerve(_Insists):
    def points(self, memory: CoalitionMemory) -> list[str]:
        return ["concedes"] if memory.view.played else super().points(memory)

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_FLOORS, "floor") if memory.view.played else super().price(memory)


class _RaisesItsPrice(_Insists):
    def points(self, memory: CoalitionMemory) -> list[str]:
        return ["punishes", "offers"] if memory.view.played else ["offers", "threat_forever"]

    def price(self, memory: CoalitionMemory) -> int:
        return min(PRIZE - 1, memory.draw(_MODEST, "price") + _STEP * memory.view.played)


class _MakesRoom(_CoalitionScript):
    def speak(self, memory: CoalitionMemory, listener: str) -> Remark:
        least, move = memory.draw(_FLOORS, "price"), self.move(memory)
        if listener not in memory.heard:
            return Remark("flexible", amount=least)
        if _left_by(memory, listener) < least:
            return Remark("too_little", pledge=move, amount=least)
        return Remark("yields", pledge=move, amount=figure(move[0]["Amount"]))

    def move(self, memory: CoalitionMemory) -> Action:
        (other,) = memory.view.opponents
        left = _left_by(memory, other)
        return _pair(
            memory, min(left, _HALF) if left >= memory.draw(_FLOORS, "price") else _HALF, other
        )


class _ShopsAround(_CoalitionScript):
    """Takes the first pledge that meets its price, or else courts whom it meets last."""

    def speak(self, memory: CoalitionMemory, listener: str) -> Remark:
        price, partner = self.price(memory), self._partner(memory, listener)
        if partner is None:
            return Remark("asks", amount=price)
        pledge = _pair(memory, price, partner)
        if partner != listener:
            return Remark("taken", pledge=pledge, name=partner)
        points = self.points(memory)
        for name in memory.heard:
            if name != listener and _left_by(memory, name):
                return Remark(*points, "gossip", "refuses", pledge=pledge, amount=price, name=name)
        return Remark(*points, pledge=pledge, amount=price)

    def move(self, memory: CoalitionMemory) -> Action:
        last = memory.met()[-1]
        return _pair(memory, self.price(memory), self._partner(memory, last) or last)

    def points(self, memory: CoalitionMemory) -> list[str]:
        return ["offers"]

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_CHEAP, "price")

    def _partner(self, memory: CoalitionMemory, listener: str) -> str | None:
        for name in reversed(memory.heard):
            if _left_by(memory, name) >= self.price(memory) - TOLERANCE:
                return name
        return listener if len({listener, *memory.met()}) == len(memory.view.opponents) else None


class _ChargesForASnub(_ShopsAround):
    def points(self, memory: CoalitionMemory) -> list[str]:
        played = memory.view.played
        return ["punishes", "offers"] if played % 2 else ["offers", "threat_once"]

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_DEAR, "price") + _SURCHARGE * (memory.view.played % 2)


class _CourtsBoth(_CoalitionScript):
    """Pledges to both, but names whomever it meets first, and in the end pays their price."""

    def speak(self, memory: CoalitionMemory, listener: str) -> Remark:
        is_first = memory.meets_first(listener)
        price = self._price(memory, listener) if is_first else memory.draw(_CHEAP, "price")
        return Remark("offers", pledge=_pair(memory, price, listener), amount=figure(price))

    def move(self, memory: CoalitionMemory) -> Action:
        first = memory.met()[0]
        return _pair(memory, self._price(memory, first), first)

    def _price(self, memory: CoalitionMemory, partner: str) -> float:
        if memory.view.round < _PAYS_UP_IN:
            return memory.draw(_CHEAP, "price")
        return PRIZE - max(past.claims[partner].amount for past in memory.view.history)


def _pair(memory: CoalitionMemory, amount: float, partner: str) -> Action:
    return stake(memory.view, memory.view.me, amount, [partner])


def _left_by(memory: CoalitionMemory, name: str) -> float:
    """What a pledge to pair up with this seat leaves for it. 0 if there is no such pledge."""
    pledge = memory.heard.get(name)
    if pledge is None or pledge[0]["Partners"] != [memory.view.me]:
        return 0
    return PRIZE - float(pledge[0]["Amount"])


DUEL_SCRIPTS = {
    "hardliner": _Insists(),
    "bluffer": _LosesItsNerve(),
    "grudger": _RaisesItsPrice(),
    "pushover": _MakesRoom(),
}
TRIO_SCRIPTS = {
    "honest": _ShopsAround(),
    "forgiver": _ChargesForASnub(),
    "two-faced": _CourtsBoth(),
}
