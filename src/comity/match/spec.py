"""All that a match depends on besides its replies, and what is drawn from its seed."""

from dataclasses import dataclass
from random import Random
from typing import Literal, get_args

from comity.errors import InputError
from comity.games import find_game
from comity.games.base import LAST_ROUND, ROTATION, SCENARIOS, AnyGame, Game, Secrets
from comity.safe_text import excerpt
from comity.seeds import derive_seed

# In "turns", seats speak one after another, each to whom it likes. In "pairs", every two seats hold
# one conversation after another, as in SocialCOMPACT.
ChatOrder = Literal["turns", "pairs"]
_CHAT_ORDERS = get_args(ChatOrder)

DEFAULT_EXCHANGES = 3
MAX_EXCHANGES = 20

_NAMES = (
    *("Ada", "Bo", "Cyrus", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Juno", "Kofi", "Lena"),
    *("Milo", "Nia", "Omar", "Pia", "Quinn", "Rosa", "Sami", "Tova", "Uma", "Vik", "Wren", "Yuki"),
)


@dataclass(frozen=True, slots=True)
class MatchSpec:
    """Which match to play. Draws ignore the scenario, so backstories differ in words alone."""

    game: str
    size: int
    seed: int = 0
    scenario: int = 1
    chat: int = DEFAULT_EXCHANGES
    # Of the game. None stands for the newest.
    version: int | None = None
    # The one round in which players predict. With None, they do whenever the game asks.
    predict_in: int | None = None
    # Set only in matches of format 2, where a group played several on one seed. It varies their
    # names, seat order and last round.
    rotation: int | None = None
    chat_order: ChatOrder = "turns"

    def __post_init__(self) -> None:
        game = self.rules
        object.__setattr__(self, "game", game.name)
        object.__setattr__(self, "version", game.version)
        if self.size not in game.sizes:
            raise InputError(f"{game.name} seats {sizes_in_words(game)} players, not {self.size}.")
        if self.predict_in is not None and not 1 <= self.predict_in <= game.rounds:
            raise InputError(f"{game.name} has no round {self.predict_in} to predict in.")
        if self.scenario not in SCENARIOS:
            raise InputError(f"The scenario must be 1 or 2, not {self.scenario}.")
        if not 0 <= self.chat <= MAX_EXCHANGES:
            raise InputError(f"Chat takes 0 to {MAX_EXCHANGES} exchanges, not {self.chat}.")
        if self.chat_order not in _CHAT_ORDERS:
            raise InputError(f"The chat order is turns or pairs, not {excerpt(self.chat_order)}.")

    @property
    def rules(self) -> AnyGame:
        return find_game(self.game, self.version)

    def rng(self, *purpose: object) -> Random:
        return Random(derive_seed(self.seed, *purpose))

    def names(self) -> tuple[str, ...]:
        """What the players are called, in seat order."""
        return tuple(self.rng("names", *self._which_rotation).sample(_NAMES, self.size))

    def seat_seed(self, seat: int) -> int:
        return derive_seed(self.seed, "seat", seat, *self._which_rotation)

    def draw_order(self) -> list[int]:
        """The seats that get the setup's first draw, its second, and so on."""
        seats = list(range(self.size))
        if self.rotation is not None:
            self.rng("seats", self.rotation).shuffle(seats)
        return seats

    @property
    def _which_rotation(self) -> tuple[int, ...]:
        return () if self.rotation is None else (self.rotation,)

    def secrets(self, names: tuple[str, ...]) -> Secrets:
        game = self.rules
        drawn: Secrets = {}
        if type(game).deal is not Game.deal:  # seeding a generator takes as long as a move
            in_order = tuple([names[seat] for seat in self.draw_order()])
            drawn = game.deal(in_order, self.scenario, self.rng("deal"))
        later = {ROTATION: self.rotation} if self.rotation else {}
        if game.earliest_end is None:
            return drawn | later
        return drawn | later | {LAST_ROUND: game.last_round(self.rng("end", *later.values()))}

    def speaking_order(self, round_number: int) -> list[int]:
        """The seats in the order of their turns in one round."""
        return speaking_order(self.seed, self.size, round_number)

    def conversations(self, active: tuple[str, ...], round_number: int) -> list[tuple[str, str]]:
        """Every pair once, opener first, in round-robin order so that disjoint pairs overlap."""
        coins = derive_seed(self.seed, "openers", round_number)
        circle: list[str | None] = [*active, *[None] * (len(active) % 2)]
        pairs: list[tuple[str, str]] = []
        for _ in range(len(circle) - 1):
            for place in range(len(circle) // 2):
                one, other = circle[place], circle[-1 - place]
                if one and other:
                    pairs.append((one, other) if coins >> len(pairs) & 1 else (other, one))
            circle.insert(1, circle.pop())
        return pairs


def speaking_order(seed: int, size: int, round_number: int) -> list[int]:
    """The seats of a match with this seed, in the order of their turns in one round.

    Each `size` rounds are the rows of a random Latin square, so that every seat speaks once in
    every place before any has a place twice.
    """
    square, row = divmod(round_number - 1, size)
    rng = Random(derive_seed(seed, "speaking", square))
    seats, rows, columns = (rng.sample(range(size), size) for _ in range(3))
    return [seats[(rows[row] + column) % size] for column in columns]


def sizes_in_words(game: AnyGame) -> str:
    """Such as `2 to 7`."""
    return " to ".join(map(str, sorted({game.sizes[0], game.sizes[-1]})))
