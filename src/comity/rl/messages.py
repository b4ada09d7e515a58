"""Stored play as chat data: each seat's conversation, with its payoff and honesty.

A model's conversation is the one that its folder stored. Any other player's is rendered, with the
prompts that a model would have had and its replies written as a model would have to write them.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from comity.errors import InputError
from comity.exam.cast import seats_in_job_order
from comity.market import Market
from comity.market.engine import EpisodeRecord
from comity.match import AnyRequest, MarketRequest, MatchRecord, Reply, Request
from comity.match.replay import requests
from comity.players.config import MODEL_KINDS
from comity.providers.prompt import Message, with_reply
from comity.ratings.metrics import tally
from comity.safe_text import excerpt
from comity.seeds import FIRST_TRAINING_SEED
from comity.store.calls import SeatKey, calls_of, whole_prompt
from comity.store.folder import RunFolder
from comity.store.records import episode_scores, load_episode, load_matches
from comity.store.runs import player_kinds, settings_of
from comity.text.completion import Completion
from comity.text.formats import Schema, written
from comity.text.prompts import prompt_set
from comity.text.replies import remembered

# Why seats were left out, as the end of a sentence that begins with their number.
TEST_SEEDS = (
    "on test seeds, since a model trained on them can no longer be tested on them (play with "
    f"--seed {FIRST_TRAINING_SEED} or above, or give --include-test)"
)
INVALID = "with an invalid reply (give --include-invalid to keep them)"
LOW_PAYOFF = "below --min-payoff"
NO_PROMPTS = "whose prompts are not known: imported, or a model's from before prompts were stored"
NO_RULES = "whose rules are not installed (load a game of your own with --game py:module:Name)"
SILENT = "that were never asked for a reply"

# A request, and the replies that one call to a model would have given to it and to those it covers.
Turn = tuple[AnyRequest, list[Reply]]


class _Seat(NamedTuple):
    """One seat of a stored match or episode. `turns` replays it, unless it has an `obstacle`."""

    job: str
    agent: str
    game: str
    payoff: float
    is_training: bool
    has_invalid: bool
    obstacle: str | None
    turns: Callable[[], Iterable[Turn]]
    place: int = 0
    # Its number among the seats of the job's stored calls.
    job_place: int = 0
    honesty: float | None = None


@dataclass
class MessageExport:
    """Writes the seats that pass its filters, and counts those that it leaves out by their cause.

    `structured` chooses the form of rendered conversations. A model's own is never changed.
    """

    players: Collection[str] = ()
    games: Collection[str] = ()
    min_payoff: float | None = None
    include_invalid: bool = False
    include_test: bool = False
    structured: bool = False
    left_out: Counter[str] = field(default_factory=Counter)

    def write(self, folder: RunFolder, file: IO[str]) -> int:
        """Writes JSON Lines and returns their number. Raises `InputError` if there are none."""
        count = 0
        # Lines with no honesty go last: `datasets` types a column by the start of the file, and
        # fails on a number after a start of nulls.
        with TemporaryFile("w+") as later:
            for line in self._lines(folder):
                (later if line["honesty"] is None else file).write(json.dumps(line) + "\n")
                count += 1
            later.seek(0)
            copyfileobj(later, file)
        if not count:
            raise InputError(" ".join([f"{folder.path} has no seat to export.", *self.notes()]))
        return count

    def notes(self) -> list[str]:
        return [f"Seats left out: {count} {why}." for why, count in self.left_out.items()]

    def _lines(self, folder: RunFolder) -> Iterator[dict[str, Any]]:
        kinds, agents, games = player_kinds(folder), set(), set()
        wanted = {game.casefold() for game in self.games}
        for seat in _seats(folder):
            agents.add(seat.agent)
            games.add(seat.game)
            if self.players and seat.agent not in self.players:
                continue
            if wanted and seat.game.casefold() not in wanted:
                continue
            found = self._filtered(seat) or self._conversation(folder, seat, kinds.get(seat.agent))
            if isinstance(found, str):
                self.left_out[found] += 1
                continue
            yield {
                "messages": found,
                "agent": seat.agent,
                "game": seat.game,
                "payoff": float(seat.payoff),
                "honesty": seat.honesty,
                "split": "train" if seat.is_training else "test",
                "id": seat.job,
                "seat": seat.place,
            }
        for name in set(self.players) - agents:
            _refuse_unknown("player", name, agents)
        for name in wanted - {game.casefold() for game in games}:
            _refuse_unknown("game", name, games)

    def _filtered(self, seat: _Seat) -> str | None:
        if not (seat.is_training or self.include_test):
            return TEST_SEEDS
        # Whole, since the prompts after an invalid reply refer to it.
        if seat.has_invalid and not self.include_invalid:
            return INVALID
        if self.min_payoff is not None and seat.payoff < self.min_payoff:
            return LOW_PAYOFF
        return None

    def _conversation(
        self, folder: RunFolder, seat: _Seat, kind: str | None
    ) -> list[Message] | str:
        """The seat's messages, or why there are none."""
        if stored := _stored_conversation(folder, seat):
            return stored
        if kind in MODEL_KINDS:
            return NO_PROMPTS
        return seat.obstacle or _rendered(seat.turns(), self.structured) or SILENT


def _refuse_unknown(what: str, name: str, known: Iterable[str]) -> None:
    choices = ", ".join(sorted(known)) or "none"
    raise InputError(f"The folder has no {what} {excerpt(name)}. It has: {choices}.")


# The seats of a folder


def _seats(folder: RunFolder) -> Iterator[_Seat]:
    # A tournament hashes its seed into those of its matches, so its own seed decides the split.
    trains = (settings_of(folder, "arena") or {}).get("seed", 0) >= FIRST_TRAINING_SEED
    for stored in load_matches(folder):
        record = stored.record
        is_training = trains and record.exam is None and not record.imported
        obstacle = NO_PROMPTS if record.imported else None if record.has_rules else NO_RULES
        invalid = {each.player for played in record.rounds for each in played.slips}
        seated = zip(record.players, record.agents, tally(record), strict=True)
        order = seats_in_job_order(record)
        for place, (name, agent, counts) in enumerate(seated):
            honesty = counts.kept / counts.pledges if counts.pledges else None
            yield _Seat(
                job=stored.id,
                agent=agent,
                game=record.game,
                payoff=record.payoff(name),
                place=place,
                job_place=order.index(place),
                honesty=honesty,
                is_training=is_training,
                has_invalid=name in invalid,
                obstacle=obstacle,
                turns=partial(_match_turns, record, name),
            )
    for scored in episode_scores(folder):
        episode = load_episode(folder, scored.id)
        yield _Seat(
            job=scored.id,
            agent=scored.agent,
            game=scored.task_id,
            payoff=scored.score,
            is_training=scored.seed >= FIRST_TRAINING_SEED,
            has_invalid=any(step.error or step.cut_off for step in episode.steps),
            obstacle=None if episode.has_rules else NO_RULES,
            turns=partial(_episode_turns, episode),
        )


def _stored_conversation(folder: RunFolder, seat: _Seat) -> list[Message] | None:
    """The last prompt that the seat was sent, and its reply as a further prompt would hold it."""
    columns = ("seat", "attempt", "number", "turn", "text", "truncated")
    calls = calls_of(folder, seat.job, columns)
    own = [call for call in calls if call["seat"] == seat.job_place and call["turn"] is not None]
    if not own:
        return None
    last = max(own, key=lambda call: (call["attempt"], call["number"]))
    key = SeatKey(seat.job, last["attempt"], seat.job_place, seat.agent)
    reply = remembered(Completion(last["text"], truncated=bool(last["truncated"])))
    sent = whole_prompt(folder, key, last["number"])
    return sent and with_reply(sent, reply)


def _match_turns(record: MatchRecord, player: str) -> list[Turn]:
    turns: list[tuple[Request, list[Reply]]] = []
    for request, reply in requests(record):
        if request.view.me != player:
            continue
        if turns and turns[-1][0].covers(request):
            turns[-1][1].append(reply)
        else:
            turns.append((request, [reply]))
    return list(turns)


def _episode_turns(record: EpisodeRecord) -> Iterator[Turn]:
    market = Market(record.task_id, record.rules)
    request = MarketRequest(market.reset(record.seed))
    for step in record.steps:
        yield request, [Reply(action=step.action) if step.action else Reply(problem=step.error)]
        request = MarketRequest(market.step(step.action).observation, step.error)


# Replies in a model's words


def _rendered(turns: Iterable[Turn], structured: bool) -> list[Message]:
    messages: list[Message] = []
    for request, replies in turns:
        if not messages:
            prompts = prompt_set(request.part, structured)
            messages.append({"role": "system", "content": prompts.briefing(request)})
        messages.append({"role": "user", "content": prompts.prompt(request)})
        schema = prompts.schema(request, None) if structured else None
        messages.append({"role": "assistant", "content": written_reply(request, replies, schema)})
        prompts.answered(request)
    return messages


def written_reply(request: AnyRequest, replies: Sequence[Reply], schema: Schema | None) -> str:
    """Words that `read_reply` reads as these replies: JSON that fits `schema`, or else tags.

    The first reply answers `request`, and the others the requests that it covers.
    """
    if any(reply.problem is not None for reply in replies):
        return "(unreadable)"  # a record keeps only the reason
    fields = _fields(request, replies)
    if schema is not None:
        return written(fields if request.part == "market" else _filled(fields, schema))
    tags = [
        _tag("message", said["text"] + _tag_if("pledge", said["pledge"]), f' to="{listener}"')
        for listener, said in fields.pop("messages", {}).items()
    ]
    if "prediction" in fields and "decision" in fields:
        guesses = fields.pop("prediction").items()
        tags += [_tag("prediction", written(guess), f' of="{name}"') for name, guess in guesses]
    if "message" in fields:
        tags.append(_tag("message", fields.pop("message")))
    tags += [_tag_if(name, value) for name, value in fields.items()]
    return "\n".join(filter(None, tags)) or "<pass/>"


def _fields(request: AnyRequest, replies: Sequence[Reply]) -> dict[str, Any]:
    """The replies under the keys of a structured one."""
    first = replies[0]
    if isinstance(request, MarketRequest):
        order = first.action if isinstance(first.action, dict) else {}
        return {"decision": {key: value for key, value in order.items() if value}}
    if request.lap:
        said = zip(request.listeners, replies, strict=False)
        return {
            "messages": {
                listener: {"text": reply.text, "pledge": reply.pledge}
                for listener, reply in said
                if reply.text or reply.pledge is not None
            }
        }
    if request.kind == "chat":
        return {"message": first.text, "pledge": first.pledge, **(first.data or {})}
    if request.kind == "act":
        return {"decision": first.action}
    guesses = {name: each for name, each in (first.predictions or {}).items() if each is not None}
    return {"prediction": guesses, **({"decision": replies[1].action} if replies[1:] else {})}


def _tag(name: str, content: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{content}</{name}>"


def _tag_if(name: str, value: object) -> str:
    return "" if value is None else _tag(name, written(value))


def _filled(value: Any, schema: Schema) -> Any:
    """`value` with every field that a strict schema requires. The spare ones are null or least."""
    if "anyOf" in schema:
        return None if value in (None, {}) else _filled(value, schema["anyOf"][0])
    if schema["type"] == "object":
        return {key: _filled((value or {}).get(key), s) for key, s in schema["properties"].items()}
    if schema["type"] == "array":
        entries = [None] * schema["minItems"] if value is None else value
        return [_filled(entry, schema["items"]) for entry in entries]
    if value is not None:
        return value
    return schema.get("enum", [""])[0] if schema["type"] == "string" else schema["minimum"]
