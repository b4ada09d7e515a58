"""Runs the manual's examples and checks what they print. `py` and `console` blocks are not run.

A `text` block right after an example is what it prints, where a line of `...` stands for any lines.
`openai:` players reach a scripted endpoint on loopback, except in an example with a dry run, which
has no key and so shows list prices.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import comity
from comity import authoring
from comity.sql_tables import all_tables
from tests.fake_provider import FakeProvider, completion, legal_reply, usage_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)

# For each example whose page shows no output, in the page's order: how some of its lines begin.
UNSHOWN = {
    "docs/guides/add-a-game.md": [["1 stubborn [bot] 0.33", "agent trust"]],
    "docs/guides/connect-a-model.md": [["2 matches, ranked by payoff.", "gpt-6-luna 21 0"]],
    "docs/guides/enter-an-agent.md": [
        ["4 matches, ranked by payoff.", "Planner"],  # the seed is secret, so the scores vary
        ["20 matches, ranked by payoff."],
    ],
    "docs/guides/inspect-a-run.md": [
        ["2 matches, ranked by payoff."],
        ["match_id game seat agent name score"],
        ["## Message 1: system", "Predict what", "## Reply", "## What was played"],
        ["call_id agent error text"],
    ],
    "docs/guides/rank-models.md": [["60 matches, ranked by payoff.", "gpt-6.2-sol"]],
    "docs/guides/share-results.md": [
        ["1-2 cooperator [bot] 0.93"],
        ["three-bots.html"],
        ["tables/messages.parquet"],
    ],
    "docs/guides/train.md": [["play.jsonl", "Conversations written:"]],
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """Each one's language, its code, and the output that the page shows after it, if any."""
    return EXAMPLE.findall(page.read_text())


def printed_by(language, code, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    program = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
    result = subprocess.run(
        [*program, "-c", code],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
        input="",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def is_quoted_from(shown, printed):
    parts = re.split(r"^\.\.\.\n", shown, flags=re.M)
    pattern = "^" + r"(?:.*\n)*?".join(map(re.escape, parts))
    return re.search(pattern, re.sub(r" +$", "", printed, flags=re.M), re.M) is not None


def reply_with_its_cost(request):
    """A gateway has no list prices, so a budget needs this one to report costs."""
    text = legal_reply(request)
    usage = usage_of(request, text)
    return completion(text, usage=usage | {"cost": usage["total_tokens"] * 1e-7})


@pytest.fixture
def gateway(monkeypatch):
    """The variables that lead to a scripted endpoint. No other key or address is left set."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")):
            monkeypatch.delenv(name)
    with FakeProvider(reply_with_its_cost, keep=False) as provider:
        yield {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "sk-of-the-manual"}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, id=name_of(page), marks=[pytest.mark.slow] * ("```sh" in page.read_text())
        )
        for page in PAGES
        if examples(page)
    ],
)
def test_a_pages_examples_print_what_they_should(page, tmp_path, gateway):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    unshown = list(UNSHOWN.get(name_of(page), []))
    assert len(unshown) == sum(not shown for _, _, shown in examples(page))
    for language, code, shown in examples(page):
        printed = printed_by(language, code, tmp_path, **({} if "--dry-run" in code else gateway))
        if shown:
            assert is_quoted_from(shown, printed), f"{shown}\nis not in\n{printed}"
            continue
        lines = [" ".join(line.split()) + " " for line in printed.splitlines()]
        for start in unshown.pop(0):
            assert any(line.startswith(f"{start} ") for line in lines), f"{start}\n{printed}"


def test_the_readme_quotes_the_dry_run_of_its_first_example(tmp_path):
    readme = (ROOT / "README.md").read_text()
    example = re.search(r"^MODELS=.*\n.*--dry-run\n", readme, re.MULTILINE)[0]
    prose = " ".join(readme.split())
    quoted = re.search(r"estimates (\S+) calls and (\S+) for .*? or (\S+) if", prose).groups()
    printed = " ".join(printed_by("sh", example, tmp_path).split())
    assert re.search(r"about (\S+) calls, .*? about (\S+), or (\S+) if", printed).groups() == quoted


def test_no_two_pages_play_into_one_folder():
    """A reader who follows both would have the second run refused."""
    outs = [set(re.findall(r"""(?:--out |out=")([\w/.-]+)""", page.read_text())) for page in PAGES]
    assert sum(map(len, outs)) == len(set().union(*outs))


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text()))
    assert set(map(name_of, PAGES[1:])) - linked == set()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_listed_api_is_the_public_api():
    listed = set(
        re.findall(r"^\| `(comity[\w.]+)", (ROOT / "docs/reference/python.md").read_text(), re.M)
    )
    assert {f"comity.{name}" for name in comity.__all__} <= listed
    for dotted in listed:
        module, _, name = dotted.rpartition(".")
        assert hasattr(import_module(module), name), dotted
    page = (ROOT / "docs/reference/game-api.md").read_text()
    assert [name for name in authoring.__all__ if f"`{name}" not in page] == []


def test_every_sql_column_is_documented():
    page = (ROOT / "docs/reference/data.md").read_text()
    lines = page.partition("## Provenance")[0].splitlines()
    for name, table in all_tables().items():
        (line,) = [line for line in lines if line.startswith(f"| `{name}` |")]
        assert set(table.columns) <= set(re.findall(r"`(\w+)`", line)), name
