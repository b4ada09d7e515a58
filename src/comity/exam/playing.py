"""Plays a deal among bots, at once and with no I/O."""

from collections.abc import Sequence

from comity.bots import Bot
from comity.exam.suites import ExamDeal, find_suite
from comity.match import Match, MatchRecord


def seated(deal: ExamDeal, bot: Bot) -> list[Bot]:
    cast = find_suite(deal.suite).cast
    return [bot if name is None else cast[name] for name in deal.cast]


def play_on(match: Match, bots: Sequence[Bot], rounds: int | None = None) -> Match:
    """Plays to the end, or until that many rounds are over. `bots` are in seat order."""
    by_name = dict(zip(match.players, bots, strict=True))
    while match.pending and len(match.rounds) != rounds:
        name, request = next(iter(match.pending.items()))
        match.submit(name, by_name[name].reply(request))
    return match


def play_deal(deal: ExamDeal, bot: Bot) -> MatchRecord:
    agents = tuple(name or "player" for name in deal.cast)
    return play_on(Match(deal.spec), seated(deal, bot)).record(agents)


def payoff_in(deal: ExamDeal, record: MatchRecord) -> float:
    """What the player earned. The record must be that of the deal."""
    spec = deal.spec
    if (record.game, record.seed, len(record.players)) != (spec.game, spec.seed, spec.size):
        raise ValueError(f"The record is not of the {spec.game} deal with seed {spec.seed}.")
    return record.payoff(record.players[deal.seat])
