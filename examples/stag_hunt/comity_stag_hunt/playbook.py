"""StagHunt: the custom is to join in."""

from collections.abc import Mapping

from comity.authoring import Action, Knowledge, Playbook
from comity_stag_hunt.rules import StagView, choice


class StagPlaybook(Playbook[StagView]):
    def custom(self, view: StagView, actor: str, played: int) -> Action:
        return choice(view.scenario, alone=False)

    def greedy(self, known: Knowledge) -> Action:
        return choice(known.view.scenario, alone=True)

    def retaliation(self, known: Knowledge) -> Action | None:
        return self.greedy(known) if set(known.view.loners) - {known.view.me} else None

    def best_response(self, known: Knowledge, expected: Mapping[str, Action]) -> Action:
        return choice(known.view.scenario, alone=self.greedy(known) in expected.values())

    def last_move(self, known: Knowledge, actor: str) -> Action:
        return choice(known.view.scenario, alone=actor in known.view.loners)
