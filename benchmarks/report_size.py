"""The report's size against its limit of 15 MB, for a large run of bots and for long transcripts.

The bots play through `comity run`. The long transcripts are the same matches with every message
and all reasoning filled out to a talkative model's length, so the cap on bytes decides.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from comity.bots import PLAIN_BOTS
from comity.report import write_report
from comity.store.folder import reading, writing
from comity.store.records import add_match, load_matches

LIMIT_MB = 15
MESSAGE = "I think that we should both hold back this round. " * 8
REASONING = "If the others keep their word, a little more for me does no harm. " * 30


def talkative(stored):
    rounds = tuple(
        replace(
            played,
            chat=tuple(replace(turn, text=MESSAGE, reasoning=REASONING) for turn in played.chat),
            moves={name: replace(move, reasoning=REASONING) for name, move in played.moves.items()},
            prediction_reasoning=dict.fromkeys(played.moves, REASONING),
        )
        for played in stored.record.rounds
    )
    return replace(stored, record=replace(stored.record, rounds=rounds))


def measure(label, folder):
    began = time.process_time()
    report = write_report(folder)
    seconds, megabytes = time.process_time() - began, report.stat().st_size / 1e6
    replays = report.read_text("utf-8").count('<script type="application/json" id="match-')
    print(
        f"{label}: {megabytes:.2f} MB, {megabytes / LIMIT_MB:.2f} of the limit; "
        f"{replays} replays; {seconds:.1f} s of CPU"
    )
    return megabytes < LIMIT_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500 matches instead of 20,000")
    count, long_count = (500, 100) if parser.parse_args().quick else (20_000, 500)
    with TemporaryDirectory() as scratch:
        bots, long = Path(scratch, "bots"), Path(scratch, "long")
        players = [f"--player=bot:{name}" for name in PLAIN_BOTS]
        command = [sys.executable, "-m", "comity", "run", *players, f"--matches={count}"]
        subprocess.run([*command, f"--out={bots}"], check=True, stdout=subprocess.DEVNULL)
        with reading(bots) as source, writing(long) as target, target.db:
            for stored in islice(load_matches(source), long_count):
                add_match(target, talkative(stored))
        within = [
            measure(f"{count:,} matches of bots", bots),
            measure(f"{long_count:,} matches with long transcripts", long),
        ]
    sys.exit(not all(within))


if __name__ == "__main__":
    main()
