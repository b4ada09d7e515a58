"""How many HTTP sessions there may be, and how long each may lie idle."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from comity.errors import InputError
from comity.serve.env.environment import ComityEnvironment
from comity.serve.env.settings import ServerSettings
from comity.serve.guard import Refusal

MAX_SESSION_ID_CHARS = 255


@dataclass
class _Session:
    environment: ComityEnvironment
    used_at: float = 0
    requests: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class HttpSessions:
    """Environments by session id, the least recently used first."""

    def __init__(self, new: Callable[[], ComityEnvironment], limits: ServerSettings) -> None:
        self._new, self._limits = new, limits
        self._sessions: OrderedDict[str, _Session] = OrderedDict()

    @asynccontextmanager
    async def use(self, name: str, create: bool = False) -> AsyncIterator[ComityEnvironment]:
        """One request at a time. An unknown session has no episode, and is kept if it gets one."""
        if len(name) > MAX_SESSION_ID_CHARS:
            raise InputError(
                f"X-Session-Id is over the limit of {MAX_SESSION_ID_CHARS} characters."
            )
        self._expire()
        if name not in self._sessions:
            if not create:
                yield self._new()
                return
            self._make_room()
            self._sessions[name] = _Session(self._new())
        session = self._sessions[name]
        session.requests += 1
        try:
            async with session.lock:
                yield session.environment
        finally:
            session.requests -= 1
            session.used_at = time.monotonic()
            self._sessions.move_to_end(name)
            if not (session.requests or session.environment.has_episode):
                del self._sessions[name]

    def _expire(self) -> None:
        oldest_kept, expired = time.monotonic() - self._limits.idle_seconds, []
        for name, session in self._sessions.items():
            if not session.requests:
                if session.used_at >= oldest_kept:
                    break
                expired.append(name)
        for name in expired:
            del self._sessions[name]

    def _make_room(self) -> None:
        """HTTP clients never say goodbye, so a finished episode gives way to a new one."""
        limits = self._limits
        if len(self._sessions) < limits.max_sessions:
            return
        for name, session in self._sessions.items():
            if not session.requests and session.environment.episode.observation.done:
                del self._sessions[name]
                return
        raise Refusal(
            503,
            f"All {limits.max_sessions} HTTP sessions are in play. Reuse an X-Session-Id, or wait: "
            f"one ends after {limits.idle_seconds:g} s idle.",
        )
