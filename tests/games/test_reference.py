import gzip
import json

from comity.games import GAMES
from tests.reference import reference_file


def test_all_reference_matches_replay_exactly():
    with gzip.open(reference_file("arena-rules.jsonl.gz"), "rt") as lines:
        matches = [json.loads(line) for line in lines]
    assert len(matches) == 300
    for match in matches:
        game = GAMES[match["game"]]
        state = game.start(tuple(match["players"]), match["scenario"], match.get("preferences", {}))
        for played in match["rounds"]:
            assert not state.over
            assert set(played["actions"]) == set(state.active)
            actions = {n: game.check(game.view(state, n), a) for n, a in played["actions"].items()}
            state = game.step(state, actions)
            for fact, expected in played["after"].items():
                actual = getattr(state, fact)
                if fact == "ammo":
                    actual = {name: actual[name] for name in state.active}
                assert actual == expected, (match["game"], fact)
        assert state.over
