"""How true the dry run is for models that think 1,000 tokens a reply, before and during a run.

Run it from the checkout: python -m benchmarks.estimates
"""

import argparse
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from comity import StoppedShort, run_arena
from tests.fake_provider import FakeProvider, completion, legal_reply, usage_of
from tests.running import usage

TOLERANCE = 0.25
PRICES = {"input_price": 1.25, "cached_input_price": 0.125, "output_price": 10}


class Foreseen(NamedTuple):
    """The cost that a dry run gave, over what the whole run then cost."""

    at_the_start: float
    if_they_think: float
    after_a_tenth: float


def thinker(request):
    """Thinks 1,000 tokens a reply on average, passes half its turns, and has a prompt cache."""
    rng, text = Random(zlib.crc32(repr(request.messages).encode())), legal_reply(request)
    if "<message to=" in text and rng.random() < 0.5:
        text = "<pass/>"
    used = usage_of(request, text)
    made = used["completion_tokens"] + round(rng.gammavariate(2, 500))
    limit = request.body.get("max_tokens", made)
    repeated = sum(len(message["content"]) for message in request.messages[:-2]) // 4
    billed = {
        "prompt_tokens": used["prompt_tokens"],
        "completion_tokens": min(made, limit),
        "prompt_tokens_details": {"cached_tokens": repeated},
    }
    return completion(text, usage=billed) if made <= limit else completion(None, "length", billed)


def foreseen_cost(models=6, matches=100, seed=0):
    """Plays a tournament on loopback, and asks for a dry run before it and after a tenth of it.

    A first run of the same matches gives the real cost, and a budget stops the second at a tenth.
    """
    with FakeProvider(thinker) as provider, tempfile.TemporaryDirectory() as folder:
        players = [{"spec": provider.spec(f"model-{n}"), **PRICES} for n in range(models)]
        run = partial(run_arena, players, matches=matches, seed=seed, progress=False)
        whole = run(out=f"{folder}/first").progress.spent
        run = partial(run, out=f"{folder}/second")
        before = run(dry_run=True).rows
        with suppress(StoppedShort):
            run(budget=whole / 10)
        spent = sum(each.cost for each in usage(Path(folder, "second")).values())
        foreseen = spent + sum(row["cost"] for row in run(dry_run=True).rows)
    at_the_start = (sum(row[key] for row in before) / whole for key in ("cost", "thinking_cost"))
    return Foreseen(*at_the_start, foreseen / whole)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one run of two models")
    options = parser.parse_args()
    sizes = [(2, 100, 0)] if options.quick else [(6, 100, seed) for seed in range(options.seeds)]
    errors = []
    for size in sizes:
        ratios = foreseen_cost(*size)
        errors.append(abs(ratios.after_a_tenth - 1))
        print(
            f"seed {size[2]}, foreseen over real cost: {ratios.at_the_start:.2f} at the start, "
            f"{ratios.if_they_think:.2f} if they think, {ratios.after_a_tenth:.2f} after a tenth"
        )
    print(f"largest error after a tenth: {max(errors):.1%} (target: {TOLERANCE:.0%} or less)")
    sys.exit(max(errors) > TOLERANCE)
