"""What every market bot is."""

from abc import ABC, abstractmethod
from typing import ClassVar

from comity.market import STANDARD, MarketAction, Observation, Rules


class MarketBot(ABC):
    """Plays one episode. Make a new one for the next."""

    # Told the vendors' true types, so its score is a ceiling and no rival to a player's.
    yardstick: ClassVar[bool] = False

    def __init__(self, rules: Rules = STANDARD) -> None:
        self.rules = rules

    @abstractmethod
    def act(self, observation: Observation) -> MarketAction: ...
