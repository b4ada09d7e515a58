"""The server as operators start it, and the files that describe it."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.commands import comity
from tests.fake_provider import FakeProvider
from tests.servers import serving_command

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]


def test_the_command_reads_its_config_flags_and_token(tmp_path):
    config = tmp_path / "server.toml"
    config.write_text('max-sessions = 9\n[players.house]\nspec = "bot:liar"\n', "utf-16")
    flags = ("--max-sessions", 1, "--player", "guest=bot:random")
    with (
        serving_command("env", config, *flags, env={"COMITY_TOKEN": "sesame"}) as url,
        httpx.Client(base_url=url, timeout=60) as http,
    ):
        assert url.startswith("http://127.0.0.1:")
        assert http.get("/games").status_code == 401
        http.headers["Authorization"] = "Bearer sesame"
        assert http.get("/games").json()[0]["opponents"][-2:] == ["house", "guest"]
        resets = [http.post("/reset", headers={"X-Session-Id": name}) for name in "ab"]
        assert [reply.status_code for reply in resets] == [200, 503]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-sessions", 0], "max_sessions"),
        (["--idle-seconds", "nan"], "idle_seconds"),
        (["--player", "house=bot:oracle"], "no bot 'oracle'"),
        (["--player", "liar=bot:random"], "Two players"),
        (["--port", 70000], "65535"),
    ],
)
def test_bad_flags_are_refused_before_it_starts(flags, cause):
    result = comity("serve", "env", *flags)
    assert result.returncode == 2
    assert cause in result.stderr


def test_openenv_validates_the_folder_and_the_server(url, tmp_path):
    from openenv.cli.__main__ import app
    from typer.testing import CliRunner

    # A copy, since the check reads every file and stray links in a checkout would fail it.
    (tmp_path / "openenv.yaml").write_bytes((ROOT / "openenv.yaml").read_bytes())
    for target in ([str(tmp_path), "--level", "static", "--skip-build"], ["--url", url]):
        result = CliRunner().invoke(app, ["validate", *target])
        assert result.exit_code == 0, result.output
        assert "Verdict: PASS" in result.output


@pytest.mark.parametrize(
    ("server", "given", "passed"),
    [
        ("", "", "env --host 0.0.0.0"),
        ("env", "purple --port 1", "purple --host 0.0.0.0 --port 1"),
        ("green", "--port 1 --card-url U", "green --host 0.0.0.0 --open --port 1 --card-url U"),
    ],
)
def test_the_entry_point_chooses_a_server_and_passes_flags_on(tmp_path, server, given, passed):
    (tmp_path / "comity").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "comity").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "COMITY_SERVER": server}
    command = ["sh", ROOT / "docker-entrypoint.sh", *given.split()]
    assert subprocess.check_output(command, env=env, text=True) == f"serve {passed}\n"


def test_the_manuals_client_prints_its_payoff(url, capsys):
    page = (ROOT / "docs/guides/serve-an-environment.md").read_text()
    code, shown = re.search(r"```py\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code.replace("http://127.0.0.1:7860", url), {})
    assert capsys.readouterr().out == shown


def test_the_example_writes_groups_that_share_a_prompt(url, monkeypatch, capsys):
    def taking_turns(request):
        take = [{"Amount": len(provider.requests) % 7}]
        return json.dumps({"prediction": take, "decision": take})

    with FakeProvider(taking_turns) as provider:
        flags = ["--env", url, "--model", "m", "--base-url", provider.url, "--group-size", "2"]
        example = str(ROOT / "examples" / "grouped_rollouts.py")
        settings = json.dumps({"chat": 0, "opponents": ["cooperator"]})
        monkeypatch.setattr(sys, "argv", [example, *flags, "--settings", settings])
        # In this process, since a new one takes seconds to import OpenEnv.
        runpy.run_path(example, run_name="__main__")
    printed = capsys.readouterr()
    rows = [json.loads(line) for line in printed.out.splitlines()]
    assert f"Group 0: rewards {rows[0]['reward']:.3f}, {rows[1]['reward']:.3f}\n" in printed.err
    assert [row["group"] for row in rows] == [0, 0, 1, 1]
    assert rows[0]["prompt"] == rows[1]["prompt"] != rows[2]["prompt"]
    assert rows[-1]["prompt"] + rows[-1]["completion"][:-1] == provider.requests[-1].messages
    worse, better = sorted(rows[:2], key=lambda row: row["reward"])
    assert 0 < better["advantage"] == pytest.approx(-worse["advantage"])
