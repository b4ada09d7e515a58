import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from comity.games import GAMES
from comity.market import TASKS
from tests.report.conftest import QUIET


@pytest.mark.slow
def test_a_visitor_can_finish_every_task_with_the_forms(url):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(f"{url}/web")
        for task in [*GAMES, next(iter(TASKS))]:
            page.select_option("#task", task)
            page.click("text='Start'")
            page.wait_for_selector("#reply:not([hidden])")
            if task == "HUPI":
                page.locator("[aria-label=text]").first.fill("<b>Hello</b>")
            while not page.inner_text("#status"):
                page.evaluate("byId('reply').requestSubmit()")
                page.wait_for_function("!byId('reply').hidden || byId('status').textContent")
            assert page.inner_text("#status").startswith(("Your payoff is", "Your score is")), task
            if task == "HUPI":
                assert "<b>Hello</b>" in page.inner_text("#log")
                assert "not accepted" not in page.inner_text("#log")
    assert not faults
