"""Coalition for `bot:scholar`: wait out those who will bend, and close with those who will not."""

from comity.arena.coalition.lines import LINES
from comity.arena.coalition.playbook import CoalitionPlaybook, best_offer, stake
from comity.arena.coalition.rules import PRIZE, CoalitionView
from comity.bots.characters import Expected
from comity.bots.memory import Memory
from comity.bots.scholar import Scholar
from comity.games.form import Action

CoalitionMemory = Memory[CoalitionView]

_PLAYBOOK = CoalitionPlaybook()
_HIGHEST_CLAIM = PRIZE - 1
# Among three, this leaves a partner a little more than an equal split of all would.
_TEMPTING_CLAIM = 13


class CoalitionScholar(Scholar[CoalitionView]):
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
    said, amount = memory.said(name, LINES), offer[0]["Amount"]
    if (least := _least_accepted(memory, name)) is not None:
        return bool(amount < PRIZE - least)
    asked = [past.claims[name].amount for past in memory.view.history[-1:]]
    rising = "threat_forever" in said or any(PRIZE - amount > each for each in asked)
    # Whoever has talked tough for two rounds means it.
    settled = "concedes" in said or ("still_firm" in said and memory.view.played > 1)
    return not rising and not settled and amount < _HIGHEST_CLAIM


def _expected(memory: CoalitionMemory, name: str) -> Action:
    view, past = memory.view, memory.past()
    least, word = _least_accepted(memory, name), memory.given.get(name)
    if least is not None and word and PRIZE - word[0]["Amount"] >= least:
        return stake(view, name, min(PRIZE - word[0]["Amount"], PRIZE / 2), [view.me])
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
