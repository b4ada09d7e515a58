import json
from dataclasses import replace

import pytest

import comity
from comity import InputError, Match, MatchSpec, Reply, check_game, rl
from comity.authoring import Act, Predict, Talk
from comity.games import registry
from comity.match.replay import credited_pledges, verify
from comity.text.completion import Completion
from comity.text.formats import reply_schema
from comity.text.replies import read_reply
from tests.fake_provider import FakeProvider
from tests.games.auction import GAME, Auction, AuctionStory, Bidder, Bids, Haggle, Take
from tests.match.driving import play, wanderer
from tests.peers.scripted import played as played_by
from tests.peers.scripted import purple

bidder = Bidder("any").reply


@pytest.fixture(autouse=True)
def spec(monkeypatch):
    monkeypatch.setitem(registry._loaded, "Auction", {1: GAME})
    return MatchSpec("Auction", 4, seed=1)


def test_it_conforms():
    check_game(GAME)


def test_posts_are_written_at_once_and_private_data_reaches_only_the_game(spec):
    played = play(spec, bidder)
    for name in played.match.players:
        first, second, *_ = played.requests(name)
        assert (first.phase, first.partner, first.messages) == ("post", None, ())
        posts = {each.sender: set(each.data) for each in second.messages[:4]}
        assert posts == {n: {"boast", *["bid"] * (n == name)} for n in played.match.players}
        assert "attaches bid" not in "".join(played.prompts(name))


def test_the_game_picks_who_talks_and_who_acts(spec):
    played = play(spec, bidder)
    first = played.record.rounds[0]
    bids = {turn.sender: turn.data["bid"][0]["Points"] for turn in first.chat[:4]}
    one, other = sorted(bids, key=bids.get)[-2:]
    assert [(t.sender, t.phase) for t in first.chat[4:]] == [
        (name, "haggle") for name in (one, other, one)
    ]
    assert {name for name, move in first.moves.items() if not move.idle} == {one, other}
    assert f"The winners are {one} and {other}." in played.prompts(one)[2]


def test_a_round_in_which_nobody_acts_still_ends(spec):
    record = play(spec, lambda request: Reply()).record
    assert all(move.idle for played in record.rounds for move in played.moves.values())
    verify(record)


def variant(monkeypatch, bundle, **declared):
    rules = type("Variant", (type(bundle.rules),), {"name": "Variant", **declared})()
    monkeypatch.setitem(registry._loaded, "Variant", {1: replace(bundle, rules=rules)})
    return MatchSpec("Variant", 3, seed=1)


def test_a_message_without_attachments_can_end_a_conversation(monkeypatch):
    class UntilOnePasses(Haggle):
        def ends_early(self, said):
            return not said[-1]

    spec = variant(monkeypatch, GAME, phases=(Bids(), UntilOnePasses(), Take()))
    chat = play(spec, bidder).record.rounds[0].chat
    assert [turn.phase for turn in chat] == ["post"] * 3 + ["haggle"]


def test_a_pledge_earns_credit_by_the_view_in_which_its_sender_moved(monkeypatch):
    class Promise(Haggle):
        pledges = True

    def pledging(request):
        return replace(bidder(request), pledge=bidder(request).action)

    def binds(game, view, pledge):
        return view.me in view.winners

    spec = variant(monkeypatch, GAME, phases=(Bids(), Promise(), Take()), binds=binds)
    credited = credited_pledges(play(spec, pledging).record)
    assert {pledge.kept for pledges in credited for pledge in pledges} == {True}


def test_a_bot_pledges_in_a_talk_of_the_games_own_length(monkeypatch):
    class Brief(Talk):
        messages = 2

    def player(request):
        is_bot = request.view.me == request.view.players[0]
        return comity.bot("cooperator").reply(request) if is_bot else Reply()

    spec = variant(monkeypatch, registry.find_bundle("HUPI"), phases=(Brief(), Act()))
    assert [len(played.pledges) for played in play(spec, player).record.rounds] == [2] * 4


def test_forecasts_are_asked_when_and_of_whom_the_game_says(spec):
    record = play(spec, bidder).record
    buyers = {name for name, role in record.roles.items() if role == "buyer"}
    asked = [{each.predictor for each in played.predictions} for played in record.rounds]
    assert asked == [set(), buyers, *[set()] * (len(asked) - 2)]
    assert {each.accuracy for each in record.rounds[1].predictions} == {0.75}


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"data": {"bid": [{"Points": 11}]}}, 'In bid: "Points" must be from 0 to 9'),
        ({"data": {"bribe": []}}, "cannot carry 'bribe'"),
        (
            {"predictions": {n: [{"Chance": 2}] for n in MatchSpec("HUPI", 4, 1).names()}},
            "0 to 1",
        ),
    ],
)
def test_malformed_data_is_sent_back_with_its_reason(spec, wrong, reason):
    def player(request):
        return bidder(request) if request.rejection else replace(bidder(request), **wrong)

    record, plain = play(spec, player).record, play(spec, bidder).record
    reasons = [slip.reason for played in record.rounds for slip in played.slips]
    assert reasons
    assert all(reason in each for each in reasons)
    assert [replace(played, slips=()) for played in record.rounds] == list(plain.rounds)


def test_the_last_round_is_drawn_and_never_told():
    matches = [play(MatchSpec("Auction", 3, seed), bidder) for seed in range(30)]
    assert {len(each.record.rounds) for each in matches} == {2, 3, 4, 5}
    assert "Round 1 begins." in matches[0].prompts(matches[0].match.players[0])[1]


@pytest.mark.parametrize(
    "text",
    [
        '<message>Mine!</message><bid>[{"Points": 3}]</bid>',
        '<message>Mine! <BID>{"Points": 3}</BID></message>',
        '<message>Mine!</message> <bid>[{"Points": 3}]',
        json.dumps({"message": "Mine!", "bid": [{"Points": 3}], "boast": None}),
        json.dumps({"message": 'Mine! <bid>[{"Points": 3}]</bid>'}),
    ],
)
def test_a_private_attachment_is_read_and_never_passed_on_as_words(spec, text):
    match = Match(spec)
    request = next(iter(match.pending.values()))
    assert list(reply_schema(request)["properties"]) == ["message", "boast", "bid"]
    reply = read_reply(request, Completion(text))
    data = request.phase_rules.read(request.view, request.attachments, reply.data)
    assert (reply.text, data) == ("Mine!", {"bid": [{"Points": 3}]})


def test_a_model_and_a_remote_agent_can_take_a_seat(spec, tmp_path):
    with FakeProvider() as provider:
        seats = [{"spec": provider.spec(), "structured": True}, "bot:liar", "bot:random"]
        run = comity.run_arena(seats, games=[GAME], out=tmp_path, progress=False)
    assert run.to_pandas("slips").empty
    assert {row["matches"] for row in run.rows} == {run.progress.total}
    with purple("bot:liar") as url:
        assert played_by(spec, [f"a2a:{url}"] * 4) == played_by(spec, ["bot:liar"] * 4)


def test_a_plan_seats_each_game_at_its_own_sizes(tmp_path):
    bots = ["bot:liar", "bot:random", "bot:stubborn"]
    run = comity.run_arena(bots, games=[GAME, "HUPI"], out=tmp_path, progress=False)
    matches = run.to_pandas("matches")
    assert set(zip(matches.game, matches["size"], strict=True)) == {
        ("HUPI", 2),
        ("HUPI", 3),
        ("Auction", 3),
    }
    with pytest.raises(InputError, match="Auction seats 3 to 4"):
        comity.run_arena(bots[:2], games=[GAME, "HUPI"], dry_run=True)


def test_numeric_rl_says_why_it_cannot_carry_it():
    with pytest.raises(InputError, match="numeric action cannot carry"):
        rl.parallel_env("Auction", 3)


def test_a_match_may_ask_for_one_prediction_only():
    played = play(MatchSpec("HUPI", 3, predict_in=2), wanderer)
    assert [len(each.predictions) for each in played.record.rounds] == [0, 6, 0, 0]
    verify(played.record)


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"phases": (Act(), Talk())}, "end in its one Act"),
        ({"phases": (Talk(), Talk(), Predict(), Act())}, "same name"),
        ({"sizes": range(1, 3)}, "sizes"),
        ({"earliest_end": 9}, "earliest_end"),
        ({"name": "two words"}, "needs a name"),
        ({"name": "hupi"}, "as an installed game is"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, cause):
    with pytest.raises(InputError, match=cause):
        check_game(replace(GAME, rules=type("Wrong", (Auction,), declared)()))


class ShowsTheEnd(Auction):
    def start(self, players, scenario, secrets):
        state = super().start(players, scenario, secrets)
        return replace(state, winners=players[: 2 * (secrets["last round"] > 2)])


class ShowsTheDeal(Auction):
    sizes = range(2, 3)

    def deal(self, players, scenario, rng):
        return {n: d | {"luck": rng.random()} for n, d in super().deal(players, 1, rng).items()}

    def start(self, players, scenario, secrets):
        luckiest = tuple(sorted(players, key=lambda name: secrets[name]["luck"]))
        return replace(super().start(players, scenario, secrets), winners=luckiest)


class ChangesItsState(Auction):
    def step(self, state, actions):
        state.scores.update(super().step(state, actions).scores)
        return replace(super().step(state, actions), scores=state.scores)


class PaysByBackstory(Auction):
    def step(self, state, actions):
        return super().step(state, actions if state.scenario == 1 else dict.fromkeys(actions, ()))


class PaysTooMuch(Auction):
    def best_total(self, size):
        return 1


@pytest.mark.parametrize(
    ("rules", "fault"),
    [
        (ShowsTheEnd, "the last round is not known"),
        (ShowsTheDeal, "the draws of others"),
        (ChangesItsState, "changed in place|replayed"),
        (PaysByBackstory, "both backstories"),
        (PaysTooMuch, "best total"),
    ],
)
def test_the_conformance_suite_finds_a_fault(rules, fault):
    with pytest.raises(AssertionError, match=fault):
        check_game(replace(GAME, rules=rules(), story=AuctionStory()))
