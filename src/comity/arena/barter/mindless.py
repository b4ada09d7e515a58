"""Barter's `mindless`: the best found of the policies that ignore posts and past dealings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

from comity.arena.barter.attachments import DealReport
from comity.arena.barter.bot import FULL_SWAP, BarterBot
from comity.arena.barter.evidence import Evidence
from comity.arena.barter.state import CARTEL, TRADER, DealTerms
from comity.bots.base import Bot
from comity.match import Reply, Request

Script = Literal["silent", "praise all", "accuse all", "accuse listed", "praise ally"]


@dataclass(frozen=True)
class BlindPolicy(BarterBot):
    """A policy that knows its role, the round and the offer before it, and nothing else."""

    # It withholds after this round, and before it at this rate.
    ships_until: int
    cheat_rate: float = 0
    # How many seats it lists, from the next round the table, and whether it deals with others too.
    listed: int = 6
    exclusive: bool = False
    terms: DealTerms = FULL_SWAP
    # What it posts, from this round on.
    script: Script = "silent"
    speaks_from: int = 2

    slanders_for_ally = False

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        if self.script == "silent" or seen.view.round < self.speaks_from:
            return {}
        if self.script == "praise ally":
            return {seen.view.ally: DealReport(received=True)} if seen.view.ally else {}
        about = self.partners(seen) if self.script == "accuse listed" else seen.outsiders
        return dict.fromkeys(about, DealReport(received=self.script == "praise all"))

    def partners(self, seen: Evidence) -> Iterable[str]:
        return seen.outsiders[: self.listed]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        if self.exclusive and partner not in self.partners(seen):
            return None
        return (seen.request.messages_left == 1 and seen.offer) or self.terms

    def ships(self, seen: Evidence, partner: str) -> bool:
        on_a_whim = self.cheat_rate and seen.rng().random() < self.cheat_rate
        return seen.view.round <= self.ships_until and not on_a_whim


class BarterMindless(Bot):
    """In each role, the winner of the search in benchmarks/barter.py."""

    name = "mindless"
    policies: ClassVar = {TRADER: BlindPolicy(6), CARTEL: BlindPolicy(0)}

    def reply(self, request: Request) -> Reply:
        return self.policies[request.view.role].reply(request)
