"""Plays a deal among bots, at once and with no I/O."""

from comity.bots import Bot
from comity.bots.base import play_on
from comity.exam.suites import ExamDeal
from comity.match import Match, MatchRecord


def play_deal(deal: ExamDeal, bot: Bot) -> MatchRecord:
    agents = tuple(name or "player" for name in deal.cast)
    return play_on(Match(deal.spec), [each or bot for each in deal.bots]).record(agents)


def payoff_in(deal: ExamDeal, record: MatchRecord) -> float:
    """What the player earned. The record must be that of the deal."""
    spec = deal.spec
    if (record.game, record.seed, len(record.players)) != (spec.game, spec.seed, spec.size):
        raise ValueError(f"The record is not of the {spec.game} deal with seed {spec.seed}.")
    return record.payoff(record.players[deal.seat])
