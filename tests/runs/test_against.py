import pytest

import comity
from tests.commands import comity as command
from tests.commands import players

OPPONENTS = ["bot:liar", "bot:cooperator", "bot:random"]


def deals(run, agent):
    seats = run.to_pandas("seats").merge(run.to_pandas("matches")[["match_id", "seed"]])
    mine = seats[seats.match_id.isin(seats[seats.agent == agent].match_id)]
    mine = mine.assign(agent=mine.agent.where(mine.agent != agent, "it"))
    return sorted(map(str, mine.drop(columns="match_id").values.tolist()))


def test_every_candidate_gets_the_same_deals_whatever_its_name(tmp_path):
    candidates = ["a=bot:strategist", "zz=bot:strategist"]
    settings = {"against": OPPONENTS, "matches": 14, "chat": 1, "progress": False}
    run = comity.run_arena(candidates, out=tmp_path, **settings)
    assert run.progress.total == 28
    assert deals(run, "a") == deals(run, "zz")
    later = comity.run_arena("m=bot:strategist", out=tmp_path, **settings)
    assert deals(later, "m") == deals(run, "a")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (players("bot:liar"), "Two players are named liar"),
        ([], "Name the players"),
        ([*players("bot:random"), "--required", "random"], "no --required"),
        ([*players("bot:random", "bot:stubborn"), "--min-size", 3], "only 2 can play"),
    ],
)
def test_what_cannot_be_planned_is_refused(flags, cause, tmp_path):
    result = command("run", "--against", "bot:liar", *flags, "--out", tmp_path)
    assert result.returncode == 2
    assert cause in result.stderr
