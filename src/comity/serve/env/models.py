"""What passes between the server and its clients."""

from typing import Any

from openenv.core.env_server import Action, Observation, State
from pydantic import BaseModel, ConfigDict, Field, RootModel

from comity import market
from comity.games.phases import Kind, Message
from comity.market import Grade, MarketAction
from comity.match.request import Move


class TextAction(Action):
    """A model's own words, for any task."""

    text: str
    truncated: bool = Field(default=False, description="The model ran out of tokens.")


class ArenaAction(Action):
    """An answer as data. Only the fields for the waiting request are read."""

    messages: dict[str, dict[str, Any]] | None = Field(
        None, description="A whole turn: the `text` and any `pledge` for each listener."
    )
    message: str = Field("", description="One message, to `partner`.")
    pledge: list[dict[str, Any]] | None = None
    data: dict[str, list[dict[str, Any]]] | None = Field(
        None, description="A message's attachments."
    )
    prediction: dict[str, list[dict[str, Any]]] | None = None
    decision: list[dict[str, Any]] | None = None
    reasoning: str = ""


class UncheckedAction(Action):
    """Takes any fields, since a wrong action is a move to be scored and no fault of protocol."""

    model_config = ConfigDict(extra="allow")

    metadata: Any = None

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return RootModel[MarketAction | ArenaAction | TextAction].model_json_schema(*args, **kwargs)


class TaskObservation(Observation):
    task_id: str
    briefing: str | None = Field(description="The system prompt. It comes once, at the start.")
    prompt: str = Field(description="The next user message: what is new, and what is asked.")
    reply_schema: dict[str, Any] | None = Field(description="The JSON schema of the next reply.")
    error: str | None = Field(description="Why the last reply was not accepted.")


class MarketObservation(TaskObservation, market.Observation):
    """All that the buyer may know, with its prompt."""

    grade: Grade | None


class MatchGrade(BaseModel):
    """How the match went for the trainer's seat, and who had which seat."""

    task_id: str
    payoff: float = Field(description="1 is an equal share of the best total.")
    prediction: float = Field(description="Mean accuracy. An unreadable prediction counts as 0.")
    fallbacks: int = Field(description="Rounds in which a default action was played for it.")
    scores: dict[str, float]
    opponents: dict[str, str]


class ArenaObservation(TaskObservation):
    kind: Kind | None = Field(description="What is asked. Null once the match has ended.")
    partner: str | None
    listeners: list[str] = Field(description="In a turn, whom `messages` may name.")
    speaking_order: list[str]
    messages_left: int
    view: dict[str, Any] = Field(description="All that the seat may know of the game.")
    messages: list[Message]
    moves: list[Move]
    grade: MatchGrade | None


AnyObservation = MarketObservation | ArenaObservation


class EpisodeState(State):
    """A market episode adds the fields of its graph."""

    task_id: str | None = None
    episode_complete: bool = False
    cumulative_reward: float = 0.0
    seed: int | None = Field(default=None, description="Null until the end if the server chose it.")
    copy_key: str | None = Field(default=None, description="Reset with it to copy this episode.")
