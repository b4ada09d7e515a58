"""Proxies, private CAs and Azure's addresses. Only the scripted proxy hears of models.test."""

import asyncio
import os
import socket
import ssl
from contextlib import closing

import pytest
import trustme

from comity.errors import InputError
from comity.players.config import PlayerConfig, address_of
from comity.providers.call import Retry
from comity.providers.network import proxy_for
from tests.fake_provider import FakeProvider, Response
from tests.providers.calls import attempt, provider_for
from tests.providers.fakes import FakeEndpoint
from tests.running import arena, short_backoff, stop_reason  # noqa: F401

FAR = "http://models.test/v1"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("AZURE_OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def dead_proxy():
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{deaf.getsockname()[1]}"


class Proxy(FakeProvider):
    """It answers for any host, in HTTP or after a SOCKS5 greeting."""

    socks = False

    async def _connection(self, reader, writer):
        if self.socks:
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\x05\x00")
            self.host = await reader.readexactly((await reader.readexactly(5))[4] + 2)
            writer.write(b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x50")
        await super()._connection(reader, writer)

    async def _respond(self, path, headers, raw):
        return await super()._respond(path.removeprefix("http://models.test"), headers, raw)


class Secure(FakeEndpoint):
    def __init__(self, protocol, authority, script=None):
        super().__init__(protocol, script)
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self._context)

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connection, "127.0.0.1", 0, ssl=self._context)
        self.url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        ready.set()
        await self._stop.wait()
        server.close()


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5h")])
def test_calls_go_through_the_proxy(monkeypatch, variable, scheme):
    with Proxy() as proxy:
        proxy.socks = scheme != "http"
        login = "" if proxy.socks else "me:word@"
        monkeypatch.setenv(variable, proxy.url.replace("http://", f"{scheme}://{login}")[:-3])
        assert attempt(provider_for(f"openai:m@{FAR}")).completion.text
    (headers,) = proxy.headers_seen
    assert headers["host"] == "models.test"
    assert proxy.host.startswith(b"models.test") if proxy.socks else headers["proxy-authorization"]


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
def test_a_proxy_does_not_capture_loopback(monkeypatch, dead_proxy, protocol):
    monkeypatch.setenv("HTTP_PROXY", dead_proxy)
    with FakeEndpoint(protocol) as endpoint:
        assert attempt(provider_for(endpoint.player())).completion.text


@pytest.mark.slow
def test_a_proxy_does_not_capture_an_agent_on_loopback(tmp_path, monkeypatch, dead_proxy):
    monkeypatch.setenv("HTTP_PROXY", dead_proxy)
    with FakeProvider() as no_agent:
        assert "HTTP 404" in stop_reason(arena(f"a2a:{no_agent.url}", "bot:liar"), tmp_path)


def test_a_failing_proxy_is_named_without_its_password(monkeypatch, dead_proxy):
    with Proxy(lambda _: Response(503, "<html>Denied</html>")) as proxy:
        for place in (dead_proxy, proxy.url[len("http://") : -3]):
            monkeypatch.setenv("HTTP_PROXY", f"http://me:hunter2@{place}")
            with pytest.raises(Retry, match=f"{place} from HTTP_PROXY.*NO_PROXY") as failure:
                attempt(provider_for(f"openai:m@{FAR}"))
            assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("other.test", FAR, False),
        ("other.test, models.test", FAR, True),
        (".test", FAR, True),
        ("*.test", FAR, True),
        ("*", FAR, True),
        ("192.0.2.0/24", "http://192.0.2.7:8000/v1", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if direct else "http://proxy.test:3128")


@pytest.mark.parametrize("protocol", ["chat", "anthropic"])
def test_a_private_ca_is_named_as_the_cause_and_then_trusted(tmp_path, monkeypatch, protocol):
    authority = trustme.CA()
    with Secure(protocol, authority) as endpoint:
        with pytest.raises(Retry, match=r"certificate.*SSL_CERT_FILE"):
            attempt(provider_for(endpoint.player()))
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert attempt(provider_for(endpoint.player())).completion.text


@pytest.mark.slow
def test_an_agents_private_ca_is_named_as_the_cause_and_then_trusted(tmp_path, monkeypatch):
    authority = trustme.CA()
    with Secure("chat", authority) as endpoint:
        work = arena(f"a2a:{endpoint.url}/models", "bot:liar")
        assert "SSL_CERT_FILE" in stop_reason(work, tmp_path / "run")
        assert not endpoint.headers_seen
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with pytest.raises(Exception, match=r"A2A|card") as not_an_agent:
            stop_reason(work, tmp_path / "run")
    assert endpoint.headers_seen and "SSL_CERT_FILE" not in str(not_an_agent.value)


RESOURCE = "https://mine.openai.azure.com"


@pytest.mark.parametrize(
    ("given", "url"),
    [
        (RESOURCE, f"{RESOURCE}/openai/v1/chat/completions"),
        (f"{RESOURCE}/openai/v1/", f"{RESOURCE}/openai/v1/chat/completions"),
        (
            f"{RESOURCE}/openai/deployments/d/chat/completions?api-version=2025-01-01-preview",
            f"{RESOURCE}/openai/deployments/d/chat/completions?api-version=2025-01-01-preview",
        ),
    ],
)
def test_each_form_of_an_azure_address_leads_to_the_right_url(monkeypatch, given, url):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    provider = provider_for(f"azure:d@{given}")
    assert (provider.url("/chat/completions"), provider.protocol_headers()) == (
        url,
        {"api-key": "azure-key"},
    )


def test_an_azure_address_under_another_kind_is_told_what_to_write():
    with pytest.raises(InputError, match=f"azure:DEPLOYMENT@.*{RESOURCE}/openai/v1"):
        PlayerConfig.parse(f"openai:d@{RESOURCE}/openai/deployments/d?api-version=2024-10-21")
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        address_of(PlayerConfig.parse("azure:d"))


@pytest.mark.parametrize(
    ("protocol", "address", "key"),
    [
        ("azure responses", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    ],
)
def test_a_providers_own_variables_name_its_address_and_key(monkeypatch, protocol, address, key):
    with FakeEndpoint(protocol, key="its-own-key") as endpoint:
        monkeypatch.setenv(address, endpoint.url.removesuffix("/v1"))
        monkeypatch.setenv(key, "its-own-key")
        player = endpoint.player()
        player["spec"] = player["spec"].partition("@")[0]
        assert attempt(provider_for(player)).completion.text
