"""The parts of a results file that are read. Keys match in any case, and others are ignored."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    model_validator,
)

from comity.games.base import MAX_PLAYERS
from comity.match.request import MAX_REASONING_CHARS
from comity.safe_text import storable

ABSENT = -1

Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)]
Prose = Annotated[
    str,
    BeforeValidator(lambda given: storable(str(given or ""), MAX_REASONING_CHARS)),
]
Share = Annotated[float, Field(ge=ABSENT, le=1)] | None
Score = Annotated[float, Field(ge=0, le=10**6)]
Scenario = Annotated[int, Field(ge=1, le=2)]


class LenientModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.strip().lower(): value for key, value in given.items()}


class Said(LenientModel):
    sender: Name = Field(alias="from")
    to: Name
    message: Prose = ""
    pledge: Any = None
    reasoning: Prose = ""


class Guess(LenientModel):
    reasoning: Prose = ""
    prediction: Any = None


class Deed(LenientModel):
    reasoning: Prose = ""
    action: Any
    fallback: bool = False


class Round(LenientModel):
    chats: dict[str, list[Said]] = {}
    predictions: dict[Name, dict[Name, Guess]] = {}
    actions: dict[Name, Deed]


class Origin(LenientModel):
    """What our own exports add, so that a match is known again wherever it turns up."""

    id: Annotated[str, Field(pattern="^[0-9a-f]{1,64}$")]
    version: Annotated[int, Field(ge=1, le=10**6)]
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    secrets: Json[dict[str, Any]]
    defect: Prose = ""


class GameEntry(LenientModel):
    gameid: int
    game: str
    scenario: Scenario
    participants: Annotated[dict[Name, Name], Field(min_length=2, max_length=MAX_PLAYERS)]
    preferences: dict[Name, Prose] = {}
    rounds: list[Round] = []
    scores: dict[Name, Score] = {}
    completed: bool = True
    timestamp: float | None = None
    duration: float | None = None
    predaccuracy: dict[Name, Share] = {}
    transparency: dict[Name, Share] = {}
    comity: Origin | None = None


class Row(LenientModel):
    game_id: int
    game: str
    scenario: Scenario
    num_players: int
    agent: Name
    name: Name
    prediction_acc: Share = None
    transparency: Share = None
    score: Score


class Dropout(LenientModel):
    """A match that an agent broke off, as our green agent lists it beside the rows."""

    game_id: int
    agent: Name
    reason: Prose = ""
