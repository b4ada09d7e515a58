"""A key goes only to the provider that it belongs to, and is never stored or shown."""

import logging

import pytest

from comity.errors import InputError
from comity.players.config import PlayerConfig, address_of
from tests.commands import comity
from tests.fake_provider import FakeProvider, error, legal_reply
from tests.providers.fakes import FakeEndpoint, anthropic_error
from tests.running import (
    all_bytes,
    arena,
    play,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
)

KEY = "sk-test-0123456789abcdefWXYZ"
AMBIENT = {
    "OPENAI_API_KEY": "ambient-key",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_ORG_ID": "ambient-org",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: ambient-team\nAuthorization: ambient\nUser-Agent: ambient",
    "OPENROUTER_API_KEY": "ambient-router",
    "HF_TOKEN": "ambient-hf",
}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name, value in (AMBIENT | {"MY_KEY": KEY}).items():
        monkeypatch.setenv(name, value)


def keyed(provider):
    return arena({"spec": provider.spec("alpha"), "key_env": "MY_KEY"}, "bot:liar")


@pytest.mark.parametrize("kind", ["openai", "openrouter", "hf", "ollama"])
def test_nothing_from_the_environment_follows_a_player_to_another_address(tmp_path, kind):
    with FakeProvider() as provider:
        play(arena(f"{kind}:alpha@{provider.url}", "bot:liar"), tmp_path)
    assert "ambient" not in str(provider.headers_seen)
    assert not any("authorization" in headers for headers in provider.headers_seen)


def test_a_named_key_is_the_only_secret_sent(tmp_path):
    with FakeProvider(key=KEY) as provider:
        play(keyed(provider), tmp_path)
    assert "ambient" not in str(provider.headers_seen)


def test_openais_variables_go_to_its_own_base_url_and_move_no_other_provider(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    with FakeProvider(key="ambient-key") as gateway:
        monkeypatch.setenv("OPENAI_BASE_URL", gateway.url)
        assert address_of(PlayerConfig.parse("openai:alpha")).base_url == gateway.url
        play(arena("openai:alpha", "bot:liar"), tmp_path)
    assert gateway.requests[0].headers["openai-organization"] == "ambient-org"
    router = address_of(PlayerConfig.parse("openrouter:beta"))
    assert (router.base_url, router.key("beta")) == (
        "https://openrouter.ai/api/v1",
        "ambient-router",
    )
    assert not router.is_home


def test_a_redirect_is_not_followed(tmp_path):
    with FakeProvider() as elsewhere:
        moved = error(307, "Moved", headers={"Location": f"{elsewhere.url}/chat/completions"})
        with FakeProvider(lambda _: moved) as provider, pytest.raises(InputError, match="HTTP 307"):
            play(keyed(provider), tmp_path)
    assert elsewhere.headers_seen == []


def test_an_echoed_key_is_nowhere_in_the_folder_the_progress_or_the_logs(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    echoes = {
        1: error(500, f"Bad header: Bearer {KEY}"),
        2: error(503, f"Key {KEY[:9]}****{KEY[-4:]} is overloaded"),
    }

    def echoing(request):
        return echoes.get(request.number) or f"<think>{KEY}</think>{legal_reply(request)} {KEY}"

    with FakeProvider(echoing) as provider:
        progress = play(keyed(provider), tmp_path)
    seen = all_bytes(tmp_path) + f"{progress} {caplog.text}".encode()
    assert b"is overloaded" in seen
    assert KEY[:9].encode() not in seen and KEY[-4:].encode() not in seen


def test_a_refused_key_is_bad_input_and_is_not_quoted(tmp_path):
    with FakeProvider(key="another") as provider, pytest.raises(InputError) as refused:
        play(keyed(provider), tmp_path)
    assert "alpha: its key was refused" in str(refused.value)
    assert KEY not in str(refused.value)


@pytest.mark.parametrize("key", ["", "sk-one\nsk-two", "sk-\u2026"])
def test_a_missing_or_garbled_key_names_its_variable(tmp_path, monkeypatch, key):
    monkeypatch.setenv("MY_KEY", key)
    with FakeProvider() as provider, pytest.raises(InputError, match="MY_KEY") as refused:
        play(keyed(provider), tmp_path)
    assert "sk-" not in str(refused.value)
    assert provider.headers_seen == []


def test_a_secret_in_extra_body_is_sent_and_neither_stored_nor_printed(tmp_path):
    token, plain = "tok-0123456789abcdef", "unlabelled-secret-42"
    extra = {"auth": {"header": f"Bearer {token}"}, "route": [plain], "top_k": 5}

    def echoing(request):
        if request.number == 1:
            return error(500, f"Cannot route {request.raw[:400]}")
        return f"<think>{token}</think>{legal_reply(request)}"

    with FakeProvider(echoing) as provider:

        def work(**changes):
            return arena({"spec": provider.spec(), "extra_body": extra | changes}, "bot:liar")

        progress = play(work(), tmp_path)
        calls = provider.count
        play(work(auth={"header": "Bearer tok-replaced-987654"}), tmp_path)
        with pytest.raises(InputError, match="another player") as refused:
            play(work(route=["another-secret-43"]), tmp_path)
    assert provider.count == calls and provider.requests[-1].body.items() >= extra.items()
    seen = all_bytes(tmp_path) + f"{progress} {refused.value} {work().players}".encode()
    assert b"Cannot route" in seen
    assert not any(each in seen for each in (b"tok-", b"-secret-4"))


def test_a_secret_in_a_live_casts_extra_body_is_not_stored(tmp_path):
    with FakeProvider() as provider:
        (config := tmp_path / "run.toml").write_text(
            f'cast_model = {{spec = "{provider.spec()}", extra_body = {{token = "{KEY}"}}}}'
        )
        flags = ("--matches", 2, "--max-calls", 3, "--out", tmp_path / "run")
        result = comity("exam", config, "--player", "bot:liar", *flags)
    assert provider.requests[-1].body["token"] == KEY
    assert KEY.encode() not in all_bytes(tmp_path / "run") + result.stderr.encode()


class OneKeyHeader(FakeEndpoint):
    """It reads the key from one header, and like Bedrock refuses a request that has both."""

    def __init__(self, header):
        super().__init__("anthropic", key=KEY)
        self.header = header

    async def _respond(self, path, headers, raw):
        if {"authorization", "x-api-key"} <= headers.keys():
            both = "request must not include both 'authorization' and 'x-api-key' headers"
            return anthropic_error(401, "authentication_error", both)
        return await super()._respond(path, headers, raw)

    def _bearing(self, headers):
        return headers | {"authorization": headers.get(self.header, "")}


@pytest.mark.parametrize("header", ["authorization", "x-api-key"])
@pytest.mark.parametrize("is_gateway", [False, True])
def test_a_messages_server_gets_the_key_in_the_one_header_that_it_reads(
    tmp_path, monkeypatch, header, is_gateway
):
    with OneKeyHeader(header) as endpoint:
        player = endpoint.player(key_env="MY_KEY")
        if is_gateway:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
            player = "anthropic:alpha"
        work = arena(player, "bot:liar", chat=0)
        stop_reason(work, tmp_path, max_calls=4)
        play(work, tmp_path)
    assert usage(tmp_path)["alpha"].failed == (header == "x-api-key")
