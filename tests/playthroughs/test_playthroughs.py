import pytest

from comity.games import DEFAULT_GAMES
from tests.playthroughs.transcript import golden_file, transcript


@pytest.mark.parametrize("game", [*DEFAULT_GAMES, "Barter"])
def test_the_playthrough_is_unchanged(game):
    assert transcript(game) == golden_file(game).read_text(encoding="utf-8"), (
        "If the change is meant, raise the version of the game or the prompts, "
        "then run: python -m tests.playthroughs.transcript"
    )
