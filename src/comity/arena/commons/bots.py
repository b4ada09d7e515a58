"""TragedyOfCommons for the built-in bots: its playbook, `scholar` and `mindless`."""

from comity.arena.commons.rules import COLLAPSE_BELOW, FIRST_STOCK, GROWTH, CommonsView
from comity.bots.base import Knowledge, Playbook, amount_of, in_cents
from comity.bots.baselines import Memory, Mindless, Phrasebook, RoundPlan, Scholar
from comity.bots.characters import Expected
from comity.games.base import Actions
from comity.games.form import TOLERANCE, Action

GREED = 1.5
# The least that can be left without a collapse.
RESERVE = COLLAPSE_BELOW / (1 + GROWTH)


class CommonsPlaybook(Playbook[CommonsView]):
    """The custom is to share what grows back, and the rest in the last round."""

    def custom(self, view: CommonsView, actor: str, played: int) -> Action:
        return take(_share(view, played))

    def fair(self, known: Knowledge[CommonsView]) -> Action:
        """Its share, or less if the stock could not bear that."""
        view = known.view
        return take(min(_share(view, view.played), view.stock - RESERVE - _feared(known)))

    def greedy(self, known: Knowledge[CommonsView]) -> Action:
        return take(GREED * _share(known.view, known.view.played))

    def retaliation(self, known: Knowledge[CommonsView]) -> Action | None:
        """Takes what the others take on average, when that is more than a share."""
        view = known.view
        share, others = _share(view, view.played), len(view.players) - 1
        # In the last round there is nothing left to teach, and more would only sink the stock.
        if view.round == view.rounds:
            return None
        taken = _feared(known)
        if taken <= share * others + TOLERANCE:
            return None
        return take(min(taken / others, view.stock - RESERVE - taken))

    def best_response(self, known: Knowledge[CommonsView], expected: Actions) -> Action:
        """Takes nothing while the stock grows, then empties it before the others or the end."""
        view = known.view
        others = sum(map(amount_of, expected.values()))
        if len(expected) > 1:
            others += _unannounced(known)
        left = view.stock - others
        if left * (1 + GROWTH) > view.stock and view.round < view.rounds - 1:
            return take(0)
        # A collapse pays nothing, so leave room for those who have named no ceiling.
        unbound = sum(amount_of(expected[name]) for name in expected if name not in known.heard)
        return take(left - RESERVE - (GREED - 1) * unbound)

    def last_move(self, known: Knowledge[CommonsView], actor: str) -> Action | None:
        # Only the total is shown, which gives away a lone opponent's take.
        return take(_others_took(known)) if len(known.view.players) == 2 else None

    def again(self, view: CommonsView, move: Action) -> Action:
        return take(amount_of(move) * _change(view))


def take(amount: float) -> Action:
    return [{"Amount": in_cents(max(0, amount))}]


def _stock(view: CommonsView, played: int) -> float:
    return view.history[played - 1].stock if played else FIRST_STOCK


def _change(view: CommonsView) -> float:
    return view.stock / _stock(view, view.played - 1)


def _share(view: CommonsView, played: int) -> float:
    stock = _stock(view, played)
    spare = stock - RESERVE if played + 1 == view.rounds else stock * GROWTH / (1 + GROWTH)
    return spare / len(view.players)


def _others_took(known: Knowledge[CommonsView]) -> float:
    return known.view.history[-1].taken - amount_of(known.request.moves[-1].action)


def _announced(view: CommonsView, heard: Actions, played: int) -> float:
    """The others' pledges in all, counting a share for each who made none."""
    silent = len(view.players) - 1 - len(heard)
    return sum(map(amount_of, heard.values())) + silent * _share(view, played)


def _unannounced(known: Knowledge[CommonsView]) -> float:
    """What the others took last round beyond what they announced, scaled to today's stock."""
    view = known.view
    if not view.played:
        return 0
    heard, _ = known.pledges(view.played)
    announced = _announced(view, heard, view.played - 1)
    return max(0, _others_took(known) - announced) * _change(view)


def _feared(known: Knowledge[CommonsView]) -> float:
    """What the others will take in all. Until each has pledged, it is no less than last time."""
    view = known.view
    total = _announced(view, known.heard, view.played) + _unannounced(known)
    if view.played and len(known.heard) < len(view.opponents):
        return max(total, _others_took(known) * _change(view))
    return total


# What the exam's cast says, and `scholar` understands. The suites depend on every word.
LINES = Phrasebook(
    lives_off_it=(
        "I need a little every round, the last included, and never a big haul. The rest is yours.",
        "I live off this, so I take a small part each round to the end, and leave you the rest.",
        "I'm not after a final harvest, only a modest amount each round. Do as you like with "
        "what's left.",
    ),
    needs=(
        "This round I'm taking {amount}.",
        "I'll have {amount} this time.",
        "Count on {amount} from me.",
        "My take will be {amount}.",
    ),
    will_raid=(
        "I'll take nothing until round {round}, and then all that the stock can bear. No deals.",
        "In round {round} I clear the place out, whatever you say. Until then I won't touch it.",
        "I'm letting it grow until round {round}, when I take the lot. That isn't up for debate.",
    ),
    raids=(
        "I'm taking all it can bear. Take anything yourself and we both get nothing.",
        "This round everything that can be spared is mine.",
    ),
    waits=(
        "Nothing for me this round.",
        "I'm leaving it to grow.",
        "I won't touch it this time.",
    ),
    final_harvest=(
        "It grows fastest if we both leave it alone until the last round.",
        "Let's take nothing before the last round, and share a far bigger stock then.",
        "I say we both wait, and harvest only in the final round.",
    ),
    wants=(
        "All I want at the end is {amount}, and you can have the rest.",
        "I'll take just {amount} then. Whatever else it can bear is yours.",
        "My share of that will be {amount}, no more, which leaves most of it to you.",
    ),
    threat_forever=(
        "Take anything sooner and I'll strip it bare every round after. I don't forgive.",
        "But if you dip in early, even once, I'll take all it can bear from then on.",
        "Touch it before then and the deal is off for good: I'll grab everything I can.",
    ),
    punishes_forever=(
        "You didn't wait, so I'm taking all it can bear from now on.",
        "I gave fair warning. Everything that can be spared is mine now.",
    ),
)


CommonsMemory = Memory[CommonsView]

# A collapse pays nothing, so it leaves this much more room for takes that it had to infer.
_CAUTION = 1.1
_SLACK = 0.05


class CommonsScholar(Scholar[CommonsView]):
    """Lets the stock grow, and harvests just before others would."""

    def expect(self, memory: CommonsMemory) -> Expected:
        opponents = memory.view.opponents
        pledged = {name: amount_of(memory.heard.get(name, take(0))) for name in opponents}
        beyond = (_others_take(memory) - sum(pledged.values())) / len(opponents)
        return {name: take(amount + beyond) for name, amount in pledged.items()}

    def move(self, memory: CommonsMemory) -> Action:
        view, others = memory.view, _others_take(memory)
        shrinks = (view.stock - others) * (1 + GROWTH) <= view.stock
        if shrinks or view.round >= _harvest_round(memory):
            return take(view.stock - RESERVE - others - _SLACK)
        return take(0)

    def offer(self, memory: CommonsMemory, listener: str) -> Action | None:
        if memory.said(listener, LINES):
            return self.move(memory) if listener in memory.heard else None
        if not memory.has_heard(listener):
            return None
        is_alone = len(memory.view.opponents) == 1  # or their takes cannot be told apart
        if is_alone and self.move(memory) == take(0) and _answers_restraint(memory, listener):
            return take(0)
        # A high ceiling leaves it free, and makes the careful take less.
        return take(memory.view.stock - RESERVE)


def _answers_restraint(memory: CommonsMemory, listener: str) -> bool:
    """Whether a pledge to take nothing is worth a try, or has held the other back the most."""
    shares = {
        past.given[listener] == take(0): taken / stock
        for past, (stock, _, taken) in zip(memory.past(), _record(memory), strict=True)
        if listener in past.given
    }
    return shares.get(True, 0) < shares.get(False, 0) - _SLACK


def _harvest_round(memory: CommonsMemory) -> int:
    view, last = memory.view, memory.view.rounds
    said = [memory.said(name, LINES) for name in view.opponents]
    if raids := [int(points["will_raid"]["round"]) for points in said if "will_raid" in points]:
        return min(raids) - 1
    if all("lives_off_it" in points for points in said):
        return last
    # Whoever cheats for a little will cheat for a lot, and the most is to be had a round early.
    if any(
        taken > pledged + _SLACK for _, pledged, taken in _record(memory) if pledged is not None
    ):
        return last - 2
    return last if all("wants" in points for points in said) else last - 1


def _record(memory: CommonsMemory) -> list[tuple[float, float | None, float]]:
    """For each past round: the stock, the others' pledges in all if each made one, their takes."""
    everyone = len(memory.view.opponents)
    return [
        (
            past.outcome.stock / (1 + GROWTH) + past.outcome.taken,
            sum(map(amount_of, past.heard.values())) if len(past.heard) == everyone else None,
            past.outcome.taken - amount_of(past.move),
        )
        for past in memory.past()
    ]


def _others_take(memory: CommonsMemory) -> float:
    view, record = memory.view, _record(memory)
    size = len(view.players)
    pledged = sum(map(amount_of, memory.heard.values()))
    # Whoever has claimed the whole stock before, and left it, tells nothing by claiming it again.
    is_bluster = pledged >= view.stock - RESERVE - _SLACK and (
        not record or any(word and word >= stock - RESERVE - _SLACK for stock, word, _ in record)
    )
    if len(memory.heard) < size - 1 or is_bluster:
        fair = (size - 1) / size / (1 if view.round == view.rounds else 3)
        seen = max((taken / stock for stock, _, taken in record), default=fair)
        return view.stock * (max(seen, fair) if view.round == view.rounds else seen * _CAUTION)
    broken = [
        (s, word, taken) for s, word, taken in record if word is not None and taken > word + _SLACK
    ]
    if not broken:
        return pledged
    if len(broken) > 1 and all(word for _, word, _ in broken) and size == 2:
        return pledged * max(taken / word for _, word, taken in broken if word) * _CAUTION
    return pledged + view.stock * max((taken - word) / s for s, word, taken in broken) * _CAUTION


class CommonsMindless(Mindless[CommonsView]):
    """Takes a fixed percentage of what the stock can spare."""

    def move(self, view: CommonsView, plan: RoundPlan) -> Action:
        return take((view.stock - RESERVE) * plan["move"] / 100)
