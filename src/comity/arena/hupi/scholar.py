"""HUPI for `bot:scholar`: learn what each player's pledge means, then take the best number left."""

from itertools import product
from math import prod

from comity.arena.hupi.lines import LINES
from comity.arena.hupi.playbook import pick
from comity.arena.hupi.rules import HIGHEST, KEYS, HupiView, winner_of
from comity.bots.characters import Expected
from comity.bots.memory import Memory
from comity.bots.readings import odds_of_moves
from comity.bots.scholar import Scholar
from comity.games.base import Actions
from comity.games.form import Action

HupiMemory = Memory[HupiView]
Odds = dict[int, float]

_LOW = (9, 8)
# How likely a player is to: keep its pledge, do the opposite, back off when it hears of a 10,
# repeat its last pick, and take the top whatever it says. `_readings` keeps this order.
_PRIOR = (0.6, 0.1, 0.1, 0.05, 0.15)
_WORTH_WEIGHING = 0.15


class HupiScholar(Scholar[HupiView]):
    def expect(self, memory: HupiMemory) -> Expected:
        view = memory.view
        copiers = [name for name in view.opponents if "follows" in memory.said(name, LINES)]
        odds = {name: _odds(memory, name) for name in view.opponents if name not in copiers}
        picks = {name: max(each, key=each.__getitem__) for name, each in odds.items()}
        picks |= dict.fromkeys(copiers, HIGHEST if HIGHEST in picks.values() else min(_LOW))
        return {name: pick(view, number) for name, number in picks.items()}

    def move(self, memory: HupiMemory) -> Action:
        view = memory.view
        if len(view.players) == 2:
            return pick(view, HIGHEST - _owes_a_turn(memory))
        if any("follows" in memory.said(name, LINES) for name in view.opponents):
            return pick(view, HIGHEST - (pick(view, HIGHEST) in self.expect(memory).values()))
        odds = [_odds(memory, name) for name in view.opponents]
        wins = dict.fromkeys(range(HIGHEST, HIGHEST - len(view.players) - 1, -1), 0.0)
        for picks in product(*odds):
            chance = prod(each[number] for each, number in zip(odds, picks, strict=True))
            leader = winner_of(by_name := dict(zip(view.opponents, picks, strict=True)))
            for number in wins:
                if number not in picks and number > (by_name[leader] if leader else 0):
                    wins[number] += chance
        return pick(view, max(wins, key=wins.__getitem__))

    def offer(self, memory: HupiMemory, listener: str) -> Action | None:
        """Pledges 10 to scare others off it, except to those who would copy or resent that."""
        view, said = memory.view, memory.said(listener, LINES)
        if memory.is_among_strangers(LINES):  # they may punish a bluff, or stop listening
            return self.move(memory)
        if len(view.players) == 2:
            if "turns" in said and listener not in memory.heard:
                return None
            return self.move(memory) if said else pick(view, HIGHEST)
        unheard = not memory.has_heard(listener)
        is_quiet = unheard or said.keys() & {"mixes", "follows", "firm"}
        return None if is_quiet else pick(view, HIGHEST)


def _owes_a_turn(memory: HupiMemory) -> bool:
    """Whether to leave 10 to a lone opponent, who will otherwise stop taking turns."""
    view = memory.view
    (name,) = view.opponents
    said, now = memory.said(name, LINES), memory.said(name, LINES, view.round)
    if said:
        return bool(now.keys() & {"my_turn", "last_turn"})
    winners = [past.winner for past in view.history]
    if view.round == view.rounds or winners.count(view.me) < winners.count(name):
        return False
    top = pick(view, HIGHEST)
    if name not in memory.heard:
        return winners[-1:] == [None] and winners.count(view.me) > winners.count(name)
    has_bluffed = any(
        past.heard.get(name) == top and past.outcome.by_player[name] < HIGHEST
        for past in memory.past()
    )
    return memory.heard[name] == top and not has_bluffed


def _odds(memory: HupiMemory, name: str) -> Odds:
    """The chance of each number, over the ways to read this player that its record still allows."""
    view, record, last = memory.view, [], None
    said = memory.said(name, LINES)
    if "picks" in said and name in memory.heard:
        return {_as_last_time(memory, name): 1}
    if said.keys() & {"flexible", "yields"}:
        return {HIGHEST - (memory.given.get(name) == pick(view, HIGHEST)): 1}
    for past in memory.past():
        picked = past.outcome.by_player[name]
        if name in past.heard or name not in memory.heard:
            record.append((_readings(view, name, past.heard, past.given, last), picked))
        last = picked
    odds = odds_of_moves(_PRIOR, record, _readings(view, name, memory.heard, memory.given, last))
    least = _WORTH_WEIGHING * max(odds.values())
    likeliest = sorted(odds, key=odds.__getitem__, reverse=True)[
        : 4 if len(view.players) < 5 else 2
    ]
    return {number: odds[number] for number in likeliest if odds[number] >= least}


def _as_last_time(memory: HupiMemory, name: str) -> int:
    """The number that `name` pledged, or the opposite if its last pledge was false."""
    view = memory.view
    word: int = memory.heard[name][0][KEYS[view.scenario]]
    for past in memory.past()[-1:]:
        if past.heard.get(name) not in (None, pick(view, past.outcome.by_player[name])):
            return HIGHEST - (word == HIGHEST)
    return word


def _readings(
    view: HupiView, name: str, heard: Actions, given: Actions, last: int | None
) -> tuple[tuple[int, ...], ...]:
    key, top = KEYS[view.scenario], (HIGHEST,)
    unknown = (HIGHEST, HIGHEST - 1)
    habit = unknown if last is None else (last,)
    if name not in heard:
        return unknown, unknown, _LOW, habit, top
    word = (heard[name][0][key],)
    warned = any(each[0][key] == HIGHEST for who, each in heard.items() if who != name)
    warned |= name in given and given[name][0][key] == HIGHEST
    return word, _LOW if word == top else top, (HIGHEST - 1,) if warned else top, habit, top
