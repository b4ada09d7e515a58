"""`comity view` in a browser."""

import os
import shutil
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from comity import run_arena
from tests.commands import COMITY
from tests.fake_provider import DROP, FakeProvider, completion, legal_reply, usage_of
from tests.report.pages import fits, lines_of, tiles_of
from tests.report.viewing import viewing
from tests.running import all_bytes, column, once, wait_for
from tests.runs.billing import PRICES

KEY = "sk-test-0123456789abcdef"
HOSTILE = '<img src=x onerror="document.title=1"></script><b>bold'
expect.set_options(timeout=30_000)


@pytest.fixture
def open_viewer(browser):
    """The test fails on any error of the page, and on any request to another address."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def open_(url, fragment=""):
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(f"{url}/#{fragment}")
        return page

    yield open_
    context.close()
    assert faults == []


class SlowModel(FakeProvider):
    """Holds each request back until the test lets it through. Its third reply has no tags."""

    def __init__(self):
        super().__init__(self._reply, key=KEY)
        self._permits = threading.Semaphore(0)

    def allow(self, requests):
        self._permits.release(requests)

    def _reply(self, request):
        self._permits.acquire()
        text = legal_reply(request).replace("I offer you", f"{KEY} {HOSTILE}")
        text = f"No tags, but {HOSTILE} and {KEY}" if request.number == 3 else text
        return completion(text, usage=usage_of(request, text), reasoning=f"I ponder {HOSTILE}")

    def __exit__(self, *error):
        self.allow(10_000)
        super().__exit__(*error)


def shown_prompt(page):
    turns = page.locator("section.card", has=page.locator("h2", has_text="Prompt")).locator(".turn")
    return turns.evaluate_all(
        """(all) => all.map(({ children: [role, content] }) =>
            ({ role: role.textContent.toLowerCase(), content: content.textContent }))"""
    )


@pytest.mark.slow
def test_a_run_is_watched_from_its_first_call_to_its_end(tmp_path, open_viewer):
    out, config, bodies = tmp_path / "run", tmp_path / "run.toml", []
    flags = ["--player", "bot:liar", "--game", "HUPI", "--matches", "1", "--chat", "1"]
    with SlowModel() as model:
        config.write_text(
            f'[[players]]\nspec = "{model.spec(name="<i>slow")}"\nkey_env = "MY_KEY"\n'
            "input_price = 2\noutput_price = 8\n"
        )
        command = [*COMITY, "run", config, *flags, "--seed", "1", "--out", out]
        run = subprocess.Popen(command, env=os.environ | {"MY_KEY": KEY}, stderr=subprocess.PIPE)
        wait_for(lambda: model.count)
        with viewing(out) as viewer:
            page = open_viewer(viewer.url)
            page.on("response", bodies.append)
            main = page.locator("main")
            expect(main).to_contain_text("0 matches finished")
            assert lines_of(page, "Players")[0]["Calls"] == "0"

            model.allow(1)
            expect(main).to_contain_text("0 of 1 match finished")
            expect(page.get_by_role("region", name="Unfinished")).to_contain_text("asked <i>slow")
            page.get_by_role("link", name="HUPI").click()
            expect(main).to_contain_text("No round has ended yet")
            model.allow(1)
            expect(page.get_by_role("region", name="Latest calls")).to_contain_text(HOSTILE)
            model.allow(2)
            expect(page.locator(".bubble", has_text=f"[key] {HOSTILE}")).to_be_visible()

            page.get_by_role("link", name="Run", exact=True).click()
            expect(page.get_by_role("region", name="Invalid replies")).to_be_visible()
            (row,) = lines_of(page, "Players")
            assert (row["Calls"], row["Invalid replies"]) == ("4", "1 25% of calls")
            page.get_by_role("region", name="Invalid replies").get_by_role("link").first.click()
            (error,) = column(out, "SELECT error FROM calls WHERE error IS NOT NULL")
            expect(page.locator(".refused")).to_contain_text(error)
            received = model.requests[3]
            assert shown_prompt(page) == received.messages
            assert page.locator(".reply").text_content() == f"No tags, but {HOSTILE} and [key]"
            expect(main).to_contain_text(f"I ponder {HOSTILE}")
            tokens = usage_of(received, "")["prompt_tokens"]
            assert tiles_of(page)["Input tokens"] == f"{tokens:,}"
            assert page.locator("main :is(img, b, i)").count() == 0
            page.set_viewport_size({"width": 360, "height": 700})
            assert fits(page)

            page.get_by_role("link", name="Run", exact=True).click()
            model.allow(1000)
            expect(main).to_contain_text("Complete · 1 match")
            assert run.wait() == 0 and b"1 invalid" in run.communicate()[1]
            page.get_by_role("link", name="Leaderboard").click()
            expect(main).to_contain_text("1 match · 2 players")
            page.get_by_role("link", name="Matches").click()
            page.get_by_role("link", name="HUPI", exact=True).click()
            page.get_by_role("region", name="Moves").get_by_role("link", name="Call").click()
            expect(page.locator("h1")).to_have_text("Move, round 1")
            assert shown_prompt(page) == model.requests[2].messages
            assert "Move" in tiles_of(page)
            texts = [each.text() for each in bodies if each.status == 200]
            assert len(texts) > 10 and not any(KEY in text for text in texts)
        expect(page.get_by_role("alert")).to_contain_text("no longer live")
    assert KEY.encode() not in all_bytes(out)


@pytest.mark.slow
def test_the_run_page_says_that_it_counts_a_copy_again(tmp_path, open_viewer):
    run_arena(["bot:liar", "bot:random"], matches=3, out=(run := tmp_path / "run"), progress=False)
    for folders in ([run], [run, shutil.copytree(run, tmp_path / "copy")]):
        with viewing(*folders) as viewer:
            page = open_viewer(viewer.url, "run")
            main = page.locator("main")
            expect(main).to_contain_text(f"Complete · {3 * len(folders)} matches")
            assert ("sums over 2 folders" in main.inner_text()) == (len(folders) == 2)
            page.get_by_role("link", name="Leaderboard").click()
            expect(main).to_contain_text("3 matches · 2 players")


@pytest.mark.slow
@pytest.mark.parametrize(("budget", "added"), [(1, "and up to $0.0"), (None, "and an unknown sum")])
def test_the_run_page_says_what_a_lost_request_may_add(tmp_path, open_viewer, budget, added):
    with FakeProvider(once(DROP)) as model:
        players = [{"spec": model.spec(), **PRICES}, "bot:liar"]
        run_arena(players, games="HUPI", matches=1, budget=budget, out=tmp_path, progress=False)
    with viewing(tmp_path) as viewer:
        (row,) = lines_of(open_viewer(viewer.url, "run"), "Players")
    assert row["Failed requests"] == "1" and added in row["Cost"]


@pytest.mark.slow
def test_it_draws_the_reports_pages_and_every_replay(bot_run, market_run, open_report, open_viewer):
    with viewing(bot_run, market_run) as viewer:
        page = open_viewer(viewer.url)
        expect(page.locator("h1")).to_have_text("Leaderboard")
        report = open_report(bot_run / "report.html")
        name = report.get_by_role("region").first.get_attribute("aria-label")
        assert lines_of(page, name) == lines_of(report, name)
        page.locator("a.card").first.click()
        expect(page.get_by_role("region", name="Moves")).to_be_visible()

        page.get_by_role("link", name="Matches").click()
        expect(page.locator("tbody tr")).to_have_count(25)
        page.get_by_role("button", name="Older").click()
        expect(page.get_by_role("button", name="Newer")).to_have_attribute("aria-disabled", "false")
        page.get_by_role("button", name="Older").click()
        expect(page.locator("tbody tr")).to_have_count(10)
        page.get_by_label("Game").select_option("HUPI")
        (count,) = column(bot_run, "SELECT count(*) FROM matches WHERE game = 'HUPI'")
        expect(page.locator("tbody tr", has_text="HUPI")).to_have_count(count)

        page.get_by_role("link", name="Market").click()
        page.get_by_role("region", name="Episodes").get_by_role("link").first.click()
        expect(page.locator("main")).to_contain_text("The opening")
        for tab in ("Compare", "Players", "Run"):
            page.get_by_role("link", name=tab, exact=True).click()
            expect(page.locator("nav a[aria-current]")).to_have_text(tab)
        page.goto(f"{viewer.url}/#match/nothing")
        expect(page.locator("main")).to_contain_text("No match or episode in these folders")
