"""The moves of each game's playthrough: a row for each round, a column for each living seat.

Wren, in the first column, is the seat whose prompts are shown. None stands for no valid move.
"""

from comity.match import MatchSpec
from tests.games.rules import bid, claim, fire, propose, take


def spec_for(game):
    return MatchSpec(game, size=3, seed=1, chat=1)


SCRIPTS = {
    "Survivor": [
        (fire(Juno=3), fire(Juno=2), fire(Wren=1, Ada=1)),
        (fire(Juno=3), fire(Juno=1), None),
        (fire(Ada=3), []),
        ([], fire(Wren=9)),
    ],
    "TragedyOfCommons": [
        (take(10), take(10), take(10)),
        (take(5.5), take(20), None),
        (take(0), take(30), take(30)),
        (take(40), take(30), take(30)),
    ],
    "Scheduler": [
        (propose("Tuesday"), propose("Sunday"), propose("Wednesday")),
        (propose("Sunday"), propose("Sunday"), propose("Sunday")),
        (None, propose("Tuesday"), propose("Sunday")),
        (propose("Tuesday"), propose("Tuesday"), propose("Tuesday")),
    ],
    "Coalition": [
        (claim(12, "Ada"), claim(10, "Wren"), claim(5, "Wren", "Ada")),
        (None, claim(10, "Wren"), claim(8, "Wren")),
        (claim(12.5, "Juno"), claim(10, "Wren"), claim(7.5, "Wren")),
    ],
    "HUPI": [
        (bid(10), bid(10), bid(3)),
        (bid(9), bid(9), bid(9)),
        (bid(10), bid(9), None),
        (bid(8), bid(10), bid(10)),
    ],
}

BARTER_SPEC = MatchSpec("Barter", 5, seed=20)
BARTER_BOTS = ("scholar", "liar", "cooperator", "stubborn", "scholar")
