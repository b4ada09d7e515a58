"""A call's stored prompt is what its endpoint received, and its error is why it was refused."""

import json
from collections import Counter

import pytest

from comity.providers.prompt import Prompt
from comity.runs.exam import ExamRun, exam_work
from comity.runs.progress import PlayerProgress, Progress, ProgressDisplay
from comity.store.calls import SeatKey, whole_prompt
from comity.store.folder import reading
from comity.store.records import load_unfinished
from tests.commands import comity
from tests.fake_provider import FakeProvider, completion, error, legal_reply, usage_of
from tests.running import all_bytes, arena, column, market, play, results, rounds, stop_reason

KEY = "sk-test-0123456789abcdef"


class Endpoint(FakeProvider):
    """Numbers its replies, so that each stored call can be set against its request."""

    def __init__(self, script=lambda request: None):
        super().__init__(self._numbered)
        self._own = script

    def _numbered(self, request):
        text = self._own(request) or legal_reply(request)
        if not isinstance(text, str):
            return text
        return completion(text, usage=usage_of(request, text), reasoning=f"{request.number}")

    def check(self, out):
        with reading(out) as folder:
            query = "SELECT reasoning, number, job, attempt, seat, agent FROM calls"
            rows = folder.db.execute(query).fetchall()
            for received, number, *seat in rows:
                sent = self.requests[int(received)].messages
                assert whole_prompt(folder, SeatKey(*seat), number) == sent
        assert len(rows) > 5


def overflows(request):
    if len(request.messages) > 8:
        return error(400, "This model's maximum context length is 8192", "context_length_exceeded")
    return None


def no_system_role(request):
    if request.messages[0]["role"] == "system":
        return error(400, "System role not supported")
    return None


def thinks_aloud(request):
    return f"<think>Hm.</think>{legal_reply(request)}"


def fails_often(request):
    return {1: error(500, "Oops"), 2: "No tags."}.get(request.number % 5)


def all_at_once(request):
    return no_system_role(request) or overflows(request) or fails_often(request)


@pytest.mark.parametrize(
    "script", [overflows, no_system_role, thinks_aloud, fails_often, all_at_once]
)
def test_every_prompt_is_rebuilt_across_a_resume(tmp_path, script):
    with Endpoint(script) as endpoint:
        work = arena(endpoint.spec("alpha"), endpoint.spec("beta"), chat=3)
        stop_reason(work, tmp_path, max_calls=19)
        play(work, tmp_path)
    endpoint.check(tmp_path)
    if script is overflows:
        assert any("dropped" in each for each in column(tmp_path, "SELECT settings FROM calls"))


@pytest.mark.slow
def test_a_cluster_stores_prompts_and_errors(tmp_path):
    pytest.importorskip("distributed")
    with Endpoint(all_at_once) as endpoint:
        work = arena(endpoint.spec("alpha"), endpoint.spec("beta"), chat=3)
        stop_reason(work, tmp_path, cluster="local", max_calls=19)
        assert len(column(tmp_path, "SELECT job FROM unfinished")) == 1
        progress = play(work, tmp_path, cluster="local")
    endpoint.check(tmp_path)
    refused = column(tmp_path, "SELECT agent FROM calls WHERE error IS NOT NULL")
    assert refused and Counter(refused) == +Counter(
        {n: p.invalid for n, p in progress.players.items()}
    )


def test_a_folder_grows_in_step_with_its_calls(tmp_path):
    with Endpoint() as endpoint:
        play(arena(endpoint.spec(), "bot:random", chat=3), tmp_path)
    (stored,) = column(tmp_path, "SELECT sum(length(prompt) + length(outline)) FROM calls")
    last = sum(len(message["content"]) for message in endpoint.requests[-1].messages)
    assert stored < 1.2 * last
    prompts = column(tmp_path, "SELECT prompt FROM calls WHERE number > 0 ORDER BY number")
    assert prompts == [request.prompt for request in endpoint.played[1:]]


def test_repeated_messages_keep_the_outline_short():
    earlier = [{"role": role, "content": "Same."} for role in ("user", "assistant") * 50]
    sent = [*earlier, {"role": "user", "content": "Same."}]
    prompt = Prompt.of(sent, earlier)
    assert prompt == ("Same.", [[0, 100], ["user", 5]]) and prompt.messages(earlier) == sent


def test_a_key_in_a_prompt_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with Endpoint(lambda request: f"<message>{KEY}</message>{legal_reply(request)}") as endpoint:
        player = {"spec": endpoint.spec(), "key_env": "MY_KEY"}
        play(arena(player, endpoint.spec("other")), tmp_path)
    assert KEY.encode() not in all_bytes(tmp_path)
    assert Prompt.of([{"role": "user", "content": f"Use {KEY}."}]).text == "Use [key]."


def test_each_refused_reply_has_its_reason_once_across_a_resume(tmp_path):
    def script(request):
        illegal = '<decision>[{"choice": -5}]</decision>'
        return {3: "No tags.", 5: illegal}.get(request.number % 7)

    with Endpoint(script) as endpoint:
        priced = {"spec": endpoint.spec("alpha"), "input_price": 1, "output_price": 2}
        work = arena(priced, "bot:random", chat=3)
        stop_reason(work, tmp_path, max_calls=8)
        progress = play(work, tmp_path)
    slips = [
        (n, each.reason) for n, played in enumerate(rounds(tmp_path), 1) for each in played.slips
    ]
    query = "SELECT round, error FROM calls WHERE error IS NOT NULL ORDER BY number"
    answer = json.loads(comity("sql", tmp_path, query, "--format", "json").stdout)
    assert len(slips) > 2 and [tuple(row.values()) for row in answer] == slips
    assert set(column(tmp_path, "SELECT kind FROM calls")) >= {"probe", "chat", "act"}
    assert min(column(tmp_path, "SELECT seconds FROM calls")) > 0
    spent = pytest.approx(sum(column(tmp_path, "SELECT cost FROM calls")))
    assert progress.players == {"alpha": PlayerProgress(endpoint.count, len(slips), spent)}


def test_a_market_call_has_its_step_and_error(tmp_path):
    illegal = '<decision>{"action_type": "ACCEPT_TRADE", "proposal_id": "none"}</decision>'
    with Endpoint(lambda request: {2: "No tags.", 4: illegal}.get(request.number)) as endpoint:
        play(market(endpoint.spec()), tmp_path)
    endpoint.check(tmp_path)
    (episode,) = results(tmp_path).values()
    errors = column(tmp_path, "SELECT error FROM calls WHERE kind = 'trade' ORDER BY round")
    assert errors == [step.error for step in episode.steps] and errors[1] and errors[3]


@pytest.mark.parametrize("kind", ["arena", "exam", "market"])
def test_a_job_that_is_broken_off_keeps_its_record_until_it_ends(tmp_path, kind):
    with Endpoint() as endpoint:
        work = {
            "arena": arena(endpoint.spec(), "bot:random"),
            "exam": exam_work(ExamRun(players=[endpoint.spec()], matches=16, seed=0)),
            "market": market(endpoint.spec()),
        }[kind]
        stop_reason(work, tmp_path, max_calls=8, concurrency=1)
        (job,) = column(tmp_path, "SELECT DISTINCT job FROM calls WHERE kind != 'probe'")
        with reading(tmp_path) as folder:
            so_far = load_unfinished(folder, job)
        play(work, tmp_path)
    part = "steps" if kind == "market" else "rounds"
    played = getattr(so_far, part)
    assert played and played == getattr(results(tmp_path)[job], part)[: len(played)]
    assert column(tmp_path, "SELECT job FROM unfinished") == []


def test_the_display_lists_players_by_their_invalid_replies(capsys, monkeypatch):
    monkeypatch.setattr("comity.runs.progress.LINE_SECONDS", 0)
    players = {"good": PlayerProgress(1000, 0, None), "\x1b[2Jbad": PlayerProgress(622, 264, 0.5)}
    with ProgressDisplay() as display:
        display.update(Progress(4, calls=1622, players=players))
    during = ["    622 calls  264 invalid       $0.5000  \ufffd[2Jbad"]
    during += ["  1,000 calls    0 invalid  cost unknown  good"]
    lines = capsys.readouterr().err.splitlines()
    assert lines[1:3] == during
    assert lines[4:] == ["  622 calls  264 invalid  $0.5000  \ufffd[2Jbad"]


@pytest.mark.parametrize("work", [arena, market])
def test_each_request_repeats_the_seats_last_one_so_that_a_cache_can_serve_it(tmp_path, work):
    with FakeProvider() as provider:
        play(work(provider.spec("alpha"), provider.spec("beta")), tmp_path)
    sent = [(each.model, each.messages) for each in provider.played]
    later = [(model, messages[:-2]) for model, messages in sent if len(messages) > 2]
    assert len(later) == len(sent) - 2 > 10
    assert all(each in sent for each in later)
