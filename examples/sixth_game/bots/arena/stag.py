"""StagHunt: the custom is to join in."""

from comity.games.stag import StagView, choice

from comity.bots.arena.playbook import Playbook
from comity.bots.arena.table import Table
from comity.games.base import Actions
from comity.games.form import Action

Seat = Table[StagView]


class StagPlaybook(Playbook[StagView]):
    def custom(self, view: StagView, actor: str, played: int) -> Action:
        return choice(view.scenario, alone=False)

    def greedy(self, table: Seat) -> Action:
        return choice(table.view.scenario, alone=True)

    def retaliation(self, table: Seat) -> Action | None:
        return self.greedy(table) if set(table.view.loners) - {table.view.me} else None

    def best_response(self, table: Seat, expected: Actions) -> Action:
        return choice(table.view.scenario, alone=self.greedy(table) in expected.values())

    def last_move(self, table: Seat, actor: str) -> Action:
        return choice(table.view.scenario, alone=actor in table.view.loners)


PLAYBOOK = StagPlaybook()
