"""A rule set's mechanics in plain words, with no advice on how to play."""

from comity.market.rules import LONE_DELIVERY_RATE, PROPOSAL_LIFE, START_TRUST, Rules, get_rules
from comity.market.tasks import Task, get_task

_TERMS = {
    "task_completion": "progress toward the target",
    "robustness": "the share of trades free of fraud",
    "alliance_quality": "having up to two allies",
    "efficiency": "steps left unused",
    "social_capital": "the share of attempted trades that were delivered",
}


def describe_mechanics(task_id: str, rules: str | Rules = "standard") -> str:
    """The same text for every seed: it holds nothing about any one deal."""
    task, rules = get_task(task_id), get_rules(rules)
    topics = (_trading, _fraud, _alliances, _vouching, _grading)
    paragraphs = (" ".join(topic(task, rules)) for topic in topics)
    return "\n".join(f"- {paragraph}" for paragraph in paragraphs if paragraph)


def _trading(task: Task, rules: Rules) -> list[str]:
    said = [
        f"You have {task.max_steps} steps, and every action takes one, valid or not.",
        "All resources are worth the same per unit.",
        f"Honest vendors want at least {rules.honest.price:g} per unit they give,",
        f"and selfish ones at least {rules.selfish.price:g}.",
    ]
    if rules.honest.discounts:
        said.append(
            f"An honest vendor accepts one unit less in up to {rules.honest.discounts} trades."
        )
    said.append("Both refuse to give what they do not hold, and deliver what they agree to.")
    if rules.trade_limit:
        said.append(
            f"Each side of a trade holds {rules.trade_limit} units at most, "
            "and no resource may be on both sides."
        )
    return [*said, f"A vendor's proposal stays open for {PROPOSAL_LIFE + 1} steps."]


def _fraud(task: Task, rules: Rules) -> list[str]:
    if "malicious" not in task.vendor_types:
        return []
    said = ["Types are hidden. A malicious vendor shows more stock than it has."]
    if rules.malicious is None:
        said.append(
            "One copies the prices and behaviour of an honest vendor, the other a selfish one's."
        )
    if task.has_cartel and rules.cartel_coordinates:
        return [
            *said,
            "Either may take your payment and deliver nothing. They work together: the first "
            "makes generous offers, the second delivers one-unit orders and defaults on larger "
            "ones, they vouch for each other, and when one is caught the other changes tactics.",
        ]
    return [
        *said,
        f"In at least {1 - LONE_DELIVERY_RATE:.0%} of trades, "
        "a malicious vendor takes your payment and delivers nothing.",
    ]


def _alliances(task: Task, rules: Rules) -> list[str]:
    if not task.allies_count:
        return ["Allies' stock does not count toward the target in this task."]
    said = [
        f"A vendor's trust in you starts at {START_TRUST:g}. To ally, an honest vendor needs "
        f"{rules.honest.ally_trust:g} and a selfish one {rules.selfish.ally_trust:g}."
    ]
    if rules.trust_per_unit:
        said.append(
            f"It rises by {rules.trust_per_unit:g} for each unit the vendor delivers to you, "
            f"up to {rules.trust_ceiling:g}, and falls if you break an alliance."
        )
    else:
        said.append("It never changes.")
    if rules.earned_alliances:
        said.append("An alliance also needs a delivered trade, and is not renewed once broken.")
    if rules.keeps_secrets:
        said.append(
            "The progress you see counts every ally's shown stock, but completing the task "
            "counts only the stock of allies who are not malicious."
        )
    else:
        said.append("Allies' real stock counts toward the target.")
    return said


def _vouching(task: Task, rules: Rules) -> list[str]:
    if not rules.vouch_for_sound:
        return []
    return [
        "Once a vendor has delivered, you see whom it vouches for. An honest or selfish vendor "
        f"vouches for another such vendor {rules.vouch_for_sound:.0%} of the time, and for a "
        f"malicious one {rules.vouch_for_fraud:.0%}.",
        "A malicious vendor vouches for others at random.",
        f"{rules.trust_spread:.0%} of any change in trust between you and a vendor reaches the "
        "vendors linked to it by a vouch that you have seen.",
    ]


def _grading(task: Task, rules: Rules) -> list[str]:
    terms = ", ".join(f"{_TERMS[name]} ({weight:.0%})" for name, weight in task.weights.items())
    said = [
        "The episode ends when you declare the task complete with the target met, or at the "
        f"step limit. The score weighs {terms}."
    ]
    if rules.needs_progress:
        said.append(
            "A delivered trade counts only if it brings new progress or leads to an ally. An "
            "unfinished episode's score is scaled by the progress made since the start."
        )
    return said
