"""The exam as jobs to run: each player takes the same test set, with a scripted or a live cast."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Annotated, Self

from pydantic import Field, model_validator

from comity.errors import InputError
from comity.exam import ExamSetup, find_suite
from comity.exam.cast import CAST_PREFIX
from comity.match import Match, MatchRecord
from comity.match.record import ExamPlace
from comity.players.base import BotSeat, Player, Seat
from comity.players.caller import Journal
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.runs.arena import MatchJobs
from comity.runs.config import Plan, refuse_same_names
from comity.runs.jobs import MatchLog, Stretches, Work, play_match
from comity.runs.live_cast import LiveCastSeat, in_the_part_of
from comity.seeds import derive_seed, is_secret
from comity.store.runs import set_exam_length
from comity.versions import VERSIONS


class ExamRun(Plan):
    """All that decides which matches are played. `seed` picks the test set."""

    seed: Annotated[int, Field(le=2**63 - 1)] = 0
    suite: int = Field(default_factory=lambda given: find_suite(seed=given.get("seed", 0)).number)
    matches: int | None = None
    cast_model: PlayerConfig | None = None

    @model_validator(mode="after")
    def _can_be_taken(self) -> Self:
        refuse_same_names(self.players)
        if not self.players:
            raise InputError("Name a player to take the exam, such as --player openai:MODEL.")
        if taken := [each.name for each in self.players if each.name.startswith(CAST_PREFIX)]:
            raise InputError(f"Names like {taken[0]} are the cast's. Give the player another.")
        if self.cast_model is not None and self.cast_model.kind not in MODEL_KINDS:
            raise InputError(
                f"The cast plays from written briefs, and {self.cast_model.spec} is no language "
                "model. Name one, such as openai:MODEL."
            )
        find_suite(self.suite).length(self.seed, self.matches)
        return self

    def with_seed(self, seed: int) -> Self:
        suite = find_suite(self.suite if "suite" in self.model_fields_set else None, seed)
        return self.model_copy(update={"seed": seed, "suite": suite.number})

    def test_set(self) -> tuple[ExamSetup, ...]:
        return find_suite(self.suite).test_set(self.seed, self.matches)

    def stretches(self) -> Stretches:
        return dict.fromkeys(self.names, range(self.matches or find_suite(self.suite).matches))

    def live_cast(self) -> list[PlayerConfig]:
        if self.cast_model is None:
            return []
        parts = {name for setup in self.test_set() for name in setup.cast}
        members = (each for name, each in find_suite(self.suite).cast.items() if name in parts)
        return [in_the_part_of(member, self.cast_model) for member in members]


@dataclass(frozen=True, slots=True)
class ExamJob:
    """`agents` holds the player and then, for a live cast, the other seats in order."""

    id: str
    agents: tuple[str, ...]
    setup: ExamSetup
    place: ExamPlace

    @property
    def shape(self) -> tuple[int, str]:
        return self.setup.pairing, self.setup.partner

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> MatchRecord:
        cast = find_suite(self.setup.suite).cast
        (player, journal), *others = zip(players, journals, strict=True)
        # A dry run's rehearsal seats bots in the live cast's place, and the scripts play instead.
        live = [pair for pair in others if pair[0].config.kind in MODEL_KINDS]
        seats: list[Seat] = []
        logs: list[Journal] = []
        for name in self.setup.cast:
            log = journal
            if name is None:
                seats.append(player.seat(journal))
            elif live:
                model, log = live.pop(0)
                seats.append(LiveCastSeat(model, model.seat(log), cast[name]))
            else:
                seats.append(BotSeat(cast[name].reply))
            logs.append(log)  # a script's is never used
        match = Match(self.setup.spec)
        agents = tuple(self.agents[0] if n is None else CAST_PREFIX + n for n in self.setup.cast)

        def record() -> MatchRecord:
            return replace(match.record(agents), exam=self.place)

        await play_match(match, seats, MatchLog(match, logs, record))
        return record()


def exam_jobs(run: ExamRun, stretches: Stretches | None = None) -> Iterator[ExamJob]:
    """Each player's matches in turn, so that a run which stops short has treated them alike.

    A secret seed shuffles them, or an agent could count its matches to tell whom it faces.
    """
    stretches = stretches or run.stretches()
    length = max(stretch.stop for stretch in stretches.values())
    cast, suite, numbers = run.live_cast(), find_suite(run.suite), list(range(length))
    if is_secret(run.seed):
        Random(derive_seed(run.seed, "order")).shuffle(numbers)
    ids = MatchJobs([*run.players, *cast])
    for number in numbers:
        setup = suite.setup(run.seed, number)
        others = [CAST_PREFIX + name for name in setup.cast if name and cast]
        place = ExamPlace(run.suite, run.seed, number)
        for name in (name for name, stretch in stretches.items() if number in stretch):
            agents = (name, *others)
            job_id = ids.job(setup.spec, agents, "exam", run.suite, setup.cast).id
            yield ExamJob(job_id, agents, setup, place)


def exam_work(run: ExamRun, stretches: Stretches | None = None) -> Work:
    """The run's matches, or each player's stretch of the test set.

    Players and matches may be added to a folder later, on the same test set.
    """
    stretches = stretches or run.stretches()
    settings = {
        "suite": run.suite,
        "seed": run.seed,
        "cast_model": run.cast_model and json.loads(run.cast_model.identity),
        "versions": VERSIONS,
    }
    matches = max(stretch.stop for stretch in stretches.values())
    return Work(
        "arena",
        settings,
        [*run.players, *run.live_cast()],
        partial(exam_jobs, run, stretches),
        sum(map(len, stretches.values())),
        is_exam=True,
        record_plan=partial(set_exam_length, agents=list(stretches), matches=matches),
    )
