"""Plays a stored match again from its stored replies, to check that they lead to its record.

A seat whose words are stored is read by the same reader as in the run. Every other seat repeats
what the record holds. Nothing is called, and no user code is loaded.
"""

import asyncio
import json
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from comity.errors import Disagreement
from comity.exam import find_suite
from comity.exam.cast import CAST_PREFIX
from comity.exam.suites import setup_of
from comity.market import Market
from comity.market.engine import EpisodeRecord, EpisodeStep
from comity.match import AnyRequest, MatchRecord, Reply, Request
from comity.match.record import Branch, Fork
from comity.match.referee import MarketMatch
from comity.match.replay import differing_part, fresh_match, recorded_reply
from comity.players.a2a.player import TaskSeat, read_task_reply
from comity.players.base import CommittedSeat, Seat
from comity.players.caller import Journal
from comity.players.config import MODEL_KINDS
from comity.runs.branches import branch_id, dictated_reply
from comity.runs.live_cast import LiveCastSeat
from comity.store.branches import BRANCHES
from comity.store.calls import calls_of
from comity.store.folder import RunFolder, glancing
from comity.store.runs import player_kinds, settings_of
from comity.store.usage import RESPONSE
from comity.text.completion import Completion
from comity.text.replies import read_reply
from comity.versions import VERSIONS

# What is known of a seat's replies. "checked": they lead to the record. "outdated": another release
# read them. "unstored": a class or a person played. "imported": a results file holds none.
Replies = Literal["checked", "outdated", "unstored", "imported"]

_COLUMNS = ("seat", "attempt", "turn", "model", "text", "reasoning", "truncated", "settings")


class _Words(NamedTuple):
    completion: Completion
    # It answers an A2A task that carried data beside its words.
    is_data: bool


class _StoredWords:
    """One seat's stored replies, by the turn of the request that each one answers."""

    def __init__(self, agent: str) -> None:
        self.agent, self.is_text_agent = agent, False
        self._attempts: defaultdict[int, dict[int, deque[_Words]]] = defaultdict(dict)
        self._asked = 0

    def add(self, turn: int, attempt: int, words: _Words) -> None:
        self._attempts[turn].setdefault(attempt, deque()).append(words)

    def attempt_at(self, turn: int) -> int:
        return max(self._attempts[turn], default=0)

    def next_for(self, request: AnyRequest) -> _Words:
        """The reply that was played, which is that of the last try to reach this request."""
        turn = request.turn if isinstance(request, Request) else self._asked
        self._asked += 1
        attempts = self._attempts[turn]
        if not (attempts and (waiting := attempts[max(attempts)])):
            raise Disagreement(f"no reply of {self.agent} is stored for {_when(request)}")
        return waiting.popleft()


def _when(request: AnyRequest) -> str:
    if isinstance(request, Request):
        return f"a request in round {request.view.played + 1}"
    return f"step {request.observation.step_number + 1}"


class _StoredTextSeat(Seat):
    def __init__(self, words: _StoredWords) -> None:
        self._words = words

    async def reply(self, request: AnyRequest) -> Reply:
        return read_reply(request, self._words.next_for(request).completion)


class _StoredTaskSeat(TaskSeat):
    def __init__(self, words: _StoredWords) -> None:
        super().__init__()
        self._words, self._attempt = words, 0

    async def reply(self, request: AnyRequest) -> Reply:
        if isinstance(request, Request):
            attempt = self._words.attempt_at(request.turn)
            if attempt != self._attempt:  # a resumed seat is asked for every prediction again
                self._attempt, self._guesses = attempt, {}
        return await super().reply(request)

    async def _ask(self, request: AnyRequest, about: str | None = None) -> Reply:
        completion, is_data = self._words.next_for(request)
        return read_task_reply(request, completion, about, is_data)


class ReplyChecker:
    """Each check raises `Disagreement`, or returns what it could tell of the seats' replies."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._kinds = folder, player_kinds(folder)
        self._runs = {part: settings_of(folder, part) or {} for part in ("arena", "exam", "market")}

    def episode(self, episode_id: str, record: EpisodeRecord) -> frozenset[Replies]:
        seats, replies = self._seats(self._folder, episode_id, "market", [record.agent])
        if seats:
            asyncio.run(_replay_episode(record, seats[0]))
        return replies

    def match(self, match_id: str, record: MatchRecord) -> frozenset[Replies]:
        agent_of, names = record.agent_of, list(record.players)
        cast: list[str] = []
        if record.exam is not None:
            # An exam's job lists the player first, and then a live cast.
            player = names.pop(setup_of(record).seat)
            cast = names if self._runs["exam"].get("cast_model") else []
            names = [player, *cast]
        part = "arena" if record.exam is None else "exam"
        agents = [agent_of[name] for name in names]
        by_place, replies = self._seats(self._folder, match_id, part, agents)
        seats = {names[place]: seat for place, seat in by_place.items()}
        if record.exam is not None:
            members = find_suite(record.exam.suite).cast
            for name in seats.keys() & cast:
                member = members[agent_of[name].removeprefix(CAST_PREFIX)]
                seats[name] = LiveCastSeat(None, seats[name], member)
        if seats:
            asyncio.run(_replay_match(record, seats))
        return replies

    def branch(self, record: MatchRecord, branch: Branch) -> None:
        """Plays the match up to the branch's round, and that round from the branch's replies."""
        fork = branch.fork
        if not 1 <= fork.round <= len(record.rounds):
            raise Disagreement(f"it has a branch of round {fork.round}, and no such round")
        forked = replace(record, rounds=(*record.rounds[: fork.round - 1], branch.played))
        try:
            with glancing(self._folder.path / BRANCHES) as own:
                by_place, _ = self._seats(own, branch_id(fork), "arena", list(record.agents))
            seats = {record.players[place]: seat for place, seat in by_place.items()}
            asyncio.run(_replay_match(forked, seats, fork))
        except Disagreement as error:
            raise Disagreement(f"in its branch {branch_id(fork)}, {error}") from error

    def _seats(
        self, folder: RunFolder, job: str, part: str, agents: list[str]
    ) -> tuple[dict[int, Seat], frozenset[Replies]]:
        """The seats that can be played from stored words, by their place in the job."""
        kinds = [self._kinds.get(agent, "bot") for agent in agents]
        if set(kinds) == {"bot"}:
            return {}, frozenset()
        stored, versions = self._words(folder, job, agents), self._runs[part].get("versions", {})
        seats: dict[int, Seat] = {}
        replies: set[Replies] = set()
        for place, (kind, words) in enumerate(zip(kinds, stored, strict=True)):
            readers = ("prompts", "a2a_tasks") if kind == "a2a" else ("prompts",)
            if kind == "bot":
                continue
            if kind not in (*MODEL_KINDS, "a2a") and not words.is_text_agent:
                replies.add("unstored")
            elif any(versions.get(reader) != VERSIONS[reader] for reader in readers):
                replies.add("outdated")
            else:
                replies.add("checked")
                seats[place] = (
                    CommittedSeat(_StoredTaskSeat(words), Journal())
                    if kind == "a2a"
                    else _StoredTextSeat(words)
                )
        return seats, frozenset(replies)

    def _words(self, folder: RunFolder, job: str, agents: list[str]) -> list[_StoredWords]:
        stored = [_StoredWords(agent) for agent in agents]
        for call in calls_of(folder, job, (*_COLUMNS, "outline")):
            if call["turn"] is None:
                continue
            try:
                words = stored[call["seat"]]
                is_malformed = "malformed" in json.loads(call["settings"])
                is_data = len(json.loads(call["outline"] or "[]")) > 1
            except (IndexError, TypeError, ValueError):
                raise Disagreement("one of its stored calls is damaged") from None
            said = Completion(
                call["text"], call["reasoning"], bool(call["truncated"]), is_malformed
            )
            words.is_text_agent |= call["model"] == RESPONSE
            words.add(call["turn"], call["attempt"], _Words(said, is_data))
        return stored


async def _replay_match(
    record: MatchRecord, seats: Mapping[str, Seat], fork: Fork | None = None
) -> None:
    """Raises `Disagreement` at the first round that the stored replies do not lead to.

    With a `fork`, the seats hold the replies of its round only.
    """
    match = fresh_match(record)
    for number, played in enumerate(record.rounds, 1):
        while not match.done and len(match.rounds) < number:
            name, request = next(iter(match.pending.items()))
            if fork and (dictated := dictated_reply(fork, request)) is not None:
                reply = dictated
            elif name in seats and (fork is None or number == fork.round):
                reply = await seats[name].reply(request)
            else:
                try:
                    reply = recorded_reply(played, request)
                except LookupError:
                    raise _other_play(f"requests in round {number}") from None
            match.submit(name, reply)
        if part := differing_part(played, match.rounds[number - 1]):
            raise _other_play(f"{part} in round {number}")


async def _replay_episode(record: EpisodeRecord, seat: Seat) -> None:
    steps: list[EpisodeStep] = []
    match = MarketMatch(Market(record.task_id, record.rules), record.seed, steps.append)
    (name,) = match.players
    for number, step in enumerate(record.steps, 1):
        while not match.done and len(steps) < number:
            match.submit(name, await seat.reply(match.pending[name]))
        if steps[number - 1 :] != [step]:
            raise _other_play(f"play in step {number}")


def _other_play(what: str) -> Disagreement:
    return Disagreement(f"its stored replies lead to other {what} than the record holds")
