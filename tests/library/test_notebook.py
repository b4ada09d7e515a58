import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples/tournament.ipynb"


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_real_kernel(tmp_path, monkeypatch):
    # The kernel is started as `python`, which must be this one.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    _, run, board, by_game, figure, report = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )
    progress, table = (output.data["text/html"] for output in run)
    assert "<progress" in progress
    assert "60/60 matches" in progress
    assert "<td" in table
    assert "Turncoat" in table
    assert "payoff_low" in board[0].data["text/html"]
    assert "TragedyOfCommons" in by_game[0].data["text/html"]
    assert "image/png" in figure[0].data
    assert Path(report[0].text.strip()).is_file()
