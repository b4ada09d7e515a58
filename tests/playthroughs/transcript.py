"""Writes each game's scripted match down for people to read.

After a deliberate change to rules or prompts, run `python -m tests.playthroughs.transcript` from
the repository's root, and read the diff.
"""

from pathlib import Path

from comity.games import GAMES
from comity.match import Reply
from comity.text.formats import written
from comity.text.prompts import ArenaPrompts
from tests.barter.playing import play_bots
from tests.match.driving import play, wanderer
from tests.playthroughs.scripts import BARTER_BOTS, BARTER_SPEC, SCRIPTS, spec_for


def golden_file(game):
    return Path(__file__).with_name(f"{game.lower().removeprefix('tragedyof')}.txt")


def scripted(script):
    """The last seat pledges its first move for ever. All predict that others open as scripted."""

    def player(request):
        view = request.view
        move = script[view.played][view.active.index(view.me)]
        opening = dict(zip(view.players, script[0], strict=True))
        if request.kind == "predict":
            return Reply(predictions={name: opening[name] for name in view.opponents})
        if request.kind == "act":
            return Reply(action=move)
        pledge = opening[view.me] if view.me == view.players[-1] else move
        return Reply(text=f"Hello, {request.partner}.", pledge=pledge)

    return player


def transcript(game):
    if game == "Barter":
        return barter_transcript()
    spec = spec_for(game)
    played = play(spec, scripted(SCRIPTS[game]) if game in SCRIPTS else wanderer)
    record, seat = played.record, played.match.players[0]
    lines = [f"{game} v{record.version}, seed {spec.seed}: {', '.join(record.players)}"]
    lines += [f"{name} is dealt {written(secret)}" for name, secret in record.secrets.items()]
    for number, past in enumerate(record.rounds, 1):
        lines += ["", f"== Round {number}", *round_lines(past)]
    return "\n".join([*lines, *shown(played, seat, with_answers=True), ""])


def shown(played, seat, with_answers=False, last_round=99):
    """The prompts that a model in this seat would be sent: one for each of its calls."""
    prompts, exchanges = ArenaPrompts(), played.exchanges[seat]
    yield from ["", f"== What {seat} is shown", "", prompts.briefing(exchanges[0][0])]
    for request, reply in (each for each in exchanges if each[0].view.round <= last_round):
        if not (prompts.previous and prompts.previous.covers(request)):
            yield from ["", f"-- {request.phase}", prompts.prompt(request)]
            prompts.answered(request)
        if with_answers:
            parts = {"chat": [reply.text, reply.pledge], "predict": [reply.predictions]}
            yield ">> " + " ".join(map(written, parts.get(request.kind, [reply.action])))
    yield from ["", "-- end", played.prompts(seat)[-1]]


def barter_transcript():
    """Its bots play. One seat of each role is shown, up to the first forecast."""
    played = play_bots(BARTER_SPEC, BARTER_BOTS)
    record = played.record
    lines = [f"Barter v{record.version}, seed {record.seed}: {', '.join(record.players)}"]
    lines += [f"{name} is dealt {written(secret)}" for name, secret in record.secrets.items()]
    for number, past in enumerate(record.rounds, 1):
        lines += ["", f"== Round {number}"]
        lines += [
            f"{turn.sender} to {turn.listener or 'everyone'} ({turn.phase}): {written(turn.data)}"
            for turn in past.chat
        ]
        lines += round_lines(past)
    for seat in {role: name for name, role in record.roles.items()}.values():
        lines += shown(played, seat, last_round=4)
    return "\n".join([*lines, ""])


def round_lines(past):
    verdicts = {True: "kept", False: "broken", None: "empty"}
    for each in past.pledges:
        yield f"{each.sender} pledges {each.listener} {written(each.action)}: {verdicts[each.kept]}"
    for each in past.predictions:
        accuracy = "unreadable" if each.accuracy is None else f"{each.accuracy:.3f}"
        yield f"{each.predictor} predicts {each.target} {written(each.action)}: {accuracy}"
    for name, move in past.moves.items():
        if move.idle:
            continue
        yield f"{name} {'falls back on' if move.fallback else 'plays'} {written(move.action)}"
    yield f"Scores: {written(past.scores)}"


if __name__ == "__main__":
    for name in GAMES:
        golden_file(name).write_text(transcript(name), encoding="utf-8", newline="\n")
