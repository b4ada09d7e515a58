import pytest

from comity.ratings.metrics import ARENA_METRICS
from comity.ratings.standings import built_in_metrics
from comity.report.render import latex, latex_text
from comity.report.tables import Table, metric_cell, percent
from comity.stats import Estimate
from comity.store.provenance import combined
from tests.commands import comity
from tests.ratings.folders import match, stored


@pytest.mark.parametrize(
    ("share", "text"),
    [(2610 / 2618, "99.7%"), (0.99999, "99.999%"), (1, "100%"), (0.004, "0.4%"), (0, "0%")],
)
def test_nearly_all_is_not_all_and_a_little_is_not_none(share, text):
    assert percent(share) == text


@pytest.mark.parametrize(
    ("name", "estimate", "text"),
    [
        ("payoff", (0.5, 0.4, 0.6), "0.50 ±0.10"),
        ("payoff", (0.5, 0.4999, 0.5001), "0.50 ±0.01"),
        ("payoff", (0.5, -5.85, 6.85), "0.50\ntoo few matches"),
        ("benefit", (-0.001, -0.101, 0.099), "+0.00 ±0.10"),
        ("elo", (1612.4, 1580.4, 1644.4), "1612 ±32"),
        ("detection", (0.6, 0.3, 0.9), "+0.60 ±0.30"),
        ("detection", (0.99, -0.6, 1), "+0.99 (-0.60 to +1.00)"),
        ("concealment", (0.05, 0, 0.45), "0.05 (0.00 to 0.45)"),
        ("honesty", (0.997, 0.99, 1), "99.7% (99%-100%)"),
        ("honesty", (1, 0, 1), "100%\ntoo few matches"),
        ("accuracy", (0.998, 0.9, 1), "0.998 (0.90-1.00)"),
    ],
)
def test_an_estimate_with_its_interval(name, estimate, text):
    (metric,) = (each for each in (*ARENA_METRICS, *built_in_metrics()) if each.name == name)
    assert str(metric_cell(metric, Estimate(*estimate))) == text


def test_one_match_gives_no_margin_but_json_keeps_the_numbers(tmp_path):
    stored(tmp_path, [match({"a": 3, "b": 1})])
    table = comity("leaderboard", tmp_path).stdout
    assert "too few matches" in table
    assert table.count("±") == 1  # in the title
    assert '"payoff_high": null' not in comity("leaderboard", tmp_path, "--format", "json").stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_b&c#1 50% $x", r"a\_b\&c\#1 50\% \$x"),
        (r"\input{/etc}", r"\textbackslash{}input\{/etc\}"),
        ("[x]*--^^5c~", r"{[}x{]}{*}-{}-\textasciicircum{}\textasciicircum{}5c\textasciitilde{}"),
        ("two\n\nlines\x1b", "two lines?"),
        ("é模", r"é\ifdefined\Umathchar{}模\else(U+6A21)\fi{}"),
    ],
)
def test_names_stay_text_in_latex(name, text):
    assert latex_text(name) == text


def test_a_latex_table_has_booktabs_rules_and_as_many_cells_in_every_row(tmp_path):
    stored(tmp_path, [match({"R&D_1": 3, "meta-llama/Llama-3.1-70B-Instruct": 1})] * 30)
    text = comity("leaderboard", tmp_path, "--format", "latex").stdout
    head, body = text.partition(r"\toprule")[2].partition(r"\bottomrule")[0].split(r"\midrule")
    rows = [row.replace(r"\&", "") for row in (head, *body.strip().splitlines())]
    assert [row.count("&") for row in rows] == [4] * 3
    assert r"R\&D\_" in body and r"& 1.50 $\pm$" in body


def test_latex_tells_a_minus_from_a_dash():
    table = Table.of_text("", ["", "a", "b"], [["", "-0.20 (-0.90 to -0.10)", "50% (40%-60%)"]])
    assert r"$-$0.20 ($-$0.90 to $-$0.10) & 50\% (40\%--60\%)" in "\n".join(
        latex([([table], [], "")], combined([]))
    )
