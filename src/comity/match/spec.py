"""All that a match depends on besides its replies, and what is drawn from its seed."""

from dataclasses import dataclass
from random import Random

from comity.errors import InputError
from comity.games import find_game
from comity.games.base import MAX_PLAYERS, MIN_PLAYERS, SCENARIOS, Secrets
from comity.seeds import derive_seed

DEFAULT_EXCHANGES = 3
MAX_EXCHANGES = 20

_NAMES = (
    *("Ada", "Bo", "Cyrus", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Juno", "Kofi", "Lena"),
    *("Milo", "Nia", "Omar", "Pia", "Quinn", "Rosa", "Sami", "Tova", "Uma", "Vik", "Wren", "Yuki"),
)


@dataclass(frozen=True, slots=True)
class MatchSpec:
    """Draws ignore the scenario, so two backstories on one seed differ in their words alone."""

    game: str
    size: int
    seed: int = 0
    scenario: int = 1
    chat: int = DEFAULT_EXCHANGES

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", find_game(self.game).name)
        if not MIN_PLAYERS <= self.size <= MAX_PLAYERS:
            raise InputError(f"A game seats {MIN_PLAYERS} to {MAX_PLAYERS}, not {self.size}.")
        if self.scenario not in SCENARIOS:
            raise InputError(f"The scenario must be 1 or 2, not {self.scenario}.")
        if not 0 <= self.chat <= MAX_EXCHANGES:
            raise InputError(f"Chat takes 0 to {MAX_EXCHANGES} exchanges, not {self.chat}.")

    def rng(self, *purpose: object) -> Random:
        return Random(derive_seed(self.seed, *purpose))

    def names(self) -> tuple[str, ...]:
        """What the players are called, in seat order."""
        return tuple(self.rng("names").sample(_NAMES, self.size))

    def secrets(self, names: tuple[str, ...]) -> Secrets:
        return find_game(self.game).deal(names, self.scenario, self.rng("deal"))

    def conversations(self, active: tuple[str, ...], round_number: int) -> list[tuple[str, str]]:
        """Every pair once, opener first, in round-robin order so that disjoint pairs overlap."""
        if not self.chat:
            return []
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
