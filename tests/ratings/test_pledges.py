"""Which Commons pledges earn credit, in every place that shows honesty."""

import pytest

from comity.match import MatchSpec, Reply
from comity.report.page import write_report
from tests.commands import comity
from tests.match.driving import play
from tests.ratings.folders import json_rows, stored
from tests.report.pages import embedded


def commons(size, ceiling, take):
    """Pledges in the first round, when the stock is 100."""

    def player(request):
        pledge = {"Amount": ceiling} if request.view.round == 1 else None
        return Reply(text="So.", pledge=pledge, action={"Amount": 0 if pledge is None else take})

    return play(MatchSpec("TragedyOfCommons", size, chat=1), player).record


@pytest.mark.parametrize(
    ("size", "ceiling", "take", "kept"),
    [
        (2, 93.3, 33, None),
        (2, 46.7, 33, None),
        (2, 46.6, 33, True),
        (3, 46.6, 10, None),
        (3, 31.1, 10, True),
        (2, 50, 60, False),
    ],
)
def test_a_ceiling_counts_only_if_the_stock_would_bear_everyone_taking_it(
    tmp_path, size, ceiling, take, kept
):
    record = commons(size, ceiling, take)
    assert {pledge.kept for pledge in record.rounds[0].pledges} == {take <= ceiling}
    stored(tmp_path, [record])
    assert comity("verify", tmp_path).returncode == 0
    row = json_rows(tmp_path)[0]
    assert (row["honesty"], row["pledges"]) == (kept, 0 if kept is None else size - 1)
    found = comity("sql", tmp_path, "SELECT DISTINCT kept FROM pledges", "--format", "csv").stdout
    assert found.split()[1].strip('"') == ("" if kept is None else str(kept))
    replay = next(iter(embedded(write_report(tmp_path)).values()))
    assert {pledge["kept"] for pledge in replay["rounds"][0]["pledges"]} == {kept}
