from xml.etree import ElementTree

import pytest

from tests.commands import comity
from tests.ratings.folders import match, stored

NAMES = ["$x^2$ <b>&", "_under", "模型"]


@pytest.fixture
def folder(tmp_path):
    tables = [{NAMES[n % 3]: n % 4, NAMES[n % 3 - 1]: n % 3 // 2} for n in range(60)]
    return stored(tmp_path / "run", [match(scores) for scores in tables])


@pytest.mark.slow
def test_svg_files_show_the_names_and_figures_of_the_table(folder):
    result = comity("figures", folder)
    files = [folder / "figures" / f"{name}.svg" for name in ("ranking", "games", "head-to-head")]
    files.append(folder / "figures" / "payoff-and-benefit.svg")
    assert (result.stdout.splitlines(), result.stderr) == (list(map(str, files)), "")
    texts = [" ".join(ElementTree.parse(file).getroot().itertext()) for file in files]
    assert all(text.count(name) for text in texts for name in NAMES)
    assert "HUPI v1" in texts[0]
    table = comity("leaderboard", folder, "--format", "markdown").stdout
    cells = [line.split(" | ")[2:4] for line in table.splitlines() if line[2:3].isdigit()]
    assert [cell in texts[0] for row in cells[-3:] for cell in row] == [True] * 6


@pytest.mark.slow
def test_a_pdf_says_when_its_font_lacks_a_name(folder, tmp_path):
    result = comity("figures", folder, "--format", "pdf", "--out", tmp_path / "paper")
    assert (tmp_path / "paper" / "ranking.pdf").read_bytes().startswith(b"%PDF")
    assert "font lacks" in result.stderr


def test_with_nothing_to_draw_nothing_is_written(tmp_path):
    result = comity("figures", stored(tmp_path, []))
    assert (result.returncode, (tmp_path / "figures").exists()) == (2, False)
