"""An A2A 0.3 agent written by hand, so that a test can make it misbehave, and our own agents."""

import asyncio
import inspect
import json
import socket
from collections import defaultdict
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from comity.match import MatchSpec
from comity.players import make_player
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.runs.arena import MatchJob
from comity.serve.a2a_app import agent_app, purple_card
from comity.serve.purple import PurpleAgent
from comity.serve.sockets import listen, url_of
from tests.peers.mind import plain_answer
from tests.servers import serving


def parts(*texts):
    return [{"kind": "text", "text": text} if isinstance(text, str) else text for text in texts]


def message(*texts, **fields):
    return {"kind": "message", "messageId": "m", "role": "agent", "parts": parts(*texts), **fields}


def task(state, note=None, **artifacts):
    status = {"state": state} | ({"message": message(note)} if note else {})
    listed = [{"artifactId": k, "name": k, "parts": parts(*v)} for k, v in artifacts.items()]
    return {"kind": "task", "id": "t", "contextId": "", "status": status, "artifacts": listed}


class Scripted:
    """`script(history)` returns text, a message, a task, a `Response`, or None to play on.

    `card_url` may hold {port}. `polled` is the task that tasks/get returns.
    """

    def __init__(self, script=None, card_url=None, host="127.0.0.1"):
        self.script, self.card_url, self.polled = script, card_url, None
        self.version, self.card = "0.3.0", {"name": "scripted"}
        self.contexts, self.requests = defaultdict(list), []
        self.task_ids = []
        self._listener = listen(host, 0)
        self.url, self.port = url_of(self._listener), self._listener.getsockname()[1]

    def __enter__(self):
        app = Starlette(routes=[Route("/{path:path}", self._respond, methods=["GET", "POST"])])
        self._serving = serving(app, self._listener)
        self._serving.__enter__()
        return self

    def __exit__(self, *error):
        self._serving.__exit__(*error)

    async def _respond(self, request):
        self.requests.append(request)
        if request.method == "GET":
            url = (self.card_url or self.url).format(port=self.port)
            return JSONResponse(self.card | {"url": url, "protocolVersion": self.version})
        call = await request.json()
        result = self.polled
        if call["method"] == "message/send":
            sent = call["params"]["message"]
            (part,) = sent["parts"]
            assert "metadata" not in sent
            self.task_ids.append(sent.get("taskId"))
            history = self.contexts[sent["contextId"]]
            history.append(json.loads(part["text"]))
            result = self.script(history) if self.script else None
            result = await result if inspect.isawaitable(result) else result
            result = plain_answer(history) if result is None else result
        if isinstance(result, Response):
            return result
        result = message(result) if isinstance(result, str) else result
        return JSONResponse({"jsonrpc": "2.0", "id": call["id"], "result": result})


def on(kind, reply):
    """A script that gives this reply to every task of one kind."""
    return lambda history: reply if history[-1]["task"] == kind else None


def purple(spec, token=None, max_sessions=100, idle_seconds=60, card_url=None, port=0, **settings):
    player = make_player(PlayerConfig.parse(spec, **settings))
    agent = PurpleAgent(player, max_sessions, idle_seconds, 8)
    app = agent_app(purple_card(player.config), lambda: agent, card_url, token)
    return serving(app, listen("127.0.0.1", port))


def played(job, specs, **settings):
    """The record of a match, given as a `MatchSpec`, or of a market episode's job."""
    if isinstance(job, MatchSpec):
        job = MatchJob("", job, tuple(f"p{seat}" for seat in range(job.size)))

    async def play():
        named = zip(job.agents, specs, strict=True)
        players = [make_player(PlayerConfig.parse(f"{n}={s}", **settings)) for n, s in named]
        try:
            for player in players:
                await player.check()
            return await job.play(players, [Journal() for _ in players])
        finally:
            for player in players:
                await player.close()

    return asyncio.run(play())


@contextmanager
def nobody_listening():
    """The address of a port that is ours, and closed to callers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield url_of(bound)
