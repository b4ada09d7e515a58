import os
import re
import runpy
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from comity.serve.sockets import listen
from comity.store.agentbeats import read_results_file

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "agentbeats"


def test_the_example_scenario_gives_a_results_file(tmp_path, monkeypatch, capsys):
    text = (
        (EXAMPLE / "scenario.toml").read_text().replace("max_runs = 10", "max_runs = 2\nchat = 0")
    )
    with ExitStack() as held:
        free = {
            port: str(held.enter_context(listen("127.0.0.1", 0)).getsockname()[1])
            for port in set(re.findall(r"--port (\d+)", text))
        }
    scenario, results = tmp_path / "scenario.toml", tmp_path / "results.json"
    scenario.write_text(re.sub("|".join(free), lambda port: free[port[0]], text))
    script = str(EXAMPLE / "run_scenario.py")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, str(scenario), str(results)])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(script, run_name="__main__")
    assert not stop.value.code
    assert capsys.readouterr().err.splitlines()[-1] == "Finished 2 of 2 matches."
    matches = read_results_file(results).matches
    assert ["strategist" in match.record.agents for match in matches] == [True, True]
