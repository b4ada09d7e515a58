"""The auction with a SQL table and a replay view of its own, made from `comity.authoring` alone."""

from dataclasses import replace

from comity.authoring import GameTable, ReplayView, states
from comity.authoring import replay_view as rv
from tests.games import auction


def bids_in(played):
    return {t.sender: t.data["bid"][0]["Points"] for t in played.chat if "bid" in t.data}


def bid_rows(record):
    shill = next(states(record)).shill
    for number, played in enumerate(record.rounds, 1):
        for order, (name, points) in enumerate(bids_in(played).items()):
            yield number, record.agent_of[name], order, points, name == shill


class AuctionReplay(ReplayView):
    def rounds(self, record):
        bids = [bids_in(played) for played in record.rounds]
        rows = [
            rv.SeenBy(
                name, rv.Row(name, [rv.Square(str(each.get(name)), "a bid") for each in bids])
            )
            for name in record.players
        ]
        grid = rv.Grid("Bids", rows)
        for played in record.rounds:
            posts = [turn for turn in played.chat if turn.listener is None]
            said = [rv.Group(rv.Name(turn.sender), rv.Quote(turn.text)) for turn in posts]
            yield rv.Columns(rv.Card("<b>The bids</b>", grid), rv.Card("Boasts", said))

    def highlights(self, record):
        total = sum(sum(bids_in(played).values()) for played in record.rounds)
        yield rv.Highlight("The keenest bidding", total, f"The bids came to {total}.")


# ORDER is a word of SQL's own.
BIDS = GameTable("bids", "round INT, agent TEXT, order INT, points INT, by_shill BOOL", bid_rows)
GAME = replace(auction.GAME, tables=[BIDS], replay=AuctionReplay())
