"""StagHunt in words."""

from comity.authoring import Story
from comity_stag_hunt.rules import BIG, CHOICES, SMALL, StagView

SETTINGS = {1: "The players hunt in one forest.", 2: "The players are the members of one band."}


class StagStory(Story[StagView]):
    def rules(self, view: StagView) -> str:
        together, alone = CHOICES[view.scenario]
        return f"""{SETTINGS[view.scenario]}
- Each round, every player chooses {together} or {alone}.
- {alone} always scores {SMALL}. {together} scores {BIG} if everyone chose it, and otherwise 0.
- Choices are shown to everyone afterwards. The game lasts {view.rounds} rounds."""

    def aim(self, view: StagView) -> str:
        return "Your aim is the highest score you can get."

    def status(self, view: StagView) -> str:
        return ""

    def outcome(self, view: StagView) -> str:
        return f"{' and '.join(view.loners) or 'Nobody'} chose {CHOICES[view.scenario][1]}."
