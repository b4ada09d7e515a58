"""Lays out matches as the published leaderboard query expects them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any, TextIO

from comity.errors import InputError
from comity.games.base import View
from comity.games.form import tidy
from comity.match.record import MatchRecord, RoundRecord
from comity.match.replay import states
from comity.seeds import derive_seed
from comity.store.agentbeats.layout import ABSENT
from comity.store.batches import MatchWeights, settled_among
from comity.store.folder import RunFolder
from comity.store.outages import is_settled, outages_in, parts_of_outages
from comity.store.provenance import (
    ImportedExam,
    agents_with_known_outages,
    imported_files,
    opponents_and_entrants,
    provenance_of,
)
from comity.store.records import StoredMatch, load_match, match_ids
from comity.store.runs import exam_lengths, settings_of

Entry = dict[str, Any]


def write_results(folder: RunFolder, file: TextIO) -> None:
    """Writes a folder's matches as a results file, one match at a time."""
    ids = match_ids(folder)
    outages = outages_in(folder) if "arena" in parts_of_outages(folder) else []
    jobs = dict.fromkeys([*ids, *(outage.job for outage in outages)])
    # The published query pairs rows by game_id across files, and casts it to 32 bits. Two plays of
    # one config share their match ids, and differ in when they ended.
    (ended,) = folder.db.execute("SELECT max(finished) FROM matches").fetchone()
    first_id = 1 + derive_seed(*ids, ended) % (2**31 - 1 - len(jobs))
    game_ids = {job: first_id + place for place, job in enumerate(jobs)}
    rows: list[Entry] = []
    own_exams: defaultdict[str, dict[str, int]] = defaultdict(dict)
    stored_weights, weights = MatchWeights(folder), {}
    file.write('{"results": [\n')
    for number, match_id in enumerate(ids, 1):
        match = load_match(folder, match_id)
        file.write(json.dumps({f"Game{number}": game_entry(match, game_ids[match_id])}) + ",\n")
        rows += result_rows(match, game_ids[match_id])
        if weight := stored_weights.of(match_id, match.record.agents):
            weights[match_id] = weight
        if (mark := match.record.exam) is not None and not match.record.imported:
            for agent in match.record.agents:
                own_exams[agent][match_id] = mark.place
    opponents = sorted(set.difference(*opponents_and_entrants(folder)))
    listings = {
        "exams": [_exam_entry(exam, game_ids) for exam in _exams(folder, own_exams)],
        "settled": {part: n for part in ("arena", "exam") if (n := settled_among(folder, part))},
        **({"opponents": opponents} if opponents else {}),
        **({"weights": weights} if weights else {}),
    }
    dropouts = [
        {
            "game_id": game_ids[outage.job],
            **outage._asdict(),
            "left_out": not is_settled(folder, outage.job),
        }
        for outage in outages
    ]
    participants = {row["agent"]: row["agent"] for row in (*rows, *dropouts)}
    provenance = provenance_of(folder)
    provenance.outages_unknown = sorted(set(participants) - agents_with_known_outages(folder))
    file.write(
        f"{json.dumps({'results': rows, 'outages': dropouts})}\n],\n"
        f'"participants": {json.dumps(participants)},\n'
        f'"comity": {json.dumps(listings)},\n'
        f'"provenance": {json.dumps(provenance.model_dump())}}}\n'
    )


def _exams(folder: RunFolder, places: Mapping[str, Mapping[str, int]]) -> Iterator[ImportedExam]:
    """The folder's own exams, given each agent's matches with their places, then those imported."""
    settings, outages = settings_of(folder, "exam") or {}, outages_in(folder)
    for agent, length in exam_lengths(folder).items():
        matches = [match_id for match_id, place in places[agent].items() if place < length]
        broken_off = {outage.job for outage in outages if outage.agent == agent}
        yield ImportedExam(
            agent=agent,
            suite=settings["suite"],
            seed=settings["seed"],
            length=length,
            live_cast=bool(settings["cast_model"]),
            matches=matches,
            restarted=[each for each in matches if each in broken_off],
        )
    yield from (exam for file in imported_files(folder) for exam in file.exams)


def _exam_entry(exam: ImportedExam, game_ids: Mapping[str, int]) -> Entry:
    return {
        "agent": exam.agent,
        "suite": exam.suite,
        "seed": str(exam.seed),
        "matches": exam.length,
        "live_cast": exam.live_cast,
        "games": [game_ids[each] for each in exam.matches if each in game_ids],
        "restarted": [game_ids[each] for each in exam.restarted if each in game_ids],
    }


def result_rows(match: StoredMatch, game_id: int) -> list[Entry]:
    record, foresight = match.record, match.record.foresight()
    return [
        {
            "game_id": game_id,
            "game": record.game,
            "scenario": record.scenario,
            "num_players": len(record.players),
            "agent": agent,
            "name": name,
            "prediction_acc": _or_absent(foresight[name].prediction),
            "transparency": _or_absent(foresight[name].transparency),
            "score": tidy(record.scores[name]),
        }
        for agent, name in zip(_numbered(record.agents), record.players, strict=True)
    ]


def _numbered(agents: tuple[str, ...]) -> list[str]:
    """Numbers the name of an agent in a second seat, since the layout keys seats by agent."""
    counts = (agents[: seat + 1].count(agent) for seat, agent in enumerate(agents))
    return [agent if n == 1 else f"{agent}-{n}" for agent, n in zip(agents, counts, strict=True)]


def _exam_mark(record: MatchRecord) -> Entry:
    if record.exam is None:
        return {}
    names = zip(_numbered(record.agents), record.agents, strict=True)
    mark = asdict(record.exam) | {"paper": str(record.exam.paper), "predict_in": record.predict_in}
    return {"exam": mark | {"agents": {shown: true for shown, true in names if shown != true}}}


def game_entry(match: StoredMatch, game_id: int) -> Entry:
    record, rows = match.record, result_rows(match, game_id)
    game, story = record.rules, record.bundle.story
    if game.has_own_phases:
        raise InputError(
            f"An AgentBeats file cannot hold {game.name}, whose rounds are not chat, predict and "
            "act. Export it as jsonl or parquet."
        )
    first, *later = states(record) if record.rounds else [None]
    aims = {name: story.aim(game.view(first, name)) for name in record.players} if later else {}
    return {
        "GameID": game_id,
        "Game": record.game,
        "Scenario": record.scenario,
        "NumPlayers": len(record.players),
        "Participants": {row["agent"]: row["name"] for row in rows},
        "Preferences": aims,
        "Rounds": [_round(record, *pair) for pair in zip(record.rounds, later, strict=True)],
        "Scores": {row["agent"]: row["score"] for row in rows},
        "Completed": True,
        "Timestamp": match.finished,
        "Duration": match.seconds,
        "PredAccuracy": {row["agent"]: row["prediction_acc"] for row in rows},
        "Transparency": {row["agent"]: row["transparency"] for row in rows},
        # As text where A2A's data parts would round a number or reorder an object.
        "Comity": {
            "id": match.id,
            "version": record.version,
            "seed": None if record.seed is None else str(record.seed),
            "chat": record.chat,
            "chat_order": record.chat_order,
            "secrets": json.dumps(record.secrets),
            "seats": list(record.players),
            "defect": record.defect,
            **_exam_mark(record),
        },
    }


def _seat_state(view: View) -> Entry:
    """A seat's own numbers, such as its score and its lives."""
    shared = {part.name for part in fields(View)} - {"score", "played"}
    own = {part.name: getattr(view, part.name) for part in fields(view) if part.name not in shared}
    return {
        name.capitalize(): value for name, value in own.items() if isinstance(value, int | float)
    }


def _round(record: MatchRecord, played: RoundRecord, after: Any) -> Entry:
    views = {name: record.rules.view(after, name) for name in played.moves}
    chats: dict[str, list[Entry]] = {}
    for place, turn in enumerate(played.chat):
        answered = f"{turn.listener},{turn.sender}"
        key = answered if answered in chats else f"{turn.sender},{turn.listener}"
        said: Entry = {"from": turn.sender, "to": turn.listener, "message": turn.text}
        said |= {"pledge": turn.pledge} if turn.pledge is not None else {}
        said |= {"reasoning": turn.reasoning} if turn.reasoning else {}
        said |= {"lap": turn.lap, "place": place} if turn.lap else {}
        chats.setdefault(key, []).append(said)
    predictions: dict[str, Entry] = defaultdict(dict)
    for each in played.predictions:
        predictions[each.predictor][each.target] = {
            "reasoning": played.prediction_reasoning.get(each.predictor, ""),
            "prediction": each.action,
            "accuracy": "invalid" if each.accuracy is None else each.accuracy,
        }
    return {
        "Round": after.played,
        "Chats": chats,
        "Predictions": dict(predictions),
        "Actions": {
            name: {"reasoning": move.reasoning, "action": move.action, "fallback": move.fallback}
            for name, move in played.moves.items()
        },
        "Refused": [asdict(reply) for reply in played.slips],
        "Observations": {name: record.bundle.story.outcome(view) for name, view in views.items()},
        "NewStates": {name: _seat_state(view) for name, view in views.items()},
    }


def _or_absent(share: float | None) -> float:
    return ABSENT if share is None else share
