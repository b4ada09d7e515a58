"""A scripted endpoint in another process, so that it takes no CPU time from what is measured."""

import subprocess
import sys
from contextlib import contextmanager

from tests import fake_provider

MODELS = ("alpha", "beta", "gamma", "delta", "epsilon")


@contextmanager
def endpoint(latency):
    """Yields its base URL."""
    command = [sys.executable, fake_provider.__file__, "--latency", str(latency)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        yield peer.stdout.readline().strip()


def specs(url):
    return [f"openai:{model}@{url}" for model in MODELS]
