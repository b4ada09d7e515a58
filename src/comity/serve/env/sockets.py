"""Stands before OpenEnv's WebSocket routes, which would end a session over one bad frame."""

import asyncio
import json

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_TYPES = ("reset", "step", "state", "close", "mcp")
_LAYOUT = (
    'Send a text frame holding {"type": ..., "data": {...}}, where the type is reset, step, state '
    "or close. The last two take no data."
)
_REFUSAL = json.dumps({"type": "error", "data": {"message": _LAYOUT, "code": "VALIDATION_ERROR"}})
_MCP_ERROR = {"code": -32600, "message": "Send a text frame holding one JSON-RPC request."}
_MCP_REFUSAL = json.dumps({"jsonrpc": "2.0", "id": None, "error": _MCP_ERROR})


class CheckedSockets:
    """Answers a malformed frame itself, and closes a socket that has gone quiet."""

    def __init__(self, app: ASGIApp, idle_seconds: float) -> None:
        self._app, self._idle_seconds = app, idle_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        is_mcp = scope["path"].endswith("/mcp")

        async def receive_checked() -> Message:
            while (message := await self._in_time(receive))["type"] == "websocket.receive":
                if _fits(message.get("text"), is_mcp):
                    break
                await send({"type": "websocket.send", "text": _MCP_REFUSAL if is_mcp else _REFUSAL})
            return message

        return await self._app(scope, receive_checked, send)

    async def _in_time(self, receive: Receive) -> Message:
        try:
            async with asyncio.timeout(self._idle_seconds):
                return await receive()
        except TimeoutError:
            # The app answers this by ending the session and closing the socket.
            return {"type": "websocket.disconnect", "code": 1001}


def _fits(text: str | None, is_mcp: bool) -> bool:
    try:
        frame = json.loads(text or "null")
    except json.JSONDecodeError:
        return True  # OpenEnv says where the JSON breaks
    except (ValueError, RecursionError):
        return False
    if is_mcp or not isinstance(frame, dict):
        return isinstance(frame, dict)
    kind, data = frame.pop("type", None), frame.get("data")
    if kind in ("state", "close") or (kind == "reset" and not frame):
        return not frame
    return kind in _TYPES and len(frame) == 1 and isinstance(data, dict)
