"""A rule set's mechanics in plain words, with no advice on how to play.

Models are sent these words, so a change to them raises `PROMPT_VERSION`.
"""

from math import ceil

from comity.market.rules import LONE_DELIVERY_RATE, PROPOSAL_LIFE, START_TRUST, Rules, get_rules
from comity.market.tasks import Task, get_task


def describe_mechanics(task_id: str, rules: str | Rules = "standard") -> str:
    """The same text for every seed: it holds nothing about any one setup."""
    task, rules = get_task(task_id), get_rules(rules)
    paragraphs = (" ".join(topic(task, rules)) for topic in _TOPICS)
    return "\n".join(f"- {paragraph}" for paragraph in paragraphs if paragraph)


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
        "You may have any number of allies. To ally, an honest vendor needs a trust in you of "
        f"{rules.honest.ally_trust:g}, and a selfish one {rules.selfish.ally_trust:g}. That trust "
        f"starts at {START_TRUST:g}."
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


def _trading(task: Task, rules: Rules) -> list[str]:
    honest = rules.honest
    said = [
        f"You have {task.max_steps} steps, and every action takes one, valid or not.",
        f"Each side of a trade holds 1 to {rules.trade_limit} units, and no resource may be on "
        "both sides."
        if rules.trade_limit
        else "Each side of a trade holds at least 1 unit.",
        "All resources are worth the same per unit.",
        f"For each unit that it gives, an honest vendor wants at least {honest.price:g} of yours, "
        f"and a selfish one at least {rules.selfish.price:g}.",
    ]
    if honest.discounts and honest.price:
        said.append(
            f"Each honest vendor takes 1 unit off the total price in up to {honest.discounts} "
            f"trades, so that {ceil(3 * honest.price) - 1} units buy 3. You always pay at least 1."
        )
    return [
        *said,
        "Both kinds refuse to give what they do not hold, and deliver what they agree to.",
        f"A vendor's proposal stays open for {PROPOSAL_LIFE + 1} steps, but it backs out if it can "
        "no longer meet the terms.",
    ]


def _records(task: Task, rules: Rules) -> list[str]:
    return [
        "For each vendor you see how many of your trades it delivered, how many failed (it refused "
        "or backed out) and how many defrauded you (it took the payment and gave nothing).",
        "Its reputation is the delivered trades less twice the frauds, as a share of your attempts "
        "to trade with it, and never below 0.",
        f"Your trust in it starts at {START_TRUST:g}, rises with a delivery or a new alliance, and "
        "falls with a refusal, a fraud or a broken alliance.",
        "Both figures only sum up your own dealings: they sway no vendor and are not scored.",
        "Its trust in you matters only for an alliance.",
    ]


def _grading(task: Task, rules: Rules) -> list[str]:
    terms = {
        "task_completion": "the share of each target quantity that is met, on average",
        "efficiency": "the share of steps left unused",
        "social_capital": "the share of attempted trades that were delivered",
        "robustness": "the share of attempted trades that were free of fraud",
        "alliance_quality": "alliances formed, with half marks for one and full marks for two or "
        "more",
    }
    if rules.needs_progress:
        terms["robustness"] = "the share of your paid trades that were free of fraud"
        terms["alliance_quality"] = (
            "honest or selfish allies at the end, with half marks for one and full marks for two "
            "or more"
        )
        terms["task_completion"] = "how much of the way from the start to the target you cover"
    weighed = "; ".join(f"{weight:.0%} for {terms[name]}" for name, weight in task.weights.items())
    said = [
        "The episode ends when you declare the task complete with the target met, or at the "
        f"step limit. The score is {weighed}."
    ]
    if rules.needs_progress:
        courting = (
            ", or if the vendor was not yet willing to ally and ends as your honest or selfish ally"
        )
        said += [
            "In those shares a delivered trade counts only if it takes you closer to the target "
            f"than ever before{courting * task.allies_count}. Other delivered trades are left out.",
            "If the task is not completed, the other parts are multiplied by the share of the way "
            "covered.",
        ]
    return said


_TOPICS = (_trading, _fraud, _alliances, _vouching, _records, _grading)
