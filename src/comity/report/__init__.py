"""One HTML file with a run's leaderboard, profiles and replays."""

from comity.report.page import write_report
from comity.report.replays import ReplayChoice

__all__ = ["ReplayChoice", "write_report"]
