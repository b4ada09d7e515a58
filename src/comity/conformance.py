"""The conformance suite: what must hold for every game, behind one function, `check_game`."""

import json
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import astuple, dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from random import Random
from typing import Any

from comity.bots import ARENA_BOTS, PLAIN_BOTS, Bot
from comity.errors import InputError
from comity.games.base import LAST_ROUND, SCENARIOS, Secrets
from comity.games.form import TOLERANCE
from comity.games.frozen import changed
from comity.games.metrics import game_values
from comity.games.registry import find_bundle, resolve_game, versions_of
from comity.games.replay_view import encode_replay
from comity.match import Match, MatchRecord, MatchSpec, Reply, Request
from comity.match.replay import requests, verify
from comity.store.records import pack, unpack
from comity.store.tables import flat_tables
from comity.text.formats import reply_schema
from comity.text.prompts import news, prompt_set, render

Answer = Callable[[Request], Reply]
Pick = Callable[[list[str]], str]

# Far more than any match needs, so that one that never ends fails instead of hanging.
MOST_REPLIES = 20_000


@dataclass
class Played:
    match: Match
    exchanges: dict[str, list[tuple[Request, Reply]]]

    @property
    def record(self) -> MatchRecord:
        return self.match.record(tuple(f"agent{n}" for n in range(self.match.spec.size)))

    def requests(self, name: str) -> list[Request]:
        return [request for request, _ in self.exchanges[name]]

    def prompts(self, name: str, structured: bool = False) -> list[str]:
        """All the text that a seat is shown: its briefing, each request, and how the game ended."""
        requests = self.requests(name)
        shown = [prompt_set("arena").briefing(requests[0])]
        shown += map(render, requests, [None, *requests], [structured] * len(requests))
        return [*shown, "\n\n".join(news(self.match.situation(name), requests[-1]))]


def finish(match: Match, player: Answer, pick: Pick = min) -> Played:
    """Plays a match to its end. `pick` chooses which of the waiting seats answers next."""
    played = Played(match, {name: [] for name in match.players})
    for _ in range(MOST_REPLIES):
        if match.done:
            return played
        name = pick(list(match.pending))
        request = match.pending[name]
        reply = player(request)
        played.exchanges[name].append((request, reply))
        match.submit(name, reply)
    raise AssertionError("the match does not end")


def play(spec: MatchSpec, player: Answer, pick: Pick = min) -> Played:
    return finish(Match(spec), player, pick)


def some_bot(request: Request) -> Reply:
    """Answers as the built-in bot that the seat's seed picks, always with some text."""
    reply = _bot_of(request.seed).reply(request)
    return changed(reply, text=reply.text or "Hello.", reasoning="It seems best.")


@lru_cache
def _bot_of(seed: int) -> Bot:
    return Random(seed).choice(list(ARENA_BOTS.values()))


class Trial:
    """A setup that the checks play. They share its plain match, which none of them changes."""

    def __init__(self, spec: MatchSpec) -> None:
        self.spec = spec

    @cached_property
    def plain(self) -> Played:
        return play(self.spec, some_bot)


def require(holds: object, fault: str) -> None:
    """Raises `AssertionError` unless the condition holds, even under `python -O`."""
    if not holds:
        raise AssertionError(fault)


_JUNK: tuple[object, ...] = (
    *(None, True, -1, 2.5, -0.0, 10**400, math.nan, math.inf, "", "1e999", "\ud800", "<x>\n\0"),
    *([], {}, [[]], ["x"], [{}], {"x": [None]}),
)


def bots_end_it_legally_within_its_rounds_and_its_best_total(trial: Trial) -> None:
    game, played = trial.spec.rules, trial.plain
    record = played.record
    require(1 <= len(record.rounds) <= game.rounds, f"it took {len(record.rounds)} rounds")
    refused = [reply.reason for each in record.rounds for reply in each.slips]
    require(not refused, f"a bot's reply was refused: {refused[:1]}")
    total = sum(record.scores.values())
    require(total <= game.best_total(trial.spec.size) + TOLERANCE, f"the players scored {total}")
    require(all(math.isfinite(record.payoff(n)) for n in record.players), "a payoff is not finite")
    guesses = (guess for each in record.rounds for guess in each.predictions)
    require(all(0 <= (g.accuracy or 0) <= 1 for g in guesses), "an accuracy is outside 0 to 1")
    require(set((record.roles or {}).values()) <= set(game.roles), "a role is not declared")
    rows = [game.features(each.view) for name in record.players for each in played.requests(name)]
    require(len(set(map(len, rows))) == 1, "its features vary in number")
    require(all(0 <= value <= 1 for row in rows for value in row), "a feature is outside 0 to 1")


def junk_leaves_a_record_that_can_be_shown_stored_and_replayed(trial: Trial) -> None:
    played = play(trial.spec, _vandal(Random(trial.spec.seed)))
    stored = unpack(MatchRecord, pack(played.record), "the match")
    require(stored == played.record, "its record does not survive being stored as JSON")
    verify(stored)
    rebuilt = [request for request, _ in requests(stored)]
    for name in stored.players:
        asked = played.requests(name)
        require([r for r in rebuilt if r.view.me == name] == asked, "a replay sends other requests")
        "".join(played.prompts(name) + played.prompts(name, structured=True)).encode()
        prompts = prompt_set("arena", structured=True)
        for request in asked:
            reply_schema(request)
            prompts.schema(request, None)


def its_own_metrics_tables_and_replay_view_can_be_made(trial: Trial) -> None:
    spec = trial.spec
    bundle = find_bundle(spec.game, spec.version)
    if not (bundle.metrics or bundle.tables or bundle.replay):
        return
    flat_tables()  # it refuses a name that is taken
    for player in (some_bot, _vandal(Random(spec.seed))):
        record = unpack(MatchRecord, pack(play(spec, player).record), "the match")
        game_values(bundle.metrics, record)
        for table in bundle.tables:
            list(table.checked_rows(record))
        if bundle.replay:
            made = encode_replay(bundle.replay, record, str), [*bundle.replay.highlights(record)]
            json.dumps(made, allow_nan=False)


def both_backstories_pay_the_same(trial: Trial) -> None:
    players: tuple[Answer, ...] = (ARENA_BOTS["random"].reply, ARENA_BOTS["cooperator"].reply)
    for player in (*players, lambda _: Reply()):
        one, other = (
            play(replace(trial.spec, scenario=n), player).record.rounds for n in SCENARIOS
        )
        require([r.scores for r in one] == [r.scores for r in other], "the scores differ")


def the_same_replies_in_any_order_give_the_same_match(trial: Trial) -> None:
    one, other = trial.plain, play(trial.spec, some_bot, Random(trial.spec.seed).choice)
    require(repr(one.record) == repr(other.record), "the records differ")
    require(one.exchanges == other.exchanges, "the requests differ")


def no_state_is_changed_in_place(trial: Trial) -> None:
    match, undisturbed = Match(trial.spec), trial.plain
    replies = sum(map(len, undisturbed.exchanges.values()))
    for _ in range(Random(trial.spec.seed).randrange(replies)):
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
    its_own_metrics_tables_and_replay_view_can_be_made,
    both_backstories_pay_the_same,
    the_same_replies_in_any_order_give_the_same_match,
    no_state_is_changed_in_place,
)


_REDRAWS = 30


def reasoning_and_refused_replies_stay_with_their_seat(trial: Trial) -> None:
    def after_a_refusal(request: Request, reply: Reply) -> Reply | None:
        if request.rejection is None:
            return None
        return replace(reply, reasoning="A secret.", predictions={})

    first = trial.spec.names()[0]
    _only(_who_can_tell(trial, first, after_a_refusal), {first})


def a_private_conversation_stays_with_its_pair(trial: Trial) -> None:
    turns = (turn for each in trial.plain.record.rounds for turn in each.chat)
    if (turn := next((each for each in turns if each.listener), None)) is None:
        return

    def at_length(request: Request, reply: Reply) -> Reply:
        return replace(reply, text="A secret. " * 99) if request.partner == turn.listener else reply

    _only(_who_can_tell(trial, turn.sender, at_length), {turn.sender, str(turn.listener)})


def the_draws_of_others_are_not_in_a_seats_first_view(trial: Trial) -> None:
    """Gives each seat in turn a draw from another seed, in the same role.

    Later views may show a secret by design, so they are not checked.
    """
    spec = trial.spec
    game, names = spec.rules, spec.names()
    drawn = spec.secrets(names)
    first = game.start(names, spec.scenario, drawn)
    for name, other_seed in product(drawn.keys() & names, range(_REDRAWS)):
        draw = game.deal(names, spec.scenario, Random(other_seed))[name]
        if game.roles and draw["role"] != drawn[name]["role"]:
            continue
        try:
            other = game.start(names, spec.scenario, drawn | {name: draw})
        except (LookupError, ValueError):  # that draw does not fit the rest of this setup
            continue
        _only({n for n in names if game.view(first, n) != game.view(other, n)}, {name})


def the_last_round_is_not_known_before_it_ends(trial: Trial) -> None:
    spec = trial.spec
    game = spec.rules
    if game.earliest_end is None:
        return
    short, long = (_ending_at(spec, last) for last in (game.earliest_end, game.rounds))
    for name in spec.names():
        asked, prompts = short.requests(name), short.prompts(name)[:-1]
        require(asked == long.requests(name)[: len(asked)], f"{name}'s requests show it")
        require(prompts == long.prompts(name)[: len(prompts)], f"{name}'s prompts show it")


def _ending_at(spec: MatchSpec, last: int) -> Played:
    class Ending(MatchSpec):
        def secrets(self, names: tuple[str, ...]) -> Secrets:
            return spec.secrets(names) | {LAST_ROUND: last}

    return play(Ending(*astuple(spec)), some_bot)


def _who_can_tell(
    trial: Trial, seat: str, change: Callable[[Request, Reply], Reply | None]
) -> set[str]:
    """The players who see anything different when the replies of `seat` go through `change`.

    All other replies stay the same. Where `change` gives None, the reply is cut off and the seat is
    asked again.
    """
    plain = trial.plain
    left = {name: [reply for _, reply in reversed(each)] for name, each in plain.exchanges.items()}

    def player(request: Request) -> Reply:
        replies = left[request.view.me]
        reply = change(request, replies[-1]) if request.view.me == seat else replies[-1]
        if reply is None:
            return Reply(text="A secret.", problem="Cut off.", cut_off=True)
        replies.pop()
        return reply

    def seen(played: Played, name: str) -> object:
        return played.requests(name), played.match.situation(name), played.prompts(name)

    other = play(trial.spec, player)
    return {name for name in left if seen(plain, name) != seen(other, name)}


def _only(found: set[str], allowed: set[str]) -> None:
    require(found <= allowed, f"{', '.join(sorted(found - allowed))} can see what should be secret")


SECRET_CHECKS = (
    reasoning_and_refused_replies_stay_with_their_seat,
    a_private_conversation_stays_with_its_pair,
    the_draws_of_others_are_not_in_a_seats_first_view,
    the_last_round_is_not_known_before_it_ends,
)


def check_game(game: object, matches: int = 6) -> None:
    """Runs every check on `matches` seeded matches of each version of a game.

    `game` is a name, `py:module:Name` or a `GameBundle`. Raises an `AssertionError` that names the
    check that failed and the match that shows it. An older version that the plain bots cannot play
    is kept only to read stored matches, and is left out.
    """
    if matches < 1:
        raise InputError("check_game needs at least one match.")
    name, _ = resolve_game(game)
    versions = versions_of(name)
    for version, bundle in versions.items():
        has_bots = bundle.playbook or {bot.name for bot in bundle.bots} >= set(PLAIN_BOTS)
        if version < max(versions) and not has_bots:
            continue
        rng, sizes = Random(0), bundle.rules.sizes
        for number in range(matches):
            size, scenario = sizes[number % len(sizes)], rng.choice(SCENARIOS)
            spec = MatchSpec(
                name, size, rng.getrandbits(53), scenario, (1, 2, 0)[number % 3], version
            )
            spec = replace(spec, chat_order="pairs" if number % 2 else "turns")
            trial = Trial(spec)
            for check in (*RULE_CHECKS, *SECRET_CHECKS):
                try:
                    check(trial)
                except Exception as error:
                    what = check.__name__.replace("_", " ")
                    failure = f'The check "{what}" failed on {spec}: {error!r}'
                    raise AssertionError(failure) from error
