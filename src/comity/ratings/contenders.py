"""Finds the two players of a comparison in run folders, and gathers the results of each."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from statistics import fmean

from comity.errors import InputError
from comity.match.false_scores import false_score
from comity.ratings.roster import Roster, short_name
from comity.ratings.sittings import Paper, Sitting, sittings_in
from comity.runs.live_cast import CAST_PREFIX
from comity.safe_text import excerpt
from comity.store.episodes import episode_scores, load_episode
from comity.store.folder import DATABASE, RunFolder
from comity.store.matches import load_matches
from comity.store.runs import agents_with_results, player_configs


class Contender:
    """One player in some folders. `rated_as` is its name on their leaderboard.

    `payoffs` and `grades` give, for each deal, the unit that it belongs to and the mean result.
    """

    def __init__(self, name: str, homes: Sequence[tuple[RunFolder, str]], roster: Roster) -> None:
        self.name = self.rated_as = name
        self.sittings: dict[Paper, Sitting] = {}
        self.opponents: set[str] = set()
        self.fallbacks: Counter[str] = Counter()
        self.moves: Counter[str] = Counter()
        self._found: dict[str, dict[tuple[Hashable, int], list[float]]] = {
            metric: defaultdict(list) for metric in ("payoff", "market")
        }
        configs = (player_configs(folder).get(agent) for folder, agent in homes)
        self.bots = {
            config.identity if config and config.kind == "bot" else None for config in configs
        }
        for folder, agent in homes:
            self._read_sittings(folder, agent)
            self._read_matches(folder, agent, roster)
            self._read_episodes(folder, agent)
        self.payoffs, self.grades = self._means("payoff"), self._means("market")

    def has(self, metric: str) -> bool:
        return bool({"exam": self.sittings, "payoff": self.payoffs, "market": self.grades}[metric])

    def _means(self, metric: str) -> dict[Hashable, tuple[Hashable, float]]:
        return {deal: (deal[1], fmean(each)) for deal, each in self._found[metric].items()}

    def _read_sittings(self, folder: RunFolder, agent: str) -> None:
        for sitting in sittings_in(folder):
            if sitting.agent != agent:
                continue
            earlier = self.sittings.setdefault(sitting.paper, sitting)
            shared = min(len(earlier.deals), len(sitting.deals))
            if earlier.shortened(shared).records != sitting.shortened(shared).records:
                raise InputError(
                    f"{self.name} sat {sitting.paper} in two of these folders, and played "
                    "differently. Name only one of them."
                )
            self.sittings[sitting.paper] = max(earlier, sitting, key=lambda each: len(each.deals))

    def _read_matches(self, folder: RunFolder, agent: str, roster: Roster) -> None:
        for stored in load_matches(folder):
            record = stored.record
            if record.exam is not None or agent not in record.agents or false_score(record):
                continue
            me = record.players[record.agents.index(agent)]
            table = tuple(None if n == agent else roster.name(folder, n) for n in record.agents)
            setting = (record.game, record.version, record.scenario, record.chat, record.rotation)
            seed = hash(stored.id) if record.seed is None else record.seed
            self._found["payoff"][(setting, table), seed].append(record.payoff(me))
            self.opponents.update(filter(None, table))
            moves = [each.moves[me] for each in record.rounds if me in each.moves]
            self.moves["payoff"] += sum(not move.idle for move in moves)
            self.fallbacks["payoff"] += sum(move.fallback for move in moves)

    def _read_episodes(self, folder: RunFolder, agent: str) -> None:
        for row in episode_scores(folder):
            if row.agent == agent:
                self._found["market"][(row.rules, row.version, row.task_id), row.seed].append(
                    row.score
                )
                steps = load_episode(folder, row.id).steps
                self.moves["market"] += len(steps)
                self.fallbacks["market"] += sum(step.error is not None for step in steps)


def contenders(roster: Roster, names: Sequence[str], order: Sequence[Path]) -> list[Contender]:
    """One name given twice, with two folders, is its player in the first and in the second."""
    homes = [
        (folder, agent)
        for folder in roster.folders
        for agent in sorted({*player_configs(folder), *agents_with_results(folder, imported=True)})
        if not agent.startswith(CAST_PREFIX)
    ]
    if names[0] != names[1]:
        return [_named(name, homes, roster) for name in names]
    if len(roster.folders) != 2 or len(order) != 2:
        raise InputError(
            f"{names[0]} is named twice. Name two players, or give two folders to compare it "
            "between."
        )
    found = []
    for path in order:
        folder = next(
            f
            for f in roster.folders
            if path.resolve() in (f.path.resolve(), f.path.resolve() / DATABASE)
        )
        found.append(_named(names[0], [home for home in homes if home[0] is folder], roster))
        others = [each.path for each in roster.folders]
        found[-1].name = f"{names[0]} ({short_name(folder.path, others)})"
    return found


def _named(name: str, homes: Sequence[tuple[RunFolder, str]], roster: Roster) -> Contender:
    wanted = name.strip().casefold()
    own = [home for home in homes if wanted in (home[1].casefold(), roster.name(*home).casefold())]
    own = [home for home in own if name in (home[1], roster.name(*home))] or own
    rated = sorted({roster.name(*home) for home in own})
    if len(rated) != 1:
        choices = ", ".join(rated or sorted({roster.name(*home) for home in homes}))
        what = "Several players are" if rated else "No player here is"
        raise InputError(f"{what} named {excerpt(name)}. Choose from {choices}.")
    return Contender(rated[0], own, roster)
