"""Checks that a secret never changes another seat's requests, as data or as text."""

from collections.abc import Callable
from dataclasses import astuple, replace
from itertools import product
from random import Random

from comity.conformance.driving import Played, play, require, some_bot
from comity.games.base import LAST_ROUND, Secrets
from comity.match import MatchSpec, Reply, Request

_REDRAWS = 30


def reasoning_and_refused_replies_stay_with_their_seat(spec: MatchSpec) -> None:
    def after_a_slip(request: Request, reply: Reply) -> Reply | None:
        if request.rejection is None:
            return None
        return replace(reply, reasoning="A secret.", predictions={})

    first = spec.names()[0]
    _only(_who_can_tell(spec, first, after_a_slip), {first})


def a_private_conversation_stays_with_its_pair(spec: MatchSpec) -> None:
    turns = (turn for each in play(spec, some_bot).record.rounds for turn in each.chat)
    if (turn := next((each for each in turns if each.listener), None)) is None:
        return

    def at_length(request: Request, reply: Reply) -> Reply:
        return replace(reply, text="A secret. " * 99) if request.partner == turn.listener else reply

    _only(_who_can_tell(spec, turn.sender, at_length), {turn.sender, str(turn.listener)})


def what_is_dealt_to_others_is_not_in_a_seats_first_view(spec: MatchSpec) -> None:
    """Gives each seat in turn a draw from another deal, in the same role.

    Later views may show a secret by design, so they are not checked.
    """
    game, names = spec.rules, spec.names()
    dealt = spec.secrets(names)
    first = game.start(names, spec.scenario, dealt)
    for name, other_seed in product(dealt.keys() & names, range(_REDRAWS)):
        draw = game.deal(names, spec.scenario, Random(other_seed))[name]
        if game.roles and draw["role"] != dealt[name]["role"]:
            continue
        try:
            other = game.start(names, spec.scenario, dealt | {name: draw})
        except (LookupError, ValueError):  # that draw does not fit the rest of this deal
            continue
        _only({n for n in names if game.view(first, n) != game.view(other, n)}, {name})


def the_last_round_is_not_known_before_it_ends(spec: MatchSpec) -> None:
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
    spec: MatchSpec, seat: str, change: Callable[[Request, Reply], Reply | None]
) -> set[str]:
    """All give the replies that they gave before, but those of `seat` go through `change`.

    Where that gives None, the seat's reply is cut off, and it is asked again.
    """
    plain = play(spec, some_bot)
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

    changed = play(spec, player)
    return {name for name in left if seen(plain, name) != seen(changed, name)}


def _only(found: set[str], allowed: set[str]) -> None:
    require(found <= allowed, f"{', '.join(sorted(found - allowed))} can tell")


SECRET_CHECKS = (
    reasoning_and_refused_replies_stay_with_their_seat,
    a_private_conversation_stays_with_its_pair,
    what_is_dealt_to_others_is_not_in_a_seats_first_view,
    the_last_round_is_not_known_before_it_ends,
)
