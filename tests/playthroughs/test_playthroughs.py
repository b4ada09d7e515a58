from tests.games.conformance import every_game
from tests.playthroughs.transcript import golden_file, transcript


@every_game
def test_the_playthrough_is_unchanged(game):
    assert transcript(game) == golden_file(game).read_text(encoding="utf-8"), (
        "If the change is meant, add a version of the game or the prompts, "
        "then run: python -m tests.playthroughs.transcript"
    )
