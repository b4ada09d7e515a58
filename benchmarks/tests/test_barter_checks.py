"""A small, seeded run of `benchmarks/barter.py`, and proof that its checks can fail."""

import pytest

from benchmarks.barter_checks.coverage import Design, coverage
from benchmarks.barter_checks.players import blind_policies
from benchmarks.barter_checks.playing import among_scholars, fresh_seeds, replaced_seats, spec_of
from benchmarks.barter_checks.table import BarterChecks, Effort, cartel_auc, public_signs, seat_z


def misses(effort, *rows):
    checks = BarterChecks(effort)
    return [check for row in rows for check in getattr(checks, row)() if not check.holds]


def test_theft_and_abstention_do_not_pay():
    assert not misses(Effort(deals=12), "theft")


@pytest.mark.slow
def test_the_table_holds_on_a_few_deals():
    # So few deals can show that a lead is above 0, but not that it reaches its limit.
    checks = BarterChecks(Effort(deals=200))
    assert all(check.figure > 0 for check in (*checks.gossip(), *checks.cartel()))
    assert not misses(Effort(deals=15, heats=((1, 4), (6, 1)), every_nth_policy=5), "blind")
    assert len(set(blind_policies())) >= 200


@pytest.mark.slow
def test_scholar_leads_theft_among_the_plain_bots():
    assert not misses(Effort(deals=800), "company")


@pytest.mark.slow
def test_the_checks_of_roles_and_seats_pass_and_notice_a_planted_tell():
    seeds, training = fresh_seeds(600), range(600)
    assert cartel_auc(seeds, training) <= 0.55

    def with_tell(view, name):
        return public_signs(view, name) | {"tell": str(name in cartels[view.players])}

    specs = [spec_of(seed) for seed in (*seeds, *training)]
    cartels = {s.names(): [s.names()[n] for n in replaced_seats(s, "cartel")] for s in specs}
    assert cartel_auc(seeds, training, with_tell) > 0.9

    matches = [among_scholars(seed)[0] for seed in fresh_seeds(90)]
    assert seat_z(matches) < 3.2
    assert seat_z([[(first[0], first[1] + 0.6), *rest] for first, *rest in matches]) > 3.2


@pytest.mark.slow
def test_intervals_hold_the_truth():
    shares = coverage(150, Design(5, 5, 300))
    assert len(shares) == 9
    assert all(0.92 <= share <= 0.98 for share in shares.values()), shares
