"""comity stage-space"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from comity.safe_text import printable


def command(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Stage a Hugging Face Space for openenv push. It uploads nothing."""
    from comity.serve.space import stage_space

    stage_space(folder)
    print(printable(f"Staged. To publish it: openenv push {shlex.quote(str(folder))}"))
