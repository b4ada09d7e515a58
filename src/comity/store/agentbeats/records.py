"""Turns one game of a results file into a match record."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from comity.errors import Disagreement, InputError
from comity.games import find_game, installed_game
from comity.games.form import tidy
from comity.match.record import Foresight, MatchRecord, PaperPlace, RoundRecord
from comity.safe_text import excerpt
from comity.seeds import identify
from comity.store.agentbeats.layout import GameEntry
from comity.store.agentbeats.names import rekeyed
from comity.store.agentbeats.rounds import rounds_of, secrets_of
from comity.store.matches import StoredMatch


def respelt(entry: GameEntry, agents: Mapping[str, str], losses: Counter[str]) -> GameEntry:
    """With each agent's name as `agents` has it. `losses` counts what belongs to nobody."""
    seats = {agents.get(a, a): name.strip() or name for a, name in entry.participants.items()}
    try:
        figures = {
            key: rekeyed(getattr(entry, key), seats)
            for key in ("scores", "predaccuracy", "transparency")
        }
        preferences = rekeyed(entry.preferences, seats.values())
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Mend that entry.") from None
    if strays := len({*figures["predaccuracy"], *figures["transparency"]} - set(seats)):
        losses["prediction figures left out, since they name no agent of their game"] += strays
    return entry.model_copy(update={"participants": seats, "preferences": preferences, **figures})


def match_of(
    entry: GameEntry, source: str, losses: Counter[str], known_id: str | None = None
) -> StoredMatch:
    origin, seats = entry.comity, entry.participants
    if set(entry.scores) != set(seats) or len(set(seats.values())) != len(seats):
        raise InputError(
            f"Game {entry.gameid} needs a name of its own and a score for each of "
            f"{excerpt(list(seats), 200)}. Mend that entry."
        )
    version, newest = origin.version if origin else 1, find_game(entry.game)
    game = installed_game(newest.name, version) or newest
    secrets, defect = {}, origin.defect if origin else ""
    rounds: list[RoundRecord] = []
    try:
        secrets = secrets_of(game, entry)
        for played in rounds_of(game, entry, secrets, losses):
            rounds.append(played)
    except Disagreement as error:
        defect = f"{str(error).rstrip('.')}."
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Mend that entry.") from None
    record = MatchRecord(
        game=game.name,
        version=version,
        scenario=entry.scenario,
        seed=origin.seed if origin else None,
        chat=origin.chat if origin else None,
        players=tuple(seats.values()),
        agents=tuple(seats),
        secrets=secrets,
        rounds=tuple(rounds),
        scores={name: tidy(entry.scores[agent]) for agent, name in seats.items()},
        published={
            name: Foresight(_share(entry.predaccuracy, agent), _share(entry.transparency, agent))
            for agent, name in seats.items()
        },
        defect=defect or None,
    )
    if origin and (mark := origin.exam):
        record = replace(
            record,
            agents=tuple(mark.agents.get(agent, agent) for agent in seats),
            predict_in=mark.predict_in,
            exam=PaperPlace(mark.suite, mark.paper, mark.place),
        )
    match_id = origin.id if origin else known_id or _id_of(entry, record)
    return StoredMatch(match_id, record, entry.timestamp, entry.duration, source)


def _share(by_agent: dict[str, float | None], agent: str) -> float | None:
    share = by_agent.get(agent)
    return None if share is None or share < 0 else share


def _id_of(entry: GameEntry, record: MatchRecord) -> str:
    """The same however its file was saved, named or numbered. Stored folders hold these ids."""
    said = [sorted(turn.text for turn in played.chat) for played in record.rounds]
    when = entry.timestamp or entry.gameid
    return identify(record.game, entry.scenario, entry.participants, entry.scores, when, said)
