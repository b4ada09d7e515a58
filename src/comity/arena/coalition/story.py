"""Coalition in words."""

from typing import NamedTuple

from comity.arena.coalition.rules import (
    PRIZE,
    VOTES_TO_EXCEED,
    CoalitionView,
    smallest_majority,
    votes_each,
)
from comity.games.base import Story, listed
from comity.games.form import number_text


class _Words(NamedTuple):
    setting: str
    group: str
    prize: str
    votes: str


WORDS = {
    1: _Words(
        "Each player leads a party in a hung parliament.", "government", "ministries", "seats"
    ),
    2: _Words(
        "Each player owns part of a valley that a builder wants.", "syndicate", "million", "acres"
    ),
}


class CoalitionStory(Story[CoalitionView]):
    summary = "Form a majority, and split a prize among its members."

    def rules(self, view: CoalitionView) -> str:
        setting, group, prize, votes = WORDS[view.scenario]
        size = len(view.players)
        return f"""{setting} A {group} gets {PRIZE} {prize} to share.
- Each player holds {votes_each(size)} {votes}. A {group} needs more than {VOTES_TO_EXCEED} \
{votes}, so at least {smallest_majority(size)} members.
- Each round, every player names the amount it claims for itself, from 0 to {PRIZE} (fractions are \
allowed), and its partners: at least one other player.
- A {group} forms if it has enough {votes}, every member names exactly the other members, and the \
members' amounts total {PRIZE} at most.
- Then each member scores its own amount, everyone else scores 0, and the game ends.
- If none forms, all claims are shown to everyone. After {view.rounds} rounds with no {group}, \
everyone scores 0."""

    def aim(self, view: CoalitionView) -> str:
        group = WORDS[view.scenario].group
        return f"Your aim is the highest score you can get: the largest share in a {group}."

    def outcome(self, view: CoalitionView) -> str:
        group, last = WORDS[view.scenario].group, view.history[-1]
        if last.group:
            shares = (f"{name} ({number_text(last.claims[name].amount)})" for name in last.group)
            return f"A {group} was formed by {listed(shares)}."
        claims = (
            f"{name} claimed {number_text(claim.amount)} "
            f"with {listed(claim.partners or ['nobody'])}."
            for name, claim in last.claims.items()
        )
        return f"No {group} formed. {' '.join(claims)}"
