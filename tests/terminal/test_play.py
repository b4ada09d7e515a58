import re
import subprocess
from itertools import chain, repeat

import pytest

from comity.games import DEFAULT_GAMES
from tests.commands import COMITY, comity
from tests.fake_provider import FakeProvider


def play(monkeypatch, answer, *args):
    def typed(question):
        reply = answer(question)
        print(f"{question}{reply}")
        return reply

    monkeypatch.setattr("builtins.input", typed)
    result = comity("play", *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def from_the_hint(question):
    """What someone would type who has read only the question."""
    if question.startswith("Say"):
        return "Hello there"
    hints = re.search(r"\((.*)\)", question)[1].partition(";")[0].split(", then ")
    return " ".join(
        "1" if re.search(r"\d to \d", hint) else hint.split()[-1].split("/")[0].lower()
        for hint in hints
    )


@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_a_whole_game_is_played_from_the_prompts_alone(monkeypatch, game):
    shown = play(monkeypatch, from_the_hint, game.lower(), "--seed", 1)
    assert re.search(r"Final scores:\n(.*\n)*.*\(you\): [\d.]+\n", shown)
    for absent in ("Try again", "no valid action", "{"):
        assert absent not in shown


def test_a_slip_asks_again_as_often_as_it_takes(monkeypatch):
    moves = chain(["", "eleven", "11", "9 9", "/rules"], repeat("10"))
    shown = play(
        monkeypatch,
        lambda question: next(moves) if question.startswith("Your move") else "",
        *("HUPI", "--player", "bot:random", "--seed", 1),
    )
    assert shown.count("Try again") == 4
    assert shown.count("You played: price 10.") == 4
    assert shown.count("playing a game with") == 2


def test_a_models_words_stay_text_and_it_hears_the_person(monkeypatch):
    prompts, words = [], "\x1b[2J[/bold]\u202e\nFinal scores:"

    def script(request):
        prompts.append(request.prompt)
        return f"<message>{words}</message>" if "Write your" in request.prompt else None

    with FakeProvider(script) as provider:
        shown = play(monkeypatch, from_the_hint, "HUPI", "--player", provider.spec("m"))
    assert "[/bold]" in shown
    assert not {"\x1b", "\u202e"} & set(shown)
    assert shown.count("\nFinal scores:") == 1
    assert any('says to you: "Hello there"' in prompt for prompt in prompts)


def test_a_whole_market_task_through_a_real_process():
    typed = [
        "buy it all",
        "trade alpha 2 gold for 3 storage",
        "accept 99",
        "trade alpha 2 compute for 3 storage",
        "t a 1 data for 1 stor",
        "trade provider_beta 3 data for 3 api",
        "done",
    ]
    command = [*COMITY, "play", "resource_acquisition", "--seed", "42"]
    result = subprocess.run(command, input="\n".join(typed), capture_output=True, text=True)
    assert len(re.findall(r"Try\s+again", result.stdout)) == 3
    assert "Step 5 of 20" not in result.stdout
    assert "The task is complete. Your score: 0.950" in result.stdout


def test_leaving_early_and_a_wrong_name(monkeypatch):
    assert "You left" in play(monkeypatch, lambda question: "/quit", "Survivor")
    result = comity("play", "chess")
    assert result.returncode == 2
    assert "HUPI" in result.stderr
    assert "market_manipulation" in result.stderr
