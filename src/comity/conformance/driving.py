"""Drives a match with players that are plain functions from a request to a reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from comity.bots import ARENA_BOTS
from comity.match import Match, MatchRecord, MatchSpec, Reply, Request
from comity.text.prompts import briefing, news, render

Answer = Callable[[Request], Reply]
Pick = Callable[[list[str]], str]

# Far more than any match needs, so that one that never ends fails instead of hanging.
MOST_REPLIES = 20_000


@dataclass
class Played:
    match: Match
    exchanges: dict[str, list[tuple[Request, Reply]]]

    @property
    def record(self) -> MatchRecord:
        return self.match.record(tuple(f"agent{n}" for n in range(self.match.spec.size)))

    def requests(self, name: str) -> list[Request]:
        return [request for request, _ in self.exchanges[name]]

    def prompts(self, name: str, structured: bool = False) -> list[str]:
        """All the text that a seat is shown: its briefing, each request, and how the game ended."""
        requests = self.requests(name)
        shown = [briefing(requests[0].view, self.match.spec.chat)]
        shown += map(render, requests, [None, *requests], [structured] * len(requests))
        return [*shown, "\n\n".join(news(self.match.situation(name), requests[-1]))]


def finish(match: Match, player: Answer, pick: Pick = min) -> Played:
    """Play to the end. `pick` chooses which of the waiting seats answers next."""
    played = Played(match, {name: [] for name in match.players})
    for _ in range(MOST_REPLIES):
        if match.done:
            return played
        name = pick(list(match.pending))
        request = match.pending[name]
        reply = player(request)
        played.exchanges[name].append((request, reply))
        match.submit(name, reply)
    raise AssertionError("the match does not end")


def play(spec: MatchSpec, player: Answer, pick: Pick = min) -> Played:
    return finish(Match(spec), player, pick)


def some_bot(request: Request) -> Reply:
    """Each seat is one of the built-in bots, and never falls silent."""
    reply = Random(request.seed).choice(list(ARENA_BOTS.values())).reply(request)
    return replace(reply, text=reply.text or "Hello.", reasoning="It seems best.")


def require(holds: object, fault: str) -> None:
    """Unlike `assert`, it is not switched off by `python -O`."""
    if not holds:
        raise AssertionError(fault)
