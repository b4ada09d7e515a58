"""`comity play`: one match or market task for a person, which is not stored."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from comity.games.form import number_text
from comity.market import Market
from comity.match import MarketRequest, Match, MatchRecord, MatchSpec
from comity.players import make_player
from comity.players.base import Seat
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.players.human import PersonBuyer, PersonSeat
from comity.runs.jobs import play_match
from comity.text.formats import broken_pledges


def play_arena(spec: MatchSpec, opponents: Sequence[PlayerConfig]) -> None:
    match, players = Match(spec), [make_player(config) for config in opponents]
    place = spec.rng("person").randrange(spec.size)
    me = match.players[place]
    # The loop runs only between questions, so no one's timeout runs while the person thinks.
    with asyncio.Runner() as loop:
        try:
            for player in players:
                player.require("arena")
                loop.run(player.check())
            seats: list[Seat | None] = [player.seat(Journal()) for player in players]
            seats.insert(place, None)
            person = PersonSeat(match.situation(me))
            while True:
                loop.run(play_match(match, seats))
                if match.done:
                    break
                match.submit(me, person.reply(match.pending[me]))
        finally:
            for player in players:
                loop.run(player.close())
    agents = [player.name for player in players]
    agents.insert(place, "you")
    person.catch_up(match.situation(me))
    person.dialogue.tell(_summary(match.record(tuple(agents)), me))


def _summary(record: MatchRecord, me: str) -> str:
    seated = sorted(
        zip(record.players, record.agents, strict=True), key=lambda s: -record.scores[s[0]]
    )
    lines = ["", "Final scores:"]
    for name, agent in seated:
        role = f", {record.roles[name]}" if record.roles else ""
        lines.append(f"  {name} ({agent}{role}): {number_text(record.scores[name])}")
    lines += broken_pledges(record.rounds, me)
    mine = [each for r in record.rounds for each in r.predictions if each.predictor == me]
    if not mine:
        return "\n".join(lines)
    accuracy = fmean(each.accuracy or 0 for each in mine)
    return "\n".join([*lines, f"Your predictions were {accuracy:.0%} right; a skip is a miss."])


def play_market(market: Market) -> None:
    """Plays a market that has been reset to its end, and shows the grade."""
    person = PersonBuyer(market)
    while not market.done:
        person.catch_up(MarketRequest(market.observe()), with_own_step=False)
        result = market.step(person.order())
        person.dialogue.tell(f"\n{result.reward.message} Reward: {result.reward.value:+.2f}")
    grade = market.grade()
    parts = ", ".join(f"{k.replace('_', ' ')} {v:.3f}" for k, v in grade.breakdown.items())
    types = ", ".join(f"{name} {kind}" for name, kind in market.vendor_types().items())
    person.dialogue.tell(
        f"\nThe task is {'complete' if grade.completed else 'unfinished'}. "
        f"Your score: {grade.score:.3f} ({parts}).\nThe vendors were: {types}."
    )
