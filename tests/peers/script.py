"""What the agent and the client of each SDK version share as scripts."""

import argparse
import asyncio
import gc
import json
import socket
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

from tests.peers.mind import Mind

# Each agent answers in all the ways that A2A allows, in turn.
STYLES = ("message", "status", "artifact")


def main(make_app, converse):
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=["agent", "client"])
    parser.add_argument("--agents", type=int, default=1, help="each gets a path of its own")
    parser.add_argument("--latency", type=float, default=0)
    arguments = parser.parse_args()
    if arguments.role == "client":
        for line in sys.stdin:
            print(json.dumps(asyncio.run(converse(**json.loads(line)))), flush=True)
    else:
        _serve(make_app, arguments.agents, Mind(arguments.latency))


def _serve(make_app, agents, mind):
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    routes = [Mount(f"/{n}", make_app(mind, f"{url}/{n}/")) for n in range(agents)]
    routes.append(Route("/contexts", lambda _: JSONResponse(mind.contexts)))
    print(url, flush=True)
    # The SDK keeps every task. Collecting over them would make these agents the slower side.
    gc.set_threshold(100_000)
    uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).run([listener])
