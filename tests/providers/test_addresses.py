"""Where a player's calls go, and what a report says of it."""

import pytest

from comity.errors import InputError
from comity.players.config import PlayerConfig, address_of
from tests.commands import comity, players
from tests.fake_provider import DROP, FakeProvider
from tests.peers.scripted import Scripted
from tests.providers.calls import provider_for
from tests.running import arena, once, play, stop_reason


@pytest.mark.parametrize("host", ["llm.example", "myhost/v1", "http:/myhost/v1", "127.0.0.1"])
def test_a_mistyped_address_is_refused_before_its_key_can_go_elsewhere(host):
    with pytest.raises(InputError, match="no address"):
        PlayerConfig.parse(f"openai:m@{host}", key_env="MY_KEY")


@pytest.mark.parametrize("model", ["@cf/meta/llama-3.1", "claude@20250101"])
def test_a_models_name_may_hold_an_at_sign(model):
    address = address_of(PlayerConfig.parse(f"openai:{model}@http://127.0.0.1:1/v1"))
    assert (address.model, address.base_url) == (model, "http://127.0.0.1:1/v1")


def test_the_same_name_behind_another_gateway_is_another_player(monkeypatch):
    identities = set()
    for port in (1, 2):
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        identities.add(PlayerConfig.parse("openai:m").identity)
    assert len(identities) == 2


@pytest.fixture(autouse=True)
def no_gateways(monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC", "OLLAMA"):
        for name in ("BASE_URL", "API_BASE", "HOST"):
            monkeypatch.delenv(f"{provider}_{name}", raising=False)


@pytest.mark.parametrize(
    ("kind", "variable"), [("openai", "OPENAI_API_BASE"), ("ollama", "OLLAMA_HOST")]
)
def test_an_address_in_the_environment_is_obeyed(tmp_path, monkeypatch, kind, variable):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    with FakeProvider() as provider:
        host = provider.url.removeprefix("http://").removesuffix("/v1")
        monkeypatch.setenv(variable, host if kind == "ollama" else provider.url)
        work = arena(f"{kind}:alpha", "bot:liar", chat=0)
        assert address_of(work.players[0]).base_url == provider.url
        play(work, tmp_path)
    assert provider.played
    assert ("authorization" in provider.requests[0].headers) == (kind == "openai")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("[::]:9", "http://127.0.0.1:9/v1"),
        (":9", "http://127.0.0.1:9/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("box.example", "http://box.example:11434/v1"),
        ("https://box.example/ollama/", "https://box.example/ollama/v1"),
        ("http://box.example:9/v1", "http://box.example:9/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert address_of(PlayerConfig.parse("ollama:m")).base_url == url


def test_a_variable_that_names_the_providers_own_address_is_no_gateway(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "https://api.openai.com/v1/")
    assert PlayerConfig.parse("openai:m").gateway is None


def test_variables_that_disagree_or_hold_no_address_are_refused_by_name(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:2/v1")
    monkeypatch.setenv("OLLAMA_HOST", "me:hunter2@box.example")
    with pytest.raises(InputError, match="OPENAI_BASE_URL and OPENAI_API_BASE"):
        address_of(PlayerConfig.parse("openai:m"))
    with pytest.raises(InputError, match="OLLAMA_HOST") as refused:
        address_of(PlayerConfig.parse("ollama:m"))
    assert "hunter2" not in str(refused.value)


@pytest.mark.slow
def test_an_address_that_inspect_would_ignore_is_refused(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    with pytest.raises(InputError, match="Set OLLAMA_BASE_URL too"):
        provider_for({"spec": "inspect:ollama/m"})


def test_agents_with_no_name_are_told_apart_and_published_without_their_addresses(tmp_path):
    out, page = tmp_path / "run", tmp_path / "run" / "report.html"
    with Scripted() as one, Scripted() as two:
        specs = [f"a2a:{agent.url}" for agent in (one, two)]
        flags = ("--game", "HUPI", "--matches", 1, "--chat", 0, "--out", out)
        run = comity("run", *players(*specs), *flags)
    board = comity("leaderboard", out, "--format", "json").stdout
    for spec in specs:
        name = PlayerConfig.parse(spec).name
        assert f"{name} is {spec}" in run.stderr and name in board
    assert "127.0.0.1" not in run.stdout + board + page.read_text()


def test_an_outage_is_exported_without_its_address(tmp_path):
    out, file = tmp_path / "run", tmp_path / "results.json"
    with FakeProvider(once(DROP)) as provider:
        work = arena({"spec": provider.spec(), "retries": 0}, "bot:liar", matches=2)
        assert provider.url in stop_reason(work, out, concurrency=1)
    assert comity("export", out, "--format", "agentbeats", "--out", file).returncode == 0
    assert "lost the connection to [address]" in file.read_text()
    assert "127.0.0.1" not in file.read_text()
