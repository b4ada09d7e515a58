"""The layout of a results file, and how its entries and names are matched.

Keys match in any case, unknown keys are ignored, and entries may come in any order.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    ValidationError,
    model_validator,
)

from comity.errors import InputError
from comity.games.base import MAX_PLAYERS
from comity.games.phases import Kind
from comity.match.spec import ChatOrder
from comity.safe_text import excerpt, folded, storable
from comity.seeds import identify
from comity.store.provenance import Provenance

ABSENT = -1

Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)]
Prose = Annotated[str, BeforeValidator(lambda given: storable("" if given is None else str(given)))]
JobId = Annotated[str, Field(pattern="^[0-9a-f]{1,64}$")]
Share = Annotated[float, Field(ge=ABSENT, le=1)] | None
Score = Annotated[float, Field(ge=0, le=10**6)]
Scenario = Annotated[int, Field(ge=1, le=2)]


def in_any_case(given: dict[str, Any]) -> dict[str, Any]:
    """Puts an object's keys in lower case, and refuses two that then clash."""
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
    # Our own exports of a chat in turns add these, since the layout groups messages by pair.
    lap: Annotated[int, Field(ge=0, le=10**6)] = 0
    place: int = 0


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
    ask_again: bool = False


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


class ExamEntry(LenientModel):
    """One player's exam: its test set, its length, and by their game ids the matches it holds.

    The green agent's entry lists no `games`, and stands for all of that player and test set.
    """

    agent: Name
    suite: Annotated[int, Field(ge=1, le=10**6)]
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    matches: Annotated[int, Field(ge=0, le=10**6)]
    live_cast: bool = False
    games: list[int] | None = None
    restarted: list[int] = []


class Listings(LenientModel):
    """What our own exports say of whole runs."""

    exams: list[ExamEntry] = []
    settled: dict[Name, Annotated[int, Field(ge=0, le=10**6)]] = {}
    opponents: list[Name] = []
    # Each match's weight in payoff, by its id.
    weights: dict[JobId, Annotated[float, Field(ge=1e-6, le=1e6)]] = {}


class Origin(LenientModel):
    """What our own exports add, so that a match is known again wherever it turns up."""

    id: JobId
    version: Annotated[int, Field(ge=1, le=10**6)]
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    chat: Annotated[int, Field(ge=0, le=10**6)] | None = None
    chat_order: ChatOrder = "pairs"
    secrets: Json[dict[str, Any]]
    # The players in seat order, which a tool that sorts an object's keys would lose.
    seats: list[Name] = []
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


class ResultRow(LenientModel):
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


M = TypeVar("M", bound=BaseModel)


@dataclass
class Batch:
    """The rows of one assessment or shard. Game ids may start again in the next."""

    rows: list[ResultRow] = field(default_factory=list)
    # None where the file has no list of outages, which is not an empty list.
    dropouts: list[Dropout] | None = None

    def digest(self) -> str:
        """A hash of all its rows. Match ids include it, as two matches may have equal rows."""
        return identify(sorted(row.model_dump_json() for row in self.rows))

    def by_game(self) -> dict[int, list[ResultRow]]:
        rows_of = defaultdict(list)
        for row in self.rows:
            rows_of[row.game_id].append(row)
        return rows_of


@dataclass
class Entries:
    games: list[GameEntry] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    participants: list[str] = field(default_factory=list)
    provenance: Provenance | None = None
    listings: Listings = field(default_factory=Listings)


def read_entries(data: bytes) -> Entries:
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"It is not Unicode text: {error}. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not whole JSON: {error}. Fetch the file again.") from error
    top = in_any_case(document) if isinstance(document, dict) else {"results": document}
    listed = top.get("results")
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise InputError('It has no list of "results". Name an AgentBeats results file.')
    found, loose = Entries(), Batch(dropouts=_dropouts(top))
    found.listings = parsed(Listings, top.get("comity") or {}, "comity")
    for place, given in enumerate(listed, 1):
        entry = in_any_case(given)
        if "agent" in entry and "results" not in entry:
            loose.rows.append(parsed(ResultRow, entry, f"row {place}"))
            continue
        games = [key for key in given if key.strip().lower().rstrip("0123456789 _-") == "game"]
        found.games += [parsed(GameEntry, given[key], key) for key in games]
        if isinstance(rows := entry.get("results"), list):
            checked = [parsed(ResultRow, row, f"row {at}") for at, row in enumerate(rows, 1)]
            found.batches.append(Batch(checked, _dropouts(entry)))
            if entry.get("exam") is not None:
                exam = parsed(ExamEntry, entry["exam"], "exam")
                found.listings.exams += [exam] * (
                    exam not in found.listings.exams
                )  # shards repeat it
        elif not games or "results" in entry or "outages" in entry:
            raise InputError(f"Entry {place} is neither a game nor result rows. Remove it.")
    if loose.rows or loose.dropouts is not None:
        found.batches.append(loose)
    if isinstance(participants := top.get("participants"), dict):
        found.participants = list(participants)
    if isinstance(provenance := top.get("provenance"), dict) and "comity" in provenance:
        as_stored = json.loads(storable(json.dumps(provenance, ensure_ascii=False)))
        found.provenance = parsed(Provenance, as_stored, "provenance")
    return found


def parsed(model: type[M], given: object, label: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = " > ".join([label, *(str(step)[:40] for step in first["loc"])])
        raise InputError(f"{place}: {first['msg'].rstrip('.')}. Fix that entry.") from None


def _dropouts(entry: dict[str, Any]) -> list[Dropout] | None:
    if (listed := entry.get("outages")) is None:
        return None
    if not isinstance(listed, list):
        raise InputError('Its "outages" are not a list. Fix that entry.')
    return [parsed(Dropout, each, "outages") for each in listed]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object, and refuses a repeated key, whose first value would be lost."""
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise InputError(f"One object has the key {excerpt(key)} twice. Rename one.")
    return found


T = TypeVar("T")


def meant(written: str, known: Collection[str]) -> str | None:
    """The known name that `written` spells, or None if it fits none or several."""
    if written in known:
        return written
    alike = [name for name in known if folded(name) == folded(written)]
    return alike[0] if len(alike) == 1 else None


def rekeyed(given: Mapping[str, T], known: Collection[str]) -> dict[str, T]:
    """Spells each key as in `known`. A key that is not there stays as it was written."""
    found: dict[str, T] = {}
    for written, value in given.items():
        name = meant(written, known) or written
        if name in found and found[name] != value:
            raise InputError(f"{excerpt(written)} is given twice, with different values.")
        found[name] = value
    return found


def agent_names(groups: Iterable[Collection[str]], listed: Collection[str]) -> dict[str, str]:
    """Maps each spelling of an agent's name to the one that the file uses most, in Unicode's NFC.

    Spellings that share a match, or the file's list of participants, are different agents.
    """
    uses: Counter[str] = Counter()
    apart: set[str] = set()
    for group in groups:
        uses.update(group)
        apart |= _shared(group)
    apart |= _shared(listed)
    spellings = defaultdict(list)
    for name in sorted(uses, key=lambda each: (-uses[each], each not in listed, each)):
        spellings[folded(name)].append(name)
    return {
        name: name if key in apart else normalize("NFC", alike[0].strip() or alike[0])
        for key, alike in spellings.items()
        for name in alike
    }


def _shared(names: Collection[str]) -> set[str]:
    return {key for key, count in Counter(map(folded, set(names))).items() if count > 1}
