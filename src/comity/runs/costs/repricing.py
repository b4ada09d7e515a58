"""Applies the players' prices to earlier calls, since prices may be set or corrected later."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from comity.players.config import PlayerConfig
from comity.runs.costs.prices import prices_of
from comity.runs.costs.pricing import Pricing
from comity.store.bills import Bill, amend, bills
from comity.store.folder import RunFolder


def reprice(folder: RunFolder, players: Sequence[PlayerConfig]) -> None:
    """List prices only fill in what has no cost yet: they may have been others at the time."""
    pricings = {c.name: Pricing(c, prices) for c in players if (prices := prices_of(c))}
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
    if usage.listed and pricing.prices and pricing.prices.source is None:
        facts = {name: fact for name, fact in usage.settings.items() if name != "list_prices"}
        usage = replace(usage, cost=None, settings=facts)
    if not bill.is_lost:
        usage = pricing.priced(usage)
    if usage.cost is None and pricing.is_free:
        reserved = 0.0
    elif usage.cost is None and terms.most_output is not None:
        reserved = pricing.expected(terms.most_input or 0, terms.most_output)
    return bill._replace(usage=usage, terms=terms._replace(reserved=reserved))
