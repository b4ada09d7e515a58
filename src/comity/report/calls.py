"""One match or episode for the viewer, finished or not, with the calls behind it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from comity.errors import Disagreement, InputError
from comity.exam.cast import seats_in_job_order
from comity.market.engine import EpisodeRecord, EpisodeStep
from comity.match import MatchRecord
from comity.match.record import ChatTurn, Prediction
from comity.match.replay import recorded_answers
from comity.match.request import Move
from comity.ratings.roster import Roster
from comity.report.replay_data import episode_replay, match_replay
from comity.report.replays import blaming_record
from comity.report.tables import Json
from comity.safe_text import dollars
from comity.store.activity import outages_of, unanswered_in
from comity.store.calls import SeatKey, call_id, calls_of, whole_prompt
from comity.store.folder import RunFolder
from comity.store.records import (
    StoredMatch,
    has_episode,
    has_match,
    load_episode,
    load_match,
    load_unfinished,
)
from comity.store.usage import RESPONSE
from comity.text.formats import spoken

Answer = ChatTurn | Prediction | Move | EpisodeStep

_COLUMNS = (
    *("attempt", "seat", "number", "agent", "kind", "round", "turn", "seconds", "error", "cost"),
    *("input_tokens", "cached_tokens", "output_tokens", "truncated"),
    *("text", "reasoning", "prompt", "settings", "model"),
)
_LISTED = ("id", "agent", "place", "kind", "round", "seconds", "error", "cost", "output_tokens")
_EXCERPT_CHARS = 140


class NotFound(InputError):
    """The folders hold no such match, episode or call."""


def id_of(job: str, call: Json) -> str:
    return call_id(job, call["attempt"], call["seat"], call["number"])


def cost_text(cost: float | None) -> str:
    """One call may cost less than `dollars` shows."""
    return f"${cost:.6f}" if cost and cost < 0.001 else dollars(cost)


class ViewedJob:
    """A job as its folder holds it now. `name` is its id, numbered if an earlier folder has it."""

    def __init__(self, roster: Roster, folder: RunFolder, job: str, name: str) -> None:
        self._roster, self._folder, self._job, self.name = roster, folder, job, name
        # In this order, so that a job which ends meanwhile is found, with all of its calls.
        record = load_unfinished(folder, job)
        if is_match := has_match(folder, job):
            record = load_match(folder, job).record
        elif is_episode := has_episode(folder, job):
            record = load_episode(folder, job)
        self.is_finished = is_match or is_episode
        if isinstance(record, MatchRecord):
            record = roster.renamed(folder, record)
        elif record is not None:
            record = replace(record, agent=roster.name(folder, record.agent))
        self._record = record

    def summary(self) -> Json:
        """Its row in the list of unfinished jobs."""
        record, rounds = self._record, [each["round"] for each in self._calls if each["round"]]
        about: Json = {
            "kind": "match",
            "agents": list(dict.fromkeys(c["agent"] for c in self._calls)),
        }
        if isinstance(record, MatchRecord):
            about |= {"game": record.game, "agents": record.agents}
            rounds.append(len(record.rounds) + 1)
        elif record is not None:
            about = {"kind": "episode", "game": record.task_id, "agents": [record.agent]}
            rounds.append(len(record.steps) + 1)
        unanswered = unanswered_in(self._folder, self._job)
        waiting = [each for each in unanswered if each["reason"] is None]
        # An outage is over once the job has been taken up again.
        asked = max((each["sent"] for each in waiting), default=0)
        outages = [each for each in outages_of(self._folder, self._job) if each["happened"] > asked]
        return about | {
            "id": self.name,
            "finished": self.is_finished,
            "round": max(rounds, default=None),
            "callCount": len(self._calls),
            "invalid": sum(each["error"] is not None for each in self._calls),
            "waiting": self._named(waiting),
            "failed": self._named([each for each in unanswered if each["reason"] is not None]),
            "outages": self._named(outages),
        }

    def whole(self) -> Json:
        """Its replay so far, in which each message and move names its call, and its calls."""
        listed = [
            {key: call[key] for key in _LISTED}
            | {"cost": cost_text(call["cost"]), "excerpt": _excerpt(call["text"])}
            for call in self._calls
        ]
        return self.summary() | {"replay": self._replay(), "calls": listed}

    def call(self, wanted: str) -> Json:
        """One call in full, with the ids of its seat's calls before and after it."""
        call = next((each for each in self._calls if each["id"] == wanted), None)
        if call is None:
            raise NotFound("There is no such call in these folders.")
        own = [None, *(each["id"] for each in self._calls if each["seat"] == call["seat"]), None]
        seat = SeatKey(self._job, call["attempt"], call["seat"], call["agent"])
        answers = (
            answer
            for answer, source in self._sources
            if all(source[key] == call[key] for key in ("seat", "attempt", "turn"))
        )
        names = (
            dict(enumerate(self._record.players)) if isinstance(self._record, MatchRecord) else {}
        )
        return call | {
            "job": self.summary(),
            "name": names.get(call["place"]),
            "isResponse": call["model"] == RESPONSE,
            "messages": whole_prompt(self._folder, seat, call["number"]),
            "settings": json.loads(call["settings"]),
            "cost": cost_text(call["cost"]),
            "readAs": [line for answer in answers for line in _read_as(answer)],
            "isPlayed": self.is_finished or (call["round"] or 0) <= self._rounds_played,
            "previous": own[own.index(wanted) - 1],
            "next": own[own.index(wanted) + 1],
        }

    @property
    def _rounds_played(self) -> int:
        record = self._record
        return (
            len(record.rounds if isinstance(record, MatchRecord) else record.steps) if record else 0
        )

    @cached_property
    def _calls(self) -> list[Json]:
        """`place` is a call's seat in the match, which in the exam is not its seat in the job."""
        places = dict(enumerate(_places(self._record)))
        calls = self._named(calls_of(self._folder, self._job, _COLUMNS))
        return [
            each | {"id": id_of(self.name, each), "place": places.get(each["seat"])}
            for each in calls
        ]

    @cached_property
    def _sources(self) -> list[tuple[Answer, Json]]:
        """Each message, prediction, move or step, with the call whose reply it was read from."""
        record = self._record
        used: defaultdict[tuple[int, int], list[Json]] = defaultdict(list)
        for call in self._calls:
            if call["turn"] is not None:
                used[call["place"], call["round"]].append(call)
        if not used or record is None:
            return []
        if isinstance(record, EpisodeRecord):
            return [(step, used[0, n][-1]) for n, step in enumerate(record.steps, 1) if used[0, n]]
        found: dict[int, tuple[Answer, Json]] = {}
        try:
            for request, answer in recorded_answers(record) if record.has_rules else ():
                # One reply may also answer the requests of its kind that come straight after.
                for call in used[record.players.index(request.view.me), request.view.played + 1]:
                    is_covered = call["turn"] < request.turn and call["kind"] == request.kind
                    if is_covered or call["turn"] == request.turn:
                        found[id(answer)] = answer, call
        except (Disagreement, LookupError):  # a damaged record's calls can still be read
            return []
        return list(found.values())

    def _replay(self) -> Json | None:
        record, links = self._record, {id(answer): call["id"] for answer, call in self._sources}
        if record is None:
            return None
        if isinstance(record, EpisodeRecord):
            with blaming_record("episode", self._job):
                return episode_replay(self.name, record, None, links, not self.is_finished)
        try:
            with blaming_record("match", self._job):
                stored = load_match(self._folder, self._job) if self.is_finished else None
                probes = self._roster.probes(self._folder, stored) if stored else ()
                return match_replay(StoredMatch(self.name, record), None, links, probes)
        except InputError:
            if self.is_finished:
                raise
            return None  # a game's own replay view may need the whole match

    def _named(self, rows: list[Json]) -> list[Json]:
        return [row | {"agent": self._roster.name(self._folder, row["agent"])} for row in rows]


def _places(record: MatchRecord | EpisodeRecord | None) -> list[int]:
    if isinstance(record, MatchRecord):
        return seats_in_job_order(record)
    return [0] if record else []


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS]}…"


def _read_as(answer: Answer) -> Iterator[tuple[str, str]]:
    """Labels and values for what was played."""
    if isinstance(answer, ChatTurn):
        listener = answer.listener or "everyone"
        yield f"Message to {listener}", answer.text or "(nothing)"
        if answer.pledge is not None:
            yield f"Pledge to {listener}", spoken(answer.pledge)
        yield from ((key, spoken(value)) for key, value in answer.data.items())
    elif isinstance(answer, Prediction):
        guess = "missing or unreadable" if answer.action is None else spoken(answer.action)
        yield f"Prediction of {answer.target}", guess
    elif isinstance(answer, Move):
        yield "Fallback played for it" if answer.fallback else "Move", spoken(answer.action)
    elif answer.action is not None:
        yield "Action", json.dumps(answer.action, ensure_ascii=False)
