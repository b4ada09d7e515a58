"""Words the JSON-RPC errors of the A2A servers. The SDK's own quote Python's exceptions."""

import json
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from comity.safe_text import storable
from comity.serve.guard import SERVER_FAULT

# Protocol buffers allow 100 levels, and take up to three for each level of JSON.
MAX_DEPTH = 30

RouteHandler = Callable[[Request], Awaitable[Response]]

_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600
_MESSAGES = {
    _PARSE_ERROR: "The body is not JSON, or is nested too deep.",
    _INVALID_REQUEST: "The body is not one JSON-RPC 2.0 request.",
    -32602: "The params do not fit this method's layout in A2A.",
    -32603: SERVER_FAULT,
}


def with_plain_errors(handle: RouteHandler) -> RouteHandler:
    async def handle_plainly(request: Request) -> Response:
        try:
            body = await request.json()  # Starlette keeps it for the SDK
        except (ValueError, RecursionError):
            return _error(None, _PARSE_ERROR)
        if flaw := _flaw(body, MAX_DEPTH):
            given = body.get("id") if isinstance(body, dict) else None
            usable = isinstance(given, int | str) and not _flaw(given, 1)
            return _error(given if usable else None, _INVALID_REQUEST, flaw)
        response = await handle(request)
        if isinstance(response, JSONResponse) and b'"error":' in response.body:
            reply = json.loads(bytes(response.body))
            if (code := reply.get("error", {}).get("code")) in _MESSAGES:
                return _error(reply.get("id"), code)
        return response

    return handle_plainly


def _flaw(value: object, depth: int) -> str | None:
    """What JSON allows and A2A's protocol buffers do not."""
    if isinstance(value, str):
        return None if storable(value) == value else "The request holds a lone surrogate."
    if not isinstance(value, dict | list):
        return None
    if depth == 0:
        return f"The request is nested more than {MAX_DEPTH} deep."
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (_flaw(part, depth - 1) for part in parts)), None)


def _error(request_id: object, code: int, message: str | None = None) -> JSONResponse:
    error = {"code": code, "message": message or _MESSAGES[code]}
    return JSONResponse({"jsonrpc": "2.0", "id": request_id, "error": error})
