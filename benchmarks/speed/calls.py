"""What calls to models and agents cost, against scripted endpoints on loopback."""

from functools import partial

import httpx

from benchmarks.endpoint import endpoint, specs
from benchmarks.speed.commands import count_in
from benchmarks.speed.harness import NOW, THEN
from benchmarks.speed.table import NO_SLOWER, Row, require
from tests.commands import players
from tests.fake_provider import FakeProvider, completion, legal_reply, usage_of
from tests.peers.processes import peer_agents
from tests.providers.fakes import FakeEndpoint
from tests.running import column

CONCURRENCY, LATENCY = 256, 0.2


def _talkative(request):
    return legal_reply(request).replace("I offer you", "I have thought it over. " * 15)


def anthropic(bench):
    """The same matches through both protocols, which must take the same calls."""

    def cpu(protocol, flags, calls):
        with FakeEndpoint(protocol, _talkative, keep=False) as mock:
            seats = players(*(mock.player(name)["spec"] for name in ("alpha", "beta")))
            done = bench.comity("run", *seats, "--game", "HUPI", *flags, "--out", "out")
        calls.add(count_in(done.cwd / "out", "calls"))
        require(len(calls) == 1 and mock.count > 8, f"the calls differ: {calls}")
        return done.cpu

    for what, flags in (
        ("one short match", ["--matches", 1, "--chat", 0]),
        ("long prompts", ["--matches", bench.sized(10), "--chat", 20]),
    ):
        calls = set()
        sides = [partial(cpu, protocol, flags, calls) for protocol in ("anthropic", "chat")]
        yield Row(f"CPU of {what}, over `openai:`", *bench.least(*sides, rounds=2), 1.2)


def _naming_its_model(request):
    """Inspect AI refuses a reply that does not."""
    response = completion(text := legal_reply(request), usage=usage_of(request, text))
    response.body["model"] = request.model
    return response


def inspect(bench):
    """Inspect AI runs the task `comity/exam`, which has the same test set and prompts."""
    matches, calls = bench.sized(160), []

    def cpu(is_ours):
        with FakeProvider(_naming_its_model, keep=False) as mock:
            if is_ours:
                done = bench.comity("exam", "--player", mock.spec("alpha"), "--matches", matches)
            else:
                model = ["--model", "openai-api/fake/alpha", "--model-base-url", mock.url]
                flags = ["-T", f"matches={matches}", "--max-connections", 8, "--display", "none"]
                done = bench.python(
                    "-m", "inspect_ai._cli.main", "eval", "comity/exam", *model, *flags
                )
        # Comity's first call is a health check.
        calls.append(mock.count - is_ours)
        require(calls[-1] == calls[0] > matches, f"the calls differ: {calls}")
        return done.cpu

    seconds = bench.least(partial(cpu, True), partial(cpu, False), rounds=2)
    yield Row(f"CPU of an exam of {calls[0]:,} calls, over Inspect AI's", *seconds, 0.1)


def _tournament(bench, latency, matches, *flags, side=NOW):
    """Five models share an endpoint in another process. Returns the command and its calls."""
    with endpoint(latency) as url:
        flags = ["--matches", matches, "--concurrency", CONCURRENCY, "--out", "out", *flags]
        done = bench.comity("run", *players(*specs(url)), *flags, side=side)
    require(count_in(done.cwd / "out") == matches, "matches are missing")
    return done, count_in(done.cwd / "out", "calls")


def per_call(bench):
    def milliseconds(side, *flags):
        done, calls = _tournament(bench, 0, bench.sized(60), *flags, side=side)
        return 1000 * done.cpu / calls

    sides = partial(milliseconds, NOW, "--chat-order", "pairs"), partial(milliseconds, THEN)
    what = "CPU of `run` for each call, over the release's"
    yield Row(what, *bench.least(*sides), NO_SLOWER, "ms")


def throughput(bench):
    """No run can take less than calls x latency / concurrency. This row needs two idle cores."""
    done, calls = _tournament(bench, LATENCY, bench.sized(1_500))
    what = f"wall time of {calls:,} calls, 256 in flight at 200 ms, over the endpoint's limit"
    yield Row(what, done.wall, calls * LATENCY / CONCURRENCY, 1.1)


def a2a(bench):
    """Four agents built on a2a-sdk take 50 ms a task. `comity run` has its default limits."""
    seats, latency = 4, 0.05
    for order in ("pairs", "turns"):
        with peer_agents("sdk1", seats, latency) as url:
            agents = players(*(f"agent{n}=a2a:{url}/{n}" for n in range(seats)))
            httpx.get(f"{url}/contexts", timeout=60)  # until it is up
            flags = ["--min-size", seats, "--matches", 10, "--chat", 1 if bench.quick else 3]
            done = bench.comity("run", *agents, *flags, "--chat-order", order, "--out", "out")
            calls = sum(map(len, httpx.get(f"{url}/contexts", timeout=60).json().values()))
        require(count_in(out := done.cwd / "out") == 10, "matches are missing")
        (played,) = column(out, "SELECT max(finished) - min(finished - seconds) FROM matches")
        what = f"wall time of ten matches of A2A agents in {order}, over {calls:,} calls in a row"
        yield Row(what, played, calls * latency, 1 / 8)


CHECKS = {
    "calls/anthropic": anthropic,
    "calls/inspect": inspect,
    "calls/cpu": per_call,
    "calls/throughput": throughput,
    "calls/a2a": a2a,
}
