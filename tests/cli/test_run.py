"""comity run and comity market, as users type them."""

import io
import json
import re
from pathlib import Path

import pytest

from comity.runs import progress as display
from comity.runs.progress import Progress
from tests.commands import comity, players
from tests.fake_provider import FakeProvider, error
from tests.running import in_play, results, short_backoff  # noqa: F401

BOTS = 'players = ["bot:random", "bot:liar"]\n'
MODEL = '[[players]]\nspec = "openai:alpha"\n'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def with_config(text, *arguments, command="run", encoding="utf-8"):
    Path("run.toml").write_bytes(text.encode(encoding))
    return comity(command, "run.toml", *arguments)


def test_a_run_prints_its_leaderboard_and_report_and_the_same_command_finds_it_again():
    command = ["run", *players("bot:random", "bot:liar"), "--matches", 4]
    first, again = comity(*command), comity(*command)
    assert (first.returncode, first.stdout) == (0, again.stdout)
    assert "Elo" in first.stdout and "liar" in first.stdout
    assert Path(re.search("Report: (.*)", first.stdout)[1]).is_file()
    assert "4/4 matches" in first.stderr and "\x1b" not in first.stderr
    assert "4 matches were already in runs/" in again.stderr


def test_a_run_that_stops_short_shows_what_it_has_and_exits_3():
    with FakeProvider() as provider:
        command = ["run", *players(provider.spec("alpha"), "bot:liar"), "--game", "hupi"]
        short = comity(*command, "--matches", 9, "--chat", 0, "--max-calls", 25)
    assert short.returncode == 3
    assert "alpha" in short.stdout and "Report: " in short.stdout
    assert re.search(r"\d of 9 matches are unfinished.*Raise --max-calls to about", short.stderr)
    assert re.search(r"alpha +25 +0 +[\d,]+ +unknown +[\d,]+ +unknown", short.stderr)


def test_a_providers_words_stay_text_on_the_terminal():
    with FakeProvider(in_play(error(402, "\x1b[2J[/bold]Pay"))) as provider:
        short = comity("run", *players(provider.spec("alpha"), "bot:liar"))
    assert (short.returncode, short.stdout) == (3, "")
    assert "[/bold]Pay" in short.stderr and "\x1b" not in short.stderr


def test_the_market_keeps_paid_replies_and_leaves_no_folder_for_bots():
    task = ["market", "--task", "resource_acquisition", "--episodes", 1, "--format", "json"]
    assert comity(*task, *players("bot:heuristic")).returncode == 0
    assert list(Path().iterdir()) == []
    with FakeProvider() as provider:
        assert comity(*task, *players(provider.spec()), "--max-calls", 5).returncode == 3
        done = comity(*task, *players(provider.spec()))
    assert json.loads(done.stdout)[0]["episodes"] == 1
    assert len({request.raw for request in provider.requests}) == provider.count
    assert re.search(r"Report: .*runs/\w+/report.html", done.stderr)


def test_a_dry_run_of_50_models_needs_no_key_and_writes_nothing():
    dry = comity("run", *players(*(f"openai:m{n}" for n in range(50))), "--dry-run", "--out", "x")
    assert dry.returncode == 0
    assert "23,698,850 matches" in dry.stdout and "an unknown cost" in dry.stdout
    assert list(Path().iterdir()) == []


def test_a_dry_run_prices_the_plan_and_holds_it_against_the_budget():
    config = f"budget = 0.01\n{MODEL}input_price = 1\noutput_price = 4\n"
    dry = with_config(config, "--player", "bot:liar", "--dry-run")
    assert re.search(r"10 matches, about [\d,]+ calls, [\d,]+ tokens and about \$", dry.stdout)
    assert "too small for any ranking" in dry.stdout
    (row,) = json.loads(
        with_config(config, "--dry-run", "--format", "json", command="market").stdout
    )
    assert row["episodes"] == 80 and row["cost"] > 0


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (f"{BOTS}out = 3", "out"),
        (f'{BOTS}out = "a\\u0000b"', "out"),
        (f'{BOTS}out = "{"x" * 300}"', "Pick another --out"),
        (f'{BOTS}out = "run.toml"', "Pick another --out"),
        (f"{BOTS}seed = true", "seed"),
        (f"{BOTS}seed = {'9' * 5000}", "not valid TOML"),
        (f"{BOTS}matches = 1e30", "matches"),
        (f"{BOTS}matches = {10**30}", "matches"),
        (f"{BOTS}budget = nan", "budget"),
        (f"{BOTS}budget = -1", "budget"),
        (f"{BOTS}max_calls = true", "max_calls"),
        (f"{BOTS}concurrency = 0", "concurrency"),
        (f"{BOTS}cluster = 3", "cluster"),
        (f"{BOTS}games = 3", "games"),
        (f"{BOTS}games = [3]", "games"),
        (f"{BOTS}macthes = 3", "Did you mean matches?"),
        (f"{BOTS}{'a.' * 100_000}a = 1", "more than the allowed"),
        (f"{BOTS}[{'a . ' * 100_000}a]", "more than the allowed"),
        (BOTS + "x = {" + "'a'.\"b\"." * 50_000 + "a = 1}", "more than the allowed"),
        ('players = ["a\\u001b=bot:random", "bot:liar"]', "cannot be a player's name"),
        ('players = ["a\\u2028b=bot:random", "bot:liar"]', "cannot be a player's name"),
        ('players = ["\\u200b=bot:random", "bot:liar"]', "cannot be a player's name"),
        (f"{BOTS}seed =\N{NO-BREAK SPACE}1", "line 2, column 7"),
        (f'{BOTS}out = "runs\\new\\trial"', "a backslash starts an escape"),
        ('[[players]]\nspec = "a=openai:models\\tiny@http://127.0.0.1/v1"', "backslash"),
        ("players = 3", "players"),
        ("players = [3, 4]", "players"),
        ("players = [", "not valid TOML"),
        (f"{MODEL}timeout = 1e300", "timeout"),
        (f"{MODEL}max_tokens = true", "max_tokens"),
        (f"{MODEL}structured = 1", "structured"),
        (f"{MODEL}name = 0", "name"),
        (f"{MODEL}input_price = 1", "output_price"),
        (f"{MODEL}extra_body = {{ n = 9 }}", "may not set n"),
        (f"{MODEL}extra_body = {{ when = 2020-01-01 }}", "extra_body"),
        (f'{MODEL}api_key = "sk-secret"', "key_env"),
        (f'{MODEL}key_env = "sk-secret"', "key_env"),
        (f"{MODEL}seed = 1", "go above"),
        ('[[players]]\nspec = "bot:liar"\ntemperature = 0', "takes no temperature"),
        ('players = ["openai:a@http://me:sk-secret@127.0.0.1/v1", "bot:liar"]', "no password"),
        ('players = ["openai:a", "bot:liar"]', "Set OPENAI_API_KEY"),
        ('players = ["bot:nobody", "bot:liar"]', "no bot 'nobody'"),
        ('players = ["py:nowhere:Agent", "bot:liar"]', "Cannot import nowhere"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_config_is_exit_2_with_its_cause(config, named):
    refused = with_config(config)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert named in refused.stderr and "sk-secret" not in refused.stderr
    assert list(Path().iterdir()) == [Path("run.toml")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_reads_the_same_however_it_was_saved_and_flags_override_it(encoding):
    comity("run", *players("bot:random", "bot:liar"), "--game", "HUPI", "--seed", 5, "--out", "a")
    config = 'Game = "hupi"\r\nSEED = 1\r\nout = "b"\r\nMax-Size = 2\r\nplayer = "BOT:Random"\r\n'
    with_config(config, "--seed", 5, "--player", "bot:liar", encoding=encoding)
    assert results(Path("b")) == results(Path("a"))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_a_live_bar_on_a_terminal_and_plain_lines_elsewhere(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(display, "LINE_SECONDS", 0)
    with display.ProgressDisplay() as shown:
        for done in (1, 2):
            shown.update(Progress(9, done, done=done, calls=70, in_flight=8, spent=1.5, errors=3))
    line = r"2/9 matches, 70 calls \(8 in flight\), \$1.50 spent, 3 failed requests, 0:00:\d\d left"
    assert re.search(line, screen.getvalue())
    assert ("\x1b[" in screen.getvalue()) == is_terminal


def test_a_long_text_of_many_sentences_is_no_key_with_dots():
    config = f'{MODEL}system_prompt = "{"Be fair. " * 5_000}{"." * 5_000}"'
    assert with_config(config, "--player", "bot:liar", "--dry-run").returncode == 0


def test_names_are_known_in_another_case_or_unicode_form():
    config = (
        'players = ["Zoe\\u0308=bot:liar", "bot:random", "bot:stubborn"]\nrequired = "ZO\\u00cb"'
    )
    assert "30 matches" in with_config(config, "--dry-run").stdout
    config = 'rules = "Classic"\ntask = "Resource_Acquisition"\nplayer = "bot:prober"\nepisodes = 1'
    assert (
        "resource_acquisition (easy, classic-v1 rules)"
        in with_config(config, command="market").stdout
    )
