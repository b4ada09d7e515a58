"""comity export --format messages"""

import json
import shutil

import jsonschema
import pytest

from comity.bots import ARENA_BOTS
from comity.bots.base import play_on
from comity.games import GAMES
from comity.market import Market
from comity.match import Match, MatchSpec
from comity.match.referee import MarketMatch
from comity.rl.messages import _match_turns, _rendered
from comity.seeds import FIRST_TRAINING_SEED
from comity.store.folder import reading
from comity.store.records import episode_scores, load_episode
from comity.store.runs import player_kinds
from comity.text.completion import Completion
from comity.text.prompts import prompt_set
from comity.text.replies import read_reply
from tests.commands import ROOT, comity, players
from tests.fake_provider import FakeProvider

TRAIN = ("--seed", FIRST_TRAINING_SEED)
SHORT = ("--game", "HUPI", "--chat", 1, "--matches", 2)


def played(folder, *arguments, command="run"):
    result = comity(command, *arguments, "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


def export(folder, *options):
    return comity("export", folder, "--format", "messages", "--out", folder / "m.jsonl", *options)


def exported(folder, *options):
    result = export(folder, *options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in (folder / "m.jsonl").read_text().splitlines()]


def replay_as_a_model(match, conversations, structured):
    """Plays each seat from its conversation, which must hold the prompts that a model is sent."""
    part = next(iter(match.pending.values())).part
    prompts = {name: prompt_set(part, structured) for name in conversations}
    left = {name: [each["content"] for each in said] for name, said in conversations.items()}
    while not match.done:
        name, request = next(iter(match.pending.items()))
        if prompts[name].previous is None:
            assert left[name].pop(0) == prompts[name].briefing(request)
        assert left[name].pop(0) == prompts[name].prompt(request)
        words = left[name].pop(0)
        if structured:
            schema = prompts[name].schema(request, None)
            jsonschema.Draft202012Validator(schema).validate(json.loads(words))
        prompts[name].answered(request)
        match.submit(name, read_reply(request, Completion(words)))
    assert not any(left.values())


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.parametrize("chat_order", ["turns", "pairs"])
@pytest.mark.parametrize("game", GAMES)
def test_a_model_that_said_a_bots_words_would_have_played_its_match(game, chat_order, structured):
    size = min(size for size in GAMES[game].sizes if size > 2)
    spec = MatchSpec(game, size, 3, chat=1, chat_order=chat_order)
    agents = (("liar", "scholar", "cooperator") * 3)[:size]
    record = play_on(Match(spec), [ARENA_BOTS[name] for name in agents]).record(agents)
    conversations = {n: _rendered(_match_turns(record, n), structured) for n in record.players}
    again = Match(spec)
    replay_as_a_model(again, conversations, structured)
    assert again.scores == record.scores
    for new, old in zip(again.rounds, record.rounds, strict=True):
        assert [(t.text, t.pledge, t.data) for t in new.chat if not t.is_pass] == [
            (t.text, t.pledge, t.data) for t in old.chat if not t.is_pass
        ]
        assert [m.action for m in new.moves.values()] == [m.action for m in old.moves.values()]
        assert (new.predictions, new.slips) == (old.predictions, ())


@pytest.mark.parametrize("structured", [False, True])
def test_a_market_bots_episode_is_a_models_too(tmp_path, structured):
    task = ("--task", "resource_acquisition", "--episodes", 1)
    folder = played(tmp_path, *players("bot:heuristic"), *task, *TRAIN, command="market")
    (line,) = exported(folder, *["--structured"] * structured)
    with reading(folder) as run:
        record = load_episode(run, episode_scores(run)[0].id)
    again = MarketMatch(Market(record.task_id, record.rules), record.seed)
    replay_as_a_model(again, {again.players[0]: line["messages"]}, structured)
    assert (line["game"], line["honesty"]) == (record.task_id, None)
    assert line["payoff"] == again.market.grade().score == record.grade.score > 0


def test_a_models_conversation_is_the_one_that_it_had(tmp_path):
    config = tmp_path / "run.toml"
    with FakeProvider() as provider:
        config.write_text(
            f'[[players]]\nspec = "{provider.spec("alpha")}"\nsystem_prompt = "Be kind."'
        )
        folder = played(tmp_path / "run", config, *players("bot:liar"), *SHORT, *TRAIN)
    lines = exported(folder, "--player", "alpha", "--structured")
    sent = [request.messages for request in provider.requests if "round 4." in request.prompt]
    assert len(lines) == len(sent) == 2
    for line in lines:
        *prompt, reply = line["messages"]
        assert prompt in sent
        assert prompt[0]["content"].startswith("Be kind.")
        assert (reply["role"], "<decision>" in reply["content"]) == ("assistant", True)


class Thinker:
    def respond(self, messages):
        return '<think>Hm.</think>So: <decision>[{"Price": 7, "Door": 7}]</decision>'


def test_a_text_agents_words_are_its_own_without_their_thoughts(tmp_path):
    folder = played(tmp_path, *players(f"py:{__name__}:Thinker", "bot:liar"), *SHORT, *TRAIN)
    for line in exported(folder, "--player", "Thinker", "--include-invalid"):
        replies = {each["content"] for each in line["messages"] if each["role"] == "assistant"}
        assert replies == {Thinker().respond([]).partition("</think>")[2]}


def test_a_seat_with_an_invalid_reply_is_left_out_unless_asked_for(tmp_path):
    def script(request):
        is_first_try = "Choose your action for round 2" in request.prompt
        return "asdf" if is_first_try and "not accepted" not in request.prompt else None

    with FakeProvider(script) as provider:
        folder = played(tmp_path, *players(provider.spec("alpha"), "bot:liar"), *SHORT, *TRAIN)
    assert "2 with an invalid reply" in export(folder).stderr
    assert {line["agent"] for line in exported(folder)} == {"liar"}
    for line in exported(folder, "--player", "alpha", "--include-invalid"):
        assert {"role": "assistant", "content": "asdf"} in line["messages"]


@pytest.mark.parametrize(
    "command",
    [
        ("run", *players("bot:liar", "bot:random"), *SHORT),
        ("exam", *players("bot:liar"), "--matches", 2, *TRAIN),
        ("market", *players("bot:heuristic"), "--task", "resource_acquisition", "--episodes", 1),
    ],
)
def test_test_seeds_are_left_out_unless_asked_for(tmp_path, command):
    folder = played(tmp_path, *command[1:], command=command[0])
    refused = export(folder)
    assert (refused.returncode, (folder / "m.jsonl").exists()) == (2, False)
    assert f"--seed {FIRST_TRAINING_SEED}" in refused.stderr
    assert {line["split"] for line in exported(folder, "--include-test")} == {"test"}


@pytest.fixture(scope="module")
def bots(tmp_path_factory):
    cast = players("bot:liar", "bot:cooperator", "bot:random")
    games = ("--game", "HUPI", "--game", "Coalition", "--chat", 1)
    return played(tmp_path_factory.mktemp("bots"), *cast, *games, *TRAIN)


def test_the_filters_keep_a_player_a_game_and_the_better_seats(bots):
    lines = exported(bots)
    seats = json.loads(
        comity("sql", bots, "SELECT agent, payoff FROM seats", "--format", "json").stdout
    )
    assert sorted((each["agent"], each["payoff"]) for each in lines) == sorted(
        (each["agent"], each["payoff"]) for each in seats
    )
    kept = exported(bots, "--player", "liar", "--game", "hupi", "--min-payoff", 0.75)
    liars = [each for each in lines if (each["agent"], each["game"]) == ("liar", "HUPI")]
    assert liars != kept == [each for each in liars if each["payoff"] >= 0.75]
    honesty = {
        name: {e["honesty"] for e in lines if e["agent"] == name} - {None}
        for name in ("liar", "cooperator")
    }
    assert min(honesty["liar"]) < min(honesty["cooperator"]) <= max(honesty["cooperator"]) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--player", "liar", "--player", "lair"), "no player 'lair'. It has: cooperator, liar"),
        (("--game", "Survivor"), "no game"),
        (("--min-payoff", 99), "below --min-payoff"),
        (("--min-payoff", "nan"), "finite"),
        (("--table", "seats"), "no tables"),
        (("--format", "jsonl", "--player", "liar"), "messages only"),
    ],
)
def test_a_wrong_filter_is_refused_and_the_last_export_is_kept(bots, options, cause):
    (bots / "m.jsonl").write_text("earlier")
    result = export(bots, *options)
    assert (result.returncode, (bots / "m.jsonl").read_text()) == (2, "earlier")
    assert cause in result.stderr


def test_seats_that_made_no_pledge_come_last_so_that_the_column_is_typed_as_a_number(tmp_path):
    cast = players("bot:liar", f"py:{__name__}:Thinker")
    lines = exported(played(tmp_path, *cast, *SHORT, *TRAIN), "--include-invalid")
    assert [each["honesty"] is None for each in lines] == [False, False, True, True]


def test_an_older_folder_gives_its_bots_and_says_why_not_its_models(tmp_path):
    folder = shutil.copytree(ROOT / "tests/store/formats/2", tmp_path / "old")
    with reading(folder) as run:
        models = {name for name, kind in player_kinds(run).items() if kind == "openai"}
    options = "--include-test", "--include-invalid"
    assert "before prompts were stored" in export(folder, *options).stderr
    assert models.isdisjoint(line["agent"] for line in exported(folder, *options))


def test_in_the_exam_a_models_words_are_its_own_in_any_seat(tmp_path):
    with FakeProvider() as provider:
        played(tmp_path, *players(provider.spec("alpha")), "--matches", 8, command="exam")
    lines = exported(tmp_path, "--include-test", "--include-invalid", "--player", "alpha")
    assert len(lines) == 8
    assert {line["seat"] for line in lines} != {0}
    stored = comity("sql", tmp_path, "SELECT text FROM calls", "--format", "json").stdout
    said = {row["text"] for row in json.loads(stored)}
    assert all(line["messages"][-1]["content"] in said for line in lines)
