import pytest

from benchmarks.estimates import TOLERANCE, foreseen_cost


def test_the_cost_foreseen_after_a_tenth_of_a_run_is_close():
    assert foreseen_cost(models=2).after_a_tenth == pytest.approx(1, abs=TOLERANCE)
