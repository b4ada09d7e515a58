"""Picks the matches and episodes whose replays the report embeds, in one pass over them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from comity.errors import InputError
from comity.games import GAMES
from comity.games.form import TOLERANCE
from comity.games.outside import PREFIX, load_game
from comity.games.registry import spelt_as_in
from comity.market import TASKS
from comity.market.record import EpisodeRecord
from comity.report.highlights import TITLES, Highlight, episode_highlights, match_highlights
from comity.report.record_errors import blaming_record
from comity.report.replay_choice import ReplayChoice
from comity.report.wording import Json
from comity.safe_text import excerpt
from comity.store.matches import StoredMatch

Kind = Literal["match", "episode"]


class Entry(NamedTuple):
    kind: Kind
    id: str
    game: str


class ReplayPicker:
    def __init__(self, choice: ReplayChoice) -> None:
        self.choice = choice
        self.totals: Counter[Kind] = Counter()
        self._games = {_game_or_task(name) for name in choice.games}
        self._agents: set[str] = set()
        self._named: dict[str, list[Entry]] = {prefix: [] for prefix in choice.ids}
        self._best: dict[str, tuple[Highlight, Entry]] = {}
        self._groups: dict[tuple[int, str, str], list[Entry]] = defaultdict(list)

    def see_match(self, stored: StoredMatch) -> None:
        entry = Entry("match", stored.id, stored.record.game)
        with blaming_record(entry.kind, entry.id):
            self._see(entry, stored.record.agents, match_highlights(stored.record))

    def see_episode(
        self, episode_id: str, record: EpisodeRecord, yardsticks: Collection[str]
    ) -> EpisodeRecord:
        entry = Entry("episode", episode_id, record.task_id)
        highlights = () if record.agent in yardsticks else episode_highlights(record)
        self._see(entry, (record.agent,), highlights)
        return record

    def named(self) -> list[Entry]:
        """What the user asked for by id."""
        for prefix, found in self._named.items():
            if len(found) != 1:
                count = f"{len(found)} matches or episodes have" if found else "Nothing here has"
                raise InputError(
                    f"{count} an id that starts with {excerpt(prefix)}. comity sql lists the ids."
                )
        return list(dict.fromkeys(found[0] for found in self._named.values()))

    def candidates(self) -> list[Entry]:
        """Highlights first, then one from each player, game and table size in turn."""
        if strangers := [name for name in self.choice.players if name not in self._agents]:
            raise InputError(
                f"No player here is named {excerpt(strangers[0])}. "
                f"Choose from {', '.join(sorted(self._agents))}."
            )
        ordered = [entry for _, entry in self._highlighted()]
        for turn in zip_longest(*self._groups.values()):
            ordered += filter(None, turn)
        return list(dict.fromkeys(ordered))[: self.choice.max_replays]

    def highlights(self) -> list[Json]:
        return [
            entry._asdict() | {"title": found.title, "text": found.text, "moment": found.moment}
            for found, entry in self._highlighted()
        ]

    def _highlighted(self) -> Iterator[tuple[Highlight, Entry]]:
        return (self._best[title] for title in TITLES if title in self._best)

    def _see(self, entry: Entry, agents: Sequence[str], highlights: Iterable[Highlight]) -> None:
        self.totals[entry.kind] += 1
        self._agents.update(agents)
        for prefix, found in self._named.items():
            if entry.id.startswith(prefix):
                found.append(entry)
        wanted = [agent for agent in agents if agent in (self.choice.players or agents)]
        if not wanted or entry.game not in (self._games or {entry.game}):
            return
        for agent in wanted:
            group = self._groups[len(agents), entry.game, agent]
            if len(group) < self.choice.max_replays:
                group.append(entry)
        for highlight in highlights:
            best = self._best.get(highlight.title)
            if highlight.weight > (best[0].weight if best else TOLERANCE):
                self._best[highlight.title] = (highlight, entry)


def _game_or_task(name: str) -> str:
    if name.startswith(PREFIX):
        return load_game(name)
    known = [*GAMES, *TASKS]
    if (meant := spelt_as_in(known, name)) is None:
        choices = ", ".join(known)
        raise InputError(f"There is no game or task {excerpt(name)}. Choose from {choices}.")
    return meant
