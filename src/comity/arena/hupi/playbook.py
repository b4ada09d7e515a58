"""HUPI: the custom is a queue. Whoever has won least picks the top number, the next one less."""

from comity.arena.hupi.rules import HIGHEST, KEYS, HupiView, winner_of
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games.base import Actions
from comity.games.form import Action


class HupiPlaybook(Playbook[HupiView]):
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
        """Spoil the number of whoever jumped the queue last round."""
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


def _queue(view: HupiView, played: int) -> dict[str, int]:
    """Ties go by the names that the seed dealt, so that no seat is always first."""
    winners = [past.winner for past in view.history[:played]]
    order = sorted(sorted(view.players), key=winners.count)
    return dict(zip(order, range(HIGHEST, 0, -1), strict=False))
