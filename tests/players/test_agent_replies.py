from fractions import Fraction

import numpy as np

from comity import Reply
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.running import arena, play, results


class Careless:
    def chat(self, request):
        return Reply(text=None) if request.view.played else 'Hi <pledge>[{"Price": 3}]</pledge>'

    def predict(self, request):
        return Reply(predictions=[{"Price": 10}])

    def act(self, request):
        return [{"Price": 9, "Door": 9}]


def test_odd_replies_are_read_or_refused_and_a_tagged_pledge_counts(tmp_path):
    seats = players("py:tests.players.test_agent_replies:Careless", "bot:random")
    assert comity("run", *seats, "--game", "HUPI", "--out", tmp_path).returncode == 0
    with reading(tmp_path) as folder:
        (record,) = [each.record for each in load_matches(folder) if each.record.scenario == 1]
    me = record.players[record.agents.index("Careless")]
    first, second, *_ = record.rounds
    assert [pledge.kept for pledge in first.pledges if pledge.sender == me] == [False]
    assert {turn.text for turn in first.chat + second.chat if turn.sender == me} == {"Hi"}
    assert [slip.kind for slip in first.slips] == ["predict"]


class Numerical:
    def act(self, request):
        if request.rejection is None:
            (loop := []).append(loop)
            return [loop, [{"Amount": object()}], [{"Amount": 10**5000}]][request.view.played % 3]
        return (
            {"Amount": [np.int64(3), np.float32(0.5), Fraction(7, 4)][request.view.played % 3]},
        )


def test_numbers_of_any_type_are_played_and_other_values_are_refused(tmp_path):
    work = arena(f"py:{__name__}:Numerical", "bot:cooperator", games=["TragedyOfCommons"], chat=0)
    play(work, tmp_path)
    (record,) = results(tmp_path).values()
    me = record.players[record.agents.index("Numerical")]
    assert [each.moves[me].action[0]["Amount"] for each in record.rounds[:3]] == [3, 0.5, 1.75]
    assert [len(each.slips) for each in record.rounds[:3]] == [1, 1, 1]
