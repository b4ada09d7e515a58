import pytest

from comity import InputError, rl
from tests.serve.env.playing import as_data, as_tagged_text, play, total


@pytest.mark.parametrize("policy", [as_data, as_tagged_text])
def test_barter_is_played_over_openenv(env, policy):
    results = play(env, policy, task_id="Barter", seed=20, opponents=["bot:random"] * 4)
    grade = results[-1].observation["grade"]
    assert not any(result.observation["error"] for result in results)
    assert "act" in {result.observation["kind"] for result in results}
    assert total(results) == pytest.approx(grade["payoff"]) != 0


def test_the_numeric_environments_refuse_it():
    with pytest.raises(InputError, match="Barter"):
        rl.arena_env("Barter", 5)
