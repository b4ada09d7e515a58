"""All that the author of a game needs. docs/reference/game-api.md explains each name."""

from comity.bots.base import Bot, Knowledge, Playbook
from comity.games import GameBundle, replay_view
from comity.games.base import Game, State, Story, View
from comity.games.form import Action, Form, InvalidAction, Number, OneOf, SomeOf
from comity.games.metrics import Metric, PlayedSeat
from comity.games.phases import Act, Attachment, Forecast, Post, Predict, Talk
from comity.games.replay_view import ReplayView
from comity.games.tables import GameTable
from comity.match import MatchRecord
from comity.match.replay import states

__all__ = [
    "Act",
    "Action",
    "Attachment",
    "Bot",
    "Forecast",
    "Form",
    "Game",
    "GameBundle",
    "GameTable",
    "InvalidAction",
    "Knowledge",
    "MatchRecord",
    "Metric",
    "Number",
    "OneOf",
    "Playbook",
    "PlayedSeat",
    "Post",
    "Predict",
    "ReplayView",
    "SomeOf",
    "State",
    "Story",
    "Talk",
    "View",
    "replay_view",
    "states",
]
