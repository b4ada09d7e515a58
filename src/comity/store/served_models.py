"""Which models answered each player, as the replies themselves name them."""

from collections import defaultdict

from comity.store.folder import RunFolder


def served_models(folder: RunFolder, leave_out: str) -> dict[tuple[str, str], list[str]]:
    """By agent and `Terms.model`, the names served. Jobs that begin `leave_out` are skipped."""
    rows = folder.db.execute(
        "SELECT agent, model, json_extract(settings, '$.served') AS served FROM calls"
        " WHERE served IS NOT NULL AND instr(job, ?) != 1 GROUP BY 1, 2, 3 ORDER BY min(rowid)",
        (leave_out,),
    )
    served = defaultdict(list)
    for agent, model, name in rows:
        served[agent, model].append(name)
    return dict(served)
