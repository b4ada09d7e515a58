import json
import shutil
from pathlib import Path

from comity.text import completion
from comity.text.answer import Answer
from tests.commands import comity
from tests.fake_provider import FakeProvider, legal_reply
from tests.release import odd_runs
from tests.running import column

ENDINGS = json.loads((odd_runs.STORED / "endings.json").read_text())


def test_replies_that_the_release_journalled_are_read_as_it_read_them(tmp_path, monkeypatch):
    """One test, since all of it needs the same port."""
    monkeypatch.chdir(tmp_path)
    for part, ending in ENDINGS.items():
        assert odd_runs.resumed(part, comity) == ending
        assert comity("verify", f"runs/{ending['folder']}").returncode == 0
        shutil.rmtree("runs")
        # The stored replies do tell the two readers apart.
        with monkeypatch.context() as patch:
            patch.setattr(completion, "FirstAnswer", Answer)
            assert odd_runs.resumed(part, comity)["prompts"] != ending["prompts"]
        shutil.rmtree("runs")

    # New replies in the same match get today's reading, through a second stop as well.
    shutil.copytree(odd_runs.STORED / "arena", "runs")
    folder = Path("runs", ENDINGS["arena"]["folder"])

    def thinker(request):
        return f"<|channel>thought LATER<channel|>{legal_reply(request).replace('message>', 'b>')}"

    with FakeProvider(thinker, port=odd_runs.PORT) as endpoint:
        stop = odd_runs.PAID_BEFORE["arena"] + 9
        assert comity(*odd_runs.RUNS["arena"], "--max-calls", stop).returncode == 3
        assert comity(*odd_runs.RUNS["arena"]).returncode == 0
    assert not any(b"LATER" in request.raw for request in endpoint.requests)
    assert len({request.raw for request in endpoint.requests}) == endpoint.count
    assert column(folder, "SELECT max(attempt) FROM calls") == [0]
