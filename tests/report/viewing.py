"""Starts `comity view` as users do, and asks it for data."""

import json
import signal
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from tests.commands import COMITY


@contextmanager
def viewing(*arguments, command=COMITY):
    """Yields the viewer's process, with its `url`. Ctrl-C must end it without a word."""
    started = [*command, "view", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(started, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            assert said.startswith("Serving on http://127.0.0.1:"), said + process.stderr.read()
            process.url = said.split()[-1].removesuffix("/")
            yield process
            process.send_signal(signal.SIGINT)
            assert (process.stderr.read(), process.wait()) == ("", 0)
        finally:
            process.kill()


def request(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request(method, urlsplit(url).path + path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


def asked(url, name, **options):
    return json.loads(request(url, f"/api/{name}?{urlencode(options)}").text)
