"""Two searches for the best mindless routine. `bot:mindless` plays what `climb` found.

`evolve` shares no method with it, and checks that it missed nothing much.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count, islice, product
from random import Random
from statistics import fmean
from typing import Any

from comity.arena.coalition.rules import PRIZE
from comity.arena.scheduler.bots import MOVES
from comity.arena.survivor.bots import TARGETS
from comity.bots import PLAIN_BOTS, Bot, find_bot
from comity.bots.base import play_on
from comity.bots.baselines import Mindless, Routine
from comity.exam.suites import Suite
from comity.games import find_bundle
from comity.match import Match, MatchSpec
from comity.seeds import derive_seed

# A routine that can be hashed: for each round, an option for each of the game's choices.
Genes = tuple[tuple[Any, ...], ...]
# A match to play, with None in the seat under trial.
Lineup = tuple[MatchSpec, Sequence[Bot | None]]

# The search space: by game, the options for each key of one round's plan.
CHOICES = {
    "Survivor": {"move": ("hold", *TARGETS), "pledge": ("same", "none", "hold", *TARGETS)},
    "TragedyOfCommons": {"move": range(0, 101, 5), "pledge": ("same", "none", 0, 25, 50, 75, 100)},
    "Scheduler": {"move": MOVES, "pledge": ("same", "none", *MOVES)},
    "Coalition": {
        "amount": (*range(1, PRIZE), "equal share"),
        "partners": ("all", "next seats", "previous seats", "first names"),
        "pledge": ("same", "none", "to the listener", 1, 5, 10, 13, 14, 15, 16, 19),
    },
    "HUPI": {
        "move": (10, 9, 8, 7, 6, 5, 1, "queue"),
        "pledge": ("same", "none", 10, 9, 8, 1),
        "tells": ("all", "next seat", "previous seat"),
    },
}


def lineups(suite: Suite, game: str, size: int, first_seed: int, matches: int) -> list[Lineup]:
    """The suite's setups in this game and size, or matches against the plain bots if none."""
    if any((pairing.game, pairing.size) == (game, size) for pairing in suite.pairings):
        setups = (setup for seed in count(first_seed) for setup in suite.test_set(seed))
        here = (setup for setup in setups if (setup.spec.game, setup.spec.size) == (game, size))
        return [(setup.spec, setup.bots) for setup in islice(here, matches)]
    found: list[Lineup] = []
    for number in range(matches):
        seed = derive_seed("search", first_seed, number)
        bots: list[Bot | None] = [
            find_bot(name) for name in Random(seed).sample(PLAIN_BOTS, size - 1)
        ]
        bots.insert(number % size, None)
        found.append((MatchSpec(game, size, seed, chat=1, predict_in=1, chat_order="pairs"), bots))
    return found


class RoutineTrials:
    """Plays routines on fixed matches. Routines that begin alike share those rounds."""

    def __init__(self, matches: Sequence[Lineup]) -> None:
        bundle = find_bundle(matches[0][0].game)
        self.matches, self.rounds = matches, bundle.rules.rounds
        self.kind = next(type(bot) for bot in bundle.bots if isinstance(bot, Mindless))
        self.choices = CHOICES[bundle.rules.name]
        self.options = list(self.choices.values())
        self._after = lru_cache(4_000)(self._play)
        self._payoff = lru_cache(None)(self._final_payoff)

    def routine(self, genes: Genes) -> Routine:
        return [dict(zip(self.choices, plan, strict=True)) for plan in genes]

    def mean(self, genes: Genes, numbers: Iterable[int]) -> float:
        return fmean(self._payoff(number, genes) for number in numbers)

    def best(self, rivals: Iterable[Genes], first: int = 12) -> Genes:
        """A race: the best third go on to three times as many matches. Ties go to the earlier."""
        left, played = list(dict.fromkeys(rivals)), min(first, max(4, len(self.matches) // 9))
        while True:
            numbers = range(min(played, len(self.matches)))
            left.sort(key=lambda genes: -round(self.mean(genes, numbers), 9))
            if played >= len(self.matches):
                return left[0]
            left, played = left[: max(2, len(left) // 3)], played * 3

    def _final_payoff(self, number: int, genes: Genes) -> float:
        match, (_, bots) = self._after(number, genes), self.matches[number]
        return match.payoffs[match.players[bots.index(None)]]

    def _play(self, number: int, genes: Genes) -> Match:
        spec, bots = self.matches[number]
        match = self._after(number, genes[:-1]) if len(genes) > 1 else Match(spec)
        if match.done:
            return match
        player = self.kind(self.routine(genes))
        return play_on(match.copy(), [bot or player for bot in bots], len(genes))


def climb(
    trials: RoutineTrials, known: Iterable[Routine] = (), in_pairs: bool = False, sweeps: int = 3
) -> Genes:
    """Starts from the best routine that is `known` or switches once, and betters it step by step.

    With `in_pairs`, it also tries each round's first two choices together, which takes longer.
    """
    everything, options = range(len(trials.matches)), trials.options
    rounds, choices = range(trials.rounds), range(len(options))
    genes: Genes = (tuple(each[0] for each in options),) * trials.rounds

    def better(rivals: Iterable[Genes]) -> Genes:
        rival = trials.best([genes, *rivals])
        return max((genes, rival), key=lambda each: round(trials.mean(each, everything), 9))

    def varied(start: Genes, where: Sequence[int], choice: int) -> list[Genes]:
        return [_changed(start, where, choice, option) for option in options[choice]]

    genes = better([each for first in rounds for each in varied(genes, rounds[first:], 0)])
    for choice in choices[1:]:
        genes = better(varied(genes, rounds, choice))
    genes = better(tuple(tuple(plan.values()) for plan in routine) for routine in known)
    for _ in range(sweeps):
        before = genes
        for choice in reversed(choices):
            genes = better(varied(genes, rounds, choice))
        for number, choice in product(rounds, choices):
            genes = better(varied(genes, [number], choice))
        for number in rounds if in_pairs else ():
            halves = varied(genes, [number], 0)
            genes = better([each for half in halves for each in varied(half, [number], 1)])
        if genes == before:
            break
    return genes


def evolve(
    trials: RoutineTrials, rng: Random, generations: int = 25, population: int = 40
) -> Genes:
    """Breeds random routines. Each generation is judged on a fresh handful of the matches."""

    def random_plan() -> tuple[Any, ...]:
        return tuple(rng.choice(options) for options in trials.options)

    def child(parents: Sequence[Genes]) -> Genes:
        mother, father = rng.sample(parents, 2)
        cut, start = rng.randint(0, trials.rounds), rng.randrange(trials.rounds)
        changed = rng.choice([[start], range(start + 1), range(start, trials.rounds)])
        choice = rng.randrange(len(trials.options))
        return _changed(
            mother[:cut] + father[cut:], changed, choice, rng.choice(trials.options[choice])
        )

    living: list[Genes] = [(random_plan(),) * trials.rounds for _ in range(population)]
    champions = []
    for _ in range(generations):
        numbers = rng.sample(range(len(trials.matches)), min(16, len(trials.matches)))
        parents = sorted(living, key=lambda genes: -trials.mean(genes, numbers))[: population // 4]
        champions.append(parents[0])
        living = parents + [child(parents) for _ in range(population - len(parents))]
    return trials.best(champions + parents, first=36)


def _changed(genes: Genes, rounds: Sequence[int], choice: int, option: Any) -> Genes:
    return tuple(
        (*plan[:choice], option, *plan[choice + 1 :]) if number in rounds else plan
        for number, plan in enumerate(genes)
    )
