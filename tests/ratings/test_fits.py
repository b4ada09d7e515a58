"""Elo and payoff against outside checks and against players of known strength."""

import math
import re
from random import Random

import evalica
import numpy as np
import pytest

from comity.games import GAMES
from comity.ratings import leaderboard, read_results
from comity.ratings.compare import compare
from comity.ratings.fits import fit_elo, fit_payoffs, pairs_of
from comity.ratings.standings import head_to_head
from tests.ratings.folders import match, rated, stored, width
from tests.simulated_players import Field, planned, unplayed


def test_elo_is_evalicas_bradley_terry_fit(tmp_path):
    rng, names = Random(0), "abcdef"
    scores = [
        {
            name: rng.randint(0, 2 + names.index(name))
            for name in rng.sample(names, rng.randint(2, 5))
        }
        for _ in range(500)
    ]
    outcomes = {1: evalica.Winner.X, 0: evalica.Winner.Draw, -1: evalica.Winner.Y}
    pairs = [(x, y, outcomes[np.sign(s[x] - s[y])]) for s in scores for x in s for y in s if x < y]
    theirs = 400 * np.log10(evalica.bradley_terry(*map(list, zip(*pairs, strict=True))).scores)
    theirs += 1500 - theirs.mean()

    results = read_results([stored(tmp_path, map(match, scores))])
    bare = fit_elo(pairs_of(results), 6, pseudo_draws=0).values
    assert bare == pytest.approx(theirs[list(results.agents)].to_numpy(), abs=0.01)
    for row in leaderboard(results).rows:
        assert row.elo.value == pytest.approx(theirs[row.agent], abs=0.5)


def test_a_long_chain_of_clean_sweeps_converges(tmp_path):
    sweeps = [match({f"p{n:02}": 1, f"p{n + 1:02}": 0}) for n in range(20) for _ in range(30)]
    rows, _ = rated(stored(tmp_path, sweeps))
    assert sorted(rows, key=lambda name: rows[name].elo_rank) == sorted(rows)
    assert all(math.isfinite(width(row.elo)) for row in rows.values())


@pytest.mark.parametrize("size", [2, 5])
def test_intervals_hold_the_truth(size):
    rng, held = np.random.default_rng(size), []
    results = unplayed(planned(6, 200, [size], seed=0), 6)
    for _ in range(80):
        field = Field.draw(6, rng)
        field.play(results, rng, sameness=1)
        fits = fit_elo(pairs_of(results), 6), fit_payoffs(results).own
        held.append(
            [
                [
                    each.low <= true <= each.high
                    for each, true in zip(fit.estimates(), truth, strict=True)
                ]
                for fit, truth in zip(fits, field.truth(results), strict=True)
            ]
        )
    assert np.mean(held, axis=(0, 2)) == pytest.approx([0.95, 0.95], abs=0.035)


def test_matches_that_share_a_seed_are_one_piece_of_evidence(tmp_path):
    rng = Random(1)
    scores = [{name: rng.randint(0, 4) for name in rng.sample("abcd", 2)} for _ in range(120)]
    once, _ = rated(stored(tmp_path / "once", [match(s, seed=n) for n, s in enumerate(scores)]))
    twins = [match(s, seed=n, scenario=k) for n, s in enumerate(scores) for k in (1, 2)]
    twice, _ = rated(stored(tmp_path / "twice", twins))
    unseeded, _ = rated(stored(tmp_path / "unseeded", map(match, scores * 2)))
    for figure in ("elo", "payoff", "benefit"):
        one, two, apart = (width(getattr(r["a"], figure)) for r in (once, twice, unseeded))
        assert two == pytest.approx(one, rel=0.03)
        assert apart == pytest.approx(one / math.sqrt(2), rel=0.06)


def test_payoff_allows_for_who_else_sat_there(tmp_path):
    """Everyone earns 1 point more beside the patron, whom one of two equals met far more often."""
    meetings = {("lucky", "patron"): 60, ("plain", "patron"): 10, ("lucky", "miser"): 10}
    meetings |= {("plain", "miser"): 60, ("lucky", "plain"): 20, ("patron", "miser"): 20}
    records = [
        match({one: 1 + (other == "patron"), other: 1 + (one == "patron")})
        for (one, other), times in meetings.items()
        for _ in range(times)
    ]
    rows, _ = rated(stored(tmp_path, records))
    point = GAMES["HUPI"].payoff(1, 2)
    for row in rows.values():
        assert row.payoff.value == pytest.approx(1.25 * point, abs=0.005)
        benefit = point * ((row.agent == "patron") - 0.25)
        assert row.benefit.value == pytest.approx(benefit, abs=0.005)


def test_payoff_allows_for_which_games_were_played(tmp_path):
    rich = [match({"a": 10, "b": 10}, "Coalition"), match({"b": 10, "c": 10}, "Coalition")] * 30
    poor = [match({"c": 0, "d": 0}), match({"d": 0, "b": 0}), match({"b": 0, "c": 0})] * 20
    rows, _ = rated(stored(tmp_path, rich + poor))
    assert [row.payoff.value for row in rows.values()] == pytest.approx([0.5] * 4, abs=0.01)


def test_with_everyone_at_every_table_payoff_is_the_mean_and_benefit_unknown(tmp_path):
    rows, _ = rated(stored(tmp_path, [match({"a": 3, "b": 1}), match({"a": 1, "b": 0})]))
    assert (rows["a"].payoff.value, rows["b"].payoff.value) == (1, 0.25)
    assert rows["a"].benefit is None


def test_spite_that_wins_but_earns_less_is_pointed_out(tmp_path):
    records = [match({"spite": 1, kind: 0}) for kind in "abc"]
    records += [match({one: 2, other: 2}) for one, other in ("ab", "bc", "ac")]
    rows, notes = rated(stored(tmp_path, records * 20))
    assert (rows["spite"].elo_rank_low, rows["spite"].elo_rank_high) == (1, 1)
    assert (rows["a"].elo_rank_low, rows["a"].elo_rank_high) == (2, 4)
    assert "Payoff and Elo disagree: spite has a higher Elo than a, b and c but earns less" in notes
    assert "a and b (at most 0.01 apart)" in notes


def test_a_payoff_gap_within_the_noise_is_not_stated_as_a_fact(tmp_path):
    records = [match({"often": 1, "seldom": 0})] * 30 + [match({"often": 0, "seldom": 4})] * 8
    rows, notes = rated(stored(tmp_path, records))
    assert rows["often"].elo_rank_high == 1
    assert "often has a higher Elo than seldom but may earn less" in notes


def test_close_neighbours_get_the_margin_reached_and_json_the_matches_to_settle(tmp_path):
    forty = [match({"a": 1, "b": 0})] * 24 + [match({"a": 0, "b": 1})] * 16
    _, notes = rated(few := stored(tmp_path / "few", forty))
    found = compare(read_results(few), "a", "b")
    # The textbook sample size for telling a share of 0.6 from 0.5, with a power of 80%.
    assert 40 + found.matches_to_settle == pytest.approx(194, rel=0.1)
    most = float(re.search(r"a and b \(at most ([\d.]+) apart\)", notes)[1])
    assert 0 <= most - found.margin_reached < 0.01 and "more matches" not in notes
    rows, notes = rated(stored(tmp_path / "many", forty * 5))
    assert "Too close" not in notes
    assert rows["a"].rank_high == 1


def test_one_cluster_gives_no_margin(tmp_path):
    _, notes = rated(stored(tmp_path, [match({"a": 3, "b": 1})]))
    assert "Too close to call in payoff: a and b." in notes


def test_head_to_head_counts_each_pair_that_met(tmp_path):
    records = [match({"a": 2, "b": 1, "c": 1}), match({"b": 3, "a": 0}), match({"c": 0, "d": 0})]
    duels = head_to_head(read_results([stored(tmp_path, records)]))
    found = {duel.agent + duel.opponent: (duel.wins, duel.ties, duel.losses) for duel in duels}
    assert set(found) == {"ab", "ba", "ac", "ca", "bc", "cb", "cd", "dc"}
    assert (found["ab"], found["ca"], found["bc"]) == ((1, 0, 1), (0, 0, 1), (0, 1, 0))
    assert duels[0].payoff_gap.value == (0.75 - 1.5) / 2
