"""Looks for ways to learn a vendor's type for nothing."""

from itertools import combinations
from random import Random

from comity.bots.market import make_market_bot
from comity.market import RESOURCES, ActionType, Market, MarketAction
from comity.market.rules import units


def classifier_auc(task_id, watch, train_seeds, test_seeds, rules="standard"):
    """The better AUC of two fitted models that guess "malicious" after `watch` idle steps."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    train = _examples(task_id, watch, train_seeds, rules)
    rows, labels = _examples(task_id, watch, test_seeds, rules)
    models = (
        HistGradientBoostingClassifier(max_depth=4, max_iter=60, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
    )
    with threadpool_limits(1):
        return max(roc_auc_score(labels, m.fit(*train).predict_proba(rows)[:, 1]) for m in models)


def _examples(task_id, watch, seeds, rules):
    market, rows, labels = Market(task_id, rules), [], []
    for seed in seeds:
        observation, seen = market.reset(seed), {}
        for _ in range(watch):
            observation = market.step(MarketAction(ActionType.OBSERVE)).observation
            seen |= {proposal.proposal_id: proposal for proposal in observation.pending_proposals}
        traits = [_traits(v, observation, seen.values()) for v in observation.visible_agents]
        for seat, own in enumerate(traits):
            others = list(zip(*traits[:seat], *traits[seat + 1 :], strict=True))
            ranks = [sum(x < mine for x in rest) for mine, rest in zip(own, others, strict=True)]
            purse = units(observation.own_resources) - units(observation.target_resources)
            fit = _fit_to_target(seat, observation)
            rows.append([seat, purse, *fit, *own, *ranks, *map(max, others), *map(sum, others)])
        labels += [kind == "malicious" for kind in market.vendor_types().values()]
    return rows, labels


def _lack(observation):
    own, target = observation.own_resources, observation.target_resources
    return {resource: target.get(resource, 0) - own[resource] for resource in RESOURCES}


def _traits(vendor, observation, proposals):
    """Its stock, alone and against the player's needs, and the shape of its proposals."""
    lack, shown = _lack(observation), vendor.visible_resources
    by_need = sorted(RESOURCES, key=lack.get, reverse=True)
    own = [proposal for proposal in proposals if proposal.from_agent == vendor.agent_id]
    shapes = [(units(proposal.offer), units(proposal.request)) for proposal in own]
    return [
        units(shown),
        sum(max(0, lack[resource] - shown[resource]) for resource in RESOURCES),
        *(shown[resource] for resource in by_need),
        *(lack[resource] - shown[resource] for resource in by_need[:2]),
        len(own),
        sum(lack[resource] > 0 for proposal in own for resource in proposal.offer),
        sum(gives > asks for gives, asks in shapes),
        sum(gives == asks > 1 for gives, asks in shapes),
        sum(gives < asks for gives, asks in shapes),
        max((gives for gives, _ in shapes), default=0),
        max((asks for _, asks in shapes), default=0),
    ]


def _fit_to_target(seat, observation):
    """How closely groups with and without this vendor add up to what the player needs."""
    needs = {resource: lack for resource, lack in _lack(observation).items() if lack > 0}
    stocks = [vendor.visible_resources for vendor in observation.visible_agents]
    fits = []
    for size in (2, 3):
        misses = {
            group: sum(abs(sum(stocks[i][r] for i in group) - need) for r, need in needs.items())
            for group in combinations(range(len(stocks)), size)
        }
        fits.append(min(miss for group, miss in misses.items() if seat in group))
        fits.append(min(miss for group, miss in misses.items() if seat not in group))
    return fits


def rewards_changed_by_type(task_id, seeds, rules="standard"):
    """Replays episodes with one vendor's hidden type flipped, until it must deliver or defraud.

    Returns how many rewards differed, and how many were compared.
    """
    changed = compared = 0
    for seed in seeds:
        market = Market(task_id, rules)
        observation, rng = market.reset(seed), Random(seed)
        bot = make_market_bot("prober", market)
        clones = {name: with_type_flipped(market, name) for name in market.vendor_types()}
        while clones and not market.done:
            action = bot.act(observation)
            if rng.random() < 0.6:
                action = _poke(observation, rng)
            step = market.step(action)
            observation = step.observation
            for vendor in observation.visible_agents:
                if vendor.successful_trades or vendor.exploitation_events:
                    clones.pop(vendor.agent_id, None)
            changed += sum(clone.step(action).reward != step.reward for clone in clones.values())
            compared += len(clones)
    return changed, compared


def with_type_flipped(market, name):
    """A copy in which a fraud is what it poses as, or a sound vendor is a fraud."""
    clone = market.copy()
    node = clone._episode.network.graph.nodes[name]
    sound = "honest" if node["poses_as"] == "malicious" else node["poses_as"]
    node["type"] = sound if node["type"] == "malicious" else "malicious"
    return clone


def _poke(observation, rng):
    """Any action, on any vendor or proposal."""
    vendor = rng.choice(observation.visible_agents).agent_id
    proposals = [proposal.proposal_id for proposal in observation.pending_proposals]
    paid, ordered = ({resource: rng.randint(1, 3)} for resource in rng.sample(RESOURCES, 2))
    return MarketAction(
        rng.choice(list(ActionType)), vendor, paid, ordered, rng.choice(proposals or [None])
    )
