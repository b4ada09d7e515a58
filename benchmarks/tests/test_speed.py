"""The speed benchmark leaves nothing out and hides no miss. No test here looks at a time."""

import ast
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import comity
from benchmarks.speed import workloads
from benchmarks.speed.__main__ import CHECKS, chosen
from benchmarks.speed.commands import COMMANDS, TINY
from benchmarks.speed.harness import NOW, THEN, Bench
from benchmarks.speed.table import NotDone, Row, print_table
from comity import rl
from tests import commands


def listed(*group):
    shown = commands.comity(*group, "--help").stdout.partition("Commands:")[2]
    return set(re.findall(r"^  (\S+)", shown, re.MULTILINE))


def test_every_command_has_a_row():
    names = {f"tiny/{name}" for name in listed() - {"serve"}}
    names |= {f"serve/{name}" for name in listed("serve")}
    assert {"tiny/run", "serve/env"} < names <= CHECKS.keys()
    # Staging a Space has no input that could be large.
    large = {f"large/{name}" for name in listed() - {"serve", "stage-space"}}
    assert large <= CHECKS.keys()


def test_every_public_function_has_a_row():
    manual = "".join(page.read_text("utf-8") for page in commands.ROOT.glob("docs/**/*.md"))
    documented = re.findall(r"^\| `(comity\.[\w.]+)`", manual, re.MULTILINE)
    exported = [f"{each.__name__}.{name}" for each in (comity, rl) for name in each.__all__]
    exported += [f"comity.rl.grpo.{name}" for name in ("episode_reward", "check_template")]
    public = {
        name.rpartition(".")[2]
        for name in (*documented, *exported)
        if inspect.isfunction(pkgutil.resolve_name(name))
    }
    classes = {"Match", "Market", "Rollout", "ComityEnv"}
    called = {
        ast.unparse(node.func).rpartition(".")[2]
        for function in ast.parse(Path(workloads.__file__).read_text("utf-8")).body
        if f"python/{getattr(function, 'name', '')}" in CHECKS
        for node in ast.walk(function)
        if isinstance(node, ast.Call)
    }
    assert {"run_exam", "read_results", "text_env"} < public
    assert (public | classes) - called == set()


def test_a_miss_an_error_and_an_empty_check_are_all_marked(capsys):
    def raises(_):
        yield Row("first", 1, 2, 1)
        raise NotDone("it stopped")

    checks = {
        "fast": lambda _: [Row("time", 1, 2, 0.5), Row("rate", 2, 2, 1, at_least=True)],
        "slow": lambda _: [Row("time", 1.1, 2, 0.5), Row("time", 1, 2, 0.5)],
        "rare": lambda _: [Row("rate", 1.9, 2, 1, at_least=True)],
        "nan": lambda _: [Row("time", float("nan"), 2, 1)],
        "raises": raises,
        "empty": lambda _: [],
    }
    assert print_table(checks, None) == ["slow", "rare", "nan", "raises", "empty"]
    lines = capsys.readouterr().out.splitlines()
    assert {line.count("|") for line in lines} == {7}
    assert [sum(mark in line for line in lines) for mark in ("missed**", "failed**")] == [3, 2]


def test_rows_are_chosen_by_name_and_a_wrong_name_is_refused():
    assert list(chosen(["verify", "calls/a2a"])) == ["tiny/verify", "large/verify", "calls/a2a"]
    assert chosen([]) == CHECKS
    with pytest.raises(SystemExit, match="No row is called verfy"):
        chosen(["verify", "verfy"])


@pytest.mark.slow
def test_each_command_does_its_work_and_one_that_fails_has_no_time(tmp_path):
    bench = Bench(tmp_path, quick=True)
    assert "influence" not in bench.comity("--help", side=THEN).stdout
    assert all(command.measure(bench, NOW, TINY) > 0 for command in COMMANDS.values())
    with pytest.raises(NotDone, match="exited 2"):
        bench.comity("leaderboard", "nowhere")
