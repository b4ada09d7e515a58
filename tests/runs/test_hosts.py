"""A real Dask cluster on separate hosts, which are network namespaces that this test makes.

One host has the driver, the scheduler and the endpoint. Each worker has a host of its own, with a
virtual cable to that one. Nothing is routed anywhere else.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import pytest

from tests.commands import COMITY, ROOT
from tests.fake_provider import FakeProvider
from tests.running import column, results, wait_for

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

# From the block that is set aside for documentation.
DRIVER, WORKERS = "192.0.2.1", {"kept": "192.0.2.2", "cut": "192.0.2.3"}
SCHEDULER = f"tcp://{DRIVER}:8786"
CONCURRENCY, CUT_AT = 4, 30
CONFIG = f"""
games = ["HUPI", "Survivor"]
matches = 12
chat = 1
budget = 100
concurrency = {CONCURRENCY}
players = [
    "bot:liar",
    {{ spec = "openai:alpha@URL", key_env = "HOST_KEY", input_price = 1, output_price = 1 }},
    {{ spec = "openai:beta@URL", key_env = "HOST_KEY", input_price = 1, output_price = 1 }},
]
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def on(host, *command):
    return ["ip", "netns", "exec", host, *map(str, command)]


@pytest.fixture
def network():
    """Yields the prefix of the hosts' names."""
    prefix = f"comity-{uuid4().hex[:8]}"
    hub = f"{prefix}-driver"
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", hub]).returncode:
        pytest.skip("It needs iproute2, and the right to make network namespaces.")
    with ExitStack() as stack:
        stack.callback(ip, f"netns delete {hub}")
        ip(f"-n {hub} link set lo up")
        for name, address in WORKERS.items():
            ip(f"netns add {(host := f'{prefix}-{name}')}")
            stack.callback(ip, f"netns delete {host}")
            ip(f"-n {hub} link add {name} type veth peer name cable netns {host}")
            ip(f"-n {hub} address add {DRIVER} peer {address} dev {name}")
            ip(f"-n {host} address add {address} peer {DRIVER} dev cable")
            for namespace, device in ((hub, name), (host, "cable"), (host, "lo")):
                ip(f"-n {namespace} link set {device} up")
        yield prefix


def test_separate_hosts_give_the_results_of_one_process_though_a_cable_is_pulled(network, tmp_path):
    """No timeout is shortened, so the driver waits for the silent worker as a user's does."""
    command = on(f"{network}-driver", sys.executable, "-m", __name__, network, tmp_path)
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as driver:
        try:
            assert driver.wait(220) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)  # the scheduler and the workers too


def on_the_drivers_host(prefix, folder):
    """Each worker has its own key, by which the endpoint tells them apart. The driver has none."""

    def start(host, *arguments):
        command = on(f"{prefix}-{host}", sys.executable, "-m", "dask", *arguments)
        subprocess.Popen(command, cwd=folder, env=os.environ | {"HOST_KEY": f"key-of-{host}"})

    def run(out, *flags, **keys):
        command = [*COMITY, "run", folder / "run.toml", "--out", folder / out, *flags]
        done = subprocess.run(command, env=os.environ | keys, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def sent_by(host):
        key = f"Bearer key-of-{host}"
        return [each for each in provider.played if each.headers["authorization"] == key]

    def pull_the_cable(request):
        """At the worker's end, so that the others hear nothing. This request's reply is lost."""
        if sent_by("cut")[CUT_AT - 1 :] == [request]:
            ip(f"-n {prefix}-cut link set cable down")

    start("driver", "scheduler", "--host", DRIVER, "--dashboard-address", "127.0.0.1:0")
    for name, address in WORKERS.items():
        start(name, "worker", SCHEDULER, "--host", address, "--nthreads", 1, "--no-dashboard")
    with FakeProvider(host=DRIVER) as provider:
        (folder / "run.toml").write_text(CONFIG.replace("URL", provider.url))
        alone = run("alone", HOST_KEY="key-of-driver")
        with distributed.Client(SCHEDULER, timeout=60) as client:
            wait_for(lambda: len(client.nthreads()) == len(WORKERS))
        provider.script, provider.latency = pull_the_cable, 0.02
        spread = run("spread", "--cluster", SCHEDULER)

    assert results(folder / "spread") == results(folder / "alone")
    assert len(results(folder / "spread")) == 12
    assert spread.stdout.splitlines()[:6] == alone.stdout.splitlines()[:6]
    assert f"The worker tcp://{WORKERS['cut']}:" in spread.stderr
    # Only calls that were in flight are sent twice, and the budget counts each of them.
    assert len(sent_by("cut")) >= CUT_AT
    twice = len(sent_by("cut")) + len(sent_by("kept")) - len(sent_by("driver"))
    charged = column(folder / "spread", "SELECT reserved FROM unanswered WHERE billed")
    print(f"{len(sent_by('driver'))} calls, {twice} sent twice, {len(charged)} counted twice")
    assert 1 <= twice <= len(charged) <= CONCURRENCY and min(charged) > 0


if __name__ == "__main__":
    on_the_drivers_host(sys.argv[1], Path(sys.argv[2]))
