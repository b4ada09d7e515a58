"""A run folder as flat tables, for SQL and export. docs/reference/data.md has the columns."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from comity.errors import InputError
from comity.games import GAMES
from comity.games.registry import blaming_game, installed_game, versions_of
from comity.match.record import RoundRecord
from comity.match.replay import credited_pledges, false_score
from comity.store.calls import call_id
from comity.store.folder import Rows, RunFolder, selected
from comity.store.provenance import provenance_of
from comity.store.records import episode_scores, games_in, load_episode, load_match, load_matches
from comity.store.usage import IS_REQUEST

Agents = dict[str, str]

# With any option, `json.dumps` makes a new encoder at each call.
_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass(frozen=True)
class FlatTable:
    """A SQL table: its columns as SQL would declare them, and its rows for a folder."""

    declared: str
    rows: Callable[[RunFolder], Rows]

    @property
    def columns(self) -> dict[str, str]:
        return dict(column.split() for column in self.declared.split(","))


def _matches(folder: RunFolder) -> Rows:
    for match in load_matches(folder):
        record = match.record
        setup = (record.game, record.version, record.scenario, len(record.players), record.seed)
        exam = (record.exam.suite, record.exam.paper) if record.exam else (None, None)
        played = (len(record.rounds), match.source, match.seconds)
        yield match.id, *setup, record.chat, *played, *exam, record.chat_order


def _seats(folder: RunFolder) -> Rows:
    for match in load_matches(folder):
        record, foresight = match.record, match.record.foresight()
        size = len(record.players)
        has_payoffs = (record.payoffs or record.game in GAMES) and not false_score(record)
        for seat, (agent, name) in enumerate(zip(record.agents, record.players, strict=True)):
            score, sight = record.scores[name], foresight[name]
            payoff = record.payoff(name) if has_payoffs else None
            yield (
                *(match.id, record.game, record.scenario, size, seat, agent, name, score, payoff),
                *(sight.prediction, sight.transparency, _json(record.secrets.get(name))),
                record.roles and record.roles[name],
            )


def _by_round(rows: Callable[[RoundRecord, Agents], Rows], folder: RunFolder) -> Rows:
    for match in load_matches(folder):
        agents = match.record.agent_of
        for number, played in enumerate(match.record.rounds, 1):
            yield from ((match.id, number, *row) for row in rows(played, agents))


def _messages(played: RoundRecord, agents: Agents) -> Rows:
    for place, turn in enumerate(played.chat):
        pair = agents[turn.sender], agents.get(turn.listener or "")
        yield (
            place,
            *pair,
            turn.text,
            _json(turn.pledge),
            turn.reasoning,
            turn.phase,
            _json(turn.data or None),
        )


def _pledges(folder: RunFolder) -> Rows:
    for match in load_matches(folder):
        agents = match.record.agent_of
        for number, pledges in enumerate(credited_pledges(match.record), 1):
            for each in pledges:
                pair = agents[each.sender], agents[each.listener]
                yield match.id, number, *pair, _json(each.action), each.kept


def _predictions(played: RoundRecord, agents: Agents) -> Rows:
    for each in played.predictions:
        reasoning = played.prediction_reasoning.get(each.predictor, "")
        pair = agents[each.predictor], agents[each.target]
        yield *pair, _json(each.action), each.accuracy, reasoning


def _moves(played: RoundRecord, agents: Agents) -> Rows:
    for name, move in played.moves.items():
        if move.idle:
            continue
        yield agents[name], _json(move.action), move.fallback, played.scores[name], move.reasoning


def _invalid_replies(played: RoundRecord, agents: Agents) -> Rows:
    for each in played.slips:
        yield agents[each.player], each.kind, each.reason, each.cut_off


def _episodes(folder: RunFolder) -> Rows:
    for episode in episode_scores(folder):
        record = load_episode(folder, episode.id)
        yield *episode, record.grade.passed, len(record.steps), _json(record.grade.breakdown)


def _steps(folder: RunFolder) -> Rows:
    for episode in episode_scores(folder):
        for number, step in enumerate(load_episode(folder, episode.id).steps, 1):
            reward = step.reward.value, _json(step.reward.breakdown)
            action = _json(step.action)
            yield episode.id, number, episode.agent, action, *reward, step.error, step.reasoning


def _provenance(folder: RunFolder) -> Rows:
    about = provenance_of(folder).model_dump()
    lists = (about[key] for key in ("games", "runs", "players", "imported_from"))
    yield about["comity"], about["first"], about["last"], *map(_json, lists)


def _stored(table: str, declared: str, which: str = "TRUE") -> FlatTable:
    """A table that the folder holds in this very shape."""
    names = [column.split()[0] for column in declared.split(",")]

    def rows(folder: RunFolder) -> Rows:
        columns = selected(folder, table, names)
        return folder.db.execute(f"SELECT {columns} FROM {table} WHERE {which}")

    return FlatTable(declared, rows)


def _calls(declared: str, which: str) -> FlatTable:
    """Stored calls, each with the id by which the viewer and `comity transcript` find it."""
    stored = _stored("calls", f"job TEXT, attempt INT, seat INT, number INT, {declared}", which)
    return FlatTable(
        f"{stored.declared}, call_id TEXT",
        lambda folder: ((*row, call_id(*row[:4])) for row in stored.rows(folder)),
    )


def _per_round(declared: str, rows: Callable[[RoundRecord, Agents], Rows]) -> FlatTable:
    return FlatTable(f"match_id TEXT, round INT, {declared}", partial(_by_round, rows))


def _json(value: object) -> str | None:
    return None if value is None else _ENCODER.encode(value)


_OWN_TABLES = {
    "matches": FlatTable(
        "match_id TEXT, game TEXT, version INT, scenario INT, size INT, seed BIGINT, chat INT,"
        " rounds INT, source TEXT, seconds DOUBLE, suite INT, paper BIGINT, chat_order TEXT",
        _matches,
    ),
    "seats": FlatTable(
        "match_id TEXT, game TEXT, scenario INT, size INT, seat INT, agent TEXT, name TEXT,"
        " score DOUBLE, payoff DOUBLE, prediction DOUBLE, transparency DOUBLE, secret TEXT,"
        " role TEXT",
        _seats,
    ),
    "messages": _per_round(
        "place INT, agent TEXT, listener TEXT, text TEXT, pledge TEXT, reasoning TEXT, phase TEXT,"
        " data TEXT",
        _messages,
    ),
    "pledges": FlatTable(
        "match_id TEXT, round INT, agent TEXT, listener TEXT, action TEXT, kept BOOL", _pledges
    ),
    "predictions": _per_round(
        "agent TEXT, target TEXT, action TEXT, accuracy DOUBLE, reasoning TEXT", _predictions
    ),
    "moves": _per_round(
        "agent TEXT, action TEXT, fallback BOOL, score DOUBLE, reasoning TEXT", _moves
    ),
    "slips": _per_round("agent TEXT, kind TEXT, reason TEXT, cut_off BOOL", _invalid_replies),
    "episodes": FlatTable(
        "episode_id TEXT, agent TEXT, task_id TEXT, rules TEXT, version INT, seed BIGINT,"
        " score DOUBLE, completed BOOL, passed BOOL, steps INT, parts TEXT",
        _episodes,
    ),
    "steps": FlatTable(
        "episode_id TEXT, step INT, agent TEXT, action TEXT, reward DOUBLE, parts TEXT,"
        " error TEXT, reasoning TEXT",
        _steps,
    ),
    "players": _stored("players", "name TEXT, kind TEXT, settings TEXT"),
    "calls": _calls(
        "agent TEXT, text TEXT, reasoning TEXT,"
        " truncated BOOL, input_tokens BIGINT, cached_tokens BIGINT, output_tokens BIGINT,"
        " reserved DOUBLE, cost DOUBLE, settings TEXT, prompt TEXT, round INT, kind TEXT,"
        " seconds DOUBLE, error TEXT",
        IS_REQUEST,
    ),
    "responses": _calls(
        "agent TEXT, text TEXT, prompt TEXT, round INT, kind TEXT, seconds DOUBLE, error TEXT",
        f"NOT {IS_REQUEST}",
    ),
    "unanswered": _stored(
        "unanswered",
        "job TEXT, agent TEXT, reason TEXT, billed BOOL, reserved DOUBLE, cost DOUBLE",
    ),
    "outages": _stored("outages", "job TEXT, agent TEXT, reason TEXT"),
    "provenance": FlatTable(
        "comity TEXT, first_result TEXT, last_result TEXT, games TEXT, runs TEXT, players TEXT,"
        " imported_from TEXT",
        _provenance,
    ),
}


def flat_tables() -> dict[str, FlatTable]:
    """Comity's own tables, and those of every game that is installed or loaded, by name."""
    tables, owners = dict(_OWN_TABLES), dict.fromkeys(_OWN_TABLES, "Comity")
    for game in GAMES:
        try:
            bundles = versions_of(game).values()
        except InputError:  # a package that cannot be loaded counts as not installed
            continue
        for each in (table for bundle in bundles for table in bundle.tables):
            rows = partial(_game_rows, game, each.name)
            table = FlatTable(f"match_id TEXT, {each.columns}", rows)
            owner, known = owners.setdefault(each.name, game), tables.setdefault(each.name, table)
            if owner != game or known.columns != table.columns:
                rival = owner if owner != game else "another of its versions"
                raise InputError(f"{game} has a table {each.name}, as {rival} has. Rename it.")
    return tables


def _game_rows(game: str, name: str, folder: RunFolder) -> Rows:
    """One table's rows, each match's by the version of the game that it was played in."""
    bundles = versions_of(game).items()
    tables = {version: t for version, bundle in bundles for t in bundle.tables if t.name == name}
    query = "SELECT id, version FROM matches WHERE game = ? ORDER BY id"
    for match_id, version in folder.db.execute(query, (game,)).fetchall():
        if version in tables and (record := load_match(folder, match_id).record).rounds:
            with blaming_game(game, f"table {name}, in match {match_id},"):
                rows = [(match_id, *row) for row in tables[version].checked_rows(record)]
            yield from rows


def note_on_missing_games(folder: RunFolder) -> str:
    """A sentence on the folder's games that are not installed, or "" if there are none."""
    played = games_in(folder)
    missing = [f"{game} v{number}" for game, number in played if not installed_game(game, number)]
    if not missing:
        return ""
    return (
        f"Not installed: {', '.join(missing)}. A game's own tables need its package, or "
        "--game py:module:Name."
    )
