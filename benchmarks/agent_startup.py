"""How long the A2A agents take to show their cards. AgentBeats' gateway waits 30 s for all.

Run it from the checkout: python -m benchmarks.agent_startup [--against PATH/TO/another/comity]
"""

import argparse
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from statistics import median

import httpx
import psutil

from comity.serve.sockets import url_of
from tests.commands import COMITY
from tests.fake_provider import FakeProvider

GATEWAY_SECONDS = 30


def start(program, servers):
    """Seconds until every card has been read, and the CPU seconds that the servers used."""
    with ExitStack() as stack:
        http, began, processes = stack.enter_context(httpx.Client()), time.perf_counter(), []
        for arguments in servers:
            command = [*program, "serve", *arguments, "--port", "0"]
            processes.append(stack.enter_context(psutil.Popen(command, stderr=subprocess.PIPE)))
            stack.callback(processes[-1].terminate)
        for process in processes:
            lines = (re.match(r"Serving on (\S+)", line.decode()) for line in process.stderr)
            url = next(filter(None, lines))[1]
            http.get(f"{url}/.well-known/agent-card.json", timeout=60).raise_for_status()
        return time.perf_counter() - began, sum(sum(each.cpu_times()[:2]) for each in processes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="another install's comity, to compare with")
    parser.add_argument("--quick", action="store_true", help="one start of each, not three")
    options = parser.parse_args()
    with FakeProvider() as provider, socket.create_server(("127.0.0.1", 0)) as silent:
        model = ["purple", "--player", provider.spec()]
        cases = {
            "green": [["green"]],
            "purple, a bot": [["purple", "--player", "bot:strategist"]],
            "purple, a model": [model],
            "green and five models": [["green"], *[model] * 5],
            "purple, a silent provider": [["purple", "--player", f"openai:m@{url_of(silent)}"]],
        }
        programs = [COMITY, *([[options.against]] if options.against else [])]
        slowest = 0
        for name, servers in cases.items():
            repeats = 1 if options.quick or "silent" in name else 3
            runs = [[start(program, servers) for program in programs] for _ in range(repeats)]
            figures = [[median(run[n][k] for run in runs) for k in (0, 1)] for n in (0, -1)]
            shown = [f"{wall:.1f} s ({cpu:.2f} s of CPU)" for wall, cpu in figures[: len(programs)]]
            print(f"{name}: {', against '.join(shown)}", flush=True)
            slowest = max(slowest, figures[0][0])
    sys.exit(slowest > GATEWAY_SECONDS / 2)


if __name__ == "__main__":
    main()
