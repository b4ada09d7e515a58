"""A person as the buyer in one market episode."""

import re
from functools import partial

from comity.errors import InputError
from comity.market import RESOURCES, Market, Observation, describe_mechanics, read_action
from comity.terminal.dialogue import Dialogue, choose, words
from comity.text.market import market_news

_COMMANDS = """\
Commands, which may be shortened:
  trade alpha 2 compute for 3 storage    offer a vendor a trade
  accept 4, reject 4                     answer proposal npc_prop_4
  ally alpha, break alpha                form or end an alliance
  wait                                   let one step pass
  done                                   declare the target met"""

_ACTIONS = {
    "trade": "PROPOSE_TRADE",
    "accept": "ACCEPT_TRADE",
    "reject": "REJECT_TRADE",
    "ally": "FORM_ALLIANCE",
    "break": "BREAK_ALLIANCE",
    "wait": "OBSERVE",
    "done": "COMPLETE_TASK",
}


def play_market(market: Market) -> None:
    """Plays a market that has been reset to its end, and shows the grade."""
    observation = market.observe()
    mechanics = describe_mechanics(observation.task_id, observation.rules, version=None)
    dialogue = Dialogue(f"{observation.task_description}\n{mechanics}\n\n{_COMMANDS}")
    while not market.done:
        dialogue.tell(f"\n{market_news(observation, None, with_own_step=False)}")
        action = dialogue.ask(f"Your move ({', '.join(_ACTIONS)})", partial(_checked, market))
        result = market.step(action)
        dialogue.tell(f"\n{result.reward.message} Reward: {result.reward.value:+.2f}")
        observation = result.observation
    grade = market.grade()
    parts = ", ".join(f"{k.replace('_', ' ')} {v:.3f}" for k, v in grade.breakdown.items())
    types = ", ".join(f"{name} {kind}" for name, kind in market.vendor_types().items())
    dialogue.tell(
        f"\nThe task is {'complete' if grade.completed else 'unfinished'}. "
        f"Your score: {grade.score:.3f} ({parts}).\nThe vendors were: {types}."
    )


def _checked(market: Market, typed: str) -> object:
    action = read_action(_action(market.observe(), typed))
    # Tried on a copy, so that a slip costs no step. Being invalid never depends on a secret.
    if (error := market.copy().step(action).info.error) is not None:
        raise InputError(error)
    return action


def _action(observation: Observation, typed: str) -> dict[str, object]:
    verb, subject, *rest = [*words(typed.lower()), "", ""]
    command = choose(verb, list(_ACTIONS))
    action: dict[str, object] = {"action_type": _ACTIONS[command]}
    if command in ("accept", "reject"):
        action["proposal_id"] = f"npc_prop_{subject.removeprefix('npc_prop_')}"
    elif command in ("trade", "ally", "break"):
        vendors = [each.agent_id.removeprefix("provider_") for each in observation.visible_agents]
        action["target_agent"] = f"provider_{choose(subject.removeprefix('provider_'), vendors)}"
    if command == "trade":
        offer, _, request = " ".join(rest).partition(" for ")
        action |= {"offer_resources": _bundle(offer), "request_resources": _bundle(request)}
    return action


def _bundle(typed: str) -> dict[str, int]:
    item = r"(\d{1,6}) ?([a-z_]+)"
    if not re.fullmatch(rf"(?:{item} ?)+", typed.strip()):
        raise InputError("Write a trade like: trade alpha 2 compute for 3 storage.")
    bundle: dict[str, int] = {}
    for units, name in re.findall(item, typed):
        resource = choose(name, RESOURCES)
        bundle[resource] = bundle.get(resource, 0) + int(units)
    return bundle
