"""Matches every name in a results file in one way: exactly, or else in any case and spacing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from comity.errors import InputError
from comity.safe_text import excerpt, folded

T = TypeVar("T")


def meant(written: str, known: Collection[str]) -> str | None:
    """None if it is nobody's name, or could be that of two."""
    if written in known:
        return written
    alike = [name for name in known if folded(name) == folded(written)]
    return alike[0] if len(alike) == 1 else None


def rekeyed(given: Mapping[str, T], known: Collection[str]) -> dict[str, T]:
    """With each key spelt as in `known`. A key that is not there stays as it was written."""
    found: dict[str, T] = {}
    for written, value in given.items():
        name = meant(written, known) or written
        if name in found and found[name] != value:
            raise InputError(f"{excerpt(written)} is given twice, with different values.")
        found[name] = value
    return found


def agent_names(tables: Iterable[Collection[str]], listed: Collection[str]) -> dict[str, str]:
    """For each spelling of an agent's name, the one that the file uses most.

    Spellings that share a table, or the file's list of participants, are different agents.
    """
    uses: Counter[str] = Counter()
    apart: set[str] = set()
    for table in tables:
        uses.update(table)
        apart |= _shared(table)
    apart |= _shared(listed)
    spellings = defaultdict(list)
    for name in sorted(uses, key=lambda each: (-uses[each], each not in listed, each)):
        spellings[folded(name)].append(name)
    return {
        name: name if key in apart else alike[0].strip() or alike[0]
        for key, alike in spellings.items()
        for name in alike
    }


def _shared(names: Collection[str]) -> set[str]:
    return {key for key, count in Counter(map(folded, set(names))).items() if count > 1}
