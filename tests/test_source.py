"""Rules on what the repository's files may import and name."""

import ast
import re

from tests.commands import ROOT

SOURCE = ROOT / "src/comity"


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


def importers(folder, package):
    files = [path for path in folder.rglob("*.py") if package in path.read_text("utf-8")]
    return [str(path.relative_to(ROOT)) for path in files if package in imported_packages(path)]


def test_benchmarks_import_the_tests_helpers_and_never_the_reverse():
    assert importers(ROOT / "benchmarks", "tests")
    assert importers(ROOT / "tests", "benchmarks") == []
    assert importers(SOURCE, "tests") + importers(SOURCE, "benchmarks") == []


def test_only_its_own_folder_knows_of_barter():
    """Its entry point registers it, so no other code, script, style or template needs its name."""
    own_words = re.compile("barter|huddle|concealment|truthfulness", re.IGNORECASE)
    files = [path for path in SOURCE.rglob("*.*") if "__pycache__" not in path.parts]
    assert {".py", ".js", ".css", ".html"} <= {path.suffix for path in files}
    naming = {
        path.relative_to(SOURCE).as_posix()
        for path in files
        if own_words.search(path.name + path.read_text("utf-8"))
    }
    assert "arena/barter/rules.py" in naming
    assert [name for name in naming if not name.startswith("arena/barter/")] == []
