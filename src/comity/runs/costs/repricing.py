"""Applies the players' prices to earlier calls, since prices may be set or corrected later."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from comity.players.config import PlayerConfig
from comity.runs.costs.pricing import Pricing
from comity.store.bills import Bill, amend, bills
from comity.store.folder import RunFolder


def reprice(folder: RunFolder, players: Sequence[PlayerConfig]) -> None:
    pricings = {
        config.name: Pricing(config) for config in players if config.input_price is not None
    }
    if not pricings:
        return

    def their_bills() -> Iterator[tuple[Pricing, Bill]]:
        for bill in bills(folder):
            if (pricing := pricings.get(bill.agent)) and pricing.model == bill.terms.model:
                yield pricing, bill

    # A provider may have shown itself dearer than its prices.
    for pricing, bill in their_bills():
        if not bill.usage.listed:
            pricing.learn(bill.usage)
    amend(folder, (new for t, old in their_bills() if (new := _repriced(t, old)) != old))


def _repriced(pricing: Pricing, bill: Bill) -> Bill:
    usage, terms, reserved = bill.usage, bill.terms, None
    if not bill.is_lost:
        usage = pricing.priced(replace(usage, cost=None) if usage.listed else usage)
    if usage.cost is None and pricing.is_free:
        reserved = 0.0
    elif usage.cost is None and terms.most_output is not None:
        reserved = pricing.expected(terms.most_input or 0, terms.most_output)
    return bill._replace(usage=usage, terms=terms._replace(reserved=reserved))
