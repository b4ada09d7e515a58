import pytest

from comity.bots import PLAIN_BOTS
from comity.errors import InputError
from comity.rl.splits import OPPONENTS, next_seed, split_seed
from comity.runs.market import MAX_EPISODES

NUMBERS = [0, 1, 42, MAX_EPISODES, 2**52 - 1, 2**52, 2**53, 2**64 - 1]


def test_no_number_gives_a_training_seed_that_is_also_a_test_seed():
    train, test = ([split_seed(split, n) for n in NUMBERS] for split in ("train", "test"))
    assert max(test) < min(train) and max(train) < 2**53
    assert test[:4] == NUMBERS[:4]


def test_each_bot_is_on_one_side():
    assert sorted(OPPONENTS["train"] + OPPONENTS["test"]) == sorted(PLAIN_BOTS)


def test_unnumbered_seeds_repeat_after_a_numbered_one_and_differ_without():
    assert next_seed("train", None, 5) == next_seed("train", None, 5) != next_seed("train", None, 6)
    assert next_seed("train", None, None) != next_seed("train", None, None)


@pytest.mark.parametrize(("split", "number"), [("dev", 0), (None, 0), ("test", -1), ("test", 1.5)])
def test_bad_input_is_refused(split, number):
    with pytest.raises(InputError):
        split_seed(split, number)
