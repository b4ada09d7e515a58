import numpy as np
import pytest

from comity.errors import InputError
from comity.games import find_game
from comity.games.form import Form, InvalidAction, Number, OneOf, SomeOf

FORM = Form((Number("Count", 0, 9, whole=True), OneOf("Day", ("Monday", "Friday"))))


@pytest.mark.parametrize(
    "written",
    [
        {"Count": 7, "Day": "Monday"},
        [{"count": "7", " DAY ": "monday "}],
        [{"Count": 7.0, "Day": "Monday", "Why": "extra keys are ignored"}],
    ],
)
def test_an_action_is_read_as_meant(written):
    assert repr(FORM.read(written)) == "[{'Count': 7, 'Day': 'Monday'}]"


@pytest.mark.parametrize("count", [float("nan"), "1e999", 10**400, True, None, -1, 2.5, "x", [7]])
def test_a_bad_number_is_refused_by_name(count):
    with pytest.raises(InvalidAction, match='"Count" must be'):
        FORM.read({"Count": count, "Day": "Monday"})


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (None, "list of objects"),
        (["Monday"], "list of objects"),
        ([], "exactly one object, not 0"),
        ([{}, {}], "exactly one object, not 2"),
        ([{}] * 33, "32 objects at most"),
        ({"Count": 1}, '"Day" is missing'),
        ({"Count": 1, "count": 2, "Day": "Monday"}, '"Count" is given twice'),
    ],
)
def test_a_bad_shape_is_refused_with_its_reason(written, reason):
    with pytest.raises(InvalidAction, match=reason):
        FORM.read(written)


def test_a_lone_name_is_a_list_of_one():
    assert SomeOf("Partners", ("Ada", "Bo")).read("bo") == ["Bo"]


def test_a_game_is_found_by_its_name_or_its_file():
    assert find_game(" tragedyofcommons").name == find_game("Commons").name == "TragedyOfCommons"
    with pytest.raises(InputError, match="Choose from Survivor"):
        find_game("chess")


def test_numpy_numbers_are_numbers():
    field = Number("Price", 1, 10, whole=True)
    assert [field.read(np.int64(9)), field.read(np.float32(9))] == [9, 9]
    with pytest.raises(InvalidAction):
        field.read(np.True_)
