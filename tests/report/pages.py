"""Makes small run folders, and reads what a report holds or shows."""

import json
import re
from urllib.parse import quote

from comity.match import MatchSpec, Reply
from comity.report.page import write_report
from comity.store.folder import writing
from comity.store.records import StoredMatch, add_match
from tests.match.driving import play


def folder_of(path, **records):
    with writing(path) as folder, folder.db:
        for match_id, record in records.items():
            add_match(folder, StoredMatch(match_id, record))
    return path


def report_of(path, **records):
    return write_report(folder_of(path, **records))


def commons(takes, pledged=5, words="Let us be modest.", thought="{me} thinks.", seed=0):
    """Each seat pledges the same amount, takes its own, and expects the pledges to hold."""

    def player(request):
        view = request.view
        return Reply(
            text=words,
            pledge={"Amount": pledged},
            predictions={name: {"Amount": pledged} for name in view.opponents},
            action={"Amount": takes[view.players.index(view.me)]},
            reasoning=thought.replace("{me}", view.me),
        )

    return play(MatchSpec("TragedyOfCommons", len(takes), seed, chat=1), player).record


def embedded(report):
    """Each block of data, by its id."""
    blocks = re.findall(
        r'<script type="application/json" id="(.*?)">(.*?)</script>', report.read_text("utf-8")
    )
    return {name: json.loads(text) for name, text in blocks}


def go(page, fragment):
    """Follow a link within the page, and wait until it has been drawn."""
    page.evaluate(
        """(fragment) => new Promise((drawn) => {
            if (location.hash === `#${fragment}`) drawn();
            addEventListener("hashchange", () => drawn(), { once: true });
            location.hash = fragment;
        })""",
        fragment,
    )


def column(page, table, heading):
    """The first line of each cell under a heading."""
    return page.get_by_role("region", name=table, exact=True).evaluate(
        """(region, heading) => {
            const [head, ...rows] = region.querySelector("table").rows;
            const at = [...head.cells].findIndex((cell) => cell.textContent === heading);
            const lead = (cell) => cell.querySelector("a, strong, bdi") ?? cell;
            return rows.map((row) => lead(row.cells[at]).textContent);
        }""",
        heading,
    )


def shown(page):
    return page.locator("main").text_content()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def lines_of(page, table):
    """Each row's cells by heading. Blocks of text are joined by a space, and dashes are plain."""
    rows = page.get_by_role("region", name=table, exact=True).evaluate(
        """(region) => {
            const [head, ...rows] = region.querySelector("table").rows;
            const entry = (cell) => [head.cells[cell.cellIndex].textContent, cell.innerText];
            return rows.map((row) => [...row.cells].map(entry));
        }"""
    )
    return [{heading: _one_line(text) for heading, text in row} for row in rows]


def tiles_of(page):
    """Each tile's text by its label."""
    tiles = page.locator("dt").evaluate_all(
        "(all) => all.map((label) => [label.textContent, label.nextSibling.innerText])"
    )
    return {label: _one_line(text) for label, text in tiles}


def _one_line(text):
    return " ".join(text.split()).replace("\u2212", "-").replace("\u2013", "-")


def profile(name):
    return f"player/{quote(name, safe='')}"
