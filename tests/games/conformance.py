"""What the property-based suites draw from."""

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from comity.games import DEFAULT_GAMES
from comity.games.base import MAX_PLAYERS, MIN_PLAYERS, SCENARIOS
from comity.match import MatchSpec

every_game = pytest.mark.parametrize("game", DEFAULT_GAMES)
quick = settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
odd_text = st.text('aA7.-e \n"<{\0\u2028\u00e9\U0001f600', max_size=8)


def specs(game, smallest=MIN_PLAYERS, largest=MAX_PLAYERS, least_chat=0):
    return st.builds(
        MatchSpec,
        st.just(game),
        size=st.integers(smallest, largest),
        seed=st.integers(0, 2**53),
        scenario=st.sampled_from(SCENARIOS),
        chat=st.integers(least_chat, 2),
    )
