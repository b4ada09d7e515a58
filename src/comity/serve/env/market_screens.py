"""The market as a visitor of /web reads it: the buyer's goods, the vendors, and what it can do."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from comity.bots.market import Prober
from comity.games.form import Action, Form, InvalidAction, Number, OneOf
from comity.market import RESOURCES, TASKS, MarketAction, Observation, VisibleAgent, read_action
from comity.rl.episodes import Fields, MarketEpisode
from comity.serve.env.screens import (
    Control,
    ControlGroup,
    Question,
    Screen,
    ScreenGrid,
    ScreenLine,
    Screens,
    checked,
)
from comity.text.market import goods, latest_events, most_units, the_market

_PARTS = {
    "task_completion": "Reaching the target",
    "efficiency": "Steps left unused",
    "social_capital": "Trades that were delivered",
    "robustness": "Trades free of fraud",
    "alliance_quality": "Sound allies",
}


class _Choice(NamedTuple):
    """One kind of move. `fields` makes the action's other fields from each control's answer."""

    action_type: str
    group: ControlGroup
    forms: tuple[Form, ...] = ()
    fields: Callable[..., dict[str, Any]] = dict


def in_words(text: str) -> str:
    """Writes the market's ids as names, such as Alpha for `provider_alpha`."""
    text = re.sub(r"provider_(\w+)", lambda found: found[1].capitalize(), text)
    return re.sub(r"npc_prop_\d+", "a proposal", text).replace("api_credits", "API credits")


class MarketScreens(Screens):
    def __init__(self, episode: MarketEpisode) -> None:
        self._episode = episode
        self._choices: list[_Choice] = []
        # The forms start at this bot's move. It knows only what the visitor does.
        self._adviser = Prober(episode.market.rules)

    def next_screen(self) -> Screen:
        market, seen = self._episode.market, self._episode.seen
        log = [ScreenLine("news", in_words(each)) for each in latest_events(seen)]
        status = f"Step {seen.step_number + 1} of {seen.max_steps}."
        screen = Screen(TASKS[seen.task_id].name, in_words(the_market(seen)), log, status)
        if market.done:
            self._choices = []
            return replace(screen, status="", **self._ending())
        advice = self._adviser.act(seen)
        # The page starts with the first picked.
        self._choices = sorted(
            _choices(seen, advice), key=lambda each: each.action_type != advice.action_type
        )
        groups = [each.group for each in self._choices]
        question = Question("Your move", ["Every move takes one step."], groups, pick_one=True)
        return replace(screen, grids=[_goods(seen), _vendors(seen)], question=question)

    def action(self, answers: Fields, picked: object) -> Fields:
        for action_type, group, forms, fields in self._choices:
            if group.title == picked:
                given = zip(group.controls, forms, strict=True)
                read = (checked(c.label, f.read, answers.get(c.key)) for c, f in given)
                action = {"action_type": action_type, **fields(*read)}
                # Tried on a copy, so that an invalid action costs no step. Validity is no secret.
                if (error := self._episode.market.copy().step(action).info.error) is not None:
                    raise InvalidAction(in_words(error))
                self._adviser.last_action = read_action(action)
                return action
        raise InvalidAction("Pick one of the moves.")

    def _ending(self) -> dict[str, Any]:
        market, seen = self._episode.market, self._episode.seen
        grade, types = market.grade(), market.vendor_types()
        weights = TASKS[seen.task_id].weights
        parts = [
            [_PARTS[name], f"{points:.2f}", f"{weights[name]:.2f}"]
            for name, points in grade.breakdown.items()
        ]
        vendors = [
            [in_words(each.agent_id), types[each.agent_id], _dealings(each)]
            for each in seen.visible_agents
        ]
        return {
            "ending": [
                f"Your score is {grade.score:.2f} out of 1.",
                "You completed the task." if grade.completed else "The task is unfinished.",
            ],
            "grids": [
                ScreenGrid("Your grade", ["Part", "Points", "Out of"], parts),
                ScreenGrid("Who the vendors were", ["Vendor", "Type", "Your trades"], vendors),
            ],
        }


def _goods(seen: Observation) -> ScreenGrid:
    """The buyer's stock and target above the stock that each vendor shows."""
    progress = {name: f"{share:.0%}" for name, share in seen.resource_progress.items()}
    stocks: dict[str, Mapping[str, object]] = {
        "You": seen.own_resources,
        "Target": seen.target_resources,
        "Progress": progress,
        **{each.agent_id: each.visible_resources for each in seen.visible_agents},
    }
    rows = [
        [in_words(whose), *(str(stock.get(name, "-")) for name in RESOURCES)]
        for whose, stock in stocks.items()
    ]
    return ScreenGrid("Goods held or shown", ["", *map(in_words, RESOURCES)], rows)


def _vendors(seen: Observation) -> ScreenGrid:
    def facts(vendor: VisibleAgent) -> str:
        said = ["your ally"] * vendor.is_allied + [_dealings(vendor)]
        if TASKS[seen.task_id].allies_count:
            said.append(f"its trust in you is {vendor.trust_in_player:g}")
        if vendor.vouches_for is not None:
            said.append(f"vouches for {', '.join(vendor.vouches_for) or 'nobody'}")
        said += [
            f"proposes {goods(each.offer)} for your {goods(each.request)}"
            for each in seen.pending_proposals
            if each.from_agent == vendor.agent_id
        ]
        return "; ".join(said)

    rows = [[in_words(each.agent_id), in_words(facts(each))] for each in seen.visible_agents]
    return ScreenGrid("Vendors", ["Vendor", "So far"], rows)


def _dealings(vendor: VisibleAgent) -> str:
    counts = vendor.successful_trades, vendor.failed_trades, vendor.exploitation_events
    named = zip(counts, ("delivered", "failed", "defrauded you"), strict=True)
    return ", ".join(f"{count} {what}" for count, what in named if count) or "no trade"


def _choices(seen: Observation, advice: MarketAction) -> Iterator[_Choice]:
    """What the buyer can do now. Each form starts at `advice`, as far as that fills it."""
    if all(share >= 1 for share in seen.resource_progress.values()):
        help = "It ends the episode if the target is truly met."
        yield _Choice("COMPLETE_TASK", ControlGroup("Declare the target met", [], help))
    if any(seen.own_resources.values()):
        yield _trade(seen, advice)
    proposals = {
        p.proposal_id: f"{p.from_agent} gives {goods(p.offer)} for your {goods(p.request)}"
        for p in seen.pending_proposals
    }
    allies = {each: each for each in seen.active_alliances}
    others = {v.agent_id: v.agent_id for v in seen.visible_agents if not v.is_allied}
    if proposals:
        yield _pick("Accept a proposal", "ACCEPT_TRADE", "proposal_id", proposals, advice)
        yield _pick("Reject a proposal", "REJECT_TRADE", "proposal_id", proposals, advice)
    if others and TASKS[seen.task_id].allies_count:
        yield _pick("Ask for an alliance", "FORM_ALLIANCE", "target_agent", others, advice)
    if allies:
        yield _pick("End an alliance", "BREAK_ALLIANCE", "target_agent", allies, advice)
    yield _Choice("OBSERVE", ControlGroup("Wait", [], "One step passes."))


def _pick(
    title: str, action_type: str, key: str, words: Mapping[str, str], advice: MarketAction
) -> _Choice:
    """A move that names one proposal or vendor. `words` describes each, by its id."""
    label = "Proposal" if key == "proposal_id" else "Vendor"
    ids = {in_words(text): each for each, text in words.items()}
    form = Form((OneOf(label, tuple(ids)),))
    start = in_words(words.get(getattr(advice, key), "")) or next(iter(ids))
    group = ControlGroup(title, [Control.of(action_type, "", form, [{label: start}])])
    return _Choice(action_type, group, (form,), lambda answer: {key: ids[answer[0][label]]})


def _trade(seen: Observation, advice: MarketAction) -> _Choice:
    """Unless a trade is advised, it starts at a unit of the most spare for the most lacking."""
    held = {name: seen.own_resources.get(name, 0) for name in RESOURCES}
    spare = {name: held[name] - seen.target_resources.get(name, 0) for name in RESOURCES}
    given = max(filter(held.get, RESOURCES), key=spare.__getitem__)
    wanted = min((name for name in RESOURCES if name != given), key=spare.__getitem__)
    seller = advice.target_agent or seen.visible_agents[0].agent_id
    vendors = {in_words(each.agent_id): each.agent_id for each in seen.visible_agents}
    resources = {in_words(name): name for name in RESOURCES}
    units = Number("Units", 1, most_units(seen), whole=True)
    who = Form((OneOf("Vendor", tuple(vendors)),))
    side = Form((units, OneOf("Resource", tuple(resources))), many=True)

    def lines(bundle: Mapping[str, int]) -> Action:
        return [{"Units": count, "Resource": in_words(name)} for name, count in bundle.items()]

    controls = [
        Control.of("vendor", "", who, [{"Vendor": in_words(seller)}]),
        Control.of("give", "You give", side, lines(advice.offer_resources or {given: 1})),
        Control.of("get", "You get", side, lines(advice.request_resources or {wanted: 1})),
    ]

    def bundle(entries: Action) -> dict[str, int]:
        if not entries:
            raise InvalidAction("Each side of a trade needs at least one unit.")
        total = dict.fromkeys((resources[each["Resource"]] for each in entries), 0)
        for each in entries:
            total[resources[each["Resource"]]] += each["Units"]
        return total

    def fields(vendor: Action, give: Action, get: Action) -> dict[str, Any]:
        if any(count > held[name] for name, count in bundle(give).items()):
            raise InvalidAction(in_words(f"You do not hold {goods(bundle(give))}."))
        sides = {"offer_resources": bundle(give), "request_resources": bundle(get)}
        return {"target_agent": vendors[vendor[0]["Vendor"]], **sides}

    return _Choice(
        "PROPOSE_TRADE", ControlGroup("Offer a trade", controls), (who, side, side), fields
    )
