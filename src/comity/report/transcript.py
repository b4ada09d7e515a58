"""Writes one match, market episode or call as Markdown. Names and players' words stay text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from comity.games.form import number_text
from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.match import MatchRecord
from comity.match.record import ChatTurn, RoundRecord
from comity.match.replay import private_attachments, states, why_incomplete
from comity.safe_text import markdown_block, markdown_text
from comity.store.folder import reading
from comity.store.records import has_match, load_episode, load_match, only_id, record_ids
from comity.text.formats import spoken


def transcript_of(path: Path, prefix: str, with_reasoning: bool = False) -> str:
    """The match or episode whose id starts with `prefix`, or the call that has this id."""
    if "." in prefix:
        return "\n\n".join(_call(path, prefix))
    with reading(path) as folder:
        found = only_id([each for each in record_ids(folder) if each.startswith(prefix)], prefix)
        if has_match(folder, found):
            blocks = _match(found, load_match(folder, found).record, with_reasoning)
        else:
            blocks = _episode(found, load_episode(folder, found), with_reasoning)
        return "\n\n".join(filter(None, blocks))


def _call(path: Path, call_id: str) -> Iterator[str]:
    """The whole prompt, the reply and how it was read, as the viewer's page of a call has them."""
    from comity.report.live import LiveFolders

    call = LiveFolders([path]).call(call_id)
    yield markdown_text(f"Call {call['id']} of {call['agent']}.")
    if call["messages"] is None:
        yield "Its whole prompt was not recorded."
    for number, message in enumerate(call["messages"] or (), 1):
        yield f"## Message {number}: {markdown_text(message['role'])}"
        yield markdown_block(message["content"])
    if call["reasoning"]:
        yield from ("## The provider's reasoning", markdown_block(call["reasoning"]))
    yield from ("## Reply", markdown_block(call["text"]))
    if call["error"]:
        yield from ("## Why it was invalid", markdown_block(call["error"]))
    if call["readAs"]:
        yield from ("## What was played", _table(["Part", "Value"], call["readAs"]))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *(map(markdown_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _number(value: float) -> str:
    return number_text(round(value, 2))


def _match(match_id: str, record: MatchRecord, with_reasoning: bool) -> Iterator[str]:
    facts = [f"Match {match_id}", f"version {record.version}", f"backstory {record.scenario}"]
    facts += [f"seed {record.seed}"] * (record.seed is not None) + ["imported"] * record.imported
    yield f"# {markdown_text(record.game)}"
    yield markdown_text(f"{', '.join(facts)}.")
    roles = record.roles or {}
    yield _table(
        ["Player", "Agent", *["Role"] * bool(roles), "Final score"],
        (
            [name, agent, *([roles[name]] if roles else []), _number(record.scores[name])]
            for name, agent in record.agent_of.items()
        ),
    )
    yield markdown_text(why_incomplete(record))
    if not (record.rounds and record.has_rules):
        return
    first, *later = states(record)
    views, story = [record.rules.view(first, name) for name in record.players], record.bundle.story
    yield "## Rules"
    yield from map(markdown_text, story.rules(views[0]).splitlines())
    aims = {view.me: story.aim(view) for view in views}
    if len(set(aims.values())) > 1:
        yield from (markdown_text(f"{name} was told: {aim}") for name, aim in aims.items())
    private = private_attachments(record)
    for number, (played, after) in enumerate(zip(record.rounds, later, strict=True), 1):
        yield f"## Round {number}"
        for turn in played.chat:
            yield from _message(turn, private, with_reasoning)
        yield from _moves(record, played, after, with_reasoning)


def _message(turn: ChatTurn, private: set[tuple[str, str]], with_reasoning: bool) -> Iterator[str]:
    extras = {} if turn.pledge is None else {"Pledge": turn.pledge}
    for key, value in turn.data.items():
        extras[key.capitalize() + " (private)" * ((turn.phase, key) in private)] = value
    phase = "" if turn.phase == "chat" else f" ({turn.phase})"
    who = markdown_text(f"{turn.sender} to {turn.listener or 'everyone'}{phase}")
    said = [f"\u201c{markdown_text(turn.text)}\u201d"] * bool(turn.text)
    said += [f"*{markdown_text(f'{key}: {spoken(value)}')}.*" for key, value in extras.items()]
    if said:
        yield f"**{who}:** {' '.join(said)}"
    if with_reasoning:
        yield _reasoning(turn.sender, turn.reasoning)


def _reasoning(name: str, text: str) -> str:
    return text and f"> *{markdown_text(name)}'s reasoning:* {markdown_text(text)}"


def _moves(
    record: MatchRecord, played: RoundRecord, after: Any, with_reasoning: bool
) -> Iterator[str]:
    def deed(name: str) -> str:
        move = played.moves[name]
        told = [
            each.listener for each in played.pledges if (each.sender, each.kept) == (name, False)
        ]
        notes = ["a default, as it gave no legal move"] * move.fallback
        notes += [f"broke its pledge to {', '.join(told)}"] * bool(told)
        did = "was not asked to move" if move.idle else spoken(move.action)
        return f"{did} ({'; '.join(notes)})" if notes else did

    if with_reasoning:
        for name, move in played.moves.items():
            thoughts = dict.fromkeys([played.prediction_reasoning.get(name, ""), move.reasoning])
            yield from (_reasoning(name, each) for each in thoughts)
    story = record.bundle.story
    outcomes = {name: story.outcome(record.rules.view(after, name)) for name in played.moves}
    is_shared = len(set(outcomes.values())) == 1
    yield _table(
        ["Player", "Move", "Score", *["Was told"] * (not is_shared)],
        (
            [name, deed(name), _number(played.scores[name]), *[outcome] * (not is_shared)]
            for name, outcome in outcomes.items()
        ),
    )
    if is_shared:
        yield markdown_text(next(iter(outcomes.values())))


def _episode(episode_id: str, record: EpisodeRecord, with_reasoning: bool) -> Iterator[str]:
    from comity.report.replay_data import episode_replay  # it loads NumPy, which a match spares

    replay = episode_replay(episode_id, record, None)
    ending = "completed the task" if record.grade.completed else "did not complete the task"
    yield f"# {TASKS[record.task_id].name}"
    yield markdown_text(
        f"Episode {episode_id}, {record.rules} rules v{record.version}, seed {record.seed}. The "
        f"buyer, {record.agent}, {ending} and scored {replay['scoreText']}."
    )
    yield markdown_text(replay.get("missing") or replay["description"])
    if replay["steps"]:
        yield _table(["Vendor", "True type"], ([v["id"], v["type"]] for v in replay["vendors"]))
        yield _table(
            ["Step", "Action", "Result", *["Reasoning"] * with_reasoning],
            (
                [str(number), step["action"], step["error"] or step["message"]]
                + [step["reasoning"]] * with_reasoning
                for number, step in enumerate(replay["steps"][1:], 1)
            ),
        )
