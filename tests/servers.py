"""Starts real servers on free loopback ports, and stops them again."""

import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from comity.serve.guard import Guard
from comity.serve.listener import make_server
from comity.serve.sockets import listen, url_of
from tests.commands import COMITY

START_SECONDS = 120


@contextmanager
def serving(app, listener=None):
    """An ASGI app in a thread of this process, behind a `Guard`. Yields its URL.

    An app that must know its own address takes it from `url_of(listen("127.0.0.1", 0))`.
    """
    listener = listener or listen("127.0.0.1", 0)
    url, server = url_of(listener), make_server(app if isinstance(app, Guard) else Guard(app))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started or not thread.is_alive())
        assert server.started
        yield url
    finally:
        server.should_exit = True
        thread.join(10)


@contextmanager
def serving_command(*args, env=None, cwd=None):
    """`comity serve ARGS --port 0` as its own process. Yields its URL."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        command = [*COMITY, "serve", *map(str, args), "--port", "0"]
        environment = os.environ | (env or {})
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, cwd=cwd or folder
        )

        def announced():
            return re.search(r"Serving on (\S+)\n", log.read_text())

        try:
            wait_until(lambda: announced() or process.poll() is not None)
            assert announced(), log.read_text()
            yield announced()[1]
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()


def wait_until(condition, seconds=START_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Still not so after {seconds} s."
        time.sleep(0.01)
