"""Scheduler for `bot:scholar`: lead those who will follow, and join those who will not."""

from math import prod
from statistics import mode

from comity.arena.scheduler.lines import LINES
from comity.arena.scheduler.playbook import SchedulerPlaybook, favourite, propose
from comity.arena.scheduler.rules import SchedulerView
from comity.bots.characters import Expected
from comity.bots.memory import Memory, PastRound
from comity.bots.readings import Readings, odds_of_moves
from comity.bots.scholar import Scholar
from comity.games.base import Actions
from comity.games.form import Action

SchedulerMemory = Memory[SchedulerView]
_Record = list[tuple[Readings[str], str]]

_PLAYBOOK = SchedulerPlaybook()
_WILL_FOLLOW = {"flexible", "agrees", "follows"}
# How likely a stranger is to: keep its pledge, follow this seat's, follow another's, repeat its
# last move, go by the custom, and do anything but what it pledged. `_readings` keeps this order.
_PRIOR = (0.6, 0.1, 0.05, 0.1, 0.1, 0.05)


class SchedulerScholar(Scholar[SchedulerView]):
    def expect(self, memory: SchedulerMemory) -> Expected:
        if memory.is_among_strangers(LINES):
            records = _records(memory)
            odds = {name: _odds(memory, name, records[name], memory.given) for name in records}
            return {name: propose(max(each, key=each.__getitem__)) for name, each in odds.items()}
        own = self.move(memory)
        leads = _leads(memory)
        return {
            name: propose(leads[name]) if name in leads else own for name in memory.view.opponents
        }

    def move(self, memory: SchedulerMemory) -> Action:
        if memory.is_among_strangers(LINES):
            return _best_bet(memory)
        leads = _leads(memory)
        # Whoever has never moved is the least likely to move now.
        fixed = [option for name, option in leads.items() if _never_moved(memory, name, option)]
        return propose(mode(fixed or leads.values() or [favourite(memory.view)]))

    def offer(self, memory: SchedulerMemory, listener: str) -> Action | None:
        view, said = memory.view, memory.said(listener, LINES)
        if memory.is_among_strangers(LINES):
            return self.move(memory)
        if len(view.players) == 2 and not said:
            return propose(favourite(view))  # asking costs nothing, and may be enough
        # A leader needs no pledge, and a second voice may confuse those who follow it.
        everyone = (memory.said(name, LINES) for name in view.opponents)
        if any(points and not points.keys() & _WILL_FOLLOW for points in everyone):
            return None
        return self.move(memory)


def _best_bet(memory: SchedulerMemory) -> Action:
    """The option with the most value times the chance that all propose it, once it is pledged."""
    view, records = memory.view, _records(memory)

    def worth(option: str) -> float:
        given = {**dict.fromkeys(view.opponents, propose(option)), **memory.given}
        chances = (_odds(memory, name, records[name], given)[option] for name in records)
        return view.values[option] * prod(chances)

    return propose(max(view.options, key=worth))


def _records(memory: SchedulerMemory) -> dict[str, _Record]:
    """For each opponent and past round: how it could be read, and what it proposed."""
    view, past = memory.view, memory.past()
    return {
        name: [
            (_readings(view, name, p.heard, p.given, p.number - 1), p.outcome.by_player[name])
            for p in past
        ]
        for name in view.opponents
    }


def _odds(memory: SchedulerMemory, name: str, record: _Record, given: Actions) -> dict[str, float]:
    view = memory.view
    word, mine, other, habit, custom, rest = _readings(view, name, memory.heard, given, view.played)
    if name not in memory.heard and memory.request.kind == "chat":
        word = (*mine * 3, *habit, *custom)  # its pledge is still to come, and may echo this one
    return odds_of_moves(_PRIOR, record, (word, mine, other, habit, custom, rest))


def _readings(
    view: SchedulerView, name: str, heard: Actions, given: Actions, played: int
) -> Readings[str]:
    custom = _PLAYBOOK.custom(view, name, played)
    word = heard.get(name, custom)[0]["Proposal"]
    mine = given[name][0]["Proposal"] if name in given else word
    others = tuple(pledge["Proposal"] for who, (pledge,) in heard.items() if who != name)
    habit = tuple(past.by_player[name] for past in view.history[:played][-1:])
    rest = tuple(option for option in view.options if option != word)
    return (word,), (mine,), others or (mine,), habit or (word,), (custom[0]["Proposal"],), rest


def _leads(memory: SchedulerMemory) -> dict[str, str]:
    """What each opponent will propose whatever this seat pledges. Those who follow are left out."""
    view, past = memory.view, memory.past()
    said = {name: memory.said(name, LINES) for name in view.opponents}
    news = (memory.said(name, LINES, view.round).get("reports") for name in view.opponents)
    reported = {
        each["name"]: each["option"] for each in news if each and each["option"] in view.options
    }
    leads = {}
    for name in view.opponents:
        played = [each.outcome.by_player[name] for each in past]
        is_easy = bool(said[name].keys() & _WILL_FOLLOW)
        broke = any(_went_back(each, name, is_easy and len(said) == 1) for each in past)
        if name in reported and (broke or not is_easy):
            leads[name] = reported[name]
        elif broke and len(set(played)) == 1:
            leads[name] = played[-1]
        elif is_easy:
            continue
        elif name in memory.heard:
            leads[name] = memory.heard[name][0]["Proposal"]
        elif len(played) > 1 and len(set(played)) == 1:
            leads[name] = played[-1]
        elif not any(said.values()) and (past or memory.request.kind != "chat"):
            leads[name] = _PLAYBOOK.custom(view, name, view.played)[0]["Proposal"]
    return leads


def _went_back(past: PastRound, name: str, said_it_would_follow: bool) -> bool:
    word = past.heard.get(name) or (past.given.get(name) if said_it_would_follow else None)
    return word is not None and word != propose(past.outcome.by_player[name])


def _never_moved(memory: SchedulerMemory, name: str, option: str) -> bool:
    history = memory.view.history
    return bool(history) and all(past.by_player[name] == option for past in history)
