"""Text for people: sums of money, and words from users and models that must stay text."""

import re
import unicodedata
from collections.abc import Sequence

_SURROGATES = re.compile("[\ud800-\udfff]")
# Escapes, other control codes, and the marks that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@")
_MOST_NAMED = 6


def storable(text: str, limit: int | None = None) -> str:
    """Cut to `limit` characters, without the lone surrogates that UTF-8 cannot hold."""
    text = text[:limit]
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """Safe to write to a terminal. Wrap it in `rich.text.Text` so that markup stays text too."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def is_one_line(text: str) -> bool:
    """Something to see, and no control code. A no-break space or a joined emoji may be in it."""
    is_plain = printable(text) == text and "\t" not in text and text.splitlines() == [text]
    return is_plain and any(each.isprintable() for each in text)


def folded(name: str) -> str:
    """Equal for two spellings that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def csv_cell(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def listed(items: Sequence[str], separator: str = ", ") -> str:
    """Such as `a, b and c`. A long list ends in a count of the rest."""
    if len(items) > _MOST_NAMED:
        items = [*items[: _MOST_NAMED - 1], f"{len(items) - _MOST_NAMED + 1} more"]
    if len(items) == 1:
        return items[0]
    last = " and " if separator == ", " else separator
    return f"{separator.join(items[:-1])}{last}{items[-1]}"


def excerpt(value: object, limit: int = 60) -> str:
    """A short quotation of a value, for an error message."""
    try:
        text = repr(value)
    except (RecursionError, ValueError):  # nested too deep, or a number with too many digits
        return f"an outsize {type(value).__name__}"
    return text if len(text) <= limit else f"{text[:limit]}..."


def markdown_block(text: str) -> str:
    """A code block whose fence is too long for the text to close it."""
    fence = "`" * max(len(run) + 1 for run in ["``", *re.findall("`+", text)])
    return f"{fence}\n{printable(text)}\n{fence}"


def markdown_text(text: str) -> str:
    """One line that Markdown shows as it is, with no link, tag or mathematics."""
    text = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]|>~#$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
