"""Turns the chosen matches and episodes into JSON one at a time, within the caps."""

import json
from collections.abc import Iterator
from dataclasses import replace

from markupsafe import Markup

from comity.ratings.roster import Roster
from comity.report.episode_replay import episode_replay, episode_summary
from comity.report.match_replay import match_replay, match_summary
from comity.report.record_errors import blaming_record
from comity.report.replay_choice import REASONING_CHARS
from comity.report.replay_picker import Entry, Kind, ReplayPicker
from comity.report.wording import Json
from comity.store.records import load_match


def script_json(value: object) -> Markup:
    """JSON without any `<`, so that nothing in it can end the element that holds it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


class EmbeddedReplays:
    def __init__(self, roster: Roster, picker: ReplayPicker, other_bytes: int) -> None:
        """`other_bytes` is the size of the rest of the page, which counts toward the cap."""
        self._roster, self._picker, self._other_bytes = roster, picker, other_bytes
        self._named = picker.named()
        self._others = [entry for entry in picker.candidates() if entry not in self._named]
        self._summaries: dict[Kind, list[Json]] = {"match": [], "episode": []}

    def replays(self) -> Iterator[tuple[str, Markup]]:
        """Each replay's element id and content."""
        room = self._picker.choice.max_mb * 1e6 - self._other_bytes
        for entry in (*self._named, *self._others):
            capped = entry not in self._named
            with blaming_record(entry.kind, entry.stored_id):
                summary, replay = self._load(entry, REASONING_CHARS if capped else None)
                content = script_json(replay)
            size = len(content.encode())
            if capped and size > room:
                continue
            room -= size
            self._summaries[entry.kind].append(summary)
            yield f"{entry.kind}-{entry.id}", content

    def contents(self) -> Json:
        """The list of what `replays` embedded, with the totals and the caps. Call it afterwards."""
        picker, choice = self._picker, self._picker.choice
        return {
            "embedded": self._summaries,
            "totals": {kind: picker.totals[kind] for kind in self._summaries},
            "highlights": picker.highlights(),
            "maxReplays": choice.max_replays,
            "maxMegabytes": choice.max_mb,
            "only": [*choice.players, *choice.games],
        }

    def _load(self, entry: Entry, reasoning_chars: int | None) -> tuple[Json, Json]:
        folder = entry.folder
        if entry.kind == "match":
            stored = load_match(folder, entry.stored_id)
            stored = replace(
                stored, id=entry.id, record=self._roster.renamed(folder, stored.record)
            )
            return match_summary(stored), match_replay(stored, reasoning_chars)
        record = self._roster.load_episode(folder, entry.stored_id)
        return episode_summary(entry.id, record), episode_replay(entry.id, record, reasoning_chars)
