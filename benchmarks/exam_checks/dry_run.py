"""What the dry run says of a model that sits the default paper."""

import asyncio

from comity.exam import find_suite
from comity.players.config import PlayerConfig
from comity.runs.arena import MatchJob
from comity.runs.costs.estimate import Load, Rehearsals

INPUT_PRICE, OUTPUT_PRICE = 0.40e-6, 1.60e-6


def dry_run():
    """Its requests, and their cost in dollars with no caching."""
    rehearsals, model, total = Rehearsals(), PlayerConfig.parse("openai:model"), Load()
    for deal in find_suite().paper():
        job = MatchJob("", deal.spec, ("model",) * deal.spec.size)
        total = total.plus(asyncio.run(rehearsals.load(job, model)), 1)
    return total.calls, total.input_tokens * INPUT_PRICE + total.output_tokens * OUTPUT_PRICE
