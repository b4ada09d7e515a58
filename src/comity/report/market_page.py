"""The data of the report's market page: each player's score over all tasks, and on each."""

from collections.abc import Mapping

from comity.ratings import Results
from comity.ratings.costs import PlayedJobs
from comity.ratings.market import TaskResult
from comity.ratings.market_column import market_scores
from comity.ratings.roster import Roster
from comity.report.formatting import Shown, percent
from comity.report.page_figures import as_json, prices
from comity.report.wording import Json


def overall_scores(results: Results, roster: Roster, played: Mapping[str, PlayedJobs]) -> Json:
    """`played` holds the episodes under each version of the rules."""
    scores, notes = market_scores(results)

    def under(rules: str) -> Json:
        own = {agent: each[rules] for agent, each in scores.items() if rules in each}
        order = sorted(own, key=lambda name: (name in results.yardsticks, -own[name].value, name))
        rows = [{"agent": name, "score": as_json(own[name], "market")} for name in order]
        return {"rules": rules, "rows": rows, "prices": prices(roster, played[rules])}

    return {"overall": [under(rules) for rules in sorted(played, reverse=True)], "notes": notes}


def task_row(task: TaskResult) -> Json:
    return {
        "agent": task.agent,
        "task_id": task.task_id,
        "rules": task.rules,
        "episodes": task.episodes,
        "score": as_json(task.estimate, "task_score"),
        "completed": as_json(Shown(task.completed, percent(task.completed))),
        "invalid": as_json(Shown(task.invalid, percent(task.invalid))),
    }
