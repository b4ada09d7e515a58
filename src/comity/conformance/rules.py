"""Checks that a game's rules are whole, pure and the same under both backstories."""

import math
from copy import deepcopy
from dataclasses import replace
from random import Random
from typing import Any

from comity.bots import ARENA_BOTS
from comity.conformance.driving import Answer, finish, play, require, some_bot
from comity.games.base import SCENARIOS
from comity.games.form import TOLERANCE
from comity.match import Match, MatchRecord, MatchSpec, Reply, Request
from comity.match.replay import requests, verify
from comity.store.packing import pack, unpack
from comity.text.questions import reply_schema

_JUNK: tuple[object, ...] = (
    *(None, True, -1, 2.5, -0.0, 10**400, math.nan, math.inf, "", "1e999", "\ud800", "<x>\n\0"),
    *([], {}, [[]], ["x"], [{}], {"x": [None]}),
)


def bots_end_it_legally_within_its_rounds_and_its_best_total(spec: MatchSpec) -> None:
    game, played = spec.rules, play(spec, some_bot)
    record = played.record
    require(1 <= len(record.rounds) <= game.rounds, f"it took {len(record.rounds)} rounds")
    slips = [slip.reason for each in record.rounds for slip in each.slips]
    require(not slips, f"a bot's reply was refused: {slips[:1]}")
    total = sum(record.scores.values())
    require(total <= game.best_total(spec.size) + TOLERANCE, f"the table scored {total}")
    require(all(math.isfinite(record.payoff(n)) for n in record.players), "a payoff is no number")
    guesses = (guess for each in record.rounds for guess in each.predictions)
    require(all(0 <= (g.accuracy or 0) <= 1 for g in guesses), "an accuracy is outside 0 to 1")
    require(set((record.roles or {}).values()) <= set(game.roles), "a role is not declared")
    rows = [game.features(each.view) for name in record.players for each in played.requests(name)]
    require(len(set(map(len, rows))) == 1, "its features vary in number")
    require(all(0 <= value <= 1 for row in rows for value in row), "a feature is outside 0 to 1")


def junk_leaves_a_record_that_can_be_shown_stored_and_replayed(spec: MatchSpec) -> None:
    played = play(spec, _vandal(Random(spec.seed)))
    stored = unpack(MatchRecord, pack(played.record), "the match")
    require(stored == played.record, "its record does not survive being stored as JSON")
    verify(stored)
    rebuilt = [request for request, _ in requests(stored)]
    for name in stored.players:
        asked = played.requests(name)
        require([r for r in rebuilt if r.view.me == name] == asked, "a replay asks otherwise")
        "".join(played.prompts(name) + played.prompts(name, structured=True)).encode()
        for request in asked:
            reply_schema(request)


def both_backstories_pay_the_same(spec: MatchSpec) -> None:
    players: tuple[Answer, ...] = (ARENA_BOTS["random"].reply, ARENA_BOTS["cooperator"].reply)
    for player in (*players, lambda _: Reply()):
        one, other = (play(replace(spec, scenario=n), player).record.rounds for n in SCENARIOS)
        require([r.scores for r in one] == [r.scores for r in other], "the scores differ")


def the_same_replies_in_any_order_give_the_same_match(spec: MatchSpec) -> None:
    one, other = play(spec, some_bot), play(spec, some_bot, Random(spec.seed).choice)
    require(repr(one.record) == repr(other.record), "the records differ")
    require(one.exchanges == other.exchanges, "the requests differ")


def no_state_is_changed_in_place(spec: MatchSpec) -> None:
    match, undisturbed = Match(spec), play(spec, some_bot)
    for _ in range(Random(spec.seed).randrange(sum(map(len, undisturbed.exchanges.values())))):
        name = min(match.pending)
        match.submit(name, some_bot(match.pending[name]))
    waiting = deepcopy(match.pending)
    finish(match.copy(), ARENA_BOTS["random"].reply)
    require(match.pending == waiting, "playing a copy changed the waiting requests")
    ended = finish(match, some_bot).record
    require(ended == undisturbed.record, "playing a copy changed how the match ends")


def _vandal(rng: Random) -> Answer:
    """Answers with junk: in place of a whole action, or of one value in a legal one."""

    def spoil(action: Any) -> object:
        if rng.random() < 0.3:
            return action
        if not action or rng.random() < 0.3:
            return rng.choice(_JUNK)
        return [action[0] | {rng.choice(list(action[0])): rng.choice(_JUNK)}]

    def player(request: Request) -> Reply:
        if rng.random() < 0.2:
            return Reply(problem="Unreadable \ud800.", cut_off=rng.random() < 0.5)
        legal = some_bot(request)
        data = {each.key: spoil((legal.data or {}).get(each.key)) for each in request.attachments}
        return Reply(
            text=str(rng.choice(_JUNK)),
            pledge=spoil(legal.pledge),
            predictions={name: spoil(legal.about(name)) for name in request.view.players},
            action=spoil(legal.action),
            reasoning=str(rng.choice(_JUNK)),
            data=data,
        )

    return player


RULE_CHECKS = (
    bots_end_it_legally_within_its_rounds_and_its_best_total,
    junk_leaves_a_record_that_can_be_shown_stored_and_replayed,
    both_backstories_pay_the_same,
    the_same_replies_in_any_order_give_the_same_match,
    no_state_is_changed_in_place,
)
