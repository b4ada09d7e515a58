"""The published baseline of the market."""

from typing import Any

from comity.bots.market import make_market_bot
from comity.market import TASKS, Market, to_json
from comity.serve.env.settings import BaselineSetup


def baseline(setup: BaselineSetup) -> list[dict[str, Any]]:
    """The heuristic bot on every task."""
    rows = []
    for task_id in TASKS:
        market = Market(task_id, setup.rules)
        market.reset(setup.seed)
        bot = make_market_bot("heuristic", market)
        while not market.done:
            market.step(bot.act(market.observe()))
        grade, state = market.grade(), market.state()
        rows.append(
            {
                "task_id": task_id,
                "score": grade.score,
                "steps_taken": state.current_step,
                "cumulative_reward": state.cumulative_reward,
                "details": to_json(grade),
            }
        )
    return rows
