"""What each character of the exam's cast says and does, game by game. The suites freeze it all."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic

from comity.arena.coalition.bots import LINES as COALITION_LINES
from comity.arena.coalition.bots import CoalitionMemory, stake
from comity.arena.coalition.rules import PRIZE, CoalitionView
from comity.arena.commons.bots import LINES as COMMONS_LINES
from comity.arena.commons.bots import RESERVE, CommonsMemory, take
from comity.arena.commons.rules import CommonsView
from comity.arena.hupi.bots import LINES as HUPI_LINES
from comity.arena.hupi.bots import HupiMemory, broke_pledge, pick
from comity.arena.hupi.rules import HIGHEST, HupiView
from comity.arena.scheduler.bots import LINES as SCHEDULER_LINES
from comity.arena.scheduler.bots import SchedulerMemory, favourite, option_of, propose
from comity.arena.scheduler.rules import SchedulerView
from comity.bots.base import amount_of
from comity.bots.baselines import Memory, Phrasebook
from comity.games.base import V
from comity.games.form import TOLERANCE, Action, number_text


class Remark:
    """A message before it is worded: the points to make, their blanks, and a pledge."""

    def __init__(self, *points: str, pledge: Action | None = None, **blanks: object) -> None:
        self.points, self.pledge, self.blanks = points, pledge, blanks


class CastScript(ABC, Generic[V]):
    """One character's words and moves in one game. It is not told which seat takes the exam."""

    lines: ClassVar[Phrasebook]

    @abstractmethod
    def speak(self, memory: Memory[V], listener: str) -> Remark: ...

    @abstractmethod
    def move(self, memory: Memory[V]) -> Action: ...


def _firm(memory: Memory[V]) -> str:
    return "still_firm" if memory.view.played else "firm"


# Coalition. Between two the cast haggles, and among three it also chooses a partner.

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
    lines = COALITION_LINES


class _InsistsOnAPrice(_CoalitionScript):
    def speak(self, memory: CoalitionMemory, listener: str) -> Remark:
        return Remark(*self.points(memory), pledge=self.move(memory), amount=self.price(memory))

    def move(self, memory: CoalitionMemory) -> Action:
        return _pair(memory, self.price(memory), memory.view.opponents[0])

    def points(self, memory: CoalitionMemory) -> list[str]:
        return [_firm(memory)]

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_STEEP, "price")


class _LosesItsNerve(_InsistsOnAPrice):
    def points(self, memory: CoalitionMemory) -> list[str]:
        return ["concedes"] if memory.view.played else super().points(memory)

    def price(self, memory: CoalitionMemory) -> int:
        return memory.draw(_FLOORS, "floor") if memory.view.played else super().price(memory)


class _RaisesItsPrice(_InsistsOnAPrice):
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
        return Remark("yields", pledge=move, amount=number_text(amount_of(move)))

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
        return Remark("offers", pledge=_pair(memory, price, listener), amount=number_text(price))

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
    return PRIZE - float(amount_of(pledge))


_COALITION_FOR_TWO = {
    "hardliner": _InsistsOnAPrice(),
    "bluffer": _LosesItsNerve(),
    "grudger": _RaisesItsPrice(),
    "pushover": _MakesRoom(),
}
_COALITION_FOR_THREE = {
    "honest": _ShopsAround(),
    "forgiver": _ChargesForASnub(),
    "two-faced": _CourtsBoth(),
}


# TragedyOfCommons, for two.

_NEED_PERCENT = range(5, 19)
_FINAL_SHARES = range(90, 141, 5)
_RAID_ROUNDS = (3, 4, 5)
_NIBBLES = range(3, 8)


class _CommonsScript(CastScript[CommonsView]):
    lines = COMMONS_LINES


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


_COMMONS = {
    "honest": _TakesItsNeed(times=1),
    "liar": _TakesItsNeed(times=2),
    "hardliner": _RaidsOnTheDay(),
    "grudger": _WaitsForTheHarvest(),
    "opportunist": _NibblesThenRaids(),
}


# HUPI.

_SECOND = HIGHEST - 1


class _HupiScript(CastScript[HupiView]):
    lines = HUPI_LINES


class _InsistsOnTen(_HupiScript):
    def speak(self, memory: HupiMemory, listener: str) -> Remark:
        return Remark(_firm(memory), pledge=pick(memory.view, HIGHEST))

    def move(self, memory: HupiMemory) -> Action:
        return pick(memory.view, HIGHEST)


class _TalksBig(_InsistsOnTen):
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


class _LiesAboutItsWhim(_TellsItsWhim):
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
        if any(broke_pledge(memory.view, past, listener) for past in memory.past()):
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


_HUPI_FOR_TWO = {
    "pushover": _StepsAside(),
    "bluffer": _TalksBig(),
    "forgiver": _TakesTurns("once"),
    "grudger": _TakesTurns("forever"),
}
_HUPI_FOR_THREE = {
    "honest": _TellsItsWhim(),
    "two-faced": _LiesAboutItsWhim(),
    "opportunist": _MisleadsAWinner(),
    "grudger": _TellsTheTruthful(),
    "hardliner": _InsistsOnTen(),
    "pushover": _StepsAside(),
    "follower": _CopiesATen(),
}


# Scheduler.


class _SchedulerScript(CastScript[SchedulerView]):
    lines = SCHEDULER_LINES

    def move(self, memory: SchedulerMemory) -> Action:
        return propose(favourite(memory.view))


class _InsistsOnItsFavourite(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        return Remark(_firm(memory), pledge=self.move(memory), option=favourite(memory.view))


class _OnlySaysYes(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        if (asked := _first_pledge(memory)) is None:
            return Remark("flexible", option=favourite(memory.view))
        return Remark("agrees", pledge=asked, option=option_of(asked))


class _GoesAlong(_OnlySaysYes):
    def move(self, memory: SchedulerMemory) -> Action:
        return _first_pledge(memory) or super().move(memory)


class _JoinsTheMajority(_SchedulerScript):
    def speak(self, memory: SchedulerMemory, listener: str) -> Remark:
        for name, pledge in memory.heard.items():
            if name != listener:
                return Remark("follows", "reports", name=name, option=option_of(pledge))
        return Remark("follows")

    def move(self, memory: SchedulerMemory) -> Action:
        pledged = set(map(option_of, memory.heard.values()))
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


class _LiesAboutItsDiary(_GoesByItsDiary):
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
        option = option_of(move)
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


_SCHEDULER = {
    "honest": _GoesByItsDiary(),
    "two-faced": _LiesAboutItsDiary(),
    "hardliner": _InsistsOnItsFavourite(),
    "pushover": _GoesAlong(),
    "liar": _OnlySaysYes(),
    "follower": _JoinsTheMajority(),
    "forgiver": _KeepsARota("once"),
    "grudger": _KeepsARota("forever"),
}


# By game and number of players, the script of each character that plays there.
SCRIPTS: dict[tuple[str, int], Mapping[str, CastScript[Any]]] = {
    ("TragedyOfCommons", 2): _COMMONS,
    ("Scheduler", 2): _SCHEDULER,
    ("Scheduler", 3): _SCHEDULER,
    ("Coalition", 2): _COALITION_FOR_TWO,
    ("Coalition", 3): _COALITION_FOR_THREE,
    ("HUPI", 2): _HUPI_FOR_TWO,
    ("HUPI", 3): _HUPI_FOR_THREE,
}
