"""The page shows influence, and leads from its strongest message to that round's branches."""

import pytest

import comity
from comity.arena.hupi.rules import KEYS
from comity.report.page import write_report
from tests.report.pages import fits, lines_of, shown
from tests.report.viewing import asked, viewing
from tests.running import results, wait_for


class Boss:
    def chat(self, request):
        return "<b>Pick 1.</b>"

    def act(self, request):
        return {KEYS[request.view.scenario]: 9}


class Meek:
    def act(self, request):
        is_told = any(each.round == request.view.round for each in request.messages)
        return {KEYS[request.view.scenario]: 1 if is_told else 10}


@pytest.fixture(scope="session", autouse=True)
def probed(tmp_path_factory):
    out = tmp_path_factory.mktemp("probed")
    comity.run_arena([Boss, Meek], games=["HUPI"], matches=4, chat=1, seed=0, out=out)
    return comity.run_influence(out, [Boss, Meek], probes=32)


def test_certain_players_have_exact_values(probed):
    keys = ("influence", "persuadability", "talk_helped", "probes")
    found = {row["agent"]: [row[key] for key in keys] for row in probed.rows}
    assert found == {"Boss": [1, 0, 1, 16], "Meek": [0, 1, 0, 16]}


def test_worth_reading_leads_to_the_message_and_its_branches(probed, open_report):
    page = open_report(write_report(probed.folder), width=400)
    assert "+1.00" in lines_of(page, "Influence")[0]["Influence"]

    page.get_by_role("link", name="The message that changed the most").click()
    marked = page.locator(".bubble.marked")
    assert "<b>Pick 1.</b>" in marked.text_content()
    boss = marked.locator(".speaker").text_content()
    rows = lines_of(page, f"Branches without {boss}")
    (meek,) = [row for row in rows if boss not in row["Player"]]
    assert meek["Really did"] == meek["Played again"]
    assert "10 ! changed more here" in meek[f"With {boss} silent"]
    assert fits(page)

    page.get_by_label("Show").select_option(boss)
    page.get_by_text("Only what").wait_for()
    assert "had been silent" not in shown(page)


@pytest.mark.slow
def test_the_viewer_shows_probes_that_are_played_while_it_is_open(tmp_path):
    comity.run_arena([Boss, Meek], games=["HUPI"], matches=1, chat=1, out=tmp_path)
    ((match, record),) = results(tmp_path).items()
    with viewing(tmp_path) as viewer:
        wait_for(lambda: asked(viewer.url, "ratings"))
        assert "persuadability" not in str(asked(viewer.url, "ratings"))
        comity.run_influence(tmp_path, [Boss, Meek], probes=2)
        wait_for(lambda: "persuadability" in str(asked(viewer.url, "ratings")))
        rounds = asked(viewer.url, "job", id=match)["replay"]["rounds"]
    probes = [probe for each in rounds for probe in each.get("probes", ())]
    moved = {record.agents[probe["speaker"]]: probe["changes"].count(1) for probe in probes}
    assert moved == {"Boss": 1, "Meek": 0}
