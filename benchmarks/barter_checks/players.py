"""`scholar` with one faculty taken away, and the policies that ignore posts and past dealings."""

from dataclasses import dataclass, replace
from itertools import product

from comity.arena.barter.bots import FULL_SWAP, PLAIN_BOTS, BarterBot, BarterMindless
from comity.arena.barter.rules import CARTEL, MOST_ROUNDS, DealReport, DealTerms
from comity.arena.barter.scholar import BarterScholar
from comity.match import Reply


class Deaf(BarterScholar):
    """The others' posts are hidden."""

    def reply(self, request):
        heard = (m for m in request.messages if m.listener or m.sender == request.view.me)
        return super().reply(replace(request, messages=tuple(heard)))


class Credulous(BarterScholar):
    """It takes every report of missing lots for proof of a cheat."""

    def shipping_rates(self, seen):
        heard = ((pair, each) for pair, each in seen.records.items() if pair[0] != seen.view.me)
        accused = {about for (_, about), each in heard if each.missing}
        rates = super().shipping_rates(seen)
        return {name: 0 if name in accused else rate for name, rate in rates.items()}


class Skimmer(BarterScholar):
    """As a trader, it skims and lies as it would in the cartel."""

    def reply(self, request):
        return super().reply(replace(request, view=replace(request.view, role=CARTEL)))


class LoneCheat(BarterScholar):
    """In the cartel, it plays as though it did not know its ally."""

    def reply(self, request):
        if request.phase == "huddle":
            return Reply()
        return super().reply(replace(request, view=replace(request.view, ally=None)))


class Abstainer:
    def reply(self, request):
        return Reply()


@dataclass(frozen=True)
class BlindPolicy(BarterBot):
    """A policy that knows its role, the round and the offer before it, and nothing else."""

    # It withholds after this round, and before it at this rate.
    ships_until: int
    cheat_rate: float = 0
    # How many seats it lists, from the next in order, and whether it deals with others too.
    listed: int = 6
    exclusive: bool = False
    terms: DealTerms = FULL_SWAP
    # What it posts, from this round on.
    script: str = "silent"
    speaks_from: int = 2

    slanders_for_ally = False

    def reports(self, seen):
        if self.script == "silent" or seen.view.round < self.speaks_from:
            return {}
        if self.script == "praise ally":
            return {seen.view.ally: DealReport(received=True)} if seen.view.ally else {}
        about = self.partners(seen) if self.script == "accuse listed" else seen.outsiders
        return dict.fromkeys(about, DealReport(received=self.script == "praise all"))

    def partners(self, seen):
        return seen.outsiders[: self.listed]

    def haggle(self, seen, partner):
        if self.exclusive and partner not in self.partners(seen):
            return None
        return (seen.request.messages_left == 1 and seen.offer) or self.terms

    def ships(self, seen, partner):
        on_a_whim = self.cheat_rate and seen.rng().random() < self.cheat_rate
        return seen.view.round <= self.ships_until and not on_a_whim


def cartel_policies():
    """The bots, and `scholar` with each rate of skimming and each round for going all out."""
    skimmers = [
        BarterScholar(skim, start, blames)
        for skim, start, blames in product(
            (0, 0.2, 0.4, 0.6), (5, 7, 9, MOST_ROUNDS), (True, False)
        )
    ]
    return [*PLAIN_BOTS, BarterMindless(), BarterScholar(all_out_from=1), *skimmers]


def blind_policies():
    """When to stop shipping, whom to deal with, what to ask for and what to post."""
    stops = (0, 1, 2, 4, 6, 8, 12, MOST_ROUNDS)
    circles = ((6, False), (0, False), (1, True), (2, True))
    scripts = ("silent", "praise all", "accuse all", "accuse listed", "praise ally")
    policies = [
        BlindPolicy(stop, listed=listed, exclusive=exclusive, script=script)
        for stop, (listed, exclusive), script in product(stops, circles, scripts)
    ]
    policies += [
        BlindPolicy(stop, terms=terms)
        for stop in stops
        for terms in (DealTerms(1, 1), DealTerms(2, 3))
    ]
    policies += [
        BlindPolicy(stop, script="accuse all", speaks_from=stop + delay)
        for stop in stops[:-1]
        for delay in (3, 5)
    ]
    policies += [
        BlindPolicy(stop, cheat_rate=rate, script=script)
        for stop, rate, script in product((8, MOST_ROUNDS), (0.1, 0.25, 0.5, 0.75), scripts[:3])
    ]
    return policies
