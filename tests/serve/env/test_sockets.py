import json

import pytest
from websockets.sync.client import connect

from tests.serve.env.playing import OBSERVE

BAD_FRAMES = [
    "[]",
    "null",
    "",
    b"\x00\x01",
    "[" * 100_000,
    "1" * 5_000,
    '{"type": []}',
    '{"type": "\\ud800"}',
    '{"type": "step"}',
    '{"type": "step", "data": null}',
    '{"type": "reset", "data": ["\\ud800"]}',
    '{"type": "state", "\\ud800": 1}',
]


def exchange(socket, frame):
    socket.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))
    return json.loads(socket.recv(30))


@pytest.mark.parametrize("frame", BAD_FRAMES, ids=lambda frame: repr(frame[:30]))
def test_a_bad_frame_is_told_the_layout_and_the_episode_lives(url, frame):
    with connect(f"{url.replace('http', 'ws')}/ws") as socket:
        exchange(socket, {"type": "reset"})
        reply = exchange(socket, frame)
        assert (reply["type"], reply["data"]["code"]) == ("error", "VALIDATION_ERROR")
        assert reply["data"]["message"].startswith("Send a text frame")
        stepped = exchange(socket, {"type": "step", "data": OBSERVE})
    assert stepped["data"]["observation"]["step_number"] == 1


def test_a_bad_frame_on_the_mcp_socket_is_an_invalid_request(url):
    with connect(f"{url.replace('http', 'ws')}/mcp") as socket:
        assert [exchange(socket, frame)["error"]["code"] for frame in (b"x", "[]")] == [-32600] * 2
