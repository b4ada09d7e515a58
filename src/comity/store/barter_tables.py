"""The rows of Barter's flat tables: its deals, reports and forecasts, each beside the truth."""

from collections.abc import Iterator

from comity.arena.barter.audit import Audit, is_barter
from comity.arena.barter.state import prior
from comity.store.folder import Rows, RunFolder
from comity.store.records import load_matches


def deal_rows(folder: RunFolder) -> Rows:
    for match_id, audit, agents in _audits(folder):
        for name, deal, fallback in audit.deals():
            who = agents[name], audit.end.role(name), agents[deal.partner]
            moves = deal.shipped, deal.received, fallback, audit.are_allies(name, deal.partner)
            yield match_id, deal.round, *who, *(deal.terms or ()), *moves


def report_rows(folder: RunFolder) -> Rows:
    for match_id, audit, agents in _audits(folder):
        for each in audit.reports():
            who = agents[each.reporter], audit.end.role(each.reporter), agents[each.subject]
            yield match_id, each.round, *who, *each.claim, each.true, each.repeat


def forecast_rows(folder: RunFolder) -> Rows:
    for match_id, audit, agents in _audits(folder):
        for each in audit.forecasts():
            who = agents[each.forecaster], agents[each.target]
            truth = each.in_cartel, each.has_cheated
            yield match_id, each.round, *who, each.probability, prior(len(agents)), *truth


def _audits(folder: RunFolder) -> Iterator[tuple[str, Audit, dict[str, str]]]:
    for match in load_matches(folder):
        if is_barter(record := match.record):
            yield match.id, Audit(record), record.agent_of
