"""Two models with long names, one of which often replies in no form, in every kind of run."""

import json
import zlib
from typing import NamedTuple

from tests.commands import comity, players
from tests.fake_provider import FakeProvider

SMALL, LARGE = (f"meta-llama/Llama-3.1-{size}-Instruct" for size in ("8B", "70B"))
BABBLER, DANCER = (f"py:tests.ratings.agents:{name}" for name in ("Babbler", "Dancer"))
MALFORMED = "I <b>think</b> so. <decision>{"

_COMMANDS = {
    "arena": (
        *("run", *players("bot:liar", "bot:strategist", BABBLER)),
        *("--matches", 60, "--chat", 1, "--max-size", 3),
    ),
    "against": (
        *("run", "--against", "bot:liar", "--against", "bot:cooperator"),
        *("--matches", 12, "--chat", 0, "--max-size", 2),
    ),
    "market": ("market", *players("bot:prober", "bot:oracle", DANCER), "--episodes", 2),
    "exam": ("exam", *players("bot:strategist", BABBLER), "--matches", 32),
}


class Run(NamedTuple):
    """`printed` is what the command wrote, to stdout and stderr. `rows` is its JSON."""

    folder: object
    printed: str
    rows: list

    @property
    def report(self):
        return self.folder / "report.html"


def _script(request):
    luck = zlib.crc32(f"{len(request.messages)} {request.prompt}".encode())
    if request.model == SMALL and luck % 4 == 0 and not request.is_probe:
        return MALFORMED
    if "action_type" in request.messages[0]["content"] and luck % 3 == 0:
        order = {"action_type": "FORM_ALLIANCE", "target_agent": "provider_alpha"}
        return (
            f"<reasoning>A friend would help.</reasoning><decision>{json.dumps(order)}</decision>"
        )
    return None


def play_contest(base):
    """A `Run` for each of the kinds above."""
    runs = {}
    with FakeProvider(_script, keep=False) as provider:
        (base / "models.toml").write_text(
            "".join(
                f'[[players]]\nspec = "{provider.spec(name)}"\n'
                f"input_price = {price}\noutput_price = {4 * price}\n"
                for name, price in ((SMALL, 0.1), (LARGE, 0.9))
            )
        )
        for kind, (name, *flags) in _COMMANDS.items():
            command = (name, base / "models.toml", *flags, "--out", base / kind)
            done = comity(*command)
            assert done.returncode == 0, done.stderr
            again = None if name == "run" else comity(*command, "--format", "json")
            rows = json.loads(again.stdout) if again else []
            runs[kind] = Run(base / kind, done.stdout + done.stderr, rows)
    return runs
