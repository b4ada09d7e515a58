"""Text agents for the tests. Their model is at the address in OPENAI_BASE_URL."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import comity
from tests.runs.billing import PRICES

MODEL = comity.model("openai:alpha", **PRICES)


class Passthrough:
    def respond(self, messages):
        return MODEL.complete(messages)


class Voter:
    """Asks three times at once, twice in the same words."""

    async def respond(self, messages):
        asked = (messages, messages, f"What now, after {len(messages)} messages?")
        replies = await asyncio.gather(*map(MODEL.acomplete, asked))
        return replies[0]


class Threaded:
    def __init__(self):
        self.model = comity.model("openai:alpha", **PRICES)

    def respond(self, messages):
        with ThreadPoolExecutor(2) as threads:
            first, _ = threads.map(self.model.complete, [messages, messages])
        return first


class LooseThreads(Threaded):
    def __init__(self):
        self.model = MODEL


class Stubborn:
    def respond(self, messages):
        try:
            return MODEL.complete(messages)
        except BaseException:
            return '<decision>[{"Price": 1}]</decision>'


class Asker:
    """Calls its model whenever it is asked, which is also when a branch silences it."""

    def chat(self, request):
        MODEL.complete(f"What to say in round {request.view.round}?")
        return "Hello."

    def act(self, request):
        MODEL.complete(f"What to play in round {request.view.round}?")
        return [{"Price": 1}]


class Unpriced:
    def act(self, request):
        comity.model("openai:alpha").complete(f"Round {request.view.round}?")
        return [{"Price": 1}]
