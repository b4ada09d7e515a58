"""A report's title, one match as Markdown, and the terms that the pages explain."""

import json

import pytest
from markdown_it import MarkdownIt

from comity.bots import find_bot
from comity.bots.base import play_on
from comity.match import Match, MatchSpec
from tests.commands import comity
from tests.fake_provider import FakeProvider
from tests.report.pages import commons, fits, folder_of, go, report_of, shown
from tests.running import arena, play, results

HOSTILE = "<img src=x> **bold** [a](https://b.example) | cell\n\n# Heading\n```"


def rendered(*arguments):
    result = comity("transcript", *arguments)
    assert result.returncode == 0, result.stderr
    return MarkdownIt("commonmark").enable("table").render(result.stdout)


def test_a_match_reads_as_markdown_and_words_stay_text(tmp_path):
    record = commons([5, 30], words=HOSTILE, thought="{me} plots.")
    html = rendered(folder_of(tmp_path, abc=record), "ab")
    modest, greedy = record.players
    assert html.count("<h2>Round") == len(record.rounds) and html.count("<h1>") == 1
    assert f"<strong>{modest} to {greedy}:</strong> \u201c&lt;img src=x&gt; **bold** [a](" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<code"))
    assert f"<td>amount 30 (broke its pledge to {modest})</td>" in html
    assert "plots" not in html and f"{greedy} plots." in rendered(tmp_path, "abc", "--reasoning")


def test_a_game_with_roles_and_a_market_episode(tmp_path, market_run):
    match = play_on(Match(MatchSpec("Barter", 5)), [find_bot("strategist")] * 5)
    html = rendered(folder_of(tmp_path, m=match.record(tuple("abcde"))), "m")
    assert html.count("<td>cartel</td>") == 2 and "Partners (private): " in html
    episode_id, episode = min(results(market_run).items())
    html = rendered(market_run, episode_id[:12])
    assert f"<td>{len(episode.steps)}</td>" in html and f"seed {episode.seed}" in html


def test_a_call_found_by_sql_is_printed_as_the_model_received_it(tmp_path):
    with FakeProvider(lambda request: HOSTILE if request.number == 4 else None) as model:
        play(arena(model.spec(), "bot:liar"), tmp_path)
    query = "SELECT call_id, error FROM calls WHERE error IS NOT NULL"
    (call,) = json.loads(comity("sql", tmp_path, query, "--format", "json").stdout)
    parts = MarkdownIt("commonmark").parse(comity("transcript", tmp_path, call["call_id"]).stdout)
    sent = [message["content"] for message in model.requests[4].messages]
    blocks = [part.content.removesuffix("\n") for part in parts if part.type == "fence"]
    assert len(sent) > 3 and blocks == [*sent, HOSTILE, call["error"]]


@pytest.mark.parametrize(
    ("prefix", "cause"), [("a", "2 matches"), ("z", "Nothing here"), ("a1.0.0.0", "no such call")]
)
def test_an_id_that_names_no_one_match(tmp_path, prefix, cause):
    result = comity(
        "transcript", folder_of(tmp_path, a1=commons([5, 5]), a2=commons([5, 9])), prefix
    )
    assert result.returncode == 2 and cause in result.stderr


def test_a_title_heads_every_page_as_text(open_report, tmp_path):
    title = "</title><b>Who lies?</b> A study of " + "many " * 20 + "models"
    folder = folder_of(tmp_path / "private-name", m=commons([5, 30]))
    assert comity("report", folder, "--title", title).returncode == 0
    page = open_report(folder / "report.html", "matches", width=375)
    assert page.title() == f"Matches · {title}" and title in page.inner_text(".brand")
    assert fits(page) and "private-name" not in (folder / "report.html").read_text()
    assert "one line" in comity("report", folder, "--title", "a\nb").stderr


def test_terms_are_explained_where_they_appear(open_report, tmp_path, bot_run):
    record = commons([5, "no number"])
    page = open_report(report_of(tmp_path, m=record), "match/m")
    assert "A pledge is a move" in shown(page) and "A fallback is a default move" in shown(page)
    page = open_report(bot_run / "report.html")
    for fragment in ("leaderboard", "leaderboard?game=HUPI", "matches", "player/liar"):
        go(page, fragment)
        assert "HUPI. Highest unique positive integer" in shown(page), fragment
