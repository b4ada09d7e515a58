"""The server of `comity view`: the report's page on loopback, and the data that it asks for."""

import asyncio
import logging
import multiprocessing
import os
import secrets
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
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
from comity.runs.signals import children_deaf_to_ctrl_c, follow_the_driver
from comity.safe_text import excerpt
from comity.serve.sockets import (
    OTHER_HOST,
    OTHER_SITE,
    SERVER_FAULT,
    is_other_site,
    is_own_host,
    url_of,
)

# After rating, it rests for this many times the CPU time that it took.
REST = 50
# At this priority it gets about 2% of a core that a run wants too.
_NICENESS = 18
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


class Ratings:
    """The report's tables. They need every record, so another process works them out.

    It does so only when a page asks and the folders have changed, and so rarely that it takes
    little from a run. Once the run has ended, it does not wait.
    """

    def __init__(self, paths: Sequence[Path], games: Sequence[str], pool_versions: bool) -> None:
        self._rate = partial(_rated, paths, pool_versions)
        self._games = games
        self._pool: ProcessPoolExecutor | None = None
        self._task: asyncio.Task[None] | None = None
        # The folders' state when they were last rated, and when a page last asked.
        self._state: object = None
        self._seen: object = None
        self._rests_until = 0.0
        # The latest answer, and a stamp that tells it from every other.
        self.text, self.stamp = "{}", ""

    def refresh(self, overview: Json) -> None:
        is_idle = self._task is None or self._task.done()
        has_ended = overview["isComplete"] and overview["state"] == self._seen
        is_due, self._seen = has_ended or time.monotonic() >= self._rests_until, overview["state"]
        if is_idle and is_due and overview["state"] != self._state:
            self._state = overview["state"]
            self._task = asyncio.create_task(self._update())

    async def _update(self) -> None:
        if self._pool is None:
            spawn = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, spawn, _start_rater, (self._games,))
        seconds = 1.0
        try:
            with children_deaf_to_ctrl_c():
                rating = asyncio.get_running_loop().run_in_executor(self._pool, self._rate)
            self.text, seconds = await rating
        except Exception as error:
            logger.exception("Rating failed")
            self.text = script_json({"problem": SERVER_FAULT})
            if isinstance(error, BrokenExecutor):
                self._pool = None
        self.stamp, self._rests_until = str(time.time_ns()), time.monotonic() + REST * seconds

    async def lifetime(self, _: web.Application) -> AsyncIterator[None]:
        yield
        if self._task:
            self._task.cancel()
        if self._pool:
            for rater in multiprocessing.active_children():  # it may have minutes to go
                rater.kill()
            self._pool.shutdown(cancel_futures=True)


def _start_rater(games: Sequence[str]) -> None:
    follow_the_driver()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    for game in games:
        load_game(game)


def _rated(paths: Sequence[Path], pool_versions: bool) -> tuple[str, float]:
    """The tables as JSON, and the CPU seconds that they took."""
    started = time.process_time()
    try:
        data = LiveFolders(paths).ratings(pool_versions)
    except InputError as error:
        data = {"problem": str(error)}
    return str(script_json(data)), time.process_time() - started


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
