"""Tells a copy of a match from another match, whatever ids and files the two have had."""

from collections.abc import Iterator

from comity.games.form import Action
from comity.match import MatchRecord
from comity.safe_text import folded
from comity.store.records import StoredMatch

Fact = tuple[int | str, ...]


def outline(record: MatchRecord) -> tuple[object, ...]:
    """What even a match's result rows tell: who had which seat, and who scored what."""
    seats = zip(record.agents, record.players, strict=True)
    scored = sorted((folded(a), folded(p), round(float(record.scores[p]), 9)) for a, p in seats)
    return record.game, record.scenario, *scored


def is_rows(match: StoredMatch) -> bool:
    """Whether it was imported from result rows alone."""
    return match.record.imported and not match.record.rounds and match.finished is None


def as_rows(record: MatchRecord) -> int:
    """Equal for a match and its result rows."""
    foresight = frozenset((folded(name), each) for name, each in record.foresight().items())
    return hash((outline(record), foresight))


def facts(record: MatchRecord) -> list[Fact]:
    """All that was done, said and predicted, in an order that no file can change."""
    return sorted([*_moves(record), *_words(record)])


def fingerprint(match: StoredMatch) -> int:
    """Equal for a match and its copy in another folder, even one exported and imported again."""
    record = match.record
    if record.seed is None and match.finished is not None:
        # The time tells it apart, and an import may have read fewer of its words than another.
        return hash((match.finished, outline(record), *sorted(_moves(record))))
    origin = match.id if record.seed is None else record.seed
    return hash((str(origin), record.version, outline(record), *facts(record)))


def _moves(record: MatchRecord) -> Iterator[Fact]:
    for number, played in enumerate(record.rounds):
        for name, move in played.moves.items():
            yield number, "did", folded(name), _spelt(move.action)


def _words(record: MatchRecord) -> Iterator[Fact]:
    for number, played in enumerate(record.rounds):
        for turn in played.chat:
            pair = folded(turn.sender), folded(turn.listener or "")
            yield number, "said", *pair, turn.text, _spelt(turn.pledge)
        for each in played.predictions:
            if each.action is not None:
                pair = folded(each.predictor), folded(each.target)
                yield number, "predicted", *pair, _spelt(each.action)


def _spelt(action: Action | None) -> str:
    """Lists of names follow the seating, which a file's order of keys can change."""
    if action is None:
        return ""
    entries = (
        str([sorted(map(str, v)) if isinstance(v, list) else v for v in entry.values()]).casefold()
        for entry in action
    )
    return str(sorted(entries))
