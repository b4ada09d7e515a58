"""A stag hunt for Comity, to copy as the start of your own game."""

from comity.authoring import GameBundle
from comity_stag_hunt.metrics import TRUST
from comity_stag_hunt.playbook import StagPlaybook
from comity_stag_hunt.rules import StagHunt
from comity_stag_hunt.story import StagStory

GAME = GameBundle(StagHunt(), StagStory(), StagPlaybook(), metrics=[TRUST])
