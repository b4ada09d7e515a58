import time
from socket import create_connection

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.websockets import WebSocket
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from comity.errors import InputError
from comity.serve import listener as listener_module
from comity.serve.guard import MAX_BODY_BYTES, Guard, token_from_environment
from comity.serve.sockets import listen
from tests.commands import comity
from tests.servers import serving

BEARER = {"Authorization": "Bearer sesame"}


async def measuring(scope, receive, send):
    if scope["type"] == "websocket":
        socket = WebSocket(scope, receive, send)
        await socket.accept()
        async for text in socket.iter_text():
            await socket.send_text(str(len(text)))
    elif scope["type"] == "http":
        if scope["path"] == "/broken":
            raise RuntimeError("a private detail")
        await JSONResponse(len(await Request(scope, receive).body()))(scope, receive, send)


@pytest.fixture(scope="module")
def url():
    with serving(Guard(measuring, "sesame", ["/health"])) as url:
        yield url


@pytest.fixture(scope="module")
def http(url):
    with httpx.Client(base_url=url) as client:
        yield client


@pytest.mark.parametrize(
    "shown", [None, "Bearer", "Bearer sesam", "sesame", "Basic sesame", b"Bearer \xe9"]
)
def test_a_wrong_token_is_refused(http, shown):
    reply = http.post("/", headers={"Authorization": shown} if shown else {})
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    assert "sesame" not in reply.text


def test_an_open_path_is_open_for_reading_only(http):
    assert http.get("/health").status_code == 200
    assert http.post("/health").status_code == 401


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_reach_the_limit_and_not_pass_it(http, chunked):
    def post(size):
        parts = [b"x" * 600, b"x" * (size - 600)]
        return http.post("/", headers=BEARER, content=iter(parts) if chunked else b"".join(parts))

    assert post(MAX_BODY_BYTES).json() == MAX_BODY_BYTES
    assert post(MAX_BODY_BYTES + 1).status_code == 413
    assert "1,048,576 bytes" in post(MAX_BODY_BYTES + 1).json()["detail"]


def test_a_fault_goes_to_the_log_and_not_to_the_client(http, caplog):
    reply = http.get("/broken", headers=BEARER)
    assert reply.status_code == 500
    assert "private" not in reply.text
    assert "a private detail" in caplog.text


def test_another_sites_page_is_refused(http, url):
    reply = http.post("/", headers=BEARER | {"Origin": "http://127.0.0.1:1"})
    assert reply.status_code == 403
    assert "access-control-allow-origin" not in reply.headers
    assert http.post("/", headers=BEARER | {"Origin": url}).status_code == 200


def test_a_websocket_meets_the_same_rules(url):
    address = url.replace("http", "ws")
    with pytest.raises(InvalidStatus, match="401"):
        connect(address)
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, additional_headers=BEARER, origin="null")
    with connect(address, additional_headers=BEARER) as socket:
        socket.send("x" * MAX_BODY_BYTES)
        assert socket.recv() == str(MAX_BODY_BYTES)
        socket.send("x" * (MAX_BODY_BYTES + 1))
        with pytest.raises(ConnectionClosed, match="message too big"):
            socket.recv()


def test_a_port_that_cannot_be_had_is_bad_input():
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match="in use"):
        listen("127.0.0.1", taken.getsockname()[1])
    with pytest.raises(InputError, match="65535"):
        listen("127.0.0.1", 70000)


def test_a_token_that_no_header_can_carry_is_bad_input(monkeypatch):
    monkeypatch.setenv("COMITY_TOKEN", " sesame\n")
    assert token_from_environment() == "sesame"
    monkeypatch.setenv("COMITY_TOKEN", "open sesame")
    with pytest.raises(InputError, match="COMITY_TOKEN"):
        token_from_environment()


def test_without_a_token_a_strangers_host_is_refused(http):
    with serving(measuring) as url, httpx.Client(base_url=url) as open_http:
        for host, status in {
            "stranger.test": 403,
            "localhost.stranger.test:80": 403,
            "127.0.0.1.stranger.test": 403,
            "LocalHost:1": 200,
            "[::1]:1": 200,
            "127.0.0.1": 200,
        }.items():
            headers = {"Host": host, "Origin": f"http://{host}"}
            assert open_http.post("/", headers=headers).status_code == status, host
    assert http.post("/", headers=BEARER | {"Host": "proxy.test"}).status_code == 200


@pytest.mark.parametrize(
    "opening",
    [
        b"POST / HTTP/1.1\r\nX: ",
        b"GET /health HTTP/1.1\r\nHost: a\r\n\r\nPOST / HTTP/1.1\r\nX: ",
        b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n",
    ],
)
def test_a_request_that_trickles_in_for_ever_is_hung_up_on(url, monkeypatch, opening):
    monkeypatch.setattr(listener_module, "HEADER_SECONDS", 0.1)
    with create_connection(("127.0.0.1", httpx.URL(url).port)) as connection:
        connection.sendall(opening)
        with pytest.raises(ConnectionError):
            for _ in range(500):
                connection.sendall(b"x")
                time.sleep(0.02)


def test_the_limit_on_headers_spares_a_quiet_websocket(url, monkeypatch):
    monkeypatch.setattr(listener_module, "HEADER_SECONDS", 0.5)
    with connect(url.replace("http", "ws"), additional_headers=BEARER) as socket:
        time.sleep(0.7)
        socket.send("x")
        assert socket.recv() == "1"


PAID = ("--player", "openai:m@http://127.0.0.1:1/v1")


@pytest.fixture
def binds_nothing(monkeypatch, tmp_path):
    """Ends `comity serve` where it would bind its socket."""

    def refuse(self, address):
        raise InputError(f"It would bind {address[0]}.")

    async def passes(self):
        return

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COMITY_TOKEN", raising=False)
    monkeypatch.setattr("socket.socket.bind", refuse)
    monkeypatch.setattr("comity.players.model.ModelPlayer.check", passes)


@pytest.mark.usefixtures("binds_nothing")
@pytest.mark.parametrize("server", [("green",), ("purple", *PAID), ("env", *PAID)])
def test_a_server_that_spends_or_calls_out_is_not_opened_by_accident(server, monkeypatch):
    def said(*flags):
        done = comity("serve", *server, *flags)
        assert done.returncode == 2
        return done.stderr

    for host in ("0.0.0.0", "::", "0"):
        assert "Set COMITY_TOKEN to require a token, or give --open" in said("--host", host)
    assert "It would bind 127.0.0.1" in said("--host", "localhost")
    assert "It would bind 0.0.0.0" in said("--host", "0.0.0.0", "--open")
    monkeypatch.setenv("COMITY_TOKEN", "open-sesame")
    assert "It would bind 0.0.0.0" in said("--host", "0.0.0.0")


@pytest.mark.usefixtures("binds_nothing")
@pytest.mark.parametrize("server", [("purple", "--player", "bot:liar"), ("env",)])
def test_bots_may_be_served_to_anyone(server):
    assert "It would bind 0.0.0.0" in comity("serve", *server, "--host", "0.0.0.0").stderr


@pytest.mark.usefixtures("binds_nothing")
def test_the_green_agent_refuses_a_folder_that_it_cannot_write_to(tmp_path):
    (tmp_path / "file").touch()
    assert "Pick another --out" in comity("serve", "green", "--out", "file/green").stderr
