"""Notes where rows pool different models or versions, or stand for one and the same model."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from comity.providers.model_names import same_model
from comity.ratings.verdicts import listed
from comity.store.provenance import Provenance


def on_provenance(provenance: Provenance) -> list[str]:
    return [*_served_models(provenance), *_other_versions(provenance)]


def _served_models(provenance: Provenance) -> Iterator[str]:
    for agent, models in provenance.served().items():
        if not all(same_model(*pair) for pair in combinations(models, 2)):
            yield f"{agent} was served by several models, which are pooled: {listed(models)}."
    askers: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
    for player in provenance.players:
        for served in player.served:
            askers[served.model][player.name] = player.model
    for model, asked in sorted(askers.items()):
        if len(set(asked.values())) > 1:
            yield (
                f"{listed(sorted(asked))} name different models, but the server answered "
                f"{'both' if len(asked) == 2 else 'them all'} with {model}. Their rows do not "
                "compare the models that they name."
            )


def _other_versions(provenance: Provenance) -> Iterator[str]:
    found: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for run in provenance.runs:
        for key, version in run.versions.items():
            found[run.part, key].add(version)
    for (part, key), versions in sorted(found.items()):
        if len(versions) > 1:
            numbers = listed([f"v{version}" for version in sorted(versions)])
            yield f"Different versions of {key} are pooled in the {part}: {numbers}."
