"""What --help says, in a narrow terminal."""

import pytest
from typer.main import get_command

from comity.cli import app_for
from tests.commands import comity

GROUP = get_command(app_for())
COMMANDS = [[], *([name] for name in GROUP.commands)]
COMMANDS += [["serve", name] for name in GROUP.commands["serve"].commands]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_nothing_is_cut_off_and_no_option_shows_a_python_type(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    shown = comity(*command, "--help")
    assert shown.returncode == 0
    options = shown.stdout.partition("Options:")[2]
    assert "--help" in options
    assert not [each for each in ("...", "<list", "<str", "<int", "<float") if each in options]


def test_a_game_that_would_filter_nothing_is_refused(tmp_path):
    refused = comity("compare", tmp_path, "--player", "a", "--player", "b", "--game", "HUPI")
    assert refused.returncode == 2
    assert "would filter nothing" in refused.stderr
