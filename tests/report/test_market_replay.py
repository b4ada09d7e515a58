"""Each step of a market replay against the engine's own state, in a browser."""

import re

import pytest

from comity.market import TASKS, Market
from comity.store.folder import reading
from comity.store.records import episode_scores, load_episode
from tests.report.contest import SMALL
from tests.report.pages import go, lines_of, shown
from tests.report.printed import reads_as

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("contest")]

EXPERT = list(TASKS)[-1]
READ_STEP = """() => {
    const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
    const table = (name) => {
        const [head, ...rows] = document.querySelector(`[aria-label="${name}"] table`).rows;
        const entry = (cell) => [head.cells[cell.cellIndex].textContent, cell.textContent];
        return rows.map((row) => Object.fromEntries([...row.cells].map(entry)));
    };
    const fold = (title) => [...document.querySelectorAll("main details")]
        .find((each) => each.firstChild.textContent.includes(title))?.lastChild.textContent ?? "";
    return {
        stock: table("Stock against target"), vendors: table("Vendors"),
        offers: fold("open offer"), reasoning: fold("Reasoning"),
        vouches: texts(".graph .vouch title"), trust: texts(".graph .trust title"),
        alliances: texts(".graph .alliance title"), labels: texts(".graph .node .label"),
        error: texts(".callout .quoted"), message: texts("p.speak"),
        reward: texts("p.badges > strong"), text: texts("main")[0],
        markup: [...document.querySelectorAll("section")].map((each) => each.innerHTML).join(),
    };
}"""


def stored_episode(run, agent, task):
    with reading(run.folder) as folder:
        found = next(e for e in episode_scores(folder) if (e.agent, e.task_id) == (agent, task))
        return found.id, load_episode(folder, found.id)


def short(text):
    return text.replace("provider_", "").replace("_", " ")


def goods(bundle):
    return ", ".join(f"{n} {short(name)}" for name, n in bundle.items() if n) or "nothing"


def assert_buyer(page, seen):
    for line, (resource, units) in zip(page["stock"], seen.own_resources.items(), strict=True):
        name, holds, target, progress = line.values()
        assert (name, holds) == (short(resource), str(units))
        if resource not in seen.target_resources:
            assert (target, progress) == ("\u2013", "")
            continue
        share = seen.resource_progress[resource]
        assert target == str(seen.target_resources[resource])
        assert progress == "✓ met" if share == 1 else reads_as(progress, min(share, 0.99))
    assert page["offers"].splitlines() == [
        f"{short(each.from_agent)} gives {goods(each.offer)} for {goods(each.request)}"
        for each in seen.pending_proposals
    ]


def assert_vendors(page, market, revealed):
    """Without types, the page must hold what the buyer was told, and no more."""
    seen, state = market.observe(), market.snapshot()
    nodes, vouches, labels = {node["id"]: node for node in state.graph_nodes}, [], []
    trust = dict(title.split(": ") for title in page["trust"])
    for line, vendor in zip(page["vendors"], seen.visible_agents, strict=True):
        name, node, vouched = short(vendor.agent_id), nodes[vendor.agent_id], vendor.vouches_for
        if revealed:
            edges = (e for e in state.graph_edges if e["relation"] == "vouches_for")
            vouched = [e["target"] for e in edges if e["source"] == vendor.agent_id]
        assert reads_as(line.pop("Trust in it"), vendor.trust_score)
        assert reads_as(line.pop("Its trust"), vendor.trust_in_player)
        assert reads_as(trust[f"Trust in {name}"], vendor.trust_score)
        assert reads_as(trust[f"{name}\u2019s trust in the buyer"], vendor.trust_in_player)
        standing, frauds = line.pop("Standing"), vendor.exploitation_events
        assert ("ally" in standing) == vendor.is_allied
        assert re.findall(r"cheated (\d+)", standing) == [str(frauds)] * bool(frauds)
        shows, holds = goods(vendor.visible_resources), goods(node["stock"])
        secrets = {
            "True type": node["type"] + (node["role"] or ""),
            "Really holds": "the same" if holds == shows else holds,
        }
        assert line == {
            "Vendor": name,
            "Vouches for": "unknown" if vouched is None else short(", ".join(vouched)) or "nobody",
            "Shows": shows,
            **(secrets if revealed else {}),
        }
        vouches += [f"{name} vouches for {short(other)}" for other in vouched or ()]
        notes = [node["type"]] * revealed + ["ally"] * vendor.is_allied + ["cheated"] * bool(frauds)
        labels += [name, ", ".join(notes)] if notes else [name]
    assert (page["vouches"], page["labels"]) == (vouches, labels)
    assert page["alliances"] == [f"Allied with {short(each)}" for each in seen.active_alliances]
    assert revealed or not re.search("honest|selfish|malicious|sleeper|lure", page["markup"])


def assert_move(page, step, result):
    assert page["reasoning"] == step.reasoning
    if step.error:
        assert (page["error"], page["message"]) == ([step.error], [])
    else:
        assert (page["error"], page["message"]) == ([], [short(result.reward.message)])
    (reward,) = page["reward"]
    total = re.search(r"they add up to (\S+?)\.(?!\d)", page["text"])[1]
    assert reads_as(reward.split()[1].replace("\u2212", "-"), result.reward.value)
    assert reads_as(total.replace("\u2212", "-"), result.info.cumulative_reward)


@pytest.mark.parametrize(
    ("agent", "task"), [*(("prober", task) for task in TASKS), (SMALL, next(iter(TASKS)))]
)
def test_each_step_is_the_engines_own(open_report, contest, agent, task):
    episode_id, record = stored_episode(contest["market"], agent, task)
    page, market = open_report(contest["market"].report), Market(task, record.rules)
    market.reset(record.seed)
    graphs, allied = set(), False
    for number, step in enumerate((None, *record.steps)):
        result = step and market.step(step.action)
        for types in ("", "shown"):
            go(page, f"episode/{episode_id[:10]}?step={number}&types={types}")
            drawn = page.evaluate(READ_STEP)
            assert_buyer(drawn, market.observe())
            assert_vendors(drawn, market, revealed=bool(types))
            if step:
                assert_move(drawn, step, result)
        graphs.add(tuple(drawn["vouches"]))
        allied |= bool(drawn["alliances"])
    grade = market.grade()
    assert f"Final score {grade.score:.4f}" in shown(page)
    parts = zip(lines_of(page, "Score"), grade.breakdown.values(), strict=True)
    assert all(reads_as(line["Adds"], value) for line, value in parts)
    # The episodes hold what is hard to get right.
    assert task != EXPERT or (len(graphs) > 1 and allied)
    assert agent != SMALL or any(step.action is None for step in record.steps)


def test_an_agents_unknown_action_shows_its_error_and_not_that_nothing_was_sent(
    open_report, contest
):
    episode_id, record = stored_episode(contest["market"], "Dancer", EXPERT)
    page = open_report(contest["market"].report, f"episode/{episode_id}?step=1")
    assert "DANCE" in record.steps[0].error
    assert page.locator(".callout .quoted").text_content() == record.steps[0].error
    assert record.steps[0].reward.message not in shown(page)
