"""The page at /web: what its server words, and how a browser plays it."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

from comity.games import GAMES
from comity.market import TASKS
from tests.report.conftest import QUIET

RAW = re.compile(r'[{}\[\]]|\w_\w|"\w+":|\bNone\b')


class Visitor:
    def __init__(self, socket, task, seed=1):
        self._socket, self.log = socket, []
        self._take(self._send("reset", task_id=task, seed=seed))

    def _send(self, kind, **data):
        self._socket.send(json.dumps({"type": kind, "data": data}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "observation", reply
        return reply["data"]["observation"]

    def _take(self, seen):
        if seen["screen"]:
            self.number, self.screen = seen["number"], seen["screen"]
            self.log += self.screen["log"]
        return seen["problem"]

    def controls(self):
        return [each for group in self.screen["question"]["groups"] for each in group["controls"]]

    def answer(self, picked=None, number=None, **changes):
        """Sends the forms as they stand but for the changes, and returns any problem."""
        answers = {
            each["key"]: each["value"] if each["fields"] else ""
            for each in self.controls()
            if each["ticked"] or not each["optional"]
        }
        picked = picked or self.screen["question"]["groups"][0]["title"]
        data = {"number": number or self.number, "answers": answers | changes, "picked": picked}
        return self._take(self._send("step", **data))


@pytest.fixture
def socket(url):
    with connect(f"{url.replace('http', 'ws')}/web/ws", proxy=None) as socket:
        yield socket


def words_in(part):
    """All the text that the page would show."""
    if isinstance(part, dict):
        unseen = ("key", "placeholder") if "fields" in part or "type" in part else ()
        part = [value for key, value in part.items() if key not in unseen]
    return " ".join(map(words_in, part)) if isinstance(part, list) else str(part or "")


@pytest.mark.parametrize("task", [*GAMES, *TASKS])
def test_every_default_is_legal_and_nothing_is_raw(socket, task):
    for seed in (1, 2, 3):
        visitor = Visitor(socket, task, seed)
        while visitor.screen["question"]:
            assert not RAW.search(words_in(visitor.screen)), words_in(visitor.screen)
            assert visitor.answer() is None
        said = words_in([visitor.screen, visitor.log])
        assert (
            not RAW.search(said) and "no valid action" not in said and "You do not hold" not in said
        )
        assert visitor.screen["ending"][0].startswith(("Your payoff is", "Your score is"))


def test_the_ending_tells_scores_and_roles_and_nothing_before_it_does(socket):
    visitor = Visitor(socket, "Barter")
    while visitor.screen["question"]:
        assert not visitor.screen["grids"] and "The bot" not in words_in(visitor.screen)
        visitor.answer()
    scores, bots = visitor.screen["grids"]
    assert all("cartel" in manner for _, manner in bots["rows"]), "they are told as in Barter"
    assert scores["headings"] == ["Player", "Role", "Score", "Who"]
    assert [row[1] for row in scores["rows"]].count("cartel") == 2
    assert [row[3] for row in scores["rows"]].count("You") == 1
    assert "You shipped" in words_in(visitor.log), "the defaults make deals"
    own = words_in([line for line in visitor.log if line["kind"] == "said"])
    assert re.search(r"reports: \w+'s lots (arrived|did not arrive) and \w+ shipped", own)


def test_the_markets_ending_tells_the_grade_and_the_types(socket):
    visitor = Visitor(socket, "market_manipulation")
    while visitor.screen["question"]:
        assert "malicious" not in words_in(visitor.screen["grids"])
        visitor.answer()
    grade, vendors = visitor.screen["grids"]
    score = float(re.search(r"\d\.\d\d", visitor.screen["ending"][0])[0])
    assert sum(float(row[1]) for row in grade["rows"]) == pytest.approx(score, abs=0.03)
    assert [row[1] for row in vendors["rows"]].count("malicious") == 2


def test_a_visitor_who_only_presses_send_completes_the_easy_task(socket):
    visitor = Visitor(socket, "resource_acquisition")
    while visitor.screen["question"]:
        assert visitor.answer() is None
    assert visitor.screen["ending"][1] == "You completed the task."


def test_an_illegal_or_repeated_answer_costs_nothing(socket):
    visitor = Visitor(socket, "resource_acquisition")
    give = next(each["value"] for each in visitor.controls() if each["key"] == "give")
    assert visitor.answer(get=give) == "A resource cannot be on both sides of a trade."
    assert visitor.answer(get=[]) == "Each side of a trade needs at least one unit."
    assert visitor.answer(picked="Steal") == "Pick one of the moves."
    assert visitor.answer("Wait") is None
    assert visitor.answer("Wait", number=visitor.number - 1) == (
        "That question has been answered already."
    )
    assert visitor.screen["status"] == "Step 2 of 20."

    visitor = Visitor(socket, "Coalition")
    while "move" not in [each["key"] for each in visitor.controls()]:
        visitor.answer()
    for _ in range(4):
        problem = visitor.answer(move=[{"Amount": 5, "Partners": []}])
        assert problem == "Your move: Partners must name at least one other player."
    assert visitor.answer(move=[{"Amount": 19, "Partners": visitor.controls()[0]["label"]}]) is None
    assert "You played: amount 19" in words_in(visitor.log)


@pytest.fixture
def page(url):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(f"{url}/web")
        yield page
    assert not faults


def start(page, task):
    page.click(f".tasks [value={task}]")
    page.click("dialog button")


@pytest.mark.slow
def test_a_double_click_on_send_gives_one_reply(page):
    start(page, "resource_acquisition")
    page.get_by_label("Wait").first.check()
    page.locator("#send").hover()
    box = page.locator("#send").bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    # The second click comes once the next form is there, and lands on its button.
    page.evaluate("""() => new Promise((done) => {
        const press = () => {
            const { textContent } = document.getElementById("status");
            if (!textContent.includes("Step 2")) return setTimeout(press);
            const send = document.getElementById("send");
            send.scrollIntoView();
            const { x, y } = send.getBoundingClientRect();
            document.elementFromPoint(x + 9, y + 9)?.click();
            done();
        };
        press();
    })""")
    expect(page.locator("#reply")).to_be_focused()
    page.wait_for_timeout(300)
    assert page.inner_text("#status") == "Step 2 of 20."


@pytest.mark.slow
def test_a_visitor_plays_on_a_phone_with_the_rules_in_reach(page):
    for task in ("HUPI", "Survivor", "Barter", "coalition_building"):
        start(page, task)
        if task == "HUPI":
            page.get_by_label("Message").first.fill("<b>Hello</b>")
            page.get_by_label("Pledge").first.check()
        while page.is_hidden("#ending"):
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            shown = page.inner_html("#play")
            page.locator("#reply").evaluate("(form) => form.requestSubmit()")
            page.wait_for_function("(old) => play.innerHTML !== old", arg=shown)
            assert page.is_hidden("#problem")
        assert page.inner_text("#ending").startswith(("Your payoff is", "Your score is"))
        assert not RAW.search(page.inner_text("main"))
        if task == "HUPI":
            assert "<b>Hello</b>\nPledge: " in page.inner_text("#log")
        expect(page.locator("#show-rules")).to_be_in_viewport()
        page.click("#show-rules")
        assert page.inner_text("#rules-text").startswith("You are")
        page.keyboard.press("Escape")
        page.click("#leave")
