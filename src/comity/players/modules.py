"""Finds the module of a `py:` player."""

import hashlib
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path


def search_working_folder() -> None:
    """A console script does not look there, and it is where users keep their agents."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def source_hash(module: str) -> str | None:
    """Changes when the module's own file is edited. None if there is no such file."""
    search_working_folder()
    try:
        with redirect_stdout(sys.stderr):  # this imports the module's package, which may print
            spec = find_spec(module)
        source = Path(spec.origin).read_bytes() if spec and spec.origin else None
    except (Exception, SystemExit):  # importing its package may fail; loading it says why
        return None
    if source is None:
        return None
    return hashlib.blake2b(source.replace(b"\r\n", b"\n"), digest_size=6).hexdigest()
