"""Tells apart different players that have the same name in different run folders."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Self

from comity.market.engine import EpisodeRecord
from comity.match import MatchRecord
from comity.ratings.market import is_yardstick
from comity.store.folder import RunFolder
from comity.store.provenance import Provenance, combined, provenance_of
from comity.store.records import EpisodeScore, episode_scores, load_episode
from comity.store.runs import player_configs


class Roster:
    """Run folders, and the name of each of their players on a leaderboard of them all.

    Where one name stands for several players, each gets the first folder that holds it after it.
    """

    def __init__(self, folders: Sequence[RunFolder]) -> None:
        self.folders = folders
        configs = [(f.path, config) for f in folders for config in player_configs(f).values()]
        homes: defaultdict[str, dict[str, Path]] = defaultdict(dict)
        for path, config in configs:
            homes[config.name].setdefault(config.identity, path)
        self._shared = sorted(name for name, found in homes.items() if len(found) > 1)
        self._names: dict[tuple[Path, str], str] = {}
        self.kinds: dict[str, str] = {}
        self.yardsticks: set[str] = set()
        self.bot_identities: dict[str, str] = {}
        for path, config in configs:
            name, found = config.name, homes[config.name]
            if len(found) > 1:
                name = f"{name} ({_short_name(found[config.identity], found.values())})"
            self._names[path, config.name] = name
            self.kinds[name] = config.kind
            if config.kind == "bot":
                self.bot_identities[name] = config.identity
            if is_yardstick(config):
                self.yardsticks.add(name)
        self.provenance = combined(map(self._provenance_of, folders))
        self.bots = {player.name for player in self.provenance.players if player.kind == "bot"}

    def _provenance_of(self, folder: RunFolder) -> Provenance:
        provenance = provenance_of(folder)
        for player in provenance.players:
            player.name = self.name(folder, player.name)
        return provenance

    def within(self, folder: RunFolder) -> Self:
        """Only this folder, with its players named as they are here."""
        narrowed = copy(self)
        narrowed.folders = [folder]
        return narrowed

    def folder_name(self, folder: RunFolder) -> str:
        return _short_name(folder.path, [each.path for each in self.folders])

    def name(self, folder: RunFolder, agent: str) -> str:
        return self._names.get((folder.path, agent), agent)

    def renamed(self, folder: RunFolder, record: MatchRecord) -> MatchRecord:
        agents = tuple(self.name(folder, agent) for agent in record.agents)
        return record if agents == record.agents else replace(record, agents=agents)

    def episodes(self) -> dict[EpisodeScore, RunFolder]:
        """Each episode once, under its player's name here, with a folder that holds it."""
        return {
            episode._replace(agent=self.name(folder, episode.agent)): folder
            for folder in self.folders
            for episode in episode_scores(folder)
        }

    def load_episode(self, folder: RunFolder, episode_id: str) -> EpisodeRecord:
        record = load_episode(folder, episode_id)
        return replace(record, agent=self.name(folder, record.agent))

    def notes(self) -> Iterator[str]:
        for name in self._shared:
            yield (
                f"The name {name} stands for different players or settings in different folders. "
                "They are rated apart, each with its folder after its name."
            )


def _short_name(folder: Path, among: Iterable[Path]) -> str:
    """As little of the end of its path as tells it from the others."""
    own = folder.resolve().parts
    others = {path.resolve().parts for path in among} - {own}
    depth = next(n for n in count(1) if all(other[-n:] != own[-n:] for other in others))
    return "/".join(own[-depth:])
