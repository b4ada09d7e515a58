"""A tournament that is planned in batches: one that settles, or one that a player has joined.

The mix of games and sizes is fixed, and a batch chooses only who plays. If some players need more
matches than others, each block has a *focus*: one of those players, whose opponents are drawn
evenly from all the rest. Some groups then play more than others, so each gets an inverse propensity
weight in the payoff regression. A *free* player is one that is not required in every match.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, comb, floor
from random import Random
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from comity.games.base import SCENARIOS
from comity.numerics import Floats
from comity.runs.config import Tournament
from comity.runs.plan import BalancedGroups, Block, block_lengths, matches_by_size, pace
from comity.runs.settling import GROWTH
from comity.seeds import derive_seed

# The first batch of a run that settles gives each player about this many blocks.
FIRST_BLOCKS = 30
# Every player is the focus of at least this part of an equal share, which bounds the weights.
_LEAST_FOCUS = 0.25


Slot = tuple[str, int]  # a game and a size
Choice = tuple[str, list[str], str | None]  # a game, the group that is to play it, and its focus


class BoardBatch(NamedTuple):
    """Some blocks, the players among whom they were drawn, and whether their run settles."""

    players: tuple[str, ...]
    blocks: Sequence[Block]
    settling: bool

    @classmethod
    def from_stored(cls, players: tuple[str, ...], rows: list[list[Any]], settling: bool) -> Self:
        blocks = [Block(game, tuple(agents), *rest) for game, agents, *rest in rows]
        return cls(players, blocks, settling)

    @property
    def match_count(self) -> int:
        return sum(block.match_count for block in self.blocks)


@dataclass(frozen=True)
class Board:
    """The batches planned so far. `mix` is each size's share of the blocks."""

    tournament: Tournament
    mix: Mapping[int, float]
    batches: tuple[BoardBatch, ...] = ()

    @classmethod
    def of(
        cls, tournament: Tournament, first: Tournament, batches: Sequence[BoardBatch] = ()
    ) -> Self:
        """A board that keeps the mix of `first`, the tournament with which its folder began.

        If that began with its fixed plan, the mix is that of as much of it as was played.
        """
        shares = pace(first)
        if batches and batches[0].blocks and not batches[0].settling:
            played = first.model_copy(update={"matches": batches[0].match_count})
            by_size = matches_by_size(played).items()
            shares = {size: n / fmean(block_lengths(first, size).values()) for size, n in by_size}
        mix = {size: share / sum(shares.values()) for size, share in shares.items()}
        return cls(tournament, mix, tuple(batches))

    @property
    def match_count(self) -> int:
        return sum(batch.match_count for batch in self.batches)

    @property
    def blocks(self) -> Iterator[Block]:
        return (block for batch in self.batches for block in batch.blocks)

    @cached_property
    def _free(self) -> tuple[str, ...]:
        """The players who are in only some of the groups."""
        return tuple(name for name in self.tournament.names if name not in self.tournament.required)

    @cached_property
    def _turns(self) -> Floats:
        """How many blocks each free player has."""
        turns = Counter(name for block in self.blocks for name in block.agents)
        return np.array([turns[name] for name in self._free], float)

    @property
    def _places(self) -> float:
        """How many free players a block seats on average, taken to be at least one."""
        seats = sum(size * share for size, share in self.mix.items())
        return max(seats - len(self.tournament.required), 1)

    @property
    def before_last_join(self) -> Self:
        """The board as it was when its latest player came. Empty if all were there at first."""
        earlier = (each for each in self.batches if each.players != self.tournament.names)
        return replace(self, batches=tuple(earlier))

    @property
    def has_newcomer(self) -> bool:
        """Whether a player who came later has yet to catch up."""
        return bool(self._lags.any())

    @cached_property
    def _lags(self) -> Floats:
        """How many blocks each new player has fewer than the first players had when it joined."""
        before = self.before_last_join
        if not before.batches:
            return np.zeros(len(self._free))
        is_first = np.array([name in before.batches[0].players for name in self._free])
        level = before._turns[is_first].mean() if is_first.any() else len([*before.blocks])
        lags: Floats = np.maximum(level - self._turns, 0) * ~is_first
        return lags

    def keeping(self, is_kept: Callable[[Block], bool]) -> Self:
        kept = (each._replace(blocks=[*filter(is_kept, each.blocks)]) for each in self.batches)
        return replace(self, batches=tuple(kept))

    def toward_settled(self, unsure: Collection[str]) -> Self:
        """Adds a batch for the players whose place is unsure.

        A new player comes first, since no place is sure until everyone has met it.
        """
        first = ceil(FIRST_BLOCKS * max(len(self._free), 1) / self._places)
        held = sum(len(batch.blocks) for batch in self.batches)
        length = max(ceil(GROWTH * held), first - held, first // 2)
        if self.has_newcomer:
            return self._with_batch(length, self._lags, settling=True)
        if set(unsure) >= set(self._free) or set(unsure) & set(self.tournament.required):
            return self._with_batch(length, None, settling=True)
        needs = np.array([name in unsure for name in self._free]) / (self._turns + 1)
        least = _LEAST_FOCUS * (held + length) / max(len(self._free), 1)
        focused = [sum(field.get(name, 0) for field in self._focused) for name in self._free]
        owed = np.maximum(least - np.array(focused), 0)
        shares = owed + max(length - owed.sum(), 0) * needs / needs.sum()
        return self._with_batch(length, shares, settling=True)

    def caught_up(self) -> Self:
        """Adds batches until each new player has as many blocks as the others had when it came."""
        if not (lags := self._lags).any():
            return self
        # A new player also plays in the blocks of the other new ones.
        beside = (self._places - 1) * (np.count_nonzero(lags) - 1) / max(len(self._free) - 1, 1)
        return self._with_batch(ceil(lags.sum() / (1 + beside)), lags).caught_up()

    def matches_short_of(self, seats: float) -> int:
        """About how many more matches give a player so many seats on average."""
        held = sum(len(block.agents) * block.match_count for block in self.blocks)
        size = sum(size * share for size, share in self.mix.items())
        # Rounded down with room to spare, so that the same command never asks for a few more.
        short = (seats * len(self.tournament.players) - held) / size
        return floor(short) if short > max(self.mix) else 0

    def lengthened(self, matches: float) -> Self:
        """Adds a batch of at least so many matches, first for the players who have had fewest."""
        each = sum(
            share * fmean(block_lengths(self.tournament, size).values())
            for size, share in self.mix.items()
        )
        length = ceil(matches / each)
        level = (self._turns.sum() + length * self._places) / max(len(self._free), 1)
        board = self._with_batch(length, np.maximum(level - self._turns, 0))
        short = matches - board.batches[-1].match_count
        return board.lengthened(short) if short > 0 else board

    def weights(self) -> dict[tuple[str, ...], float]:
        """For each group, its chance if all were alike over its chance under all the batches.

        These are inverse propensity weights, so payoff keeps its meaning whoever was chosen to
        play. Their mean is about 1 at every size.
        """
        total, weights = sum(sum(counts.values()) for counts in self._focused), {}
        for group in {tuple(sorted(block.agents)) for block in self.blocks}:
            free = [name for name in group if name not in self.tournament.required]
            expected = sum(
                sum(counts[name] for name in free) / comb(len(counts) - 1, len(free) - 1)
                for counts in self._focused
                if free and all(name in counts for name in free)
            )
            weights[group] = total / comb(len(self._free), len(free)) / expected if expected else 1
        return weights

    @cached_property
    def _focused(self) -> list[dict[str, float]]:
        """For each set of players that the board has had, how often each was the focus.

        A block with no focus was drawn among all alike, and counts as a share for each.
        """
        counts: dict[tuple[str, ...], Counter[str | None]] = defaultdict(Counter)
        for batch in self.batches:
            free = tuple(name for name in batch.players if name not in self.tournament.required)
            drawn = (b for b in batch.blocks if len(b.agents) > len(self.tournament.required))
            counts[free].update(block.focus for block in drawn)
        return [
            {name: found[name] + found[None] / len(free) for name in free}
            for free, found in counts.items()
        ]

    def _with_batch(self, length: int, shares: Floats | None, settling: bool = False) -> Self:
        """Adds `length` blocks, with each free player as the focus of its share of them.

        With no shares, they have no focus.
        """
        tournament, number = self.tournament, len(self.batches)
        rng = Random(derive_seed(tournament.seed, "batch", number))
        # In order of game and size, so that every focus gets its part of each.
        slots = sorted(self._next_slots(length))
        chosen = self._for_all(slots) if shares is None else self._for_some(slots, shares, rng)
        groups = [(game, tuple(rng.sample(group, len(group))), by) for game, group, by in chosen]
        # Shuffled, so that a run which stops within the batch has played a fair sample of it.
        rng.shuffle(groups)
        told, blocks = Counter(block.game for block in self.blocks), []
        for place, (game, agents, focus) in enumerate(groups):
            seed = derive_seed(tournament.seed, "batch", number, place)
            blocks.append(Block(game, agents, seed, SCENARIOS[told[game] % len(SCENARIOS)], focus))
            told[game] += 1
        return replace(
            self, batches=(*self.batches, BoardBatch(tournament.names, blocks, settling))
        )

    def _for_all(self, slots: Sequence[Slot]) -> Iterator[Choice]:
        """Goes on through all groups in turn, as the fixed plan does."""
        groups = BalancedGroups(self.tournament)
        for batch in self._since_last_join:
            for slot in sorted((b.game, len(b.agents)) for b in batch.blocks if b.focus is None):
                groups.next_group(*slot)
        return ((game, groups.next_group(game, size), None) for game, size in slots)

    def _for_some(self, slots: Sequence[Slot], shares: Floats, rng: Random) -> Iterator[Choice]:
        """Seats each focus with those whom it has met least in that game and size.

        Ties are broken at random and in no other way, or the same few groups would keep returning.
        """
        required, focuses = self.tournament.required, _in_turn(self._free, shares, rng)
        met: defaultdict[object, Counter[str]] = defaultdict(Counter)
        for block in (block for batch in self._since_last_join for block in batch.blocks):
            met[block.focus, block.game, len(block.agents)].update(block.agents)
        for game, size in slots:
            if size == len(required):
                yield game, list(required), None
                continue
            focus = next(focuses)
            times = met[focus, game, size]
            others = sorted((times[n], rng.random(), n) for n in self._free if n != focus)
            group = [*required, focus, *(name for *_, name in others)][:size]
            times.update(group)
            yield game, group, focus

    @property
    def _since_last_join(self) -> Sequence[BoardBatch]:
        return self.batches[len(self.before_last_join.batches) :]

    def _next_slots(self, length: int) -> Iterator[Slot]:
        """The games and sizes that are furthest behind their share of the mix, one at a time."""
        games = self.tournament.games_by_size
        slots = [(game, size) for size in self.mix for game in games[size]]
        shares = np.array([self.mix[size] / len(games[size]) for _, size in slots])
        held = Counter((block.game, len(block.agents)) for block in self.blocks)
        behind = np.array([(held[slot] + 0.5) for slot in slots]) / shares
        for _ in range(length):
            at = behind.argmin()
            behind[at] += 1 / shares[at]
            yield slots[at]


def _in_turn(names: Sequence[str], shares: Floats, rng: Random) -> Iterator[str]:
    """The names without end, each as often as its share and evenly spread."""
    shares = shares / shares.sum()
    credit = np.array([rng.random() for _ in names]) * (shares > 0)
    credit -= credit.sum() * shares
    while True:
        credit += shares
        at = credit.argmax()
        credit[at] -= 1
        yield names[at]
