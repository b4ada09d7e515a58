"""Runs the command line as users do."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from comity.cli import main

ROOT = Path(__file__).parents[1]
# The commit of the last release.
RELEASE = "4207d8c"
COMITY = [sys.executable, "-m", "comity"]


def comity(*args):
    """In this process, which saves a second of imports. Use COMITY where a process matters."""
    argv, out, err, code = ["comity", *map(str, args)], io.StringIO(), io.StringIO(), 0
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return subprocess.CompletedProcess(argv, code, out.getvalue(), err.getvalue())


def players(*specs):
    return [part for spec in specs for part in ("--player", spec)]
