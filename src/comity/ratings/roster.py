"""Tells apart different players that have the same name in different run folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from comity.ratings.market import is_yardstick
from comity.store.folder import RunFolder
from comity.store.provenance import Provenance, combined, provenance_of
from comity.store.runs import player_configs


class Roster:
    """A name with several identities gets a folder after it: the first that holds each."""

    def __init__(self, folders: Sequence[RunFolder]) -> None:
        configs = [(f.path, config) for f in folders for config in player_configs(f).values()]
        homes: defaultdict[str, dict[str, Path]] = defaultdict(dict)
        for path, config in configs:
            homes[config.name].setdefault(config.identity, path)
        self._shared = sorted(name for name, found in homes.items() if len(found) > 1)
        self._names: dict[tuple[Path, str], str] = {}
        self.kinds: dict[str, str] = {}
        self.yardsticks: set[str] = set()
        for path, config in configs:
            name, found = config.name, homes[config.name]
            if len(found) > 1:
                home = found[config.identity]
                is_clear = [other.name for other in found.values()].count(home.name) == 1
                name = f"{name} ({(is_clear and home.name) or home})"
            self._names[path, config.name] = name
            self.kinds[name] = config.kind
            if is_yardstick(config):
                self.yardsticks.add(name)
        self.provenance = combined(map(self._provenance_of, folders))
        self.bots = {player.name for player in self.provenance.players if player.kind == "bot"}

    def _provenance_of(self, folder: RunFolder) -> Provenance:
        provenance = provenance_of(folder)
        for player in provenance.players:
            player.name = self.name(folder, player.name)
        return provenance

    def name(self, folder: RunFolder, agent: str) -> str:
        return self._names.get((folder.path, agent), agent)

    def notes(self) -> Iterator[str]:
        for name in self._shared:
            yield (
                f"The name {name} stands for different players or settings in different folders. "
                "They are rated apart, each with its folder after its name."
            )
