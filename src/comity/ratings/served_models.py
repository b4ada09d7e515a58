"""Notes where the model that answered is not the one player that its row suggests."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from comity.providers.model_names import same_model
from comity.ratings.verdicts import listed
from comity.store.provenance import Provenance


def on_served_models(provenance: Provenance) -> Iterator[str]:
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
