"""Opt in with: COMITY_TEST_MODEL=MODEL@BASE_URL pytest -s tests/test_real_model.py"""

import json
import os

import pytest

from comity.games import DEFAULT_GAMES
from tests.commands import comity
from tests.running import arena, play, rounds, usage

MODEL = os.environ.get("COMITY_TEST_MODEL")

pytestmark = [
    pytest.mark.skipif(
        not MODEL, reason="set COMITY_TEST_MODEL=MODEL@BASE_URL to play a real model"
    ),
    pytest.mark.timeout(3600),
]


def test_a_real_model_plays_every_game(tmp_path):
    config, out = tmp_path / "run.toml", tmp_path / "run"
    config.write_text(
        f"""
        chat = 1
        concurrency = 1
        [[players]]
        spec = "model=openai:{MODEL}"
        structured = true
        max_tokens = 120
        timeout = 900
        [[players]]
        spec = "bot:reciprocator"
        """
    )
    folders = [out / game for game in DEFAULT_GAMES]
    for folder in folders:
        result = comity("run", config, "--game", folder.name, "--matches", 1, "--out", folder)
        assert result.returncode == 0, result.stderr
        assert comity("verify", folder).returncode == 0
        query = "SELECT count(*) n, count_if(fallback)::INT fell FROM moves WHERE agent = 'model'"
        (moves,) = json.loads(comity("sql", folder, query, "--format", "json").stdout)
        print(f"{folder.name}: {moves['fell']} fallbacks in {moves['n']} moves")
        assert moves["fell"] < moves["n"]
    rows = json.loads(comity("leaderboard", *folders, "--format", "json").stdout)
    assert {row["agent"]: row["matches"] for row in rows}["model"] == len(DEFAULT_GAMES)
    print(comity("leaderboard", *folders).stdout)


@pytest.mark.parametrize(
    ("kind", "api"), [("openai", "chat"), ("openai", "responses"), ("anthropic", "chat")]
)
def test_a_real_model_plays_through_each_protocol(tmp_path, kind, api):
    """llama.cpp speaks all three."""
    player = {"spec": f"model={kind}:{MODEL}", "api": api, "max_tokens": 60, "timeout": 900}
    play(
        arena(player | {"structured": True}, "bot:reciprocator", games=["Scheduler"], chat=0),
        tmp_path,
    )
    assert comity("verify", tmp_path).returncode == 0
    used = usage(tmp_path)["model"]
    fallbacks = sum(move.fallback for played in rounds(tmp_path) for move in played.moves.values())
    print(f"{kind} {api}: {used}; {fallbacks} fallbacks in {len(rounds(tmp_path))} moves")
    assert used.failed == 0 and used.input_tokens and used.output_tokens
