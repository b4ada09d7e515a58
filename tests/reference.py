"""Reference data lives beside the checkout, and tests that need it skip without it."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def reference_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"the reference data {name} is not beside this checkout")
    return DATA / name
