"""Plain values as short text, whatever game or task they come from."""

from collections.abc import Mapping

from comity.games.form import figure


def in_words(value: object) -> str:
    """`{"Monday": 2, "Friday": 1 / 3}` reads "Monday 2, Friday 0.33"."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {in_words(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(in_words, value)) or "none"
    return figure(round(value, 2)) if isinstance(value, float) else str(value)


def clipped(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    return f"{text[:limit]}\n\n[{len(text) - limit:,} more characters. --replay ID keeps them all.]"


def counted(count: float, one: str, many: str = "") -> str:
    return f"{in_words(count)} {one if count == 1 else many or f'{one}s'}"
