"""Reads metrics from the command line, to set them beside those on the page."""

import json
import re

from tests.commands import comity


def plain(text):
    """Without white space, the page's dashes and the terminal's brackets."""
    return re.sub(r"[\s()]", "", text).replace("\u2212", "-").replace("\u2013", "-")


def printed_tables(*args):
    """`comity leaderboard --all`: its notes, and by title each player's cells by heading."""
    tables, notes = {}, []
    text = comity("leaderboard", *args, "--all", "--format", "markdown").stdout
    for line in text.partition("## Provenance")[0].replace("\\", "").splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("**"):
            title = line.strip("*").partition(". ")[0]
            table = tables.setdefault(re.sub(r"^(Group \d: )?\d+ match.*", "Standings", title), {})
        elif line.startswith("- "):
            notes.append(line[2:])
        elif "agent" in cells:
            headings = cells
        elif cells and not cells[0].startswith("---"):
            row = dict(zip(headings, map(plain, cells), strict=True))
            table[re.split(r" [(\[*]", cells[headings.index("agent")])[0]] = row
    return tables, notes


def sql(folder, query):
    done = comity("sql", folder, query, "--format", "json")
    assert done.returncode == 0, done.stderr
    return [tuple(row.values()) for row in json.loads(done.stdout)]


def reads_as(text, value, low=None, high=None):
    """Whether the text is this figure to its last digit, with its interval if it gives one."""
    if value is None:
        return text in ("-", "unknown")
    number = r"([-+]?\$?[\d,]+(?:\.\d+)?%?)"
    shown, margin, first, last, too_few = re.fullmatch(
        rf"{number}(?:\s*±{number}|\s+{number}(?:-| to ){number}|\s*(too few \w+))?", text
    ).groups()
    if margin:
        return all(map(_rounds_to, (shown, margin, margin), (value, high - value, value - low)))
    if first:
        return all(map(_rounds_to, (shown, first, last), (value, low, high)))
    return _rounds_to(shown, value) and (low is None or bool(too_few))


def _rounds_to(text, value):
    digits = text.strip("+$%").replace(",", "")
    half = 0.5001 * 10 ** -len(digits.partition(".")[2])
    return abs(float(digits) - value * (100 if text.endswith("%") else 1)) <= half
