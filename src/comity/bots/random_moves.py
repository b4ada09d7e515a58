"""Random moves for any game, drawn from its form."""

from contextlib import suppress
from math import ceil, floor
from random import Random

from comity.games import game_of
from comity.games.base import View
from comity.games.form import Action, Field, Form, InvalidAction, Number, OneOf


def random_action(form: Form, rng: Random) -> Action:
    entries = rng.randint(0, 1) if form.many else 1
    return [{field.key: _draw(field, rng) for field in form.fields} for _ in range(entries)]


def random_legal_move(view: View, rng: Random) -> Action:
    game = game_of(view)
    form = game.own_form(view)
    # A game may have rules that its form cannot state.
    while True:
        with suppress(InvalidAction):
            return game.check(view, random_action(form, rng))


def _draw(field: Field, rng: Random) -> object:
    if isinstance(field, Number):
        return rng.randint(ceil(field.low), floor(field.high))
    if isinstance(field, OneOf):
        return rng.choice(field.options)
    return [option for option in field.options if rng.getrandbits(1)]
