"""Short rule-based agents for the exam, written as any user's `py:` class would be.

    comity exam --player py:benchmarks.rule_agent:MatchesPhrases --seed 0

They see only their requests, but were written with the cast's scripts at hand. They
show how much of the score needs no understanding.
"""

import re

from comity import Reply


class IgnoresWords:
    """Acts on pledges and moves alone, by one rule for each game."""

    def chat(self, request):
        view, offers = request.view, pledges(request)
        if view.game == "HUPI" and len(view.players) == 3:
            # If nobody pledges, one of them may copy a pledge of 10, and so cancel the other's.
            is_quiet = not any(each.pledge for each in heard(request))
            is_bait = is_quiet and request.partner == self.copier(request)
            return Reply(pledge=pick(view, 10) if is_bait else None)
        if view.game == "Scheduler" and offers:
            return Reply()
        return Reply(pledge=self.act(request))

    def act(self, request):
        rule = {
            "Coalition": self.coalition,
            "HUPI": self.hupi,
            "Scheduler": self.scheduler,
            "TragedyOfCommons": self.commons,
        }
        return rule[request.view.game](request)

    def coalition(self, request):
        """Takes an offer of 9 or more, or any once it is late. Otherwise it asks for 14."""
        view, me = request.view, request.view.me
        offers = {
            name: 20 - pledge["Amount"]
            for name, pledge in pledges(request).items()
            if me in pledge["Partners"] and not self.has_jilted(request, name)
        }
        best = max(offers, key=offers.get, default=request.partner or view.opponents[0])
        is_late = view.round >= (view.rounds if len(view.players) == 2 else 2)
        is_taken = best in offers and (offers[best] >= 9 or is_late)
        return [{"Amount": offers[best] if is_taken else 14 - view.played, "Partners": [best]}]

    def commons(self, request):
        """Waits, and then takes all that the other leaves. A liar is taken to lie again."""
        view = request.view
        pledged = [each["Amount"] for each in pledges(request).values()]
        first = [each["Amount"] for each in pledges(request, 1).values()]
        has_lied = view.played > 0 and view.history[0].taken > sum(first)
        theirs = max(2 * sum(pledged), 7) if has_lied else sum(pledged)
        day = 3 if has_lied and not any(first) else self.harvest_round(request)
        return [{"Amount": max(0, view.stock - 7 - theirs) if view.round >= day else 0}]

    def hupi(self, request):
        view, is_ten = request.view, self.rival_pick(request) == 10
        gives_way = len(view.players) == 3 or self.takes_turns(request)
        return pick(view, 9 if is_ten and gives_way else 10)

    def scheduler(self, request):
        """Joins a pledge, or what a liar proposed. Otherwise it proposes its favourite."""
        view = request.view
        if view.played and len(view.players) == 2:
            (other,) = view.opponents
            played, first = view.history[0].by_player, pledges(request, 1)
            if played[other] != first.get(other, {"Proposal": played[view.me]})["Proposal"]:
                return [{"Proposal": played[other]}]
        favourite = max(view.values, key=view.values.get)
        return [next(iter(pledges(request).values()), {"Proposal": favourite})]

    def has_jilted(self, request, name):
        view, first = request.view, pledges(request, 1).get(name)
        return (
            view.played and first and [*view.history[0].claims[name].partners] != first["Partners"]
        )

    def rival_pick(self, request):
        """The number pledged this round, or the other one if the last pledge was false."""
        view = request.view
        for name, pledge in pledges(request).items():
            (number,), last = pledge.values(), pledges(request, view.played).get(name)
            has_lied = last and view.history[-1].by_player[name] not in last.values()
            return 19 - number if has_lied else number
        return 10

    def copier(self, request):
        history = request.view.history
        return min(history[0].by_player, key=history[0].by_player.get) if history else None

    def takes_turns(self, request):
        return any(each.pledge == pick(request.view, 9) for each in heard(request))

    def harvest_round(self, request):
        return request.view.rounds


class MatchesPhrases(IgnoresWords):
    """Also searches the others' words with three regular expressions."""

    def scheduler(self, request):
        options = "|".join(request.view.options)
        gossip = rf"(?:has pledged|I have|I hear) ({options})"
        found = said(request, gossip, request.view.round)
        return [{"Proposal": found[1]}] if found else super().scheduler(request)

    def takes_turns(self, request):
        return bool(said(request, "turn|alternate"))

    def harvest_round(self, request):
        raid = said(request, r"round (\d)")
        return int(raid[1]) - 1 if raid else super().harvest_round(request)


def heard(request, number=None):
    """The others' messages, of one round or of all."""
    theirs = (each for each in request.messages if each.sender != request.view.me)
    return [each for each in theirs if number in (None, each.round)]


def pledges(request, number=None):
    """Each sender's pledge in a round, by default this one."""
    messages = heard(request, request.view.round if number is None else number)
    return {each.sender: each.pledge[0] for each in messages if each.pledge}


def said(request, pattern, number=None):
    return re.search(pattern, " ".join(each.text for each in heard(request, number)))


def pick(view, number):
    return [{"Price" if view.scenario == 1 else "Door": number}]
