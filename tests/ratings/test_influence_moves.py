"""How much of a move counts as changed."""

import pytest

from comity.ratings.influence import share_changed


def claim(amount, *partners):
    return [{"Amount": amount, "Partners": list(partners)}]


def shots(**at):
    return [{"Target": name, "Shots": count} for name, count in at.items()]


@pytest.mark.parametrize(
    ("one", "other", "share"),
    [
        ([{"Price": 9}], [{"Price": 9}], 0),
        ([{"Price": 9}], [{"Price": 8}], 1),
        (shots(Ada=1, Bo=2), shots(Bo=2, Ada=1), 0),
        (shots(Ada=1, Bo=2), shots(Ada=2, Bo=1), 0.5),
        (shots(Ada=1), shots(), 1),
        (shots(), shots(), 0),
    ],
)
def test_each_field_counts_alike(one, other, share):
    assert share_changed(one, other) == share_changed(other, one) == share


def test_an_amount_that_varies_does_not_hide_a_change_of_partner():
    real, again, silent = claim(11, "Milo"), claim(9, "Milo"), claim(12, "Yuki")
    assert share_changed(real, silent) - share_changed(real, again) == 0.5
