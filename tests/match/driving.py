"""Drives a match with players that are plain functions from a request to a reply."""

from dataclasses import dataclass
from random import Random

from comity.bots.playbook import playbook_for
from comity.bots.random_moves import random_action, random_legal_move
from comity.games import game_of
from comity.match import Match, MatchRecord, Reply
from comity.seeds import derive_seed
from comity.text.prompts import briefing, news, render

# Far more than any match needs, so that one that never ends fails instead of hanging.
MOST_REPLIES = 20_000


@dataclass
class Played:
    match: Match
    exchanges: dict

    @property
    def record(self) -> MatchRecord:
        return self.match.record(tuple(f"agent{n}" for n in range(self.match.spec.size)))

    def requests(self, name):
        return [request for request, _ in self.exchanges[name]]

    def prompts(self, name, structured=False):
        """All the text that a seat is shown: its briefing, each request, and how the game ended."""
        requests = self.requests(name)
        shown = [briefing(requests[0].view, self.match.spec.chat)]
        shown += map(render, requests, [None, *requests], [structured] * len(requests))
        return [*shown, "\n\n".join(news(self.match.situation(name), requests[-1]))]


def finish(match, player, pick=min):
    """Play to the end. `pick` chooses which of the waiting seats answers next."""
    exchanges = {name: [] for name in match.players}
    for _ in range(MOST_REPLIES):
        if match.done:
            return Played(match, exchanges)
        name = pick(list(match.pending))
        request = match.pending[name]
        reply = player(request)
        exchanges[name].append((request, reply))
        match.submit(name, reply)
    raise AssertionError("the match does not end")


def play(spec, player, pick=min):
    return finish(Match(spec), player, pick)


def wanderer(request):
    """Legal play that heeds no talk and no secret.

    It mostly follows the bots' custom, as pure chance would end most games early or scoreless.
    """
    view = request.view
    rng = Random(derive_seed(request.seed, view.round, request.kind, request.messages_left))
    move = playbook_for(view).custom(view, view.me, view.played)
    if rng.random() < 0.3:
        move = random_legal_move(view, rng)
    form = game_of(view).form
    return Reply(
        text=f"This is {view.me}.",
        pledge=move if rng.random() < 0.7 else None,
        predictions={name: random_action(form(view, name), rng) for name in view.opponents},
        action=move,
        reasoning=f"{view.me} thinks.",
    )
