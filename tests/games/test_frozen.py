from dataclasses import FrozenInstanceError, dataclass, field, replace
from inspect import signature

import pytest

from comity.games.frozen import changed, quick_init


def declared():
    @dataclass(frozen=True)
    class Point:
        x: int
        y: int = 2
        label: str = field(default="", kw_only=True)

    return Point


def test_a_quick_dataclass_is_made_and_refused_as_a_standard_one_is():
    standard, quick = declared(), quick_init(declared())
    assert signature(quick) == signature(standard)
    assert repr(quick(1, label="a")) == repr(standard(1, label="a"))
    with pytest.raises(TypeError, match=r"Point.__init__\(\) missing .* 'x'"):
        quick()
    with pytest.raises(FrozenInstanceError):
        quick(1).x = 3


def test_a_change_leaves_the_original_and_refuses_an_unknown_field():
    point = quick_init(declared())(1)
    assert changed(point, y=5) == replace(point, y=5) != point
    with pytest.raises(TypeError, match="z"):
        changed(point, z=5)


def test_a_default_factory_is_refused_since_it_would_never_be_called():
    @dataclass(frozen=True)
    class Bag:
        items: list = field(default_factory=list)

    with pytest.raises(TypeError, match="default_factory"):
        quick_init(Bag)
