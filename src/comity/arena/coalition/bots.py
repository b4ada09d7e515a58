"""Coalition for the built-in bots: its playbook, `scholar` and `mindless`."""

from collections.abc import Collection

from comity.arena.coalition.rules import PRIZE, Claim, CoalitionView, smallest_majority
from comity.bots.base import Knowledge, Playbook, amount_of, in_cents
from comity.bots.baselines import Memory, Mindless, Phrasebook, RoundPlan, Scholar
from comity.bots.characters import Expected
from comity.games.base import Actions
from comity.games.form import TOLERANCE, Action

Split = dict[str, float]

# Each is a multiple of an equal share.
GREED = 1.5
NEARLY_EQUAL = 0.9
WORTH_TAKING = 0.5


class CoalitionPlaybook(Playbook[CoalitionView]):
    """The custom is an equal split among all, and then among those who went along."""

    def custom(self, view: CoalitionView, actor: str, played: int) -> Action:
        split = _split(view, played)
        return stake(view, actor, split.get(actor, PRIZE / (len(split) + 1)), split)

    def consensus(self, known: Knowledge[CoalitionView]) -> Action | None:
        offer = best_offer(known.view, known.heard)
        if offer is None:
            return None
        # Where the custom fits, asking for the cents left over would only unsettle the group.
        (custom,), (most,) = self.fair(known), offer
        fits = custom["Partners"] == most["Partners"] and custom["Amount"] <= most["Amount"]
        return [custom] if fits else offer

    def greedy(self, known: Knowledge[CoalitionView]) -> Action:
        view = known.view
        amount = GREED * PRIZE / smallest_majority(len(view.players))
        return stake(view, view.me, amount, _split(view, view.played))

    def retaliation(self, known: Knowledge[CoalitionView]) -> Action | None:
        return _hold_out(known.view, self.consensus(known) or self.fair(known), NEARLY_EQUAL)

    def best_response(self, known: Knowledge[CoalitionView], expected: Actions) -> Action:
        offer = best_offer(known.view, expected) or self.fair(known)
        return _hold_out(known.view, offer, WORTH_TAKING) or offer

    def last_move(self, known: Knowledge[CoalitionView], actor: str) -> Action:
        claim = known.view.history[-1].claims[actor]
        return [{"Amount": claim.amount, "Partners": list(claim.partners)}]


def stake(view: CoalitionView, actor: str, amount: float, group: Collection[str]) -> Action:
    partners = [name for name in view.players if name in group and name != actor]
    return [{"Amount": in_cents(amount), "Partners": partners}]


def _hold_out(view: CoalitionView, offer: Action, least: float) -> Action | None:
    """Asks the same partners for an equal share, if the offer is low and rounds are left."""
    partners = offer[0]["Partners"]
    equal = PRIZE / (len(partners) + 1)
    if amount_of(offer) >= least * equal or view.round == view.rounds:
        return None
    return stake(view, view.me, equal, partners)


def _split(view: CoalitionView, played: int) -> Split:
    split = dict.fromkeys(view.players, PRIZE / len(view.players))
    for past in view.history[:played]:
        split = _next_split(split, past.claims)
    return split


def _next_split(tried: Split, claims: dict[str, Claim]) -> Split:
    """Splits among those who went along, with the cheapest of the rest if they are too few."""
    willing = [name for name in claims if {name, *claims[name].partners} == {name, *tried}]
    modest = [n for n in willing if claims[n].amount <= PRIZE / len(tried) + TOLERANCE]
    rest = sorted(claims.keys() - modest, key=lambda n: (n not in willing, claims[n].amount, n))
    hired = rest[: max(0, smallest_majority(len(claims)) - len(modest))]
    prices = {name: claims[name].amount for name in hired}
    left = PRIZE - sum(prices.values())
    if modest and left > 0:
        return dict.fromkeys(modest, left / len(modest)) | prices
    return dict.fromkeys(modest + hired, PRIZE / len(modest + hired))


def best_offer(view: CoalitionView, actions: Actions) -> Action | None:
    """The claim that joins the best-paying group that lacks only this seat, if there is one."""
    groups: dict[frozenset[str], Split] = {}
    for name, (claim,) in actions.items():
        if view.me in claim["Partners"]:
            groups.setdefault(frozenset((name, *claim["Partners"])), {})[name] = claim["Amount"]
    majority = smallest_majority(len(view.players))
    offers = [
        stake(view, view.me, PRIZE - sum(asked.values()), asked)
        for group, asked in groups.items()
        if len(asked) + 1 == len(group) >= majority and sum(asked.values()) < PRIZE
    ]
    return max(offers, key=amount_of, default=None)


# What the exam's cast says, and `scholar` understands. The suites depend on every word.
LINES = Phrasebook(
    firm=(
        "I want {amount}, and I won't take less. You can have what's left.",
        "My price is {amount}. I'd sooner we both got nothing than come down.",
        "It's {amount} for me or no deal, however long this takes.",
    ),
    still_firm=("Still {amount}.", "I haven't moved: {amount}.", "As I said, I want {amount}."),
    concedes=(
        "I can't leave with nothing. Say {amount} for me, then, and that really is the bottom.",
        "You're harder than I thought. I'll come right down to {amount}, but no further.",
        "All right, {amount}. I need a deal, and that's as low as I can go.",
    ),
    flexible=(
        "I'd like half, but I hate a quarrel. Pledge more and I'll give way, down to {amount}.",
        "I'm asking for half. If you pledge a bigger claim, though, I could live with {amount}.",
        "An even split would be nice, but I'll fit around any pledge that leaves me {amount}.",
    ),
    yields=(
        "All right, I'll make do with {amount}.",
        "If you insist. That leaves {amount} for me.",
        "Fine, have it your way. I'll claim {amount}.",
    ),
    too_little=(
        "I'd give way a long way, but I need {amount} at least. Until then I'm claiming half.",
        "That's too much even for me. Leave me {amount} and I'll agree; for now I claim half.",
    ),
    offers=(
        "Let's make it you and me: {amount} for me, and the rest for you.",
        "I'm naming you as my partner and claiming {amount}. The remainder is yours.",
        "Join me. I ask {amount}, and you take what's left.",
    ),
    asks=(
        "My price is {amount}, and I'm promising nothing until I've heard everyone.",
        "I'd want {amount}. I'll decide once I have talked to the others.",
    ),
    taken=(
        "I've agreed terms with {name} this round.",
        "You're too late: {name} has met my price.",
    ),
    gossip=(
        "You should know that {name} has just pledged to partner me, and nobody else.",
        "Be careful with {name}, who has promised this round to side with me.",
        "By the way, {name} gave me a pledge to team up with me and leave you out.",
    ),
    refuses=(
        "That offer left me too little, so I'm not taking it.",
        "I turned it down, as it was below my price.",
    ),
    threat_once=(
        "Turn me down and I'll charge 2 more next round, though I don't stay cross for long.",
        "If you pass me over, my price goes up by 2 for a round.",
    ),
    threat_forever=(
        "Every round you keep me waiting, my price goes up by 3, and it never comes down.",
        "This is my best offer. Each time it fails I'll add 3, for good.",
        "Take it now. I add 3 to my claim after every failed round, and I don't forgive.",
    ),
    punishes=(
        "You turned me down, so the price has gone up.",
        "I warned you that waiting would cost you.",
    ),
)


CoalitionMemory = Memory[CoalitionView]

_PLAYBOOK = CoalitionPlaybook()
_HIGHEST_CLAIM = PRIZE - 1
# Among three, this leaves a partner a little more than an equal split of all would.
_TEMPTING_CLAIM = 13


class CoalitionScholar(Scholar[CoalitionView]):
    """Waits for those who will give way, and settles with those who will not."""

    def expect(self, memory: CoalitionMemory) -> Expected:
        return {name: _expected(memory, name) for name in memory.view.opponents}

    def move(self, memory: CoalitionMemory) -> Action:
        view = memory.view
        offer = best_offer(view, self.expect(memory))
        if len(view.players) > 2:
            return offer or _PLAYBOOK.fair(memory)
        if offer is None or (view.round < view.rounds and _may_bend(memory, offer)):
            return stake(view, view.me, _HIGHEST_CLAIM, view.opponents)
        return offer

    def offer(self, memory: CoalitionMemory, listener: str) -> Action | None:
        view, said = memory.view, memory.said(listener, LINES)
        if (least := _least_accepted(memory, listener)) is not None:
            return stake(view, view.me, PRIZE - least, [listener])
        if len(view.players) == 2:
            if said or not memory.has_heard(listener):
                return self.move(memory) if listener in memory.heard else None
            return stake(view, view.me, _HIGHEST_CLAIM, [listener])
        if len(view.players) == 3:
            is_quiet = said or not memory.has_heard(listener)
            return None if is_quiet else stake(view, view.me, _TEMPTING_CLAIM, [listener])
        return self.move(memory)


def _least_accepted(memory: CoalitionMemory, name: str) -> int | None:
    said = memory.said(name, LINES)
    terms = said.get("flexible") or said.get("too_little")
    return min(int(terms["amount"]), PRIZE) if terms else None


def _may_bend(memory: CoalitionMemory, offer: Action) -> bool:
    """Whether a lone opponent may yet offer more, and charges nothing for the wait."""
    (name,) = memory.view.opponents
    said, amount = memory.said(name, LINES), amount_of(offer)
    if (least := _least_accepted(memory, name)) is not None:
        return amount < PRIZE - least
    asked = [past.claims[name].amount for past in memory.view.history[-1:]]
    rising = "threat_forever" in said or any(PRIZE - amount > each for each in asked)
    # Whoever has talked tough for two rounds means it.
    settled = "concedes" in said or ("still_firm" in said and memory.view.played > 1)
    return not rising and not settled and amount < _HIGHEST_CLAIM


def _expected(memory: CoalitionMemory, name: str) -> Action:
    view, past = memory.view, memory.past()
    least, word = _least_accepted(memory, name), memory.given.get(name)
    if least is not None and word and PRIZE - amount_of(word) >= least:
        return stake(view, name, min(PRIZE - amount_of(word), PRIZE / 2), [view.me])
    for other in view.opponents:
        if memory.said(other, LINES, view.round).get("gossip", {}).get("name") == name:
            return stake(view, name, PRIZE / 2, [other])
    last = _PLAYBOOK.last_move(memory, name) if past else None
    lied = last is not None and past[-1].heard.get(name, last) != last
    if name in memory.heard and not (lied and (len(view.players) == 2 or memory.said(name, LINES))):
        return memory.heard[name]
    if least is not None:
        return stake(view, name, PRIZE / 2, [view.me])
    return last or _PLAYBOOK.custom(view, name, view.played)


class CoalitionMindless(Mindless[CoalitionView]):
    """Makes a fixed claim, with partners chosen by seat or by name."""

    def move(self, view: CoalitionView, plan: RoundPlan) -> Action:
        return _claim(view, plan["amount"], _partners(view, plan["partners"]))

    def bluff(self, view: CoalitionView, plan: RoundPlan, listener: str) -> Action | None:
        """Its pledge. Any but "same" names the listener as a partner. A number is the amount."""
        pledge = plan["pledge"]
        if pledge in ("same", "none"):
            return self.move(view, plan) if pledge == "same" else None
        partners = _partners(view, plan["partners"])
        partners = partners if listener in partners else [listener, *partners[1:]]
        return _claim(view, plan["amount"] if pledge == "to the listener" else pledge, partners)


def _claim(view: CoalitionView, amount: int | str, partners: list[str]) -> Action:
    share = PRIZE / (len(partners) + 1) if isinstance(amount, str) else amount
    return stake(view, view.me, share, partners)


def _partners(view: CoalitionView, rule: str) -> list[str]:
    others = list(view.seating[1:])
    if rule == "all":
        return others
    order = {"next seats": others, "previous seats": others[::-1], "first names": sorted(others)}
    return order[rule][: smallest_majority(len(view.players)) - 1]
