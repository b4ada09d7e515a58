"""All that the author of a game needs. docs/adding-a-game.md explains each name."""

from comity.bots.base import Bot, Knowledge, Playbook
from comity.games import GameBundle
from comity.games.base import Game, State, Story, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, SomeOf
from comity.games.metrics import Metric, PlayedSeat
from comity.games.phases import Act, Attachment, Forecast, Post, Predict, Talk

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
    "Metric",
    "Number",
    "OneOf",
    "Playbook",
    "PlayedSeat",
    "Post",
    "Predict",
    "SomeOf",
    "State",
    "Story",
    "Talk",
    "View",
]
