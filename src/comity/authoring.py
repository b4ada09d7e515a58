"""All that the author of a game needs. docs/adding-a-game.md explains each name."""

from comity.bots.base import Bot
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games import GameBundle
from comity.games.base import Game, State, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, SomeOf
from comity.games.phases import Act, Attachment, Forecast, Post, Predict, Talk
from comity.games.story import Story

__all__ = [
    "Act",
    "Action",
    "Attachment",
    "Bot",
    "Forecast",
    "Form",
    "Game",
    "GameBundle",
    "InvalidAction",
    "Knowledge",
    "Number",
    "OneOf",
    "Playbook",
    "Post",
    "Predict",
    "SomeOf",
    "State",
    "Story",
    "Talk",
    "View",
]
