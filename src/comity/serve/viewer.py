"""The server of `comity view`: the report's page on loopback, and the data that it asks for."""

import asyncio
import logging
import secrets
import socket
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from comity.errors import InputError
from comity.games.registry import load_game
from comity.report.calls import NotFound
from comity.report.live import LiveFolders
from comity.report.page import viewer_page
from comity.report.replays import script_json
from comity.report.tables import Json
from comity.safe_text import excerpt
from comity.serve.rater import Ratings
from comity.serve.sockets import (
    OTHER_HOST,
    OTHER_SITE,
    SERVER_FAULT,
    is_other_site,
    is_own_host,
    url_of,
)

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# Every path starts with the token. A cookie would also be sent to this host's other ports.
_TOKEN = web.AppKey("token", str)
_NO_TOKEN = "Open the address that comity view printed. Its token is new at each start."

logger = logging.getLogger(__name__)


def viewer_app(
    paths: Sequence[Path], games: Sequence[str] = (), pool_versions: bool = False
) -> web.Application:
    """`games` are the `py:module:Name` of those that are not installed."""
    for game in games:
        load_game(game)
    folders = LiveFolders(paths)
    ratings = Ratings(folders.paths, games, pool_versions)
    page = viewer_page(folders.overview()["name"])
    reader = ThreadPoolExecutor(1)

    async def read(question: Callable[[], Json]) -> tuple[Json, float]:
        def timed() -> tuple[Json, float]:
            started = time.thread_time()
            return question(), time.thread_time() - started

        return await asyncio.get_running_loop().run_in_executor(reader, timed)

    def answering(question: Callable[[web.Request], Json]) -> Handler:
        async def answer(request: web.Request) -> web.Response:
            data, seconds = await read(partial(question, request))
            return _json(script_json(data), seconds=seconds)

        return answer

    async def home(_: web.Request) -> web.Response:
        return web.Response(text=page, content_type="text/html")

    async def rated(request: web.Request) -> web.Response:
        overview, seconds = await read(folders.overview)
        ratings.refresh(overview)
        tag = f'"{ratings.stamp}"'
        is_known = request.headers.get("If-None-Match") == tag
        response = _json("" if is_known else ratings.text, 304 if is_known else 200, seconds)
        response.headers["ETag"] = tag
        return response

    questions: dict[str, Callable[[web.Request], Json]] = {
        "overview": lambda _: folders.overview(),
        "run": lambda r: folders.run(r.query.get("player", ""), _page_in(r)),
        "list/{kind}": lambda r: folders.replays(r.match_info["kind"], r.query, _page_in(r)),
        "job": lambda r: folders.job(r.query.get("id", "")),
        "call": lambda r: folders.call(r.query.get("id", "")),
    }
    app = web.Application(middlewares=[_guarded])
    app[_TOKEN] = secrets.token_hex(16)
    handlers = {f"api/{path}": answering(each) for path, each in questions.items()}
    handlers |= {"": home, "api/ratings": rated}
    app.add_routes(web.get(f"/{app[_TOKEN]}/{path}", each) for path, each in handlers.items())
    app.cleanup_ctx.append(ratings.lifetime)
    return app


def _page_in(request: web.Request) -> int:
    text = request.query.get("page", "0")
    if not (text.isascii() and text.isdigit() and len(text) < 7):
        raise NotFound(f"There is no page {excerpt(text)}.")
    return int(text)


def _json(text: str, status: int = 200, seconds: float = 0) -> web.Response:
    """`seconds` is the CPU time that it took, by which the page paces its questions."""
    headers = {"Server-Timing": f"cpu;dur={1000 * seconds:.1f}"}
    body = text.encode(errors="replace")
    return web.Response(body=body, status=status, content_type="application/json", headers=headers)


def _redirect(path: str) -> web.Response:
    return web.Response(status=307, headers={"Location": path})


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turns away other sites' requests and those without the token, and lets no traceback out."""
    response: web.StreamResponse
    host = request.headers.get("Host", "")
    try:
        if is_other_site(request.headers.get("Origin"), host):
            raise web.HTTPForbidden(text=OTHER_SITE)
        if not is_own_host(host, {"localhost"}):
            raise web.HTTPForbidden(text=OTHER_HOST)
        token, slash, _ = request.path[1:].partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), request.app[_TOKEN].encode()):
            raise web.HTTPForbidden(text=_NO_TOKEN)
        response = await handler(request) if slash else _redirect(f"/{token}/")
    except web.HTTPException as refusal:
        response = _json(script_json({"problem": refusal.text}), refusal.status)
    except InputError as error:
        status = 404 if isinstance(error, NotFound) else 409
        response = _json(script_json({"problem": str(error)}), status)
    except Exception:
        logger.exception("%s failed", excerpt(request.path))
        response = _json(script_json({"problem": SERVER_FAULT}), 500)
    response.headers.update(_HEADERS)
    return response


def serve(app: web.Application, listener: socket.socket) -> None:
    """Serves until the process is stopped."""
    print(f"Serving on {url_of(listener)}/{app[_TOKEN]}/", file=sys.stderr, flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=1)
