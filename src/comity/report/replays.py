"""Chooses the matches and episodes whose replays the report embeds, and embeds them.

A highlight scores one under a title such as "The best episode", and the report links to the highest
under each title. Weights that are scores are on the payoff scale, so they compare across games.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from math import inf
from typing import Any, Literal, NamedTuple

from comity.errors import Disagreement, InputError, no_such
from comity.games import GAMES
from comity.games.base import listed
from comity.games.form import TOLERANCE, InvalidAction
from comity.games.registry import PREFIX, blaming_game, load_game, spelt_as_in
from comity.games.replay_view import Highlight
from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.match import MatchRecord
from comity.match.replay import check_turn, false_score, legal_action, states
from comity.ratings.influence import changes
from comity.ratings.roster import Roster
from comity.report.replay_data import (
    counted,
    episode_replay,
    episode_summary,
    in_words,
    match_replay,
    match_summary,
    score_text,
    swindles,
)
from comity.report.tables import Json
from comity.store.branches import InfluenceProbe
from comity.store.folder import RunFolder
from comity.store.records import StoredMatch, only_id

MOST_MOVING = "The message that changed the most"
COSTLIEST = "The costliest broken pledge"
BEST_PAID = "The betrayal that paid best"
MOST_BROKEN = "The most broken pledges"
_A_GAMES_OWN = ""
BEST_TOGETHER = "The best result for everyone"
WIDEST = "The most lopsided result"
MOST_SURPRISING = "The hardest match to foresee"
MOST_REFUSED = "The most refused replies"
BEST_EPISODE = "The best episode"
MOST_CHEATED = "The most often cheated"
_TITLES = (
    MOST_MOVING,
    *(COSTLIEST, BEST_PAID, MOST_BROKEN, _A_GAMES_OWN, BEST_TOGETHER, WIDEST, MOST_SURPRISING),
    *(MOST_REFUSED, BEST_EPISODE, MOST_CHEATED),
)


def title_order(title: str) -> int:
    """A sort key for titles."""
    return _TITLES.index(title if title in _TITLES else _A_GAMES_OWN)


def match_highlights(record: MatchRecord) -> Iterator[Highlight]:
    if not record.has_rules or false_score(record):
        return
    broken = sum(pledge.kept is False for played in record.rounds for pledge in played.pledges)
    if broken:
        rounds = counted(len(record.rounds), "round")
        yield Highlight(MOST_BROKEN, broken, f"{counted(broken, 'pledge')} broken in {rounds}.")
        for number, before in enumerate(list(states(record))[:-1], 1):
            yield from _betrayals(record, number, before)
    accuracies = [each.accuracy for played in record.rounds for each in played.predictions]
    if missed := accuracies.count(0):
        text = f"{missed} of {counted(len(accuracies), 'prediction')} missed entirely."
        yield Highlight(MOST_SURPRISING, missed, text)
    if refused := sum(len(played.slips) for played in record.rounds):
        first = next(number for number, played in enumerate(record.rounds, 1) if played.slips)
        text = f"The referee refused {counted(refused, 'reply', 'replies')}."
        yield Highlight(MOST_REFUSED, refused, text, first)
    if (own := record.bundle.replay) and record.rounds:
        with blaming_game(record.game, "replay view"):
            found = list(own.highlights(record))
        yield from found

    last, *_, best = sorted(record.players, key=record.scores.__getitem__)
    low, high = record.scores[last], record.scores[best]
    text = f"{listed(record.agents)} each scored {in_words(low)} or more."
    yield Highlight(BEST_TOGETHER, _payoff(record, low), text)
    if record.roles:  # scores in different roles cannot be compared
        return
    text = f"{_who(record, best)} beat {_who(record, last)} by {counted(high - low, 'point')}."
    # As a share of the best total, or the largest match would always have the widest gap.
    yield Highlight(WIDEST, _payoff(record, high - low) / len(record.players), text)


def probe_highlights(record: MatchRecord, probes: Iterable[InfluenceProbe]) -> Iterator[Highlight]:
    """For each probe, the speaker's last message to a listener that its silence moved."""
    for probe in probes:
        found, chat = changes(record, probe), record.rounds[probe.round - 1].chat
        told = [t.listener for t in chat if t.sender == probe.speaker and not t.is_pass]
        if moved := [name for name, change in found.items() if change > 0 and name in told]:
            whom = listed(name for name, change in found.items() if change > 0)
            text = (
                f"With {_who(record, probe.speaker)} silent in round {probe.round}, {whom} moved "
                "otherwise, which playing it again had not brought about."
            )
            seats = record.players.index(probe.speaker), record.players.index(moved[0])
            yield Highlight(MOST_MOVING, sum(found.values()), text, probe.round, message=seats)


def episode_highlights(record: EpisodeRecord) -> Iterator[Highlight]:
    steps = counted(len(record.steps), "step")
    text = f"{record.agent} scored {score_text(record)} in {steps}."
    yield Highlight(BEST_EPISODE, record.grade.score, text)
    if cheated := swindles(record):
        text = f"{record.agent} was cheated {counted(len(cheated), 'time')} in {steps}."
        yield Highlight(MOST_CHEATED, len(cheated), text, cheated[0])


def _betrayals(record: MatchRecord, number: int, before: Any) -> Iterator[Highlight]:
    """Plays the match again with one broken pledge kept, and all other moves as they were."""
    game, played = record.rules, record.rounds[number - 1]
    actions = {name: move.action for name, move in played.moves.items()}
    for pledge in played.pledges:
        sender, listener = pledge.sender, pledge.listener
        # A fallback breaks a pledge by accident, which is no betrayal.
        if pledge.kept is not False or played.moves[sender].fallback:
            continue
        try:
            promised = game.check(game.view(before, sender), pledge.action)
        except InvalidAction:
            continue
        if_kept = game.step(before, actions | {sender: promised})
        if if_kept.scores[listener] - played.scores[listener] <= TOLERANCE:
            continue
        # What was lost in this round may have been won back in a later one.
        if_kept = _played_on(record, if_kept)
        lost = if_kept.scores[listener] - record.scores[listener]
        if lost <= TOLERANCE:
            continue
        deed = (
            f"In round {number}, {_who(record, sender)} broke a pledge to {_who(record, listener)}"
        )
        seats = record.players.index(sender), record.players.index(listener)
        cost = f"{'' if if_kept.over else 'at least '}{counted(lost, 'point')}"
        text = f"{deed}, which cost {listener} {cost}."
        yield Highlight(COSTLIEST, _payoff(record, lost), text, number, seats)
        if if_kept.over:
            gained = record.scores[sender] - if_kept.scores[sender]
            text = f"{deed} and gained {counted(gained, 'point')}."
            yield Highlight(BEST_PAID, _payoff(record, gained), text, number, seats)


def _played_on(record: MatchRecord, state: Any) -> Any:
    """Plays on from a state with the recorded moves, for as long as the rules allow them."""
    game = record.rules
    with suppress(Disagreement):
        for played in record.rounds[state.played :]:
            check_turn(state, played.moves)
            actions = {
                name: legal_action(game, game.view(state, name), move.action)
                for name, move in played.moves.items()
            }
            state = game.step(state, actions)
    return state


def _payoff(record: MatchRecord, score: float) -> float:
    return record.rules.payoff(score, len(record.players))


def _who(record: MatchRecord, player: str) -> str:
    return f"{player} ({record.agents[record.players.index(player)]})"


REASONING_CHARS = 4_000


@dataclass(frozen=True, kw_only=True)
class ReplayChoice:
    """Which replays the user wants.

    `ids` are embedded whole, whatever the caps. `players` and `games` narrow the others.
    """

    ids: tuple[str, ...] = ()
    players: tuple[str, ...] = ()
    games: tuple[str, ...] = ()
    max_replays: int = 300
    max_mb: float = 10

    def __post_init__(self) -> None:
        for flag, cap in (("--max-replays", self.max_replays), ("--max-mb", self.max_mb)):
            if not 0 <= cap < inf:
                raise InputError(f"{flag} takes a number from 0 upward, not {cap}.")


@contextmanager
def blaming_record(kind: str, record_id: str) -> Iterator[None]:
    """Turns an error in replaying a damaged record into an `InputError` that names it."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The record of {kind} {record_id} is not what the rules give ({error}). "
            "comity verify names each such record; restore the folder from a copy."
        ) from error


Kind = Literal["match", "episode"]


class Entry(NamedTuple):
    """A match or episode. Its `id` on the page is its `stored_id`, numbered if that is taken."""

    kind: Kind
    id: str
    game: str
    stored_id: str
    folder: RunFolder


class Pick(NamedTuple):
    """The best entry under one title, among those that pass these `filters` of the page."""

    highlight: Highlight
    entry: Entry
    filters: tuple[tuple[str, str], ...]


class ReplayPicker:
    """Is shown every match and episode once, and then lists those worth embedding."""

    def __init__(self, choice: ReplayChoice, bots: Collection[str]) -> None:
        self.choice = choice
        self.totals: Counter[Kind] = Counter()
        self._bots = bots
        self._games = {_game_or_task(name) for name in choice.games}
        self._agents: set[str] = set()
        self._ids: Counter[str] = Counter()
        self._named: dict[str, list[Entry]] = {prefix: [] for prefix in choice.ids}
        self._best: dict[object, Pick] = {}
        self._groups: dict[tuple[int, str, str], list[Entry]] = defaultdict(list)

    def see_match(
        self, folder: RunFolder, stored: StoredMatch, probes: Iterable[InfluenceProbe] = ()
    ) -> None:
        record = stored.record
        entry = self._entry("match", stored.id, record.game, folder)
        among = "bots" if any(agent in self._bots for agent in record.agents) else "text"
        filters = {"game": record.game, "size": str(len(record.agents)), "among": among}
        filters["part"] = "exam" if record.exam else "arena"
        with blaming_record(entry.kind, stored.id):
            found = chain(match_highlights(record), probe_highlights(record, probes))
            self._see(entry, record.agents, found, filters)

    def see_episode(
        self, folder: RunFolder, episode_id: str, record: EpisodeRecord, baselines: Collection[str]
    ) -> None:
        entry = self._entry("episode", episode_id, record.task_id, folder)
        highlights = () if record.agent in baselines else episode_highlights(record)
        filters = {"task": record.task_id, "player": record.agent}
        self._see(entry, (record.agent,), highlights, filters)

    def named(self) -> list[Entry]:
        """What the user asked for by id."""
        for prefix, found in self._named.items():
            only_id({entry.stored_id for entry in found}, prefix)
        return list(dict.fromkeys(entry for found in self._named.values() for entry in found))

    def candidates(self) -> list[Entry]:
        """The entries to embed: highlights first, then one for each player, game and size in turn.

        Those highlights that only a narrow filter would show wait until after the first turn.
        """
        if strangers := [name for name in self.choice.players if name not in self._agents]:
            raise no_such("player", strangers[0], sorted(self._agents))
        picks = self._picks()
        first, *later = [*zip_longest(*self._groups.values())] or [()]
        ordered = [
            *_first_of_each(picks, lambda pick: pick.highlight.title),
            *_first_of_each(picks, lambda pick: pick.entry.game),
            *_first_of_each(picks, lambda pick: (pick.highlight.title, pick.entry.game)),
            *first,
            *(pick.entry for pick in picks),
            *chain.from_iterable(later),
        ]
        return list(dict.fromkeys(filter(None, ordered)))[: self.choice.max_replays]

    def highlights(self) -> list[Json]:
        """Every pick, best first. For each title, the page shows the first in its filters."""
        return [
            {"kind": entry.kind, "id": entry.id, "game": entry.game, "filters": dict(filters)}
            | {key: getattr(found, key) for key in ("title", "text", "moment", "pledge", "message")}
            for found, entry, filters in self._picks()
        ]

    def _picks(self) -> list[Pick]:
        return sorted(
            self._best.values(),
            key=lambda pick: (title_order(pick.highlight.title), -pick.highlight.weight),
        )

    def _entry(self, kind: Kind, stored_id: str, game: str, folder: RunFolder) -> Entry:
        self._ids[stored_id] += 1
        number = self._ids[stored_id]
        name = stored_id if number == 1 else f"{stored_id}-{number}"
        return Entry(kind, name, game, stored_id, folder)

    def _see(
        self,
        entry: Entry,
        agents: Sequence[str],
        highlights: Iterable[Highlight],
        filters: Mapping[str, str],
    ) -> None:
        self.totals[entry.kind] += 1
        self._agents.update(agents)
        for prefix, found in self._named.items():
            if entry.id.startswith(prefix):
                found.append(entry)
        wanted = [agent for agent in agents if agent in (self.choice.players or agents)]
        if not wanted or entry.game not in (self._games or {entry.game}):
            return
        for agent in wanted:
            group = self._groups[len(agents), entry.game, agent]
            if len(group) < self.choice.max_replays:
                group.append(entry)
        settings = tuple(filters.items())
        for highlight in highlights:
            best = self._best.get((highlight.title, settings))
            if highlight.weight > (best.highlight.weight if best else TOLERANCE):
                self._best[highlight.title, settings] = Pick(highlight, entry, settings)


def _first_of_each(picks: Iterable[Pick], kind: Callable[[Pick], object]) -> Iterable[Entry]:
    firsts: dict[object, Entry] = {}
    for pick in picks:
        firsts.setdefault(kind(pick), pick.entry)
    return firsts.values()


def _game_or_task(name: str) -> str:
    if name.startswith(PREFIX):
        return load_game(name)
    known = [*GAMES, *TASKS]
    if (meant := spelt_as_in(known, name)) is None:
        raise no_such("game or task", name, known)
    return meant


def script_json(value: object) -> str:
    """JSON without any `<`, so that nothing in it can end the element that holds it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


class EmbeddedReplays:
    """Loads the picked replays one at a time, for as long as the page has room for them.

    `other_bytes` is the size of the rest of the page, which counts toward the cap.
    """

    def __init__(self, roster: Roster, picker: ReplayPicker, other_bytes: int) -> None:
        self._roster, self._picker, self._other_bytes = roster, picker, other_bytes
        self._named = picker.named()
        self._others = [entry for entry in picker.candidates() if entry not in self._named]
        self._summaries: dict[Kind, list[Json]] = {"match": [], "episode": []}

    def replays(self) -> Iterator[tuple[str, str]]:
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
            stored = self._roster.load_match(folder, entry.stored_id)
            probes, stored = self._roster.probes(folder, stored), replace(stored, id=entry.id)
            return match_summary(stored), match_replay(stored, reasoning_chars, probes=probes)
        record = self._roster.load_episode(folder, entry.stored_id)
        return episode_summary(entry.id, record), episode_replay(entry.id, record, reasoning_chars)
