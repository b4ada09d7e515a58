"""Finds the two players that `comity compare` names, and reads the results of each."""

from collections.abc import Sequence
from pathlib import Path

from comity.errors import InputError
from comity.exam.cast import CAST_PREFIX
from comity.ratings.contenders import Contender
from comity.ratings.copies import Copies
from comity.ratings.results import Results
from comity.ratings.roster import Roster
from comity.ratings.sittings import named_sittings
from comity.safe_text import excerpt
from comity.store.folder import DATABASE
from comity.store.records import has_imports
from comity.store.runs import player_configs


def named_pair(
    roster: Roster, results: Results, names: Sequence[str], paths: Sequence[Path]
) -> list[Contender]:
    """One name given twice, with two `paths`, is its player in the first and in the second."""
    if names[0] != names[1]:
        return [
            _read(Contender(_rated_as(name, roster, results), roster), roster) for name in names
        ]
    if len(roster.folders) != 2 or len(paths) != 2:
        raise InputError(
            f"{names[0]} is named twice. Name two players, or give two folders to compare it "
            "between."
        )
    pair = []
    for path in paths:
        (folder,) = (
            each
            for each in roster.folders
            if path.resolve() in (each.path.resolve(), each.path.resolve() / DATABASE)
        )
        there, name = roster.within(folder), f"{names[0]} ({roster.folder_name(folder)})"
        pair.append(_read(Contender(_rated_as(names[0], there, results), roster, name), there))
    return pair


def _rated_as(name: str, roster: Roster, results: Results) -> str:
    """`name` may be as it was stored or as it is rated, and in another case."""
    known = {
        (agent, roster.name(folder, agent))
        for folder in roster.folders
        for agent in player_configs(folder)
        if not agent.startswith(CAST_PREFIX)
    }
    known |= {(agent, agent) for agent in results.agents}  # imported ones have no config
    alike = [names for names in known if name.strip().casefold() in map(str.casefold, names)]
    meant = sorted({rated for _, rated in [names for names in alike if name in names] or alike})
    if len(meant) != 1:
        choices = ", ".join(meant or sorted({rated for _, rated in known}))
        what = "Several players are" if meant else "No player here is"
        mend = f" Choose from {choices}." * bool(choices)
        if not meant and results.exam_matches and any(map(has_imports, roster.folders)):
            mend += " An imported exam is not scored: name the run folder in which it was sat."
        raise InputError(f"{what} named {excerpt(name)}.{mend}")
    return meant[0]


def _read(contender: Contender, roster: Roster) -> Contender:
    agent = contender.rated_as
    for name, rated_as, sitting in named_sittings(roster):
        if rated_as != agent:
            continue
        if name != agent:
            raise InputError(
                f"{agent} sat {sitting.paper} in two of these folders, and played differently. "
                "Name only one of them."
            )
        contender.sittings[sitting.paper] = sitting
    for _, stored in Copies(roster).matches():
        if agent in stored.record.agents:
            contender.add_match(stored)
    for episode, folder in roster.episodes().items():
        if episode.agent == agent:
            contender.add_episode(roster.load_episode(folder, episode.id))
    return contender
