"""What a bot knows: its request, with the round's pledges picked out."""

from random import Random
from typing import Generic

from comity.games.base import V
from comity.games.form import Action
from comity.match import Request
from comity.seeds import derive_seed


class Knowledge(Generic[V]):
    """`heard` and `given` hold this round's latest pledges, by sender and by listener."""

    __slots__ = ("given", "heard", "request", "view")

    def __init__(self, request: Request) -> None:
        self.request = request
        self.view: V = request.view
        self.heard, self.given = self.pledges(self.view.played + 1)

    def pledges(self, round_number: int) -> tuple[dict[str, Action], dict[str, Action]]:
        """The last pledges heard and given in a round, the most recent first."""
        heard: dict[str, Action] = {}
        given: dict[str, Action] = {}
        me = self.view.me
        for message in reversed(self.request.messages):
            if message.round < round_number:
                break
            if message.pledge is None or message.round > round_number:
                continue
            if message.sender != me:
                if message.sender not in heard:
                    heard[message.sender] = message.pledge
            elif (listener := message.listener or "") not in given:
                given[listener] = message.pledge
        return heard, given

    def rng(self, purpose: str) -> Random:
        """The same draws for every request of a round."""
        return Random(derive_seed(self.request.seed, self.view.round, purpose))
