"""Unfinished runs of the release whose journals hold replies that are now read in another way.

`odd_replies/` holds what commit dd1d253 stored, and how it ended those runs. It never changes,
and was written by `python -m tests.release.odd_runs PATH/TO/THAT/comity`.
"""

import json
import re
import shutil
import subprocess
import sys
import zlib
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fake_provider import FakeProvider, legal_reply
from tests.release.scenes import asked, digest, outcome, players

STORED = Path(__file__).with_name("odd_replies")
PORT = 18435
_MODELS = [f"openai:{name}@http://127.0.0.1:{PORT}/v1" for name in ("alpha", "beta")]
RUNS = {
    "arena": ["run", *players(*_MODELS), "--game", "HUPI", "--chat", "4", "--matches", "1"],
    "market": ["market", *players(_MODELS[0]), "--task", "resource_acquisition", "--episodes", "1"],
}
PAID_BEFORE = {"arena": 40, "market": 17}


def _bare(text):
    return re.sub(r"<reasoning>.*</reasoning>|</?(decision|prediction|message)>", "", text)


ODDITIES = (
    lambda text: f"{_bare(text)} and that is all<|im_end|>",
    lambda text: f"{_bare(text)}<|im_end|>",
    lambda text: f"<|channel>thought SECRET<channel|>{_bare(text)}",
    lambda text: f"{text} I used the <decision> tag, the <message> tag and the <prediction> tag.",
    lambda text: text.replace("}", " // fair\n}", 1),
    lambda text: f"Here is my thought process: SECRET {text}",
    lambda text: f"Reasoning: SECRET {_bare(text)}",
)


def odd_reply(request):
    pick = zlib.crc32(request.raw) % len(ODDITIES)
    return None if request.is_probe else ODDITIES[pick](legal_reply(request))


def resumed(part, comity):
    """In the working folder. The rest of the replies are plain, so both readers agree on them."""
    shutil.copytree(STORED / part, "runs")
    with FakeProvider(port=PORT) as endpoint:
        result = comity(*RUNS[part])
    assert result.returncode == 0, result.stderr
    return outcome(comity) | {"prompts": digest(sorted(map(asked, endpoint.requests)))}


def _record(program):
    def comity(*args):
        return subprocess.run([program, *map(str, args)], capture_output=True, text=True)

    endings = {}
    for part, command in RUNS.items():
        with TemporaryDirectory() as scratch, chdir(scratch), FakeProvider(odd_reply, port=PORT):
            assert comity(*command, "--max-calls", PAID_BEFORE[part]).returncode == 3
            only_database = shutil.ignore_patterns("*.html", "*.lock", "*-shm", "*-wal")
            shutil.copytree("runs", STORED / part, ignore=only_database)
        with TemporaryDirectory() as scratch, chdir(scratch):
            endings[part] = resumed(part, comity)
    (STORED / "endings.json").write_text(json.dumps(endings, indent=1) + "\n")


if __name__ == "__main__":
    _record(sys.argv[1])
