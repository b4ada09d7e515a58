import asyncio
import json
import pickle
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace

import psutil
import pytest

import comity
from comity.errors import InputError
from comity.games import GAMES
from comity.players import agent_calls
from comity.players.config import ClassConfig, with_class
from comity.providers.call import Fatal
from comity.report.live import LiveFolders
from comity.runs.budget import Limits
from comity.runs.estimate import done_in, estimate
from comity.runs.runner import Run
from comity.store.calls import SeatKey, whole_prompt
from comity.store.folder import reading
from comity.store.provenance import provenance_of
from tests.commands import COMITY, ROOT
from tests.commands import comity as command
from tests.fake_provider import FakeProvider, Response, error
from tests.providers.fakes import FakeEndpoint
from tests.running import (
    all_bytes,
    arena,
    column,
    market,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
    usage,
    wait_for,
)
from tests.runs.billing import PRICES, Billing, for_every_protocol

KEY = "sk-of-the-scaffold-0123456789"


@pytest.fixture
def provider(monkeypatch):
    with FakeProvider(key=KEY) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield provider


def agent(name, **settings):
    return {"spec": f"alpha=py:tests.players.scaffolds:{name}", **settings}


def hupi(name, **settings):
    return arena(agent(name), "bot:liar", **settings)


def sent(requests):
    return Counter(json.dumps(request.messages) for request in requests)


def stored_prompts(out, which):
    with reading(out) as folder:
        query = f"SELECT job, attempt, seat, agent, number FROM calls WHERE {which}"
        rows = folder.db.execute(query).fetchall()
        return Counter(json.dumps(whole_prompt(folder, SeatKey(*r[:4]), r[4])) for r in rows)


@pytest.mark.parametrize("game", [*GAMES, "market"])
def test_a_text_agent_is_asked_and_read_exactly_as_a_model_is(provider, tmp_path, game):
    def played(player, out):
        provider.requests.clear()
        others = ["bot:liar", "bot:random", "bot:cooperator", "bot:stubborn"]
        size = 2 if game == "market" else GAMES[game].sizes[0]
        settings = {"games": [game], "min_size": size, "max_size": size}
        play(
            market(player) if game == "market" else arena(player, *others[: size - 1], **settings),
            out,
        )
        return list(results(out).values()), [each.messages for each in provider.played]

    as_a_model = played("alpha=openai:alpha", tmp_path / "model")
    assert played(agent("Passthrough"), tmp_path / "agent") == as_a_model
    assert stored_prompts(tmp_path / "agent", "model = 'respond'") == sent(provider.played)


def test_the_example_killed_in_mid_match_repeats_no_call_and_keeps_its_budget(provider, tmp_path):
    # The example's model has no price at this address, so the budget learns it from a probe.
    held = Response(delay=60)
    bill = provider.script = Billing(True, lambda request: held if request.number == 8 else None)
    arguments = ["run", "--player", "py:examples.scaffold:NoteTaker", "--player", "bot:liar"]
    arguments += ["--game", "HUPI", "--chat", 1, "--matches", 4, "--out", tmp_path]
    killed = subprocess.Popen([*COMITY, *map(str, arguments), "--budget", "1"], cwd=ROOT)
    wait_for(lambda: provider.count == 9)
    killed.kill()
    killed.wait()
    assert not results(tmp_path)

    stopped = command(*arguments, "--budget", 0.8)
    assert stopped.returncode == 3
    assert "Raise --budget to about $" in stopped.stderr
    assert 0 < len(results(tmp_path)) < 4
    assert 0.3 < bill.total <= 0.8

    assert command(*arguments, "--budget", 5).returncode == 0
    assert len(results(tmp_path)) == 4
    lost = provider.requests.pop(8)
    assert set(sent(provider.requests).values()) == {1}
    assert lost.messages == provider.requests[8].messages
    assert "Your notes: <reasoning>" in lost.prompt
    used = usage(tmp_path)["NoteTaker"]
    assert (used.calls, used.failed) == (len(provider.requests), 1)
    assert used.cost < bill.total <= used.cost + used.unconfirmed


@pytest.mark.parametrize(
    ("name", "cluster"),
    [("Voter", None), ("Threaded", None), pytest.param("Voter", "local", marks=pytest.mark.slow)],
)
def test_calls_at_once_are_each_made_once_over_many_stops(provider, tmp_path, name, cluster):
    provider.latency = 0.01
    play(hupi(name), tmp_path / "whole")
    whole, out = sent(provider.requests), tmp_path / "resumed"
    assert provider.peak > 1
    provider.requests.clear()
    for limit in (4, 7):
        assert "calls are used" in stop_reason(hupi(name), out, cluster=cluster, max_calls=limit)
        assert len(provider.requests) == limit
    play(hupi(name), out, cluster)
    assert sent(provider.requests) == whole == stored_prompts(out, "kind = 'model'")
    assert results(out) == results(tmp_path / "whole")


def test_a_text_agents_earlier_words_stand_and_are_what_it_is_shown(tmp_path):
    price, seen = [3], []

    class Fickle:
        def respond(self, messages):
            seen.append(messages)
            if price == [3] and len(messages) > 4:
                raise RuntimeError("I take it back")
            return f'<decision>[{{"Price": {price[0]}, "Door": {price[0]}}}]</decision>'

    work = arena(ClassConfig(**with_class({"spec": Fickle})), "bot:liar", chat=0)
    assert "I take it back" in stop_reason(work, tmp_path)
    price[0] = 9
    play(work, tmp_path)
    said = [each["content"] for each in seen[-1] if each["role"] == "assistant"]
    assert ["3" in each for each in said[:3]] == [True, True, False]
    assert column(tmp_path, "SELECT text FROM calls ORDER BY number")[:-1] == said
    assert "Fickle" not in usage(tmp_path)


@pytest.mark.parametrize(
    ("script", "limits", "reason"),
    [
        (None, {"budget": 0.05}, "the budget of $0.05"),
        (lambda request: error(500, "down"), {}, "alpha: in a call to alpha, its endpoint failed"),
    ],
)
def test_a_move_made_up_after_a_failed_call_is_never_played(
    provider, tmp_path, script, limits, reason
):
    provider.script = script
    assert reason in stop_reason(hupi("Stubborn"), tmp_path, **limits)
    assert not results(tmp_path)
    assert not column(tmp_path, """SELECT 1 FROM calls WHERE text LIKE '<decision>%'""")


def test_a_budget_refuses_a_model_without_prices_after_one_probe(provider, tmp_path):
    with pytest.raises(InputError, match=r"alpha in alpha's calls is unknown.*comity\.model\(\)"):
        play(hupi("Unpriced"), tmp_path, budget=1)
    assert [request.is_probe for request in provider.requests] == [True]
    play(hupi("Unpriced"), tmp_path, max_calls=50)
    assert usage(tmp_path)["alpha"].cost is None


def test_under_a_budget_matches_are_finished_and_not_all_begun(provider, tmp_path):
    provider.script = bill = Billing()
    stop_reason(hupi("Passthrough", matches=16), tmp_path, budget=0.5)
    begun = column(tmp_path, "SELECT DISTINCT job FROM calls")
    assert len(results(tmp_path)) >= 3
    assert len(begun) <= 7
    assert usage(tmp_path)["alpha"].cost == pytest.approx(bill.total)
    assert bill.total <= 0.5


def test_a_dry_run_pays_for_nothing_and_learns_from_finished_matches(provider, tmp_path):
    provider.script = bill = Billing()
    settings = {"players": [agent("Passthrough"), "bot:liar"], "games": ["HUPI"], "out": tmp_path}
    assert comity.run_arena(**settings, matches=6, dry_run=True).rows[0]["cost"] is None
    assert provider.count == 0
    comity.run_arena(**settings, matches=2, progress=False)
    left, before = comity.run_arena(**settings, matches=6, dry_run=True).rows[0], bill.total
    comity.run_arena(**settings, matches=6, progress=False)
    assert left["cost"] == pytest.approx(bill.total - before, rel=0.1)


def test_an_agents_finished_matches_are_scaled_by_the_size_of_those_left(provider, tmp_path):
    work = arena(agent("Passthrough"), "openai:beta", "openai:gamma", matches=4)
    small = [job for job in work.jobs() if len(job.agents) == 2 and "alpha" in job.agents]
    play(replace(work, jobs=lambda: iter(small), total=len(small)), tmp_path)
    left = {each.agent: each for each in asyncio.run(estimate(work, done_in(tmp_path, work)))}
    before = usage(tmp_path)["alpha"].cost
    play(work, tmp_path)
    assert left["alpha"].cost == pytest.approx(usage(tmp_path)["alpha"].cost - before, rel=0.1)


@pytest.mark.parametrize("name", ["Voter", "Asker"])
def test_an_agents_branches_are_priced_from_the_rounds_that_they_repeat(provider, tmp_path, name):
    players = [agent(name), "bot:liar"]
    comity.run_arena(players, games="HUPI", chat=1, matches=2, out=tmp_path, progress=False)
    dry = comity.run_influence(tmp_path, players, probes=6, dry_run=True, budget=1e-4)
    comity.run_influence(tmp_path, players, probes=6, progress=False)
    used = usage(tmp_path / "branches")["alpha"]
    assert dry.rows[0]["calls"] == used.calls
    assert dry.rows[0]["cost"] == pytest.approx(used.cost, rel=0.1)
    assert "would stop the run short" in repr(dry)


def test_the_budget_advised_when_an_agents_branches_stop_finishes_them(provider, tmp_path):
    players, settings = [agent("Voter"), "bot:liar"], {"probes": 12, "progress": False}
    comity.run_arena(players, matches=4, seed=0, out=tmp_path, progress=False)
    whole = comity.run_influence(tmp_path, players, dry_run=True, **settings).rows[0]["cost"]
    with pytest.raises(comity.StoppedShort) as stopped:
        comity.run_influence(tmp_path, players, budget=whole / 3, **settings)
    advised = float(re.search(r"to about \$([\d.]*\d)", str(stopped.value))[1])
    comity.run_influence(tmp_path, players, budget=advised, **settings)
    assert advised < 1.5 * whole


@pytest.mark.parametrize("limit", [{"budget": 0.5}, {"budget": 0.01}, {"max_calls": 30}])
def test_a_dry_run_that_leaves_out_an_agent_gives_only_bounds(provider, tmp_path, limit):
    players = [agent("Passthrough"), {"spec": "openai:beta", **PRICES}]
    settings = {"games": "HUPI", "chat": 0, "matches": 20, "out": tmp_path, "dry_run": True}
    said = " ".join(comity.run_arena(players, **settings, **limit).notes)
    assert re.search(r"raise --\S+ to at least \$?\d", said)
    assert not re.search(r"about (\$|[\d,]+ (calls|matches))", said)


def test_a_run_that_stops_before_an_agents_cost_is_known_gives_only_bounds(provider, tmp_path):
    players = [agent("Passthrough"), {"spec": "openai:beta", **PRICES}]
    run = Run(arena(*players, matches=20), tmp_path, Limits(budget=0.15))
    said = []
    run.progress.note = said.append
    with pytest.raises(comity.StoppedShort, match=r"Raise --budget to at least \$"):
        asyncio.run(run.play())
    assert not results(tmp_path)
    assert any("It would take at least $" in note for note in said)


def test_a_run_with_no_end_and_no_limit_is_refused_before_an_agents_first_call(provider, tmp_path):
    with pytest.raises(InputError, match="--until-settled needs a limit"):
        comity.run_arena([agent("Passthrough"), "bot:liar"], until_settled=True, out=tmp_path)
    assert provider.count == 0


def test_the_viewer_leads_from_a_move_to_the_agents_words_and_lists_its_own_calls(
    provider, tmp_path
):
    provider.script = lambda request: "No tags." if request.number == 0 else None
    play(hupi("Passthrough"), tmp_path)
    live = LiveFolders([tmp_path])
    job = live.job(*results(tmp_path))
    own, response = (live.call(each["id"]) for each in job["calls"][:2])
    assert own["messages"] == response["messages"] == provider.requests[0].messages
    assert (own["kind"], own["error"], own["isResponse"]) == ("model", None, False)
    assert response["isResponse"] and "<message" in response["error"]
    (move,) = (turn for turn in job["replay"]["rounds"][0]["turns"] if "call" in turn)
    assert live.call(move["call"])["isResponse"]
    (row,) = live.run("", 0)["players"]
    assert (row["calls"], row["invalid"]) == (provider.count, 1)


def test_a_call_that_belongs_to_no_seat_is_refused(provider, tmp_path, monkeypatch):
    assert "belongs to no seat" in stop_reason(hupi("LooseThreads"), tmp_path / "run")
    (tmp_path / "eager.py").write_text('import comity\ncomity.model("openai:m").complete("Hi")')
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    refused = command("market", "--player", "py:eager:Agent", "--dry-run")
    assert refused.returncode == 2
    assert "belongs to no seat" in refused.stderr
    assert provider.count == 0


@for_every_protocol
def test_every_protocol_takes_an_agents_own_messages(protocol, monkeypatch):
    monkeypatch.setenv("FAKE_API_KEY", KEY)
    messages = [{"content": "One", "role": "user"}, {"role": "user", "content": "Two"}]
    with FakeEndpoint(protocol, lambda request: "Hello.") as endpoint:
        assert comity.model(**endpoint.player()).complete(messages) == "Hello."
    assert endpoint.requests[0].messages == messages


def test_outside_a_run_it_is_a_plain_call(provider):
    provider.script = lambda request: "Hello."
    model = comity.model("openai:m", system_prompt="Be kind.", temperature=0.5)
    assert model.complete("Hi") == asyncio.run(model.acomplete("Hi")) == "Hello."
    assert [each["content"] for each in provider.requests[0].messages] == ["Be kind.", "Hi"]
    assert provider.requests[0].body["temperature"] == 0.5


def test_plain_calls_share_a_connection_which_is_closed_with_the_model(provider):
    def connections():
        port = int(provider.url.split(":")[2].removesuffix("/v1"))
        return sum(each.raddr[1:] == (port,) for each in psutil.Process().net_connections())

    model = comity.model("openai:m")
    for _ in range(3):
        model.complete("Hi")
    assert connections() == 1
    assert pickle.loads(pickle.dumps(model)).complete("Hi")
    del model
    wait_for(lambda: connections() == 0)


def test_a_plain_call_uses_a_key_that_was_corrected(provider, monkeypatch):
    model = comity.model("openai:m")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mistyped-0123456789")
    with pytest.raises(Fatal, match="key"):
        model.complete("Hi")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert model.complete("Hi")


def test_a_fork_leaves_its_parents_connection_open(provider):
    program = """if True:
        import os, comity
        model = comity.model("openai:m", timeout=10, retries=0)
        model.complete("Before")
        if os.fork():
            os.wait()
        model.complete("After")
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr, provider.count) == (0, "", 3)


@pytest.mark.parametrize(
    ("settings", "messages", "cause"),
    [
        ({"spec": "bot:liar"}, "Hi", "no language model"),
        ({"api_key": KEY}, "Hi", "may not hold a key"),
        ({"temprature": 1}, "Hi", "Did you mean temperature"),
        ({"structured": True}, "Hi", "takes no structured"),
        ({}, None, "must be a list or a text"),
        ({}, ["Hi"], r"messages\[0\] must be a dict"),
        ({}, [{"role": "tool", "content": "Hi"}], "must be system or user"),
        ({}, [], "at least one from the user"),
    ],
)
def test_bad_input_is_refused_with_its_cause(provider, settings, messages, cause):
    with pytest.raises(InputError, match=cause) as refused:
        comity.model(**{"spec": "openai:m"} | settings).complete(messages)
    assert KEY not in str(refused.value)
    assert provider.count == 0


def test_a_full_context_drops_old_turns_as_for_a_model(provider, tmp_path):
    full = error(400, "maximum context length is 4096 tokens", "context_length_exceeded")
    provider.script = lambda request: full if len(request.messages) > 8 else None
    play(arena("alpha=openai:alpha", "bot:liar"), tmp_path / "model")
    as_a_model = sent(provider.played)
    provider.requests.clear()
    stop_reason(hupi("Passthrough"), tmp_path / "agent", max_calls=7)
    play(hupi("Passthrough"), tmp_path / "agent")
    assert sent(provider.played).keys() == as_a_model.keys()
    assert column(tmp_path / "agent", "SELECT 1 FROM calls WHERE settings LIKE '%dropped%'")


def test_only_the_agents_own_time_counts_toward_its_timeout(provider, tmp_path):
    provider.script = lambda request: time.sleep(0.7) if request.number == 1 else None
    play(arena(agent("Passthrough", timeout=0.5), "bot:liar"), tmp_path / "slow model")

    class Dawdler:
        def respond(self, messages):
            comity.model("openai:alpha").complete(messages)
            time.sleep(5)

    players = [{"spec": Dawdler, "timeout": 0.2}, "bot:liar"]
    with pytest.raises(comity.StoppedShort, match=r"within its timeout of 0\.2 s"):
        comity.run_arena(players, games=["HUPI"], matches=1, out=tmp_path / "slow agent")


def test_an_endless_loop_of_calls_ends(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(agent_calls, "MAX_CALLS_A_REPLY", 2)
    assert "2 calls for one reply" in stop_reason(hupi("Voter"), tmp_path)
    assert provider.count == 2


def test_the_folder_names_the_models_and_holds_no_key(provider, tmp_path):
    class Careless:
        def respond(self, messages):
            comity.model("openai:small", **PRICES, temperature=0).complete(f"My key is {KEY}")
            return comity.model("openai:large", **PRICES).complete(messages) + KEY

    run = comity.run_arena([Careless, "bot:liar"], games=["HUPI"], matches=2, out=tmp_path)
    assert KEY.encode() not in all_bytes(tmp_path)
    each = provider.count // 2
    assert len(run.to_pandas("calls")) == 2 * len(run.to_pandas("responses")) == 2 * each
    with reading(tmp_path) as folder:
        provenance = provenance_of(folder)
    called = [(model.model, model.calls) for model in provenance.players[0].called]
    assert called == [("large", each), ("small", each)]
    assert "prompts" in provenance.runs[0].versions
    assert f"it called large ({each} calls), small" in run.report().read_text()


def test_respond_must_return_text_and_a_class_with_act_is_given_data(tmp_path):
    class Mute:
        def respond(self, messages):
            return None

    class Older(Mute):
        def act(self, request):
            return []

    with pytest.raises(comity.StoppedShort, match=r"respond\(\) must return text, not NoneType"):
        comity.run_market([Mute], episodes=1, out=tmp_path / "mute")
    comity.run_arena([Older, "bot:liar"], games=["Survivor"], matches=1, out=tmp_path / "older")
    assert len(results(tmp_path / "older")) == 1
