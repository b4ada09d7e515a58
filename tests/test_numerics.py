"""Student's quantile against SciPy's, and the sparse products against dense ones."""

import numpy as np
import pytest
from scipy import stats

from comity.numerics import Sparse, t_quantile


@pytest.mark.parametrize("tail", [0.04, 0.025, 1e-3, 1e-7, 1e-15, 1e-22])
def test_students_quantile_is_scipys(tail):
    freedom = [1, 2, 3, 99_999, 100_000, *np.geomspace(1.01, 1e18, 300)]
    ours = [t_quantile(each, tail) for each in freedom]
    assert ours == pytest.approx(stats.t.isf(tail, freedom), rel=1e-7 if tail < 1e-3 else 1e-9)
    assert np.isnan(t_quantile(np.nan, tail))


def test_sparse_products_are_those_of_the_dense_matrix():
    rng = np.random.default_rng(0)
    row, column, value = rng.integers(30, size=150), rng.integers(7, size=150), rng.random(150)
    dense = np.zeros((row.max() + 1, 8))
    np.add.at(dense, (row, column), value)
    sparse, gram = Sparse.summing(row, column, value, 8), dense.T @ dense
    assert sparse.gram() == pytest.approx(gram)
    assert sparse.times(gram[0]) == pytest.approx(dense @ gram[0])
    assert sparse.column_sums(dense[:, 0]) == pytest.approx(gram[0])
    assert sparse.quadratic_forms(gram) == pytest.approx(np.diag(dense @ gram @ dense.T))
    assert not Sparse.summing(row[:0], column[:0], value[:0], 3).gram().any()
