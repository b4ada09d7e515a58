"""The player's actions, and reading one from any value at all."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from comity.errors import InputError
from comity.market.rules import RESOURCES, Bundle
from comity.safe_text import excerpt, storable

MAX_QUANTITY = 1_000_000


class ActionType(StrEnum):
    PROPOSE_TRADE = "PROPOSE_TRADE"
    ACCEPT_TRADE = "ACCEPT_TRADE"
    REJECT_TRADE = "REJECT_TRADE"
    FORM_ALLIANCE = "FORM_ALLIANCE"
    BREAK_ALLIANCE = "BREAK_ALLIANCE"
    COMPLETE_TASK = "COMPLETE_TASK"
    OBSERVE = "OBSERVE"


@dataclass(slots=True)
class MarketAction:
    """One move. Each type reads only the fields it needs."""

    action_type: ActionType
    target_agent: str | None = None
    offer_resources: dict[str, int] | None = None
    request_resources: dict[str, int] | None = None
    proposal_id: str | None = None


_TYPES = {action_type.value: action_type for action_type in ActionType}
_SUBJECT_FIELDS = {
    ActionType.PROPOSE_TRADE: "target_agent",
    ActionType.FORM_ALLIANCE: "target_agent",
    ActionType.BREAK_ALLIANCE: "target_agent",
    ActionType.ACCEPT_TRADE: "proposal_id",
    ActionType.REJECT_TRADE: "proposal_id",
}
_LONGEST_NAME = 100


def read_action(value: object) -> MarketAction:
    """A well-formed copy of `value`, without unused fields, or an InputError that says why not."""
    try:
        return _read(value)
    except InputError:
        raise
    except Exception as fault:  # A player's own classes may raise anything when they are read.
        raise InputError(f"The action could not be read ({type(fault).__name__}).") from fault


def _read(value: object) -> MarketAction:
    name: object
    if isinstance(value, MarketAction):
        name, vendor, proposal = value.action_type, value.target_agent, value.proposal_id
        offer, request = value.offer_resources, value.request_resources
    elif isinstance(value, (dict, Mapping)):
        get = value.get
        name, vendor, proposal = get("action_type"), get("target_agent"), get("proposal_id")
        offer, request = get("offer_resources"), get("request_resources")
    else:
        raise InputError(f"An action is an object with an action_type, not {_quote(value)}.")

    action_type = None
    if isinstance(name, str):
        action_type = _TYPES.get(name) or _TYPES.get(name.strip().upper())
    if action_type is None:
        raise InputError(f"action_type is {_quote(name)}. Choose from: {', '.join(_TYPES)}.")

    field = _SUBJECT_FIELDS.get(action_type)
    if field is None:
        return MarketAction(action_type)
    subject = vendor if field == "target_agent" else proposal
    if not isinstance(subject, str):
        raise InputError(f"{action_type} needs {field} as text, not {_quote(subject)}.")
    subject = storable(subject, _LONGEST_NAME)
    if field == "proposal_id":
        return MarketAction(action_type, None, None, None, subject)
    if action_type != "PROPOSE_TRADE":
        return MarketAction(action_type, subject)
    return MarketAction(
        action_type,
        subject,
        _read_bundle(offer, "offer_resources"),
        _read_bundle(request, "request_resources"),
    )


def _read_bundle(value: object, field: str) -> Bundle:
    if not isinstance(value, (dict, Mapping)) or not value:
        raise InputError(f"{field} must map at least one resource to a quantity.")
    goods = {}
    for resource, quantity in value.items():
        if not isinstance(resource, str) or resource not in RESOURCES:
            raise InputError(
                f"{field} names {_quote(resource)}. Choose from: {', '.join(RESOURCES)}."
            )
        whole = quantity if type(quantity) is int else _whole_number(quantity)
        if not 1 <= whole <= MAX_QUANTITY:
            raise InputError(
                f"{field}: {resource} must be a whole number from 1 to {MAX_QUANTITY:,}."
            )
        goods[str(resource)] = whole
    return goods


def _whole_number(value: object) -> int:
    """Reads 2.0, "2" and NumPy's numbers as 2, and anything else as 0."""
    if isinstance(value, bool):
        return 0
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0
    return int(number) if number.is_integer() else 0


def _quote(value: object) -> str:
    # Only text is quoted: the repr of anything else may be huge, or differ between runs.
    if isinstance(value, str):
        return excerpt(value[:_LONGEST_NAME])
    return "nothing" if value is None else f"a value of type {type(value).__name__}"
