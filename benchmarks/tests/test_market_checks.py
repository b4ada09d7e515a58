"""The results that the standard rules must show, on fewer seeds than the benchmark's."""

import pytest

from benchmarks.market_checks import table
from benchmarks.market_checks.tells import with_type_flipped
from tests.market.helpers import EXPERT, HARD, OBSERVE, ally, started

pytestmark = pytest.mark.slow

# Rows that compare close scores need more seeds than those with a wide margin or none.
SEEDS = {
    table.idlers: 10,
    table.nibbling: 10,
    table.hidden_types: 20,
    table.classifier: 120,
    table.blind_scripts: 60,
}


@pytest.mark.parametrize("row", table.ROWS, ids=lambda row: row.__name__)
def test_the_row_holds(row):
    checks = list(row(table.fresh_seeds(SEEDS.get(row, 100))))
    assert checks
    assert [check for check in checks if not check.holds] == []


@pytest.mark.parametrize("task_id", [HARD, EXPERT])
def test_nothing_visible_depends_on_a_type_before_a_trade(task_id):
    market = started(task_id)
    clones = [with_type_flipped(market, name) for name in market.vendor_types()]
    for action in [OBSERVE] * 15 + [ally(name) for name in market.vendor_types()]:
        shown = market.step(action), market.state()
        assert all((clone.step(action), clone.state()) == shown for clone in clones)
