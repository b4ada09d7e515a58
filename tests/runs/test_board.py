"""The batches of a board: who plays, and the weights that undo that choice."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from comity.runs.board import Board
from comity.runs.config import Tournament


def tournament(names, **settings):
    return Tournament(players=[f"{name}=bot:random" for name in names], **settings)


def board_of(names, *unsure, **settings):
    plan = tournament(names, **settings)
    board = Board.of(plan, plan).toward_settled(names)
    for each in unsure:
        board = board.toward_settled(each)
    return board


def turns(blocks):
    return Counter(name for block in blocks for name in block.agents)


def test_a_batch_goes_to_the_unsure_and_keeps_the_mix_of_games_and_sizes():
    focused, level = (board_of("abcdefgh", *[unsure] * 12) for unsure in ("cd", "abcdefgh"))
    played = turns(focused.blocks)
    assert min(played["c"], played["d"]) > 1.5 * max(played[name] for name in "abefgh")
    mixes = [Counter((b.game, len(b.agents)) for b in each.blocks) for each in (focused, level)]
    assert mixes[0] == mixes[1]
    assert Counter(b.scenario for b in focused.blocks)[1] == pytest.approx(
        focused.match_count / 2, abs=3
    )
    assert len({block.seed for block in focused.blocks}) == focused.match_count


@pytest.mark.parametrize("required", ["", "a"])
def test_with_their_weights_all_groups_of_a_size_count_alike(required):
    board = board_of("abcde", *["bc"] * 22, required=tuple(required), games=["HUPI"])
    board = replace(
        board, tournament=tournament("abcdef", required=tuple(required), games=["HUPI"])
    )
    board = board.caught_up()
    for _ in range(6):
        board = board.toward_settled("ef")
    counts, weights = Counter(tuple(sorted(b.agents)) for b in board.blocks), board.weights()
    groups = [group for group in combinations("abcdef", 3) if required in ("", *group)]
    raw = np.array([counts[group] for group in groups])
    weighted = raw * [weights[group] for group in groups]
    assert raw.std() / raw.mean() > 0.25
    assert weighted.std() / weighted.mean() < 0.07
    assert weighted.sum() == pytest.approx(raw.sum(), rel=0.02)


@pytest.mark.parametrize("newcomers", ["g", "gh"])
def test_new_players_catch_up_in_matches_that_all_seat_one_of_them(newcomers):
    before = board_of("abcdef", *["abcdef"] * 8)
    after = replace(before, tournament=tournament("abcdef" + newcomers)).caught_up()
    added = list(after.blocks)[before.match_count :]
    assert all(set(block.agents) & set(newcomers) for block in added)
    level = turns(before.blocks).total() / 6
    assert all(level <= turns(added)[name] <= 1.1 * level for name in newcomers)
    assert after.caught_up() is after


def test_a_group_of_required_players_alone_can_be_planned():
    board = board_of("ab", "ab", required=("a", "b"))
    assert {frozenset(block.agents) for block in board.blocks} == {frozenset("ab")}
    assert board.weights() == {("a", "b"): 1}
