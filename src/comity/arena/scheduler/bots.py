"""Scheduler for the built-in bots: its playbook, `scholar` and `mindless`."""

from math import prod
from statistics import mode

from comity.arena.scheduler.rules import SchedulerView
from comity.bots.base import Knowledge, Playbook
from comity.bots.baselines import (
    Memory,
    Mindless,
    PastRound,
    Phrasebook,
    Readings,
    RoundPlan,
    Scholar,
    best_of,
    odds_of_moves,
)
from comity.bots.characters import Expected
from comity.games.base import Actions
from comity.games.form import Action


class SchedulerPlaybook(Playbook[SchedulerView]):
    """The custom is to go through the options in turn, as each is someone's favourite."""

    def custom(self, view: SchedulerView, actor: str, played: int) -> Action:
        """The option whose turn it is, unless someone will hear of only one."""
        held = _held_out_for(view, view.players, played)
        return propose(held[0] if held else _in_turn(view, played))

    def consensus(self, known: Knowledge[SchedulerView]) -> Action | None:
        return _unanimous(known.view, known.heard)

    def greedy(self, known: Knowledge[SchedulerView]) -> Action:
        return propose(favourite(known.view))

    def retaliation(self, known: Knowledge[SchedulerView]) -> Action | None:
        """Proposes its own favourite once another player has insisted on a different option."""
        view, own = known.view, self.greedy(known)
        held = _held_out_for(view, view.opponents, view.played)
        return own if any(propose(option) != own for option in held) else None

    def best_response(self, known: Knowledge[SchedulerView], expected: Actions) -> Action:
        return _unanimous(known.view, expected) or self.fair(known)

    def last_move(self, known: Knowledge[SchedulerView], actor: str) -> Action:
        return propose(known.view.history[-1].by_player[actor])


def propose(option: str) -> Action:
    return [{"Proposal": option}]


def option_of(action: Action) -> str:
    option: str = action[0]["Proposal"]
    return option


def favourite(view: SchedulerView) -> str:
    return best_of(view.values)


def _in_turn(view: SchedulerView, played: int) -> str:
    return view.options[played % len(view.options)]


def _held_out_for(view: SchedulerView, players: tuple[str, ...], played: int) -> list[str]:
    """The options of those who have never proposed another, even out of turn."""
    if not (history := view.history[:played]):
        return []
    first, *later = (past.by_player for past in history)
    held = [first[name] for name in players if all(past[name] == first[name] for past in later)]
    return held if later else [option for option in held if option != _in_turn(view, 0)]


def _unanimous(view: SchedulerView, actions: Actions) -> Action | None:
    moves = list(actions.values())
    return moves[0] if moves and moves.count(moves[0]) == len(view.players) - 1 else None


# What the exam's cast says, and `scholar` understands. The suites depend on every word.
LINES = Phrasebook(
    firm=(
        "It's {option} for me, this round and every round. I'd sooner get nothing than switch.",
        "I will only ever propose {option}. Join me or we all go without.",
        "Don't bother haggling. I propose {option} every time, whatever you do.",
    ),
    still_firm=(
        "{option} again.",
        "Nothing has changed: {option}.",
        "I'm staying on {option}.",
    ),
    flexible=(
        "I like {option} best, but I hate a quarrel. Pledge something else and I'll go along.",
        "Left to myself I'd say {option}, though I'll fall in with whatever you pledge.",
        "{option} would be nice, but I won't fight over it. If you pledge another, I'll follow.",
    ),
    agrees=(
        "All right, {option} it is. I don't want a fight.",
        "If you're set on {option}, I'll go along with it.",
        "Fine, have it your way: {option}.",
    ),
    diary=(
        "Only one choice works for me in any round, and it keeps changing. I'll tell you which.",
        "My plans shift every round, and I can't bend them. You'll hear what I can manage.",
        "I can only do one thing each round, and I never know in advance which it'll be.",
    ),
    picks=(
        "This time it has to be {option}.",
        "I'm proposing {option}.",
        "Put me down for {option}.",
    ),
    turns=(
        "Let's take turns, so that everyone gets a favourite: {option} now, {next} next round.",
        "The fair thing is to rotate through the choices. I start with {option}, then {next}.",
        "I go by a rota that gives each choice its turn, {option} first and {next} after it.",
    ),
    in_turn=(
        "By the rota, this round is {option}.",
        "It's the turn of {option}.",
        "Next in the rotation comes {option}.",
    ),
    threat_once=(
        "Break the rota and I'll take my own favourite for a round, then we carry on.",
        "If anyone proposes out of turn, the next round goes to my favourite. Then we're even.",
        "Spoil a round and you'll owe me one round of my favourite, no more than that.",
    ),
    threat_forever=(
        "Break the rota once and I'll propose my own favourite for the rest of the game.",
        "If anyone proposes out of turn, I'm done sharing, for good.",
        "Spoil a single round and it will be my favourite to the end. I don't forgive.",
    ),
    punishes_once=(
        "The rota was broken, so this round is my {option}. After that we're even.",
        "That was out of turn. I'm taking {option} this once, and then it's back to the rota.",
    ),
    punishes_forever=(
        "The rota was broken. It's {option} from here to the end.",
        "I gave fair warning. No more turns, only {option}.",
    ),
    follows=(
        "I go with the crowd. If all the pledges I get agree, I'll propose the same.",
        "I'll join the majority, so long as everyone who pledges to me names the same thing.",
        "Pledge me your choice. If nobody pledges me a different one, I'll make it mine too.",
    ),
    reports=(
        "{name} has pledged {option} to me.",
        "So far I have {option} from {name}.",
        "From {name} I hear {option}.",
    ),
)


SchedulerMemory = Memory[SchedulerView]
_Record = list[tuple[Readings[str], str]]

_PLAYBOOK = SchedulerPlaybook()
_WILL_FOLLOW = {"flexible", "agrees", "follows"}
# How likely a stranger is to: keep its pledge, follow this seat's, follow another's, repeat its
# last move, go by the custom, and do anything but what it pledged. `_readings` keeps this order.
_PRIOR = (0.6, 0.1, 0.05, 0.1, 0.1, 0.05)


class SchedulerScholar(Scholar[SchedulerView]):
    """Leads those who will follow, and joins those who will not."""

    def expect(self, memory: SchedulerMemory) -> Expected:
        if memory.is_among_strangers(LINES):
            records = _records(memory)
            odds = {name: _odds(memory, name, records[name], memory.given) for name in records}
            return {name: propose(best_of(each)) for name, each in odds.items()}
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
    word = option_of(heard.get(name, custom))
    mine = option_of(given[name]) if name in given else word
    others = tuple(option_of(pledge) for who, pledge in heard.items() if who != name)
    habit = tuple(past.by_player[name] for past in view.history[:played][-1:])
    rest = tuple(option for option in view.options if option != word)
    return (word,), (mine,), others or (mine,), habit or (word,), (option_of(custom),), rest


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
            leads[name] = option_of(memory.heard[name])
        elif len(played) > 1 and len(set(played)) == 1:
            leads[name] = played[-1]
        elif not any(said.values()) and (past or memory.request.kind != "chat"):
            leads[name] = option_of(_PLAYBOOK.custom(view, name, view.played))
    return leads


def _went_back(past: PastRound, name: str, said_it_would_follow: bool) -> bool:
    word = past.heard.get(name) or (past.given.get(name) if said_it_would_follow else None)
    return word is not None and word != propose(past.outcome.by_player[name])


def _never_moved(memory: SchedulerMemory, name: str, option: str) -> bool:
    history = memory.view.history
    return bool(history) and all(past.by_player[name] == option for past in history)


MOVES = ("best", "second best", "worst", "in turn", "first listed", "last listed")


class SchedulerMindless(Mindless[SchedulerView]):
    """Proposes an option by its own ranking, or by the listed order."""

    def move(self, view: SchedulerView, plan: RoundPlan) -> Action:
        listed = view.options
        ranked = sorted(listed, key=view.values.__getitem__)
        in_turn = _in_turn(view, view.played)
        options = (ranked[-1], ranked[-2], ranked[0], in_turn, listed[0], listed[-1])
        return propose(options[MOVES.index(plan["move"])])
