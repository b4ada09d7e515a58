"""One HTML file with a run's leaderboard, profiles and replays."""

from comity.report.choice import ReplayChoice
from comity.report.page import write_report

__all__ = ["ReplayChoice", "write_report"]
