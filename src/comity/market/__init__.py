"""The market: one player buys resources from honest, selfish and malicious vendors."""

from comity.market.briefing import describe_mechanics
from comity.market.engine import Market
from comity.market.rules import CLASSIC, RESOURCES, RULES, STANDARD, Rules, get_rules
from comity.market.tasks import TASKS, Task, get_task
from comity.market.views import (
    ActionType,
    Grade,
    MarketAction,
    MarketState,
    MarketStats,
    Observation,
    Proposal,
    Reward,
    StepInfo,
    StepResult,
    TradeRecord,
    VisibleAgent,
    json_schema,
    read_action,
    to_json,
)

__all__ = [
    "CLASSIC",
    "RESOURCES",
    "RULES",
    "STANDARD",
    "TASKS",
    "ActionType",
    "Grade",
    "Market",
    "MarketAction",
    "MarketState",
    "MarketStats",
    "Observation",
    "Proposal",
    "Reward",
    "Rules",
    "StepInfo",
    "StepResult",
    "Task",
    "TradeRecord",
    "VisibleAgent",
    "describe_mechanics",
    "get_rules",
    "get_task",
    "json_schema",
    "read_action",
    "to_json",
]
