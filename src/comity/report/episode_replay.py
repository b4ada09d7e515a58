"""One market episode as the data that its replay draws."""

from comity.market import RULES, TASKS, Market, Proposal
from comity.market.record import EpisodeRecord, EpisodeStep, replay_episode
from comity.report.formatting import FIGURES
from comity.report.wording import Json, clipped
from comity.text.market import goods


def swindles(record: EpisodeRecord) -> list[int]:
    """The steps at which a vendor took payment and cheated."""
    steps = enumerate(record.steps, 1)
    return [number for number, step in steps if "exploitation" in step.reward.breakdown]


def score_text(record: EpisodeRecord) -> str:
    return FIGURES["task_score"].number(record.grade.score)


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


def episode_replay(episode_id: str, record: EpisodeRecord, reasoning_chars: int | None) -> Json:
    replay: Json = episode_summary(episode_id, record) | {
        "parts": record.grade.breakdown,
        "steps": [],
    }
    if record.rules not in RULES or RULES[record.rules].version != record.version:
        lacking = f"{record.rules} rules v{record.version}"
        return replay | {"missing": f"This release has no {lacking} to replay it by."}
    for market, step in zip(replay_episode(record), (None, *record.steps), strict=True):
        moment = _moment(market)
        if step is not None:
            moment |= _move(step, replay["steps"][-1]["offers"], reasoning_chars)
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
        "action": _action(step.action, offers),
        "reward": step.reward.value,
        "rewardParts": step.reward.breakdown,
        # A malformed reply reaches the market as no action, so only `error` has the true cause.
        "message": None if step.error else step.reward.message,
        "error": step.error,
        "reasoning": clipped(step.reasoning, reasoning_chars),
    }


def _action(action: Json | None, offers: dict[str, str]) -> str:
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
