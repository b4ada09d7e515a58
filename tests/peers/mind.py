"""A purple agent's play, from the five tasks alone. It runs where Comity is not installed."""

import asyncio
import json
import re
import zlib
from collections import defaultdict


class Mind:
    """`contexts` holds the tasks that each context was sent, in order."""

    def __init__(self, latency=0.0):
        self.latency, self.contexts = latency, defaultdict(list)

    async def answer(self, context_id, text):
        task = json.loads(text)
        self.contexts[context_id].append(task)
        await asyncio.sleep(self.latency)
        return plain_answer(self.contexts[context_id])


def plain_answer(history):
    seat, task = history[0]["info"], history[-1]
    if task["task"] == "chat":
        return f"<reasoning>SECRET</reasoning><message>{seat['name']} #{len(history)}</message>"
    if task["task"] == "predict":
        return f"<prediction>{_move(task['message'], seat, len(history))}</prediction>"
    if task["task"] == "act":
        move = _move(task["info"], seat, len(history))
        return f"<reasoning>SECRET</reasoning><decision>{move}</decision>"
    return ""


def _move(template, seat, turn):
    draw = zlib.crc32(f"{seat['name']} {turn}".encode())
    if '"action_type"' in template:
        return json.dumps({"action_type": "OBSERVE"})
    if '"Shots"' in template:
        return "[]"
    if '"Proposal"' in template:
        options = template.rpartition("one of: ")[2].split(", ")
        return json.dumps([{"Proposal": options[draw % 3 // 2]}])
    if '"Partners"' in template:
        partners = [seat["name"], *seat["opponents"]]
        return json.dumps([{"Amount": 2 + draw % 9, "Partners": partners}])
    key = re.findall(r'"(Amount|Price|Door)"', template)[-1]
    return json.dumps([{key: 1 + draw % 8}])
