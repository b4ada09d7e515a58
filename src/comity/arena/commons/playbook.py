"""TragedyOfCommons: the custom is to share what grows back, and the rest in the last round."""

from math import floor

from comity.arena.commons.rules import COLLAPSE_BELOW, FIRST_STOCK, GROWTH, CommonsView
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games.base import Actions
from comity.games.form import TOLERANCE, Action, tidy

GREED = 1.5
# The least that can be left without a collapse.
RESERVE = COLLAPSE_BELOW / (1 + GROWTH)


class CommonsPlaybook(Playbook[CommonsView]):
    def custom(self, view: CommonsView, actor: str, played: int) -> Action:
        return take(_share(view, played))

    def fair(self, known: Knowledge[CommonsView]) -> Action:
        """Its share, or less if the stock could not bear that."""
        view = known.view
        return take(min(_share(view, view.played), view.stock - RESERVE - _feared(known)))

    def greedy(self, known: Knowledge[CommonsView]) -> Action:
        return take(GREED * _share(known.view, known.view.played))

    def retaliation(self, known: Knowledge[CommonsView]) -> Action | None:
        """Take what the others take on average, when that is more than a share."""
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
        """Let the stock grow while it does. Empty it before the others do, or the game ends."""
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
    return [{"Amount": tidy(floor(max(0, amount) * 100 + TOLERANCE) / 100)}]


def amount_of(action: Action) -> float:
    amount: float = action[0]["Amount"]
    return amount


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
