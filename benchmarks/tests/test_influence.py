from statistics import fmean

import pytest

from benchmarks.influence import LIMITS, coverage, measured, truth


def test_a_known_influence_is_found_and_silence_and_chance_measure_nothing(monkeypatch):
    monkeypatch.setattr("benchmarks.influence.OBEYS", 1)  # which few probes can show
    rows = measured(matches=8, probes=20)
    for (player, metric), known in truth([1]).items():
        assert rows[player][metric] == pytest.approx(known, abs=0.2), (player, metric)
    assert rows["Leader"]["influence_low"] > 0
    assert rows["Follower"]["persuadability_low"] > 0
    for player, metric in (("Silent", "influence"), ("Drifter", "persuadability")):
        assert rows[player][f"{metric}_low"] < 0 < rows[player][f"{metric}_high"]


def test_the_intervals_hold_the_truth_and_no_more_even_from_ten_matches():
    held, _ = coverage(matches=10, probes=30, trials=200)
    assert LIMITS[0] <= fmean(held.values()) <= LIMITS[1]
