"""Opt in with: COMITY_TEST_MODEL=MODEL@BASE_URL pytest -s tests/test_real_model.py

llama.cpp speaks all three protocols, but obeys a JSON schema only in chat completions. A tiny model
then makes no legal move in the other two, unless it is held to BID_GRAMMAR. A Responses request can
carry that. For Anthropic's Messages, start llama-server with it as --grammar.
"""

import json
import os

import anthropic
import pytest

from comity.games import DEFAULT_GAMES
from tests.commands import comity
from tests.running import arena, play, rounds, usage

MODEL = os.environ.get("COMITY_TEST_MODEL")
BID_GRAMMAR = r'root ::= "[{\"Price\": " [1-9] "}]"'
PROTOCOLS = {
    "chat": ("openai", {"structured": True}),
    "responses": ("openai", {"api": "responses", "extra_body": {"grammar": BID_GRAMMAR}}),
    "messages": ("anthropic", {"structured": True}),
}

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


def messages_obey_a_schema():
    """Asked with the SDK alone, so that a fault of Comity's cannot pass for the server's."""
    model, _, url = MODEL.rpartition("@")
    only_ok = {"type": "json_schema", "schema": {"type": "string", "enum": ["ok"]}}
    with anthropic.Anthropic(api_key="none", base_url=url.removesuffix("/v1")) as client:
        reply = client.messages.create(
            model=model,
            max_tokens=8,
            messages=[{"role": "user", "content": "Say hello."}],
            output_config={"format": only_ok},
        )
    return reply.content[-1].text.strip() == '"ok"'


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_real_model_plays_through_each_protocol(tmp_path, protocol):
    kind, settings = PROTOCOLS[protocol]
    player = {"spec": f"model={kind}:{MODEL}", "max_tokens": 60, "timeout": 900, **settings}
    play(arena(player, "bot:reciprocator", games=["HUPI"], chat=0), tmp_path)
    assert comity("verify", tmp_path).returncode == 0
    used, moves = usage(tmp_path)["model"], len(rounds(tmp_path))
    fallbacks = sum(move.fallback for played in rounds(tmp_path) for move in played.moves.values())
    print(f"{protocol}: {used}; {fallbacks} fallbacks in {moves} moves")
    assert used.failed == 0 and used.input_tokens and used.output_tokens
    if protocol == "messages" and fallbacks == moves and not messages_obey_a_schema():
        pytest.xfail("this server ignores the schema in Messages; start it with --grammar")
    assert fallbacks < moves
