"""A model's side of chat in turns: one call for a turn, and one for its predictions and move."""

import json
from collections import defaultdict

import jsonschema
import pytest

import comity
from comity.conformance import play, some_bot
from comity.games import GAMES
from comity.market import TASKS, Market
from comity.match import MarketRequest, Match, MatchSpec, Reply
from comity.match.replay import verify
from comity.text.completion import Completion
from comity.text.prompts import prompt_set, render
from comity.text.replies import read_reply
from tests.commands import comity as command
from tests.commands import players
from tests.fake_provider import FakeProvider
from tests.peers.scripted import played
from tests.serve.test_purple import purple

SPEC = MatchSpec("TragedyOfCommons", 3, seed=1)
ME, ONE, TWO = (SPEC.names()[seat] for seat in SPEC.speaking_order(1))
FIVE, NINE = '[{"Amount": 5}]', '[{"Amount": 9}]'


def answer(match, text):
    text = text.replace("ONE", ONE).replace("TWO", TWO).replace("SELF", ME)
    match.submit(ME, read_reply(match.pending[ME], Completion(text)))


@pytest.mark.parametrize(
    "text",
    [
        f'<message to="TWO">b</message> So. <message to="ONE">a<pledge>{FIVE}</pledge></message>',
        f"<MESSAGE TO=ONE><pledge>{FIVE}</pledge> a</MESSAGE><message to='TWO'>b</message><pass/>",
        f'{{"messages": {{"TWO": {{"text": "b"}}, "ONE": {{"text": "a", "pledge": {FIVE}}}}}}}',
    ],
)
def test_one_reply_gives_each_listener_its_own_message(text):
    answer(match := Match(SPEC), text)
    heard = [[(m.text, m.pledge) for m in match.situation(name).messages] for name in (ONE, TWO)]
    assert heard == [[("a", [{"Amount": 5}])], [("b", None)]]
    assert list(match.pending) == [ONE]


@pytest.mark.parametrize(
    "text",
    [
        "<pass/>",
        "Nothing to add. <pass>",
        '<message to="ONE"><pass/></message>',
        '{"messages": {"ONE": {"text": "", "pledge": null}, "TWO": null}}',
    ],
)
def test_a_pass_reaches_nobody_and_is_no_invalid_reply(text):
    answer(match := Match(SPEC), text)
    assert (list(match.pending), match.pending[ONE].messages) == ([ONE], ())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('<message to="ONE">a</message><message to="Zed">b</message>', "Zed"),
        ('<message to="SELF">a</message>', "with one of"),
        ('<message to="ONE, TWO">a</message>', "with one of"),
        ('<message to="everyone">a</message>', "with one of"),
        ('<message to="ONE">a</message><message to="ONE">b</message>', "two messages"),
        ("<message>a</message>", "names nobody"),
        ('<message to="ONE">a <message to="TWO">b</message>', "Close each"),
        (f'<message to="ONE">a<pledge to="TWO">{FIVE}</pledge></message>', "is marked"),
        (f"<pass/><pledge>{FIVE}</pledge>", "inside"),
        ("I pass.", "<pass/>"),
        ('{"messages": {"ONE": {"text": "a"}, "Zed": {"text": "b"}}}', "Zed"),
        ('{"messages": {"ONE": {"text": "a"}, "ONE": {"text": "b"}}}', ""),
        ('{"messages": {"ONE": {"text": "a", "to": "TWO"}}}', "is marked"),
        ('{"message": "a"}', '"messages"'),
    ],
)
def test_a_doubtful_addressee_sends_the_whole_turn_back_and_three_end_it(text, reason):
    answer(match := Match(SPEC), text)
    assert reason in match.pending[ME].rejection
    assert match.pending[ME].listeners == (ONE, TWO)
    answer(match, text)
    answer(match, text)
    assert list(match.pending) == [ONE]
    assert not any(match.situation(name).messages for name in match.players)


def test_with_one_listener_the_addressee_may_be_left_out():
    match = Match(MatchSpec("HUPI", 2))
    ((me, request),) = match.pending.items()
    match.submit(me, read_reply(request, Completion("<message>Hi.</message>")))
    assert match.pending[request.partner].messages[0].text == "Hi."


GUESSES = f'<prediction of="TWO">{NINE}</prediction><prediction of="ONE">{FIVE}</prediction>'


@pytest.mark.parametrize(
    ("text", "guesses", "invalid"),
    [
        (f"{GUESSES}<decision>{FIVE}</decision>", {ONE: 5, TWO: 9}, []),
        (f'{{"prediction": {{"ONE": {FIVE}}}, "decision": {FIVE}}}', {ONE: 5}, []),
        (f"<decision>{FIVE}</decision>", {}, ["predict"]),
        (f'<prediction of="Zed">{NINE}</prediction><decision>{FIVE}</decision>', {}, ["predict"]),
        (f"{GUESSES} ```{NINE}```", {ONE: 5, TWO: 9}, ["act"]),
        (f'{GUESSES}<decision>[{{"Amount": 900}}]</decision>', {ONE: 5, TWO: 9}, ["act"]),
        (NINE, {}, ["act"]),
    ],
)
def test_predictions_and_the_move_come_in_one_reply_and_each_stands_alone(text, guesses, invalid):
    match = Match(MatchSpec(SPEC.game, 3, seed=1, chat=0))
    answer(match, text)
    assert (ME in match.pending) == (invalid == ["act"])
    if ME in match.pending:
        assert "prediction" not in render(match.pending[ME], None)
        answer(match, FIVE)
    while not match.done:
        match.submit(next(iter(match.pending)), Reply(action=[{"Amount": 40}]))
    verify(record := match.record(("a", "b", "c")))
    first = record.rounds[0]
    made = {p.target: p.action[0]["Amount"] for p in first.predictions if p.action}
    assert (made, first.moves[ME].action) == (guesses, [{"Amount": 5}])
    assert [each.kind for each in first.slips if each.player == ME] == invalid


@pytest.mark.parametrize("chat_order", ["turns", "pairs"])
@pytest.mark.parametrize("game", ["Barter", *(name for name in GAMES if name != "Barter")])
def test_a_seat_has_one_schema_which_admits_its_moves_and_none_asks_for_reasoning(game, chat_order):
    match = play(MatchSpec(game, 5, seed=2, chat=1, chat_order=chat_order), some_bot)
    for name, exchanges in match.exchanges.items():
        prompts = prompt_set("arena", structured=True)
        (schema,) = {json.dumps(prompts.schema(request, None)) for request, _ in exchanges}
        decision = jsonschema.Draft202012Validator(json.loads(schema)["properties"]["decision"])
        assert all(decision.is_valid(r.action) for asked, r in exchanges if asked.kind == "act")
        shown = " ".join([schema, *match.prompts(name), *match.prompts(name, structured=True)])
        assert "reasoning" not in shown and "think" not in shown


@pytest.mark.parametrize("task_id", TASKS)
def test_a_buyer_has_one_schema_too(task_id):
    market, prompts = Market(task_id), prompt_set("market", structured=True)
    seen = [market.reset(1)]
    while not market.done:
        seen.append(market.step({"action_type": "OBSERVE"}).observation)
    (schema,) = {json.dumps(prompts.schema(MarketRequest(each), None)) for each in seen}
    assert "reasoning" not in schema + prompts.prompt(MarketRequest(seen[0]))
    assert len({len(each.pending_proposals) for each in seen}) > 1


@pytest.mark.parametrize("structured", [False, True])
def test_models_take_the_calls_of_the_dry_run_and_only_add_to_their_prompts(structured, tmp_path):
    settings = {"games": "HUPI", "min_size": 4, "matches": 1, "progress": False, "out": tmp_path}
    with FakeProvider() as provider:
        seats = [{"spec": provider.spec(name), "structured": structured} for name in "abcd"]
        dry = comity.run_arena(seats, dry_run=True, **settings)
        run = comity.run_arena(seats, **settings)
    assert run.to_pandas("slips").empty
    assert len(run.to_pandas("messages")) == 4 * 3 * 4 * 3
    by_model = defaultdict(list)
    for request in provider.played:
        by_model[request.model].append(request)
    for row in dry.rows:
        calls = by_model[row["agent"]]
        assert len(calls) == row["calls"] == 4 * (3 + 1)
        assert all(each.messages == calls[-1].messages[: len(each.messages)] for each in calls)
        assert len({json.dumps(each.body.get("response_format")) for each in calls}) == 1


def test_six_models_take_under_45_percent_of_the_calls_that_pairs_took():
    six = [f"openai:model-{n}@http://127.0.0.1:9/v1" for n in range(6)]
    rows = comity.run_arena(six, dry_run=True, progress=False).rows
    assert 0.3 * 88_920 < sum(row["calls"] for row in rows) <= 0.45 * 88_920


def test_the_flag_chooses_the_order_and_a_folder_keeps_to_one(tmp_path):
    run = ("run", *players("bot:liar", "bot:random"), "--game", "HUPI", "--out")
    assert command(*run, tmp_path / "pairs", "--chat-order", "pairs").returncode == 0
    assert command(*run, tmp_path / "turns").returncode == 0
    for refused in (
        command(*run, tmp_path / "pairs"),
        command(*run, tmp_path / "other", "--chat-order", "laps"),
    ):
        assert (refused.returncode, "chat_order" in refused.stderr) == (2, True)
    pooled = command("leaderboard", tmp_path / "pairs", tmp_path / "turns")
    assert "chat orders" in " ".join((pooled.stdout + pooled.stderr).split())


def test_a_model_served_over_a2a_takes_the_same_calls_and_plays_the_same_match():
    spec, bots = MatchSpec("HUPI", 3, seed=1, chat=2), ["bot:liar", "bot:random"]
    with FakeProvider() as provider:
        direct = played(spec, [provider.spec(), *bots])
        calls = len(provider.played)
        with purple(provider.spec()) as url:
            served = played(spec, [f"a2a:{url}", *bots])
    assert served.rounds == direct.rounds
    assert len(provider.played) == 2 * calls <= 2 * 4 * (2 + 1)
