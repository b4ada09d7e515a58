"""TragedyOfCommons for `bot:scholar`: let the stock grow, and harvest just before others would."""

from comity.arena.commons.lines import LINES
from comity.arena.commons.playbook import RESERVE, amount_of, take
from comity.arena.commons.rules import GROWTH, CommonsView
from comity.bots.characters import Expected
from comity.bots.memory import Memory
from comity.bots.scholar import Scholar
from comity.games.form import Action

CommonsMemory = Memory[CommonsView]

# A collapse pays nothing, so it leaves this much more room for takes that it had to infer.
_CAUTION = 1.1
_SLACK = 0.05


class CommonsScholar(Scholar[CommonsView]):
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
