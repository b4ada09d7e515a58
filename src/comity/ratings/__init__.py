"""What the stored matches say about their players, and how sure that is."""

from comity.ratings.reading import read_results
from comity.ratings.results import Results
from comity.ratings.standings import leaderboard

__all__ = ["Results", "leaderboard", "read_results"]
