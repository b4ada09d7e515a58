"""Says where a folder's results came from: files, versions, dates, models served and settings.

It is made to be published, so it holds no address, and only a digest of a user's own texts.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, Field, JsonValue

from comity.players.config import MODEL_KINDS, PlayerConfig, model_and_url
from comity.providers.call import REPLY_FACTS
from comity.safe_text import storable
from comity.seeds import identify
from comity.store.folder import RunFolder, has_table
from comity.store.records import FINISHED_JOBS
from comity.store.runs import player_configs, settings_of
from comity.store.usage import IS_REQUEST
from comity.versions import release


class ImportedExam(BaseModel, defer_build=True):
    """One player's exam as its file states it. `matches` and `restarted` hold match ids."""

    agent: str
    suite: int
    seed: int
    length: int
    live_cast: bool
    matches: list[str]
    restarted: list[str]


class ImportedFile(BaseModel, defer_build=True):
    """An imported results file. It lists no outages for the agents in `outages_unknown`."""

    source: str
    agents: list[str]
    outages_unknown: list[str]
    provenance: JsonValue = None
    exams: list[ImportedExam] = Field(default=[], exclude_if=lambda exams: not exams)
    # For each kind of run that played until it was settled, among how many players.
    settled: dict[str, int] = Field(default={}, exclude_if=lambda settled: not settled)
    # The agents that played only as the fixed opponents of `--against`.
    opponents: list[str] = Field(default=[], exclude_if=lambda opponents: not opponents)
    # Each match's weight in payoff, by its id, if its run played some groups more than others.
    weights: dict[str, float] = Field(default={}, exclude_if=lambda weights: not weights)


def add_imported_file(folder: RunFolder, file: ImportedFile) -> None:
    """Notes a file that was imported. The caller commits."""
    key = identify(file.model_dump(exclude={"source"}))
    folder.db.execute("INSERT OR IGNORE INTO imports VALUES (?, ?)", (key, file.model_dump_json()))


def imported_files(folder: RunFolder) -> list[ImportedFile]:
    if not has_table(folder, "imports"):
        return []
    rows = folder.db.execute("SELECT file FROM imports ORDER BY id")
    return [ImportedFile.model_validate_json(text) for (text,) in rows]


def agents_with_known_outages(folder: RunFolder) -> set[str]:
    """Its own players, and the imported agents all of whose files list outages."""
    files = imported_files(folder)
    unknown = {agent for file in files for agent in file.outages_unknown}
    listed = {agent for file in files for agent in file.agents} - unknown
    return listed | {name for (name,) in folder.db.execute("SELECT name FROM players")}


def opponents_and_entrants(folder: RunFolder) -> tuple[set[str], set[str]]:
    """The arena's agents that were named by `--against`, and those that played otherwise."""
    files = imported_files(folder)
    opponents = {agent for file in files for agent in file.opponents}
    entrants = {agent for file in files for agent in file.agents if agent not in file.opponents}
    if (settings := settings_of(folder, "arena")) is not None:
        named = set(settings["players"] if settings.get("against") else ())
        opponents, entrants = opponents | named, entrants | (player_configs(folder).keys() - named)
    return opponents, entrants


T = TypeVar("T")
# Calls, counted by the JSON of their settings and by whether they were stored under format 1.
SentSettings = Counter[tuple[str, bool]]

_AS_DATE = "strftime('%Y-%m-%dT%H:%M:%SZ', {}, 'unixepoch')"
_MOST_VALUES = 6
_OWN_TEXTS = ("system_prompt", "extra_body")
_ADDRESS = re.compile(r"@?https?://[^\s\"\\]*")


class RunOrigin(BaseModel):
    """One run: the `programs` that started it, and the `versions` of its prompts and bots."""

    part: str
    started: str | None
    programs: dict[str, JsonValue]
    versions: dict[str, int]
    settings: dict[str, JsonValue]


class ServedModel(BaseModel):
    model: str
    calls: int


class PlayerOrigin(BaseModel):
    """One player: the `model` asked for, those served, and the `settings` really sent.

    `called` holds the models that answered a `py:` agent's own calls.
    """

    name: str
    kind: str
    model: str | None = None
    served: list[ServedModel] = []
    called: list[ServedModel] = Field(default=[], exclude_if=lambda models: not models)
    settings: dict[str, list[JsonValue]] = {}


class Provenance(BaseModel):
    """The origin of a set of results, which date from `first` to `last`, in UTC."""

    comity: str
    first: str | None = None
    last: str | None = None
    games: list[str] = []
    runs: list[RunOrigin] = []
    players: list[PlayerOrigin] = []
    imported_from: list[str] = []
    outages_unknown: list[str] = []

    def served(self) -> dict[str, list[str]]:
        """Each player's models, as the replies named them."""
        models: defaultdict[str, set[str]] = defaultdict(set)
        for player in self.players:
            models[player.name].update(each.model for each in player.served)
        return {name: sorted(found) for name, found in sorted(models.items()) if found}


def provenance_of(folder: RunFolder) -> Provenance:
    """A folder's own provenance, with that of the files that it imported."""
    db = folder.db
    first, last = db.execute(
        f"SELECT {_AS_DATE.format('min(finished)')}, {_AS_DATE.format('max(finished)')} FROM"
        " (SELECT finished FROM matches UNION ALL SELECT finished FROM episodes)"
    ).fetchone()
    games = db.execute(
        "SELECT game || ' v' || version FROM matches UNION"
        " SELECT 'market ' || rules || ' v' || version FROM episodes"
    )
    runs = db.execute(f"SELECT part, {_AS_DATE.format('started')}, versions, settings FROM runs")
    sources = db.execute("SELECT DISTINCT source FROM matches WHERE source IS NOT NULL")
    sent, configs = _sent_settings(folder), player_configs(folder)
    in_market = [name for (name,) in db.execute("SELECT DISTINCT agent FROM episodes")]
    responding = db.execute(f"SELECT DISTINCT agent FROM calls WHERE NOT {IS_REQUEST}")
    text_agents = {name for (name,) in responding}
    own = Provenance(
        comity=release(),
        first=first,
        last=last,
        games=[name for (name,) in games],
        runs=[_run(configs, in_market, text_agents, *row) for row in runs],
        players=[_player(config, sent[name]) for name, config in configs.items()],
        imported_from=[name for (name,) in sources],
    )
    carried = [file.provenance for file in imported_files(folder) if file.provenance]
    return combined([own, *map(Provenance.model_validate, carried)])


def combined(parts: Iterable[Provenance]) -> Provenance:
    parts = list(parts)
    return Provenance(
        comity=release(),
        first=min((part.first for part in parts if part.first), default=None),
        last=max((part.last for part in parts if part.last), default=None),
        games=_distinct(game for part in parts for game in part.games),
        runs=_distinct(run for part in parts for run in part.runs),
        players=_distinct(player for part in parts for player in part.players),
        imported_from=_distinct(name for part in parts for name in part.imported_from),
    )


def _run(
    configs: Mapping[str, PlayerConfig], in_market: list[str], text_agents: set[str], *row: str
) -> RunOrigin:
    part, started, programs, stored = row
    settings = json.loads(_ADDRESS.sub("", stored))
    names = settings.pop("players", in_market if part == "market" else configs)
    used = set()
    for config in (configs[name] for name in configs if name in names):
        is_prompted = config.kind in MODEL_KINDS or config.name in text_agents
        if is_prompted or (config.kind == "a2a" and part == "market"):
            used.add("prompts")
        used |= {"a2a": {"a2a_tasks"}, "bot": {config.spec}}.get(config.kind, set())
    # Formats 1 and 2 list only the versions above 1.
    listed = settings.pop("versions", {})
    versions = {key: listed.get(key, 1) for key in sorted(used)}
    versions |= {key: listed["bots"] for key in used if key.startswith("bot:") and "bots" in listed}
    if cast := settings.get("cast_model"):
        cast |= {key: _without_text(cast[key]) for key in _OWN_TEXTS if key in cast}
    for key in ("prompt_version", "bots_version"):
        settings.pop(key, None)
    return RunOrigin(
        part=part,
        started=started,
        programs=json.loads(programs),
        versions=versions,
        settings=settings,
    )


def _sent_settings(folder: RunFolder) -> defaultdict[str, SentSettings]:
    """For each agent, its calls in finished matches and episodes, counted by their settings."""
    sent: defaultdict[str, SentSettings] = defaultdict(Counter)
    (format_version,) = folder.db.execute("PRAGMA user_version").fetchone()
    is_old = "digest IS NULL" if format_version > 1 else "TRUE"
    for agent, settings, is_format_1, calls in folder.db.execute(
        f"SELECT agent, settings, {is_old}, count(*) FROM calls"
        f" WHERE job IN ({FINISHED_JOBS}) AND {IS_REQUEST} GROUP BY 1, 2, 3"
    ):
        sent[agent][settings, is_format_1] = calls
    return sent


def _player(config: PlayerConfig, sent: SentSettings) -> PlayerOrigin:
    if config.kind not in (*MODEL_KINDS, "py"):
        detail = None if config.kind == "a2a" else config.detail
        return PlayerOrigin(name=config.name, kind=config.kind, model=detail)
    asked = model_and_url(config.detail)[0]
    served: Counter[str] = Counter()
    used: defaultdict[str, list[Any]] = defaultdict(list)
    for (text, is_format_1), calls in sent.items():
        settings = json.loads(text)
        # Format 1 names the model only where it is not the one that was asked for.
        if name := settings.pop("served", asked if is_format_1 else settings.get("asked")):
            served[storable(name)] += calls
        for key, value in settings.items():
            if key not in REPLY_FACTS:
                used[key] += value if isinstance(value, list) else [value]
    fixed = {"api", "structured", *_OWN_TEXTS}
    for key, value in config.model_dump(include=fixed, exclude_defaults=True).items():
        used[key] = [_without_text(value)]
    models = [ServedModel(model=name, calls=n) for name, n in sorted(served.items())]
    is_agent = config.kind == "py"
    return PlayerOrigin(
        name=config.name,
        kind=config.kind,
        model=config.detail if is_agent else asked,
        served=[] if is_agent else models,
        called=models if is_agent else [],
        settings={key: _few(values) for key, values in sorted(used.items())},
    )


def _few(values: list[Any]) -> list[Any]:
    """The distinct values, or their range: a budget may set a new token limit for each call."""
    found = _distinct(values)
    if len(found) > _MOST_VALUES and all(isinstance(each, int | float) for each in found):
        return [f"{min(found)} to {max(found)}"]
    return found


def _without_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_text(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_text(part) for part in value]
    return f"digest {identify(value)[:8]}" if isinstance(value, str) else value


def _distinct(items: Iterable[T]) -> list[T]:
    by_text = {repr(item): item for item in items}
    return [by_text[text] for text in sorted(by_text)]
