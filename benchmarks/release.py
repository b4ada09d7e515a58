"""Runs code under the source of the last release, so that a benchmark can time both in one run."""

import io
import os
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.commands import RELEASE, ROOT


@contextmanager
def environments():
    """For "release" and "now", the variables under which `import comity` gives that source."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch, filter="data")
        sources = {"release": Path(scratch, "src"), "now": ROOT / "src"}
        yield {name: os.environ | {"PYTHONPATH": str(path)} for name, path in sources.items()}
