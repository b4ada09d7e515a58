"""Reads a results file into matches and outages, with a note on whatever is left out.

Each game becomes a match record by playing its rounds again under Comity's rules.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from comity.arena.scheduler.rules import OPTIONS, Scheduler
from comity.errors import Disagreement, InputError
from comity.exam.cast import CAST_PREFIX
from comity.files import read_bytes
from comity.games import find_game, installed_game
from comity.games.base import AnyGame, Secrets
from comity.games.form import Action, InvalidAction, tidy
from comity.match.record import (
    ChatTurn,
    ExamPlace,
    Foresight,
    InvalidReply,
    MatchRecord,
    Prediction,
    RoundRecord,
    last_pledges,
)
from comity.match.replay import check_turn, false_score, has_ended, legal_action
from comity.match.request import MAX_REASONING_CHARS, Move
from comity.safe_text import excerpt, storable
from comity.seeds import identify
from comity.store.agentbeats.layout import (
    Batch,
    Entries,
    ExamEntry,
    GameEntry,
    ResultRow,
    Round,
    agent_names,
    meant,
    parsed,
    read_entries,
    rekeyed,
)
from comity.store.provenance import ImportedExam, ImportedFile
from comity.store.records import StoredMatch
from comity.text.completion import Completion, Unreadable
from comity.text.parsing import answer_of
from comity.text.replies import read_json

MAX_RESULTS_BYTES = 512 * 2**20

Ids = tuple[str, ...]


class ImportedOutage(NamedTuple):
    """An outage. `jobs` are the ids that its job may be stored under, the right one first."""

    jobs: Ids
    agent: str
    reason: str
    settled: bool


@dataclass
class ResultsFile:
    """What a results file holds. `notes` tells what was left out or looks wrong."""

    about: ImportedFile
    matches: list[StoredMatch] = field(default_factory=list)
    # By a match's id, the ids that its result rows get when they are imported alone.
    row_ids: dict[str, Ids] = field(default_factory=dict)
    outages: list[ImportedOutage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Rows(NamedTuple):
    """One game's result rows."""

    ids: Ids
    rows: list[ResultRow]


def read_results_file(path: Path) -> ResultsFile:
    data = read_bytes(path, MAX_RESULTS_BYTES)
    try:
        return _Reader(read_entries(data), storable(path.name)).read()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class _Reader:
    def __init__(self, entries: Entries, source: str) -> None:
        self._entries, self._source = entries, source
        self._found = ResultsFile(ImportedFile(source=source, agents=[], outages_unknown=[]))
        self._losses: Counter[str] = Counter()
        self._exam_matches: list[tuple[int, StoredMatch]] = []
        self._agents = agent_names(_groups(entries), entries.participants)

    def read(self) -> ResultsFile:
        entries, found = self._entries, self._found
        games = [respelt(entry, self._agents, self._losses) for entry in entries.games]
        groups = [group for batch in entries.batches for group in self._read_batch(batch, games)]
        rows_of, alone = self._paired(games, groups)
        for place, entry in enumerate(games):
            if entry.completed:
                self._add(entry, rows_of[place])
            else:
                self._note(entry.gameid, "it was not completed, and is left out.")
        for group in alone:
            entry = respelt(_entry_from(group.rows), self._agents, self._losses)
            self._add(entry, group.ids, group.ids[0])
        source = self._source
        found.notes += [f"{source}: {what}: {n:,}." for what, n in sorted(self._losses.items())]
        found.notes += [
            f"{source}: the agent {written!r} is read as {name!r}."
            for written, name in sorted(self._agents.items())
            if written != name
        ]
        self._describe()
        return found

    def _read_batch(self, given: Batch, games: list[GameEntry]) -> Iterator[_Rows]:
        rows = [row.model_copy(update={"agent": self._agents[row.agent]}) for row in given.rows]
        batch = replace(given, rows=rows)
        # Earlier versions took the names as they were written.
        digests, rows_of = dict.fromkeys([batch.digest(), given.digest()]), batch.by_game()
        finished = {*rows_of, *(entry.gameid for entry in games if entry.completed)}
        for each in batch.dropouts or ():
            jobs = tuple(identify(digest, each.game_id) for digest in digests)
            settled = each.game_id in finished if each.left_out is None else not each.left_out
            self._found.outages.append(
                ImportedOutage(
                    (each.job, *jobs) if each.job else jobs,
                    self._agents[each.agent],
                    each.reason,
                    settled,
                )
            )
        for game_id, own in rows_of.items():
            yield _Rows(tuple(identify(digest, game_id) for digest in digests), own)

    def _paired(
        self, games: list[GameEntry], groups: list[_Rows]
    ) -> tuple[dict[int, Ids], list[_Rows]]:
        """The ids of each game's rows, by its place; and the rows that belong to no game."""
        places = defaultdict(list)
        for place, entry in enumerate(games):
            places[entry.gameid].append(place)
        rows_of: dict[int, Ids] = defaultdict(tuple)
        unlike: list[_Rows] = []
        alone: list[_Rows] = []
        for group in groups:
            scores = sorted((row.agent, row.score) for row in group.rows)
            agreeing = [
                place
                for place in places[group.rows[0].game_id]
                if sorted(games[place].scores.items()) == scores
            ]
            if agreeing:
                rows_of[min(agreeing, key=lambda place: len(rows_of[place]))] += group.ids
            else:
                unlike.append(group)
        for group in unlike:
            game_id = group.rows[0].game_id
            free = [at for at in places[game_id] if not rows_of[at]]
            if not free:
                alone.append(group)
                continue
            rows_of[free[0]] = group.ids
            if games[free[0]].completed:
                self._note(game_id, "its rows disagree with its Scores, which are used.")
        return rows_of, alone

    def _add(self, entry: GameEntry, row_ids: Ids, known_id: str | None = None) -> None:
        match = match_of(entry, self._source, self._losses, known_id)
        self._found.matches.append(match)
        self._found.row_ids[match.id] = self._found.row_ids.get(match.id, ()) + row_ids
        record = match.record
        if record.exam is not None:
            self._exam_matches.append((entry.gameid, match))
        if reason := false_score(record):
            self._note(entry.gameid, f"{reason}. The match is kept, and enters no rating.")
        elif record.defect:
            self._note(entry.gameid, f"{record.defect} Its scores are kept.")
        elif record.rounds and record.has_rules and not has_ended(record):
            self._note(entry.gameid, "its rounds stop before the end. Its scores are kept.")

    def _note(self, game_id: int, text: str) -> None:
        self._found.notes.append(f"{self._source}, game {game_id}: {text}")

    def _describe(self) -> None:
        about, entries = self._found.about, self._entries
        about.exams, about.settled = list(self._exams()), entries.listings.settled
        about.opponents, about.weights = entries.listings.opponents, entries.listings.weights
        about.agents = about.outages_unknown = sorted(set(self._agents.values()))
        if entries.provenance:
            about.provenance = entries.provenance.model_dump()
        if any(batch.dropouts is not None for batch in entries.batches):
            about.outages_unknown = entries.provenance.outages_unknown if entries.provenance else []

    def _exams(self) -> Iterator[ImportedExam]:
        """The exams that the file lists. Earlier releases list none, so theirs are inferred."""
        entries = self._entries
        taken: defaultdict[tuple[str, int, int], list[int]] = defaultdict(list)
        ids, places = defaultdict(list), {}
        for game_id, match in self._exam_matches:
            mark, agents = match.record.exam, match.record.agents
            assert mark is not None
            player = next((each for each in agents if not each.startswith(CAST_PREFIX)), agents[0])
            taken[player, mark.suite, mark.paper].append(game_id)
            ids[game_id].append(match.id)
            places[game_id] = mark.place
        runs = entries.provenance.runs if entries.provenance else []
        listed = entries.listings.exams or [
            ExamEntry(
                agent=agent,
                suite=suite,
                seed=seed,
                matches=max(places[each] for each in games) // 2 * 2 + 2,
                live_cast=any(run.settings.get("cast_model") for run in runs),
            )
            for (agent, suite, seed), games in taken.items()
        ]
        dropouts = [each for batch in entries.batches for each in batch.dropouts or ()]
        for exam in listed:
            agent = self._agents.get(exam.agent, exam.agent)
            games = taken[agent, exam.suite, exam.seed] if exam.games is None else exam.games
            restarted = {*exam.restarted, *(d.game_id for d in dropouts if d.agent == exam.agent)}
            yield ImportedExam(
                agent=agent,
                suite=exam.suite,
                seed=exam.seed,
                length=exam.matches,
                live_cast=exam.live_cast,
                matches=[each for game in dict.fromkeys(games) for each in ids[game]],
                restarted=[each for game in sorted(restarted & {*games}) for each in ids[game]],
            )


def _groups(entries: Entries) -> Iterator[list[str]]:
    """The agents that are named together, wherever the file names any."""
    yield from (list(entry.participants) for entry in entries.games)
    for batch in entries.batches:
        yield from ([row.agent for row in rows] for rows in batch.by_game().values())
        yield from ([each.agent] for each in batch.dropouts or ())


def _entry_from(rows: list[ResultRow]) -> GameEntry:
    first = rows[0]
    kinds = {(row.game.strip().casefold(), row.scenario, row.num_players) for row in rows}
    if len(kinds) > 1 or {len(rows), len({row.agent for row in rows})} != {first.num_players}:
        raise InputError(
            f"The rows of game {first.game_id} are not one for each of {first.num_players} "
            "players. If they come from several runs, import each run's own file."
        )
    given = {
        "gameid": first.game_id,
        "game": first.game,
        "scenario": first.scenario,
        "participants": {row.agent: row.name for row in rows},
        "scores": {row.agent: row.score for row in rows},
        "predaccuracy": {row.agent: row.prediction_acc for row in rows},
        "transparency": {row.agent: row.transparency for row in rows},
    }
    return parsed(GameEntry, given, f"game {first.game_id}")


def respelt(entry: GameEntry, agents: Mapping[str, str], losses: Counter[str]) -> GameEntry:
    """Spells each agent's name as `agents` does. `losses` counts what belongs to nobody."""
    seats = {agents.get(a, a): name.strip() or name for a, name in entry.participants.items()}
    if entry.comity and sorted(order := entry.comity.seats) == sorted(seats.values()):
        seats = dict(sorted(seats.items(), key=lambda seat: order.index(seat[1])))
    try:
        by_agent = {
            key: rekeyed(getattr(entry, key), seats)
            for key in ("scores", "predaccuracy", "transparency")
        }
        preferences = rekeyed(entry.preferences, seats.values())
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Fix that entry.") from None
    if strays := len({*by_agent["predaccuracy"], *by_agent["transparency"]} - set(seats)):
        losses["prediction metrics left out, since they name no agent of their game"] += strays
    return entry.model_copy(update={"participants": seats, "preferences": preferences, **by_agent})


def match_of(
    entry: GameEntry, source: str, losses: Counter[str], known_id: str | None = None
) -> StoredMatch:
    origin, seats = entry.comity, entry.participants
    if set(entry.scores) != set(seats) or len(set(seats.values())) != len(seats):
        raise InputError(
            f"Game {entry.gameid} needs a name of its own and a score for each of "
            f"{excerpt(list(seats), 200)}. Fix that entry."
        )
    version, newest = origin.version if origin else 1, find_game(entry.game)
    game = installed_game(newest.name, version) or newest
    secrets, defect = {}, origin.defect if origin else ""
    rounds: list[RoundRecord] = []
    try:
        secrets = secrets_of(game, entry)
        for played in rounds_of(game, entry, secrets, losses):
            rounds.append(played)
    except Disagreement as error:
        defect = f"{str(error).rstrip('.')}."
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Fix that entry.") from None
    record = MatchRecord(
        game=game.name,
        version=version,
        scenario=entry.scenario,
        seed=origin.seed if origin else None,
        chat=origin.chat if origin else None,
        chat_order=origin.chat_order if origin else "pairs",
        players=tuple(seats.values()),
        agents=tuple(seats),
        secrets=secrets,
        rounds=tuple(rounds),
        scores={name: tidy(entry.scores[agent]) for agent, name in seats.items()},
        published={
            name: Foresight(_share(entry.predaccuracy, agent), _share(entry.transparency, agent))
            for agent, name in seats.items()
        },
        defect=defect or None,
    )
    if origin and (mark := origin.exam):
        record = replace(
            record,
            agents=tuple(mark.agents.get(agent, agent) for agent in seats),
            predict_in=mark.predict_in,
            exam=ExamPlace(mark.suite, mark.paper, mark.place),
        )
    match_id = origin.id if origin else known_id or _id_of(entry, record)
    return StoredMatch(match_id, record, entry.timestamp, entry.duration, source)


def _share(by_agent: dict[str, float | None], agent: str) -> float | None:
    share = by_agent.get(agent)
    return None if share is None or share < 0 else share


def _id_of(entry: GameEntry, record: MatchRecord) -> str:
    """A match's id, the same however its file was saved or named. Stored folders depend on it."""
    said = [sorted(turn.text for turn in played.chat) for played in record.rounds]
    when = entry.timestamp or entry.gameid
    return identify(record.game, entry.scenario, entry.participants, entry.scores, when, said)


Views = dict[str, Any]

_NOBODY = "left out, since their names are not those of the players in their round"


def secrets_of(game: AnyGame, entry: GameEntry) -> Secrets:
    """Reads a match's secrets. Published files have only Scheduler's, as `Option: n` lines."""
    if entry.comity is not None:
        return rekeyed(entry.comity.secrets, entry.participants.values())
    if not isinstance(game, Scheduler) or not entry.rounds:
        return {}
    known = OPTIONS[entry.scenario]
    line = re.compile(rf"^[ \t]*({'|'.join(known)}) *: *(\d)\b", re.MULTILINE | re.IGNORECASE)
    players = entry.participants.values()
    values = {
        name: {
            meant(option, known) or option: int(value)
            for option, value in line.findall(entry.preferences.get(name, ""))
        }
        for name in players
    }
    options = {option for each in values.values() for option in each}
    if {len(options), *map(len, values.values())} != {len(players)}:
        raise Disagreement("its Preferences do not give every player's value for every option")
    return values


def rounds_of(
    game: AnyGame, entry: GameEntry, secrets: Secrets, losses: Counter[str]
) -> Iterator[RoundRecord]:
    """Plays a match's rounds again, and raises `Disagreement` at one that the rules do not allow.

    `losses` counts, by its description, whatever is left out or cut.
    """
    if not entry.rounds:
        return
    players = tuple(entry.participants.values())
    try:
        state = game.start(players, entry.scenario, secrets)
    except (KeyError, TypeError) as error:
        raise Disagreement("its secrets do not fit its players") from error
    for played in _in_order(entry.rounds):
        deeds = rekeyed(played.actions, players)
        check_turn(state, deeds)
        views = {name: game.view(state, name) for name in state.active}
        moves = {}
        for name, view in views.items():
            action = legal_action(game, view, deeds[name].action)
            moves[name] = Move(action, deeds[name].fallback, _cut(deeds[name].reasoning, losses))
        state = game.step(state, {name: move.action for name, move in moves.items()})
        chat = tuple(_chat(game, played, views, losses))
        predictions, reasons = _predictions(game, played, views, moves, losses)
        pledges = last_pledges(game, chat, views, moves)
        refused = tuple(_refused_replies(played, views, losses))
        yield RoundRecord(chat, predictions, reasons, moves, pledges, refused, dict(state.scores))


def _in_order(rounds: list[Round]) -> list[Round]:
    """Sorts rounds by their numbers, if each has one of its own."""
    numbered = {played.round: played for played in rounds if played.round is not None}
    return [numbered[n] for n in sorted(numbered)] if len(numbered) == len(rounds) else rounds


def _chat(game: AnyGame, played: Round, views: Views, losses: Counter[str]) -> Iterator[ChatTurn]:
    messages = (said for talk in played.chats.values() for said in talk)
    for said in sorted(messages, key=lambda said: said.place):
        sender, listener = meant(said.sender, views), meant(said.to, views)
        if sender is None or listener is None or sender == listener:
            losses[f"chat messages {_NOBODY}"] += 1
            continue
        pledge = _readable(game, views[sender], sender, said.pledge)
        if pledge is None and said.pledge is not None:
            losses["pledges left out, since they cannot be read"] += 1
        text, reasoning = _cut(said.message, losses), _cut(said.reasoning, losses)
        yield ChatTurn(sender, listener, text, pledge, reasoning, lap=said.lap)


def _predictions(
    game: AnyGame, played: Round, views: Views, moves: dict[str, Move], losses: Counter[str]
) -> tuple[tuple[Prediction, ...], dict[str, str]]:
    """Each player's prediction of each other, and its reasoning. Empty if the file has none."""
    made = {name: rekeyed(of, views) for name, of in rekeyed(played.predictions, views).items()}
    pairs = [(name, target) for name, view in views.items() for target in view.opponents]
    if strays := len({(name, target) for name in made for target in made[name]} - set(pairs)):
        losses[f"predictions {_NOBODY}"] += strays
    predictions, reasons = [], {}
    for name, target in pairs if made else ():
        given = made.get(name, {}).get(target)
        guess = _readable(game, views[name], target, given and given.prediction)
        accuracy = None if guess is None else game.accuracy(guess, moves[target].action)
        predictions.append(Prediction(name, target, guess, accuracy))
    for name in filter(views.__contains__, made):
        if thoughts := dict.fromkeys(g.reasoning for g in made[name].values() if g.reasoning):
            reasons[name] = "\n\n".join(_cut(thought, losses) for thought in thoughts)
    return tuple(predictions), reasons


def _refused_replies(played: Round, views: Views, losses: Counter[str]) -> Iterator[InvalidReply]:
    for each in played.refused:
        if player := meant(each.player, views):
            reason = _cut(each.reason, losses)
            yield InvalidReply(player, each.turn, each.kind, reason, each.cut_off, each.ask_again)
        else:
            losses[f"refused replies {_NOBODY}"] += 1


def _cut(text: str, losses: Counter[str]) -> str:
    if len(text) > MAX_REASONING_CHARS:
        losses[f"texts cut to {MAX_REASONING_CHARS:,} characters"] += 1
    return text[:MAX_REASONING_CHARS]


def _readable(game: AnyGame, view: Any, actor: str, raw: object) -> Action | None:
    try:
        if isinstance(raw, str):
            raw, _ = read_json(answer_of(Completion(raw)), "prediction")
        return game.read(view, actor, raw)
    except (Unreadable, InvalidAction):
        return None
