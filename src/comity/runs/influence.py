"""Plans branches of a run folder: which matches allow them, and which rounds are probed."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from comity.errors import InputError, is_whole
from comity.games.registry import resolve_game
from comity.match import MatchRecord
from comity.match.record import Fork
from comity.match.request import MAX_MESSAGE_CHARS
from comity.players.config import PlayerConfig
from comity.runs.branches import BranchJob
from comity.runs.budget import Limits
from comity.runs.config import Tournament, refuse_same_names
from comity.runs.estimate import Done, done_in
from comity.runs.jobs import Work
from comity.runs.settings import joined, read_arguments, validated
from comity.safe_text import excerpt, storable
from comity.seeds import derive_seed
from comity.store.branches import BRANCHES, StoredBranches
from comity.store.folder import RunFolder
from comity.store.records import StoredMatch, load_match, load_matches, match_ids, only_id
from comity.store.runs import player_configs, refuse_changes, settings_of
from comity.versions import VERSIONS

PROBES_A_PLAYER = 30
MAX_PROBES = 100_000

_BEYOND_REACH = {"a2a": "an A2A agent", "human": "a person"}


class Branching(BaseModel):
    """Who plays the branches. `games` names those that are not installed."""

    players: tuple[PlayerConfig, ...] = ()
    against: tuple[PlayerConfig, ...] = ()
    games: tuple[Any, ...] = ()
    probes: Annotated[int, Field(ge=1, le=MAX_PROBES)] | None = None


def read_branching(
    config: Path | str | None, arguments: Mapping[str, Any], origin: str
) -> tuple[Branching, Limits]:
    """Joins the run's own config and arguments. Its plan is ignored, since that has been played."""
    known = [*Branching.model_fields, *Limits.model_fields]
    of_a_run = [*known, *Tournament.model_fields, "out", "cluster"]
    values = joined(config, of_a_run, read_arguments(arguments, known, origin))
    return validated(Branching, values, strict=True), validated(Limits, values, strict=True)


class Brancher:
    """Makes the jobs that branch an open folder. Raises `InputError` for a changed player."""

    def __init__(self, folder: RunFolder, given: Branching) -> None:
        self._folder, self._source = folder, folder.path.absolute()
        self._settings = settings_of(folder, "arena") or {}
        self._stored = player_configs(folder)
        # Only a built-in bot is taken from the folder, which never names code or an address to use.
        self._players = {name: c for name, c in self._stored.items() if c.kind == "bot"}
        refuse_same_names(players := (*given.players, *given.against))
        # In an older folder every player looks changed, and `obstacle` names the real cause.
        for config in players if self._settings.get("versions") == VERSIONS else ():
            self._admit(config)
        self._code = {name: at and at.code for name, at in map(resolve_game, given.games)}
        # How many matches cannot be branched, by the cause.
        self.left_out: Counter[str] = Counter()

    def _admit(self, config: PlayerConfig) -> None:
        name, path = config.name, self._folder.path
        if config.kind in _BEYOND_REACH:
            raise InputError(
                f"{name} is {_BEYOND_REACH[config.kind]}, whose memory cannot be put back to the "
                "start of a round. Leave it out, to branch only the matches without it."
            )
        if name not in self._stored:
            raise InputError(f"{path} has no player {name}. It has {', '.join(self._stored)}.")
        advice = "A branch needs the player as it played, so change that back."
        what = f"another player named {name}"
        refuse_changes(self._folder, what, self._stored[name].identity, config.identity, advice)
        self._players[name] = config

    def obstacle(self, record: MatchRecord) -> str | None:
        """Why a match cannot be branched, if it cannot."""
        if record.imported:
            return "imported matches hold no prompts or replies to restore a seat from"
        if record.exam is not None:
            return "the exam's matches follow a script, and only those of comity run are branched"
        if self._settings.get("versions") != VERSIONS:
            return "an older Comity played them, with other prompts and bots"
        for agent in record.agents:
            if what := _BEYOND_REACH.get(self._stored[agent].kind):
                return f"{agent} is {what}, whose memory cannot be restored"
        code = self._settings.get("game_code", {}).get(record.game)
        if not record.has_rules or (code and code != self._code.get(record.game)):
            return f"{record.game} is not installed or given with --game as it was played"
        if record.rules.has_own_phases:
            return f"{record.game} has phases of its own, where a silent player could make no deal"
        return None if record.chat else "they were played without chat"

    def one_branch(self, match: str, number: int, says: Mapping[str, str], draw: int) -> Work:
        """The work of one branch. `match` may be the start of an id."""
        found = [each for each in match_ids(self._folder) if each.startswith(str(match))]
        stored = load_match(self._folder, only_id(found, match))
        record = stored.record
        if cause := self.obstacle(record):
            raise InputError(f"The match cannot be branched: {cause}.")
        if not is_whole(number) or not 1 <= number <= len(record.rounds):
            raise InputError(
                f"The match has rounds 1 to {len(record.rounds)}, not {excerpt(number)}."
            )
        if not is_whole(draw):
            raise InputError(f"draw must be a whole number, not {excerpt(draw)}.")
        active = record.rounds[number - 1].moves
        if not isinstance(says, Mapping) or not all(
            name in active and isinstance(text, str) and len(text) <= MAX_MESSAGE_CHARS
            for name, text in says.items()
        ):
            raise InputError(
                f"says must map any of {', '.join(active)} to a text of up to "
                f"{MAX_MESSAGE_CHARS:,} characters."
            )
        texts = {name: storable(text) for name, text in says.items()}
        fork = Fork(stored.id, stored.finished, int(number), texts, int(draw))
        return self._work([BranchJob(self._source, record, fork)])

    def probes(self, count: int | None) -> Work:
        """The work of this many probes, or of all that the folder allows if that is fewer."""
        places = self._places(count or PROBES_A_PLAYER)
        if not places:
            causes = "; ".join(self.left_out) or "it holds no finished match"
            raise InputError(f"No match in {self._folder.path} can be branched: {causes}.")
        in_turn = filter(None, chain.from_iterable(zip_longest(*places.values())))
        matches: dict[str, StoredMatch] = {}
        jobs = []
        for match, number, speaker in islice(in_turn, count):
            stored = matches[match] = matches.get(match) or load_match(self._folder, match)
            for says in ({}, {speaker: ""}):
                fork = Fork(match, stored.finished, number, says, speaker=speaker)
                jobs.append(BranchJob(self._source, stored.record, fork))
        return self._work(jobs)

    def _places(self, most: int) -> dict[str, list[tuple[str, int, str]]]:
        """For each agent, a random sample of the rounds that it played, those probed before first.

        Every round is as likely as any other, whatever was said in it and however its match went
        on. To pick by either would make the record no fair sample of that round.
        """
        branches = StoredBranches(self._folder)
        heaps: defaultdict[str, list[tuple[bool, int, str, int, str]]] = defaultdict(list)
        for stored in load_matches(self._folder):
            if cause := self.obstacle(record := stored.record):
                self.left_out[cause] += 1
                continue
            begun = {(each.fork.round, each.fork.speaker) for each in branches.of(stored)}
            agent_of = record.agent_of
            for number, played in enumerate(record.rounds, 1):
                for name in played.moves:
                    place, heap = (stored.id, number, name), heaps[agent_of[name]]
                    heapq.heappush(heap, ((number, name) in begun, derive_seed(*place), *place))
                    if len(heap) > most:
                        heapq.heappop(heap)
        return {a: [each[2:] for each in sorted(heaps[a], reverse=True)] for a in sorted(heaps)}

    def _work(self, jobs: Sequence[BranchJob]) -> Work:
        agents = sorted({agent for job in jobs for agent in job.agents})
        if missing := [agent for agent in agents if agent not in self._players]:
            raise InputError(
                f"Give the run's players again, with its config file or with --player: "
                f"{', '.join(missing)}. A folder never makes Comity import code or call an address."
            )
        players = [self._players[agent] for agent in agents]
        listed = partial(iter, jobs)
        return Work("arena", {}, players, listed, len(jobs), branches_of=self._source)

    def notes(self) -> Iterator[str]:
        for cause, count in self.left_out.items():
            yield f"Matches that cannot be branched are left out ({count:,}): {cause}."


def done_of(source: Path, work: Work) -> Done:
    """The branches that are finished. A player with no call in them is priced from its matches."""
    done, played = done_in(source / BRANCHES, work), done_in(source, work)
    pricings = {**played.pricings, **{name: done.pricings[name] for name in done.used}}
    return replace(done, used={**played.used, **done.used}, pricings=pricings)
