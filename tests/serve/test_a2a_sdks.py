"""Our agents against clients and agents built on a2a-sdk 0.3.22 and on 1.x."""

import json
from collections import Counter

import duckdb
import httpx
import pytest

from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.peers.processes import SDKS, peer_agents, peer_client
from tests.peers.scripted import purple
from tests.reference import reference_file
from tests.servers import serving_command

pytestmark = pytest.mark.slow

TOKEN = "hunter2"
# Pairs players by game_id across files, as the published query does.
ELO = """
WITH entries AS (SELECT unnest(to_json(results)::JSON[]) AS entry FROM results),
seats AS (SELECT unnest((entry->'results')::JSON[]) AS seat FROM entries),
scores AS (
    SELECT (seat->'game_id')::INTEGER AS id, seat->>'agent' AS agent,
        (seat->'score')::DOUBLE AS score
    FROM seats WHERE seat->>'agent' IS NOT NULL
)
SELECT a.agent, 1500 + 16 * sum(sign(a.score - b.score)) AS Elo
FROM scores a JOIN scores b ON a.id = b.id AND a.agent <> b.agent GROUP BY a.agent
"""


@pytest.fixture(scope="module")
def green():
    with serving_command("green", env={"COMITY_TOKEN": TOKEN}) as url:
        yield url


@pytest.fixture(scope="module", params=SDKS)
def sdk(request):
    with peer_agents(request.param, 2) as agents, peer_client(request.param) as send:
        yield agents, send


@pytest.fixture(scope="module")
def result_files(sdk, green, tmp_path_factory):
    """Two assessments among two of the SDK's agents and one of ours, as a runner saves them."""
    (agents, send), folder = sdk, tmp_path_factory.mktemp("results")
    with purple("bot:stubborn") as ours:
        participants = {"one": f"{agents}/0", "two": f"{agents}/1/", "ours": ours}
        for streaming, runs in ((True, 4), (False, 2)):
            config = {"max_runs": runs, "chat": 0, "seed": runs, "games": ["HUPI", "Scheduler"]}
            body = {"participants": participants, "config": config}
            ended = send(green, body, streaming=streaming, token=TOKEN)
            assert (ended["state"], len(ended["results"])) == ("completed", runs + 1), ended["text"]
            assert ("working" in ended["states"]) == streaming
            saved = {"participants": dict.fromkeys(participants, "id"), "results": ended["results"]}
            (folder / f"{runs}.json").write_text(json.dumps(saved))
    return sorted(map(str, folder.iterdir()))


@pytest.mark.parametrize("published", [True, False])
def test_a_query_over_two_assessments_gives_the_classic_elo(result_files, tmp_path, published):
    query = reference_file("agentbeats/leaderboard.sql").read_text() if published else ELO
    with duckdb.connect() as db:
        table = "CREATE TABLE results AS FROM read_json_auto(?, union_by_name=true)"
        rows = db.execute(table, [result_files]).sql(query).select("agent, Elo").fetchall()
    assert comity("import", *result_files, "--out", tmp_path).returncode == 0
    assert comity("verify", tmp_path).returncode == 0
    ours = json.loads(comity("leaderboard", tmp_path, "--classic", "--format", "json").stdout)
    assert {agent.strip('"'): elo for agent, elo in rows} == {r["agent"]: r["elo"] for r in ours}
    assert len({row["elo"] for row in ours}) > 1


def test_its_client_can_cancel_and_is_told_of_a_bad_request(sdk, green):
    agents, send = sdk
    body = {"participants": {"one": f"{agents}/0", "two": f"{agents}/1"}}
    assert send(green, body, cancel=True, token=TOKEN)["state"] == "canceled"
    ended = send(green, body | {"config": {"required": ["three"]}}, token=TOKEN)
    assert (ended["state"], "'three' is required" in ended["text"]) == ("rejected", True)


@pytest.mark.parametrize("streaming", [True, False])
def test_its_client_talks_to_our_purple_agent(sdk, streaming):
    _, send = sdk
    reply = '<decision>[{"Price": 7}]</decision>'
    with FakeProvider(lambda _: reply) as model, purple(model.spec()) as url:
        opened = send(url, {"task": "background", "message": "Bid."}, streaming=streaming)
        act = {"task": "act", "message": "Now.", "info": '[{"Price": int}]'}
        assert send(url, act, context=opened["context"], streaming=streaming)["text"].endswith(
            reply
        )
        assert send(url, act, streaming=streaming)["state"] == "rejected"


def test_its_agent_plays_in_our_tournament_and_our_market(sdk, tmp_path):
    agents, _ = sdk
    before = set(httpx.get(f"{agents}/contexts").json())
    twice = players(f"one=a2a:{agents}/0", f"two=a2a:{agents}/0")
    run = comity("run", *twice, "--game", "HUPI", "--chat", 1, "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    with reading(tmp_path) as folder:
        rounds = [each for match in load_matches(folder) for each in match.record.rounds]
    assert len(rounds) == 8
    assert all(not r.slips and all(t.text.startswith(t.sender) for t in r.chat) for r in rounds)
    contexts = httpx.get(f"{agents}/contexts").json()
    tasks = [
        Counter(t["task"] for t in sent) for key, sent in contexts.items() if key not in before
    ]
    assert tasks == [{"background": 1, "chat": 4, "predict": 4, "act": 4, "observe": 4}] * 4
    one = ["--task", "resource_acquisition", "--episodes", 1, "--out", tmp_path / "market"]
    market = comity("market", *twice[:2], *one, "--format", "json")
    assert [(row["agent"], row["episodes"]) for row in json.loads(market.stdout)] == [("one", 1)]
