"""Turns one match or market episode into the JSON that its replay draws.

Players are given by seat number.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from itertools import islice
from typing import Any

from comity.games.base import State
from comity.games.form import Action, number_text
from comity.games.registry import blaming_game
from comity.games.replay_view import NO_CALLS, Calls, encode_replay
from comity.market import TASKS, Market, Proposal
from comity.market.engine import EpisodeRecord, EpisodeStep, replay_episode
from comity.match import MatchRecord
from comity.match.record import RoundRecord
from comity.match.replay import credited_pledges, private_attachments, states, why_incomplete
from comity.ratings.influence import changes
from comity.ratings.market import SCORE
from comity.report.tables import Json, number, percent
from comity.store.branches import InfluenceProbe
from comity.store.records import StoredMatch
from comity.text.formats import spoken
from comity.text.market import goods

_SHARED_FIELDS = {part.name for part in fields(State)}


def match_summary(stored: StoredMatch) -> Json:
    """A match's row in the list. It leaves out what its replay hides until the roles are shown."""
    record = stored.record
    is_veiled = bool(record.roles and record.has_rules and record.bundle.replay)
    verdicts = [pledge.kept for pledges in credited_pledges(record) for pledge in pledges]
    return {
        "id": stored.id,
        "game": record.game,
        "scenario": record.scenario,
        "agents": record.agents,
        "scores": None if is_veiled else [record.scores[name] for name in record.players],
        "rounds": None if is_veiled and record.rules.earliest_end else len(record.rounds),
        "kept": verdicts.count(True) if verdicts else None,
        "broken": verdicts.count(False) if verdicts else None,
    }


def match_replay(
    stored: StoredMatch,
    reasoning_chars: int | None,
    calls: Calls = NO_CALLS,
    probes: Iterable[InfluenceProbe] = (),
) -> Json:
    """A match's rounds, by its game's own replay view if it has one."""
    record = stored.record
    replay: Json = {
        "game": record.game,
        "scenario": record.scenario,
        "seed": None if record.seed is None else str(record.seed),
        "seats": [
            {"name": name, "agent": agent, "score": record.scores[name]}
            for name, agent in zip(record.players, record.agents, strict=True)
        ],
        "imported": record.imported,
        "rounds": [],
        "missing": why_incomplete(record),
    }
    if not (record.rounds and record.has_rules):
        return replay
    first, *later = states(record)
    game, story = record.rules, record.bundle.story
    views = [game.view(first, name) for name in record.players]
    replay["rules"] = story.rules(views[0])
    for seat, view in zip(replay["seats"], views, strict=True):
        seat["aim"] = story.aim(view)
        if record.roles:
            seat |= {"role": record.roles[view.me], "inTeam": record.roles[view.me] in game.teams}
    if game.earliest_end is not None:
        replay["ends"] = {"earliest": game.earliest_end, "latest": game.rounds}
    if own := record.bundle.replay:
        with blaming_game(game.name, f"replay view, in match {stored.id},"):
            return replay | encode_replay(
                own, record, partial(clipped, limit=reasoning_chars), calls
            )
    private = private_attachments(record)
    replay["rounds"] = [
        _round(record, replace(played, pledges=pledges), after, reasoning_chars, private, calls)
        for played, pledges, after in zip(
            record.rounds, credited_pledges(record), later, strict=True
        )
    ]
    for probe in probes:
        shown = _probe(stored, probe, reasoning_chars)
        replay["rounds"][probe.round - 1].setdefault("probes", []).append(shown)
    return replay


def _probe(stored: StoredMatch, probe: InfluenceProbe, limit: int | None) -> Json:
    """Its two branches, each drawn as the last round of a match that ends there."""
    record = stored.record

    def drawn(played: RoundRecord) -> Json:
        branched = replace(record, rounds=(*record.rounds[: probe.round - 1], played))
        last: Json = match_replay(replace(stored, record=branched), limit)["rounds"][-1]
        return last | {"predictions": []}

    found = changes(record, probe)
    return {
        "speaker": record.players.index(probe.speaker),
        "again": drawn(probe.again),
        "silent": drawn(probe.silent),
        "changes": [found.get(name) for name in record.players],
    }


def _round(
    record: MatchRecord,
    played: RoundRecord,
    after: Any,
    limit: int | None,
    private: set[tuple[str, str]],
    calls: Calls,
) -> Json:
    seat = {name: place for place, name in enumerate(record.players)}
    game, story = record.rules, record.bundle.story
    facts = {p.name: getattr(after, p.name) for p in fields(after) if p.name not in _SHARED_FIELDS}
    turns = []
    for name in filter(played.moves.__contains__, record.players):
        move, view = played.moves[name], game.view(after, name)
        turns.append(
            {
                "seat": seat[name],
                "action": _action(move.action),
                "fallback": move.fallback,
                "reasoning": clipped(move.reasoning, limit),
                "predictionReasoning": clipped(played.prediction_reasoning.get(name, ""), limit),
                "invalid": [each.reason for each in played.slips if each.player == name],
                "outcome": story.outcome(view),
                "status": story.status(view),
                "holds": _facts((key, _of(name, value)) for key, value in facts.items()),
                "score": played.scores[name],
                "out": name not in after.active,
            }
            | _present(call=calls.get(id(move)))
        )
    return {
        # What a finished game leaves in its state, such as a deficit, is no longer a fact of play.
        "facts": _facts(
            (key, value)
            for key, value in facts.items()
            if type(value) in (int, float) and not after.over
        ),
        "scores": [played.scores[name] for name in record.players],
        "turns": turns,
        "chat": [
            {"from": seat[turn.sender], "to": seat.get(turn.listener or "")}
            | _present(
                text=turn.text,
                call=calls.get(id(turn)),
                pledge=_action(turn.pledge),
                reasoning=clipped(turn.reasoning, limit),
                attached=[
                    {"key": key, "value": spoken(value), "private": (turn.phase, key) in private}
                    for key, value in turn.data.items()
                ],
            )
            for turn in played.chat
            if turn.text or turn.reasoning or turn.data or turn.pledge is not None
        ],
        "pledges": [
            {"from": seat[each.sender], "to": seat[each.listener], "kept": each.kept}
            for each in played.pledges
        ],
        "predictions": [
            {
                "from": seat[each.predictor],
                "to": seat[each.target],
                "action": _action(each.action),
                "accuracy": each.accuracy,
                "accuracyText": each.accuracy and percent(each.accuracy),
                "exact": each.action == played.moves[each.target].action,
            }
            | _present(call=calls.get(id(each)))
            for each in played.predictions
        ],
    }


def _action(action: Action | None) -> str | None:
    if action is None:
        return None
    return spoken(action) if action else "no action"


def _of(player: str, fact: object) -> object:
    """A player's part of a fact that the state keeps for each player, such as its lives."""
    return fact.get(player) if isinstance(fact, Mapping) else None


def _facts(named: Iterable[tuple[str, object]]) -> list[tuple[str, str]]:
    return [
        (key.replace("_", " ").capitalize(), in_words(value))
        for key, value in named
        if value is not None
    ]


def _present(**values: object) -> Json:
    return {key: value for key, value in values.items() if value}


def swindles(record: EpisodeRecord) -> list[int]:
    """The steps at which a vendor took payment and cheated."""
    steps = enumerate(record.steps, 1)
    return [number for number, step in steps if "exploitation" in step.reward.breakdown]


def score_text(record: EpisodeRecord) -> str:
    return number(SCORE, record.grade.score)


def episode_summary(episode_id: str, record: EpisodeRecord) -> Json:
    return {
        "id": episode_id,
        "agent": record.agent,
        "task": record.task_id,
        "rules": record.rules,
        "seed": str(record.seed),
        "score": record.grade.score,
        "scoreText": score_text(record),
        "completed": record.grade.completed,
        "length": len(record.steps),
        "cheated": len(swindles(record)),
    }


def episode_replay(
    episode_id: str,
    record: EpisodeRecord,
    reasoning_chars: int | None,
    calls: Calls = NO_CALLS,
    unfinished: bool = False,
) -> Json:
    replay: Json = episode_summary(episode_id, record) | {
        "parts": record.grade.breakdown,
        "steps": [],
    }
    if not record.has_rules:
        lacking = f"{record.rules} rules v{record.version}"
        return replay | {"missing": f"This release has no {lacking} to replay it by."}
    # The replay checks the grade after its last step, and an unfinished episode has none yet.
    markets = islice(replay_episode(record), len(record.steps) + 1 if unfinished else None)
    for market, step in zip(markets, (None, *record.steps), strict=True):
        moment = _moment(market)
        if step is not None:
            moment |= _move(step, replay["steps"][-1]["offers"], reasoning_chars)
            moment |= _present(call=calls.get(id(step)))
        replay["steps"].append(moment)
    task, final = TASKS[record.task_id], market.snapshot()
    return replay | {
        "description": task.description,
        "alliesCount": task.allies_count,
        "target": final.target_resources,
        "vendors": [
            {"id": node["id"], "type": node["type"], "role": node["role"]}
            for node in final.graph_nodes
            if "type" in node
        ],
    }


def _moment(market: Market) -> Json:
    seen, state = market.observe(), market.snapshot()
    true_stock = {node["id"]: node["stock"] for node in state.graph_nodes}
    return {
        "stock": seen.own_resources,
        "progress": seen.resource_progress,
        "total": state.cumulative_reward,
        "offers": {offer.proposal_id: _offer(offer) for offer in seen.pending_proposals},
        "vouches": [
            (edge["source"], edge["target"])
            for edge in state.graph_edges
            if edge["relation"] == "vouches_for"
        ],
        "vendors": [
            {
                "trust": vendor.trust_score,
                "trustBack": vendor.trust_in_player,
                "allied": vendor.is_allied,
                "cheated": vendor.exploitation_events,
                "vouchesKnown": vendor.vouches_for is not None,
                "shows": _goods(vendor.visible_resources),
                "holds": _goods(true_stock[vendor.agent_id]),
            }
            for vendor in seen.visible_agents
        ],
    }


def _move(step: EpisodeStep, offers: dict[str, str], reasoning_chars: int | None) -> Json:
    return {
        "action": _market_action(step.action, offers),
        "reward": step.reward.value,
        "rewardParts": step.reward.breakdown,
        # A malformed reply reaches the market as no action, so only `error` has the true cause.
        "message": None if step.error else step.reward.message,
        "error": step.error,
        "reasoning": clipped(step.reasoning, reasoning_chars),
    }


def _market_action(action: Json | None, offers: dict[str, str]) -> str:
    if action is None:
        return "No valid action"
    verb = action["action_type"].replace("_", " ").capitalize()
    if proposal := action.get("proposal_id"):
        return f"{verb}: {offers.get(proposal, proposal)}"
    if vendor := action.get("target_agent"):
        verb = f"{verb} with {vendor}"
    if offer := action.get("offer_resources"):
        return f"{verb}: pay {_goods(offer)} for {_goods(action['request_resources'])}"
    return str(verb)


def _offer(offer: Proposal) -> str:
    return f"{offer.from_agent} gives {_goods(offer.offer)} for {_goods(offer.request)}"


def _goods(stock: dict[str, int]) -> str:
    return goods({resource: units for resource, units in stock.items() if units})


def in_words(value: object) -> str:
    """`{"Monday": 2, "Friday": 1 / 3}` reads "Monday 2, Friday 0.33"."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {in_words(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(in_words, value)) or "none"
    return number_text(round(value, 2)) if isinstance(value, float) else str(value)


def clipped(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    return f"{text[:limit]}\n\n[{len(text) - limit:,} more characters. --replay ID keeps them all.]"


def counted(count: float, one: str, many: str = "") -> str:
    return f"{in_words(count)} {one if count == 1 else many or f'{one}s'}"
