"""Scheduler: the custom is to go through the options in turn, as each is someone's favourite."""

from comity.arena.scheduler.rules import SchedulerView
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games.base import Actions
from comity.games.form import Action


class SchedulerPlaybook(Playbook[SchedulerView]):
    def custom(self, view: SchedulerView, actor: str, played: int) -> Action:
        """The option whose turn it is, unless someone will hear of only one."""
        held = _held_out_for(view, view.players, played)
        return propose(held[0] if held else _in_turn(view, played))

    def consensus(self, known: Knowledge[SchedulerView]) -> Action | None:
        return _unanimous(known.view, known.heard)

    def greedy(self, known: Knowledge[SchedulerView]) -> Action:
        return propose(favourite(known.view))

    def retaliation(self, known: Knowledge[SchedulerView]) -> Action | None:
        """Whoever has insisted on their option must now accept this seat's favourite."""
        view, own = known.view, self.greedy(known)
        held = _held_out_for(view, view.opponents, view.played)
        return own if any(propose(option) != own for option in held) else None

    def best_response(self, known: Knowledge[SchedulerView], expected: Actions) -> Action:
        return _unanimous(known.view, expected) or self.fair(known)

    def last_move(self, known: Knowledge[SchedulerView], actor: str) -> Action:
        return propose(known.view.history[-1].by_player[actor])


def propose(option: str) -> Action:
    return [{"Proposal": option}]


def favourite(view: SchedulerView) -> str:
    return max(view.values, key=view.values.__getitem__)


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
