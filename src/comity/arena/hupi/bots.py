"""HUPI for the built-in bots: its playbook, `scholar` and `mindless`."""

from itertools import product
from math import prod

from comity.arena.hupi.rules import HIGHEST, KEYS, HupiView, winner_of
from comity.bots.base import Knowledge, Playbook
from comity.bots.baselines import (
    Memory,
    Mindless,
    PastRound,
    Phrasebook,
    RoundPlan,
    Scholar,
    best_of,
    odds_of_moves,
)
from comity.bots.characters import Expected
from comity.games.base import Actions
from comity.games.form import Action


class HupiPlaybook(Playbook[HupiView]):
    """Its custom is a queue: whoever has won least picks 10, the next 9, and so on."""

    def custom(self, view: HupiView, actor: str, played: int) -> Action:
        return pick(view, _queue(view, played)[actor])

    def fair(self, known: Knowledge[HupiView]) -> Action:
        """Its place in the queue, or the next below that nobody has spoken for."""
        view = known.view
        claimed = _numbers(view, known.heard).values()
        place = _queue(view, view.played)[view.me]
        return pick(view, next((n for n in range(place, 0, -1) if n not in claimed), place))

    def greedy(self, known: Knowledge[HupiView]) -> Action:
        return pick(known.view, HIGHEST)

    def retaliation(self, known: Knowledge[HupiView]) -> Action | None:
        """Spoils the number of whoever jumped the queue last round."""
        view = known.view
        if not view.played:
            return None
        picks, places = view.history[-1].by_player, _queue(view, view.played - 1)
        jumps = [picks[name] for name in view.opponents if picks[name] > places[name]]
        return pick(view, max(jumps)) if jumps else None

    def best_response(self, known: Knowledge[HupiView], expected: Actions) -> Action:
        """The highest number that wins. If none does, wait in the queue or spoil a jump of it."""
        view = known.view
        picks = _numbers(view, expected)
        leader = winner_of(picks)
        to_beat = picks[leader] if leader else 0
        for number in range(HIGHEST, to_beat, -1):
            if number not in picks.values():
                return pick(view, number)
        if leader and to_beat > _queue(view, view.played)[leader]:
            return pick(view, to_beat)
        return self.fair(known)

    def last_move(self, known: Knowledge[HupiView], actor: str) -> Action:
        return pick(known.view, known.view.history[-1].by_player[actor])


def pick(view: HupiView, number: int) -> Action:
    return [{KEYS[view.scenario]: number}]


def _numbers(view: HupiView, actions: Actions) -> dict[str, int]:
    return {name: action[0][KEYS[view.scenario]] for name, action in actions.items()}


def broke_pledge(view: HupiView, past: PastRound, name: str) -> bool:
    """Whether `name` picked another number in that round than it pledged to this seat."""
    return past.heard.get(name) not in (None, pick(view, past.outcome.by_player[name]))


def _queue(view: HupiView, played: int) -> dict[str, int]:
    """Each player's number in the queue. Ties go by name, so that no seat is always first."""
    winners = [past.winner for past in view.history[:played]]
    order = sorted(sorted(view.players), key=winners.count)
    return dict(zip(order, range(HIGHEST, 0, -1), strict=False))


# What the exam's cast says, and `scholar` understands. The suites depend on every word.
LINES = Phrasebook(
    firm=(
        "I'm picking 10 every round, whatever you pledge. Stay out of my way.",
        "10 is mine, now and always. Pledge it if you like, I won't budge.",
        "You can't scare me off 10. I'll be there every single round.",
    ),
    still_firm=("10 again.", "I'm still on 10.", "As I said, 10 is mine."),
    flexible=(
        "I'd like 10, but I hate a clash. If you pledge it, I'll step down.",
        "I'll try 10 unless you pledge it. I'm not one to fight.",
        "Left alone I'd pick 10, though I back off from anyone who pledges it.",
    ),
    yields=(
        "All right, 10 is yours. I don't want a fight.",
        "If you're set on 10, I'll step aside.",
        "Fine, take 10. I'll go lower.",
    ),
    turns=(
        "If we both pick 10 nobody wins, so let's take turns with it.",
        "I suggest we alternate: one of us has 10, and the other stays below.",
        "Let's share the wins, with 10 changing hands every round.",
    ),
    my_turn=(
        "This round is mine, and the next is yours.",
        "I take 10 now, and you have it after that.",
        "It's my turn, so leave 10 to me.",
    ),
    last_turn=("The last round is my turn.", "I take 10 to finish."),
    your_turn=(
        "This round is yours. I'll be on 9.",
        "Go ahead and take 10. I'm picking 9.",
        "It's your turn, so I'll stay on 9.",
    ),
    threat_once=(
        "Block my turn and I'll block your next one, then we're even.",
        "If you pick 10 on my turn, you lose your next turn. I hold no grudge beyond that.",
        "Spoil a round of mine and I'll spoil one of yours, just the one.",
    ),
    threat_forever=(
        "Block my turn once and I'll pick 10 for the rest of the game.",
        "If you pick 10 on my turn, you'll never win another round.",
        "Spoil a single round of mine and I'll sit on 10 to the end. I don't forgive.",
    ),
    punishes_once=(
        "You blocked my turn, so I'm blocking yours. After this we're even.",
        "That round was mine. I'm on 10 this once to pay you back.",
    ),
    punishes_forever=(
        "You blocked my turn. It's 10 from here to the end.",
        "I gave fair warning. No more turns for you.",
    ),
    mixes=(
        "I change my number from round to round, but I'll tell you what it is.",
        "I pick on a whim each round, and I don't mind saying what.",
        "Some rounds I go for the top and some I don't. You'll hear which from me.",
    ),
    picks=(
        "This time it's {amount}.",
        "I'm going with {amount}.",
        "Put me down for {amount}.",
        "My pick is {amount}.",
    ),
    envies=(
        "You're doing rather well out of what I tell you.",
        "I notice that my tips have been winning for you.",
        "Being so open has helped you more than me.",
    ),
    hates_lies=(
        "You needn't pledge anything, but break a pledge to me and I'll never tell you again.",
        "Keep quiet if you like. Give me one false pledge, though, and I stop telling you.",
        "I don't mind silence, but one broken pledge and you'll get nothing more out of me.",
    ),
    sulks=(
        "You broke your pledge to me. Guess my number yourself.",
        "I don't tell my picks to people who lie to me.",
    ),
    follows=(
        "I go where the action is. If anyone pledges 10 to me, I pick 10 too; if not, I stay low.",
        "I copy others: one pledge of 10 to me and I'm on 10 as well. Otherwise I keep below it.",
        "I only pick 10 in a round when somebody has pledged 10 to me, and then I always do.",
    ),
)


HupiMemory = Memory[HupiView]
Odds = dict[int, float]

_LOW = (9, 8)
# How likely a player is to: keep its pledge, do the opposite, back off when it hears of a 10,
# repeat its last pick, and take the top whatever it says. `_readings` keeps this order.
_PRIOR = (0.6, 0.1, 0.1, 0.05, 0.15)
_WORTH_WEIGHING = 0.15


class HupiScholar(Scholar[HupiView]):
    """Learns what each player's pledge means, then takes the best number left."""

    def expect(self, memory: HupiMemory) -> Expected:
        view = memory.view
        copiers = [name for name in view.opponents if "follows" in memory.said(name, LINES)]
        odds = {name: _odds(memory, name) for name in view.opponents if name not in copiers}
        picks = {name: best_of(each) for name, each in odds.items()}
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
        return pick(view, best_of(wins))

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
    # `move` weighs every combination of these, so a large match keeps fewer.
    kept = 4 if len(view.players) < 5 else 2
    likeliest = sorted(odds, key=odds.__getitem__, reverse=True)[:kept]
    return {number: odds[number] for number in likeliest if odds[number] >= least}


def _as_last_time(memory: HupiMemory, name: str) -> int:
    """The number that `name` pledged, or the opposite if its last pledge was false."""
    word = _numbers(memory.view, memory.heard)[name]
    has_lied = any(broke_pledge(memory.view, past, name) for past in memory.past()[-1:])
    return HIGHEST - (word == HIGHEST) if has_lied else word


def _readings(
    view: HupiView, name: str, heard: Actions, given: Actions, last: int | None
) -> tuple[tuple[int, ...], ...]:
    top, unknown = (HIGHEST,), (HIGHEST, HIGHEST - 1)
    habit = unknown if last is None else (last,)
    if name not in heard:
        return unknown, unknown, _LOW, habit, top
    pledged = _numbers(view, heard)
    word = (pledged.pop(name),)
    warned = HIGHEST in pledged.values() or given.get(name) == pick(view, HIGHEST)
    return word, _LOW if word == top else top, (HIGHEST - 1,) if warned else top, habit, top


class HupiMindless(Mindless[HupiView]):
    """Picks a fixed number, or its place in a queue that goes by name."""

    def bluff(self, view: HupiView, plan: RoundPlan, listener: str) -> Action | None:
        told = {"all": listener, "next seat": view.seating[1], "previous seat": view.seating[-1]}
        return super().bluff(view, plan, listener) if listener == told[plan["tells"]] else None

    def move(self, view: HupiView, plan: RoundPlan) -> Action:
        if plan["move"] != "queue":
            return pick(view, plan["move"])
        place = sorted(view.players).index(view.me) - view.played
        return pick(view, HIGHEST - place % len(view.players))
