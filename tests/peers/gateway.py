"""Does on loopback what AgentBeats' gateway and its leaderboard's workflow do.

Participants are reached through one proxy, under their roles. The request is streamed by an
a2a-sdk 0.3 client, once for each shard, and the shards' results are joined into one file.
"""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import duckdb
import httpx
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.servers import serving

QUERIES = Path(__file__).resolve().parents[2] / "examples" / "agentbeats" / "queries"


def proxy(agents):
    """Like the gateway's, it passes Host on, and puts the role into a card's addresses."""

    @asynccontextmanager
    async def lifespan(app):
        async with httpx.AsyncClient(timeout=300, verify=False) as app.state.http:
            yield

    async def forward(request):
        role, _, path = request.path_params["path"].partition("/")
        url, body = f"{agents[role]}/{path}", await request.body()
        http, headers = request.app.state.http, request.headers.raw
        reply = await http.request(request.method, url, headers=headers, content=body)
        content = reply.content
        if path == ".well-known/agent-card.json":
            base = str(request.base_url).encode()
            content = content.replace(base, base + role.encode() + b"/")
        return Response(content, reply.status_code, media_type=reply.headers["content-type"])

    route = Route("/{path:path}", forward, methods=["GET", "POST"])
    return serving(Starlette(routes=[route], lifespan=lifespan))


def submit(send, green, agents, file, shards, **config):
    """`send` is a `peer_client`. Each agent's AgentBeats id is its role after the file's name."""
    results = []
    with proxy(agents) as gateway:
        participants = {role: f"{gateway}/{role}" for role in agents}
        for index in range(shards):
            patched = config | {"shard_index": index, "num_shards": shards}
            ended = send(green, {"participants": participants, "config": patched})
            assert ended["state"] == "completed", ended["text"]
            results += ended["results"]
    ids = {role: f"{file.stem}-{role}" for role in ("green", *agents)}
    file.write_text(json.dumps({"status": "completed", "participants": ids, "results": results}))
    return file


def query(name, *files):
    """Runs a leaderboard query over results files, as the platform does."""
    sql = (name if isinstance(name, Path) else QUERIES / f"{name}.sql").read_text()
    with duckdb.connect() as db:
        db.execute("CREATE TABLE results AS FROM read_json_auto(?)", [list(map(str, files))])
        found = db.sql(sql)
        assert found.columns[0] == "id"
        return [dict(zip(found.columns, row, strict=True)) for row in found.fetchall()]
