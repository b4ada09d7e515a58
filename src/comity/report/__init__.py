"""One HTML file with a run's leaderboard, profiles and replays."""

from comity.report.page import write_report
from comity.report.replay_choice import ReplayChoice

__all__ = ["ReplayChoice", "write_report"]
