"""What the stored matches say about their players, and how sure that is."""

from comity.ratings.duels import Duel, head_to_head
from comity.ratings.intervals import Estimate
from comity.ratings.reading import read_results
from comity.ratings.results import Results
from comity.ratings.standings import Leaderboard, Profile, Standing, leaderboard, profiles

__all__ = [
    "Duel",
    "Estimate",
    "Leaderboard",
    "Profile",
    "Results",
    "Standing",
    "head_to_head",
    "leaderboard",
    "profiles",
    "read_results",
]
