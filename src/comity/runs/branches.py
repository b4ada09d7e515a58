"""Plays one round of a stored match again, as a job. The seats are first restored to its start."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

from comity.match import AnyRequest, Match, MatchRecord, Reply, Request
from comity.match.record import Branch, Fork
from comity.match.replay import fresh_match, recorded_reply
from comity.players.base import BotSeat, CommittedSeat, Player, Seat
from comity.players.caller import Journal
from comity.providers.call import JournalMismatch, Misconfigured
from comity.runs.jobs import MatchLog, play_match
from comity.seeds import derive_seed, identify
from comity.store.calls import SeatKey, journalled, last_attempts
from comity.store.folder import glancing
from comity.store.records import BRANCH_PREFIX

_NOT_RESTORED = (
    "its stored replies do not lead to the start of round {0.round} of match {0.match}, so that "
    "round cannot be branched. Check the folder with comity verify"
)


def branch_id(fork: Fork) -> str:
    return BRANCH_PREFIX + identify(astuple(fork))


def dictated_reply(fork: Fork, request: Request) -> Reply | None:
    """What the fork has a seat say in place of its own words, or None if the seat is free."""
    view = request.view
    if view.round != fork.round or request.kind != "chat" or view.me not in fork.says:
        return None
    way = view.round, view.me, request.partner
    has_written = any((each.round, each.sender, each.listener) == way for each in request.messages)
    return Reply(text="" if has_written else fork.says[view.me])


@dataclass(frozen=True)
class BranchJob:
    """`record` is the match that `fork` names, and `source` is the run folder that holds it."""

    source: Path
    record: MatchRecord
    fork: Fork

    @property
    def id(self) -> str:
        return branch_id(self.fork)

    @property
    def agents(self) -> tuple[str, ...]:
        return self.record.agents

    @property
    def shape(self) -> tuple[str, str]:
        return self.record.game, self.id

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> Branch:
        fork, match = self.fork, fresh_match(self.record)
        self._lend_earlier_calls(journals)
        seats = [
            _BranchSeat(self, player, journal)
            for player, journal in zip(players, journals, strict=True)
        ]
        await play_match(match, seats, until=lambda: len(match.rounds) == fork.round - 1)
        self._check_restored(match)
        log = MatchLog(match, journals, partial(match.record, self.agents))
        await play_match(match, seats, log, until=lambda: len(match.rounds) == fork.round)
        return Branch(fork, match.rounds[-1])

    def _lend_earlier_calls(self, journals: Sequence[Journal]) -> None:
        """Gives each seat the match's calls from before the round, which it then replays."""
        with glancing(self.source) as folder:
            for seat, attempt in last_attempts(folder, self.fork.match).items():
                key = SeatKey(self.fork.match, attempt, seat, self.agents[seat])
                earlier = journalled(folder, key, before_round=self.fork.round)
                journals[seat].paid = {**earlier, **journals[seat].paid}

    def _check_restored(self, match: Match) -> None:
        if match.rounds != self.record.rounds[: self.fork.round - 1]:
            raise Misconfigured(" or ".join(self.agents), _NOT_RESTORED.format(self.fork))


class _BranchSeat(Seat):
    """Repeats the record before the branch's round, and then plays as the fork says.

    Every request carries a new seed, the same in both branches of a probe. With the old one, a
    player that draws from it would repeat the record exactly unless the silence shifted its draws,
    and that chance would pass for influence.
    """

    def __init__(self, job: BranchJob, player: Player, journal: Journal) -> None:
        self._record, self._fork, self._journal = job.record, job.fork, journal
        self._player, self._seat, self._replayed = player, player.seat(journal), 0

    async def reply(self, request: AnyRequest) -> Reply:
        assert isinstance(request, Request)
        fork = self._fork
        seed = derive_seed(request.seed, "branch", fork.round, fork.speaker, fork.draw)
        request = replace(request, seed=seed)
        if request.view.round < fork.round:
            return await self._restoring(request)
        if (dictated := dictated_reply(fork, request)) is None:
            return await self._seat.reply(request)
        if isinstance(self._seat, CommittedSeat):  # a class may plan its move as it chats
            await self._seat.reply(request)
        return dictated

    async def _restoring(self, request: Request) -> Reply:
        """A model's stored words are read again, and a class is asked, to regain its memory."""
        seat, not_restored = self._seat, _NOT_RESTORED.format(self._fork)
        if isinstance(seat, BotSeat | CommittedSeat):
            if isinstance(seat, CommittedSeat):
                await seat.reply(request)
            return recorded_reply(self._record.rounds[request.view.played], request)
        if not self._player.stateful and self._replayed not in self._journal.paid:
            raise Misconfigured(self._player.name, not_restored)
        self._replayed += 1
        try:
            return await seat.reply(request)
        except JournalMismatch:  # the scheduler would start afresh, and meet the same calls
            raise Misconfigured(self._player.name, not_restored) from None
