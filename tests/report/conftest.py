import os
import shutil
from unittest.mock import patch

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.report.contest import play_contest

BOTS = players("bot:liar", "bot:cooperator", "bot:strategist", "bot:random")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Playwright holds this thread's event loop while it runs, so it must end with the module, and
# whatever plays matches must come before it.
@pytest.fixture(scope="module")
def browser(bot_run, market_run, model_run):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_report(browser):
    """Opens a file from disk. The test fails on any console message, error or other request."""
    contexts, faults = [], []

    def open_(path, fragment="", width=1280, scheme="light"):
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=size, color_scheme=scheme, offline=True))
        page, address = contexts[-1].new_page(), path.as_uri()
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(f"{address}#{fragment}")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []


def made(tmp_path_factory, *args):
    folder = tmp_path_factory.mktemp("run")
    done = comity(*args, "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="session")
def bot_run(tmp_path_factory):
    return made(tmp_path_factory, "run", *BOTS, "--max-size", "3", "--matches", "60", "--chat", "1")


@pytest.fixture(scope="session")
def market_run(tmp_path_factory):
    bots = players("bot:gullible", "bot:oracle")
    return made(tmp_path_factory, "market", *bots, "--episodes", "2")


@pytest.fixture(scope="session")
def model_run(tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "run.toml"
    prices = {"priced": "input_price = 2\noutput_price = 8", "dark": ""}
    with FakeProvider(key="sk-private") as provider, patch.dict(os.environ, MY_KEY="sk-private"):
        config.write_text(
            "".join(
                f'[[players]]\nspec = "{provider.spec(name)}"\nkey_env = "MY_KEY"\n{price}\n'
                for name, price in prices.items()
            )
        )
        flags = ["--game", "HUPI", "--max-size", "2", "--chat", "0"]
        return made(tmp_path_factory, "run", config, *players("bot:random"), *flags)


@pytest.fixture(scope="session")
def contest(tmp_path_factory):
    return play_contest(tmp_path_factory.mktemp("contest"))
