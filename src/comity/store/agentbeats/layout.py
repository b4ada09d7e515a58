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

from comity.errors import InputError
from comity.games.base import MAX_PLAYERS
from comity.games.phases import Kind
from comity.safe_text import excerpt, storable

ABSENT = -1

Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)]
Prose = Annotated[str, BeforeValidator(lambda given: storable("" if given is None else str(given)))]
JobId = Annotated[str, Field(pattern="^[0-9a-f]{1,64}$")]
Share = Annotated[float, Field(ge=ABSENT, le=1)] | None
Score = Annotated[float, Field(ge=0, le=10**6)]
Scenario = Annotated[int, Field(ge=1, le=2)]


def in_any_case(given: dict[str, Any]) -> dict[str, Any]:
    """With its keys in lower case."""
    found = {key.strip().lower(): value for key, value in given.items()}
    for key, value in given.items() if len(found) < len(given) else ():
        if found[key.strip().lower()] != value:
            raise InputError(f"The key {excerpt(key)} is given twice, with different values.")
    return found


class LenientModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        return in_any_case(given) if isinstance(given, dict) else given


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


class RefusedReply(LenientModel):
    """A reply that the referee refused, as our own exports list it."""

    player: Name
    turn: int
    kind: Kind
    reason: Prose = ""
    cut_off: bool = False


class Round(LenientModel):
    round: float | None = None
    chats: dict[str, list[Said]] = {}
    predictions: dict[Name, dict[Name, Guess]] = {}
    actions: dict[Name, Deed]
    refused: list[RefusedReply] = []


class ExamMark(LenientModel):
    """Where a match stands in the exam. `agents` maps a seat's numbered name to its true one."""

    suite: Annotated[int, Field(ge=1, le=10**6)]
    paper: Annotated[int, Field(ge=0, lt=2**63)]
    place: Annotated[int, Field(ge=0, le=10**6)]
    predict_in: Annotated[int, Field(ge=1, le=10**6)] | None = None
    agents: dict[Name, Name] = {}


class Origin(LenientModel):
    """What our own exports add, so that a match is known again wherever it turns up."""

    id: JobId
    version: Annotated[int, Field(ge=1, le=10**6)]
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    chat: Annotated[int, Field(ge=0, le=10**6)] | None = None
    secrets: Json[dict[str, Any]]
    defect: Prose = ""
    exam: ExamMark | None = None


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
    """A match that an agent broke off, as our exports and green agent list it beside the rows."""

    game_id: int
    agent: Name
    reason: Prose = ""
    left_out: bool | None = None
    job: Name | None = None
