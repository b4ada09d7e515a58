"""Notes where rows pool different models or versions, or stand for one and the same model."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

from comity.ratings.verdicts import listed
from comity.store.provenance import Provenance
from comity.store.served_models import one_for_two, same_model


def on_provenance(provenance: Provenance) -> list[str]:
    return [*_served_models(provenance), *_other_versions(provenance)]


def on_models_of(provenance: Provenance, agents: Collection[str]) -> list[str]:
    """Only what concerns the models that answered for these players."""
    players = [player for player in provenance.players if player.name in agents]
    return list(_served_models(provenance.model_copy(update={"players": players})))


def _served_models(provenance: Provenance) -> Iterator[str]:
    for agent, models in provenance.served().items():
        if not all(same_model(*pair) for pair in combinations(models, 2)):
            yield f"{agent} was served by several models, which are pooled: {listed(models)}."
    answers = sorted(
        {
            (player.name, player.model, served.model)
            for player in provenance.players
            for served in player.served
            if player.model
        }
    )
    named: set[str] = set()
    for (one, asked, served), (other, other_asked, other_served) in combinations(answers, 2):
        if one != other and one_for_two((asked, other_asked), (served, other_served)):
            named |= {one, other}
            yield (
                f"{one} and {other} name different models, but the server answered both with "
                f"{served}. Their rows do not compare the models that they name."
            )
    for agent, asked, served in answers:
        if agent not in named and not _resembles(asked, served):
            yield f"{agent} asked for {asked}, and the server answered with {served}."


def _resembles(asked: str, served: str) -> bool:
    """Servers add or drop a maker, a folder or a file's ending."""
    one, other = (name.rpartition("/")[2].removesuffix(".gguf") for name in (asked, served))
    return same_model(one, other)


def _other_versions(provenance: Provenance) -> Iterator[str]:
    found: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for run in provenance.runs:
        for key, version in run.versions.items():
            found[run.part, key].add(version)
    for (part, key), versions in sorted(found.items()):
        if len(versions) > 1:
            numbers = listed([f"v{version}" for version in sorted(versions)])
            yield f"Different versions of {key} are pooled in the {part}: {numbers}."
