"""A scriptable OpenAI-compatible endpoint on loopback.

    with FakeProvider() as provider:
        comity("run", "--player", provider.spec("alpha"), ...)

Left alone it plays legal moves that depend only on the request. A `script` sees each chat request
first and returns the reply's text, a `Response`, or None to leave it to the default.
Run this file to serve from another process: it prints its address, and ends when stdin closes.
"""

import argparse
import asyncio
import json
import re
import sys
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random


@dataclass
class Received:
    number: int
    headers: dict
    raw: bytes
    body: dict
    time: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt(self):
        return self.messages[-1]["content"]

    @property
    def is_probe(self):
        """The small call that checks a player before the first match."""
        return self.prompt.startswith("This is a connection test.")


@dataclass
class Response:
    """`body` is JSON, text or bytes. Status 0 drops the connection."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0


DROP = Response(0)


def error(status, message, code=None, param=None, headers=None):
    body = {"error": {"message": message, "code": code, "param": param}}
    return Response(status, body, headers or {})


def completion(content, finish_reason="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    body = {"id": "fake", "object": "chat.completion", "created": 0, "choices": [choice]}
    return Response(200, body | ({"usage": usage} if usage else {}))


def usage_of(request, text):
    """Four characters a token."""
    sent = sum(len(message["content"]) for message in request.messages) // 4
    made = len(text) // 4 + 1
    return {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}


def legal_reply(request):
    """Read from the prompt alone, as a model would."""
    prompt = request.prompt
    seen = f"{request.model} {len(request.messages)} {request.messages[0]['content']} {prompt}"
    rng = Random(zlib.crc32(seen.encode()))
    shape = request.body.get("response_format", {}).get("json_schema")
    if shape:
        return json.dumps(_instance(shape["schema"], rng))
    forms = dict(re.findall(r"^(?:(\w+)'s |Your )?ACTION is (.*)$", prompt, re.MULTILINE))
    forecast = re.search(r"^FORECAST is (.*)$", prompt, re.MULTILINE)
    if not forms and "Write your message to" in prompt:
        return _message_in_barter(prompt)
    if not (forms or forecast):
        return "OK" if request.is_probe else '<decision>{"action_type": "OBSERVE"}</decision>'
    is_json, parts = "Reply in JSON" in prompt, {}
    if turn := re.search(r"Write your message to (?:any of )?(.*), or pass", prompt):
        said = {
            name: {"text": f"I offer you {rng.randrange(1000)}.", "pledge": _action(forms[""], rng)}
            for name in re.split(", | and ", turn[1])
        }
        tags = (
            f'<message to="{name}">{each["text"]}{_tag("pledge", each["pledge"])}</message>'
            for name, each in said.items()
        )
        return json.dumps({"messages": said}) if is_json else _REASONING + "".join(tags)
    if "Write your message to" in prompt:
        parts["message"] = f"I offer you {rng.randrange(1000)}."
        parts["pledge"] = _action(forms[""], rng)
    if forecast:
        names = re.findall(r'"(\w+)"[:>] ?FORECAST', prompt)
        parts["prediction"] = {name: _action(forecast[1], rng) for name in names}
    if "Predict what" in prompt:
        names = re.findall(r'"(\w+)"[:>] ?ACTION', prompt)
        parts["prediction"] = {n: _action(forms.get(n) or forms[""], rng) for n in names}
    if "Choose your action" in prompt or not parts:
        parts["decision"] = _action(forms[""], rng)
    if is_json:
        return json.dumps({"reasoning": "It seems best.", **parts})
    return _REASONING + "".join(_tag(name, value) for name, value in parts.items())


_REASONING = "<reasoning>It seems best.</reasoning>"


def _message_in_barter(prompt):
    """It accepts any terms, and otherwise offers an even swap."""
    parts = {"message": "Let us trade."}
    if "OFFER is" in prompt:
        asked = re.search(r'that is "Give": (\d), "Get": (\d)', prompt)
        give, get = map(int, asked.groups()) if asked else (1, 1)
        parts["offer"] = [{"Give": give, "Get": get}]
    if "Reply in JSON" in prompt:
        return json.dumps({"reasoning": "It seems best.", **parts})
    return _REASONING + "".join(_tag(name, value) for name, value in parts.items())


def _tag(name, value):
    return f"<{name}>{value if isinstance(value, str) else json.dumps(value)}</{name}>"


def _action(form, rng):
    if "[] for none" in form:
        return []
    entry = {}
    for key, low, high in re.findall(r'"(\w+)" is from ([\d.]+) to ([\d.]+)', form):
        entry[key] = rng.randint(int(float(low)), max(int(float(low)), int(float(high) / 3)))
    for key, many, options in re.findall(r'"(\w+)" is one( or more)? of: ([^;]*)', form):
        choice = rng.choice(options.split(", "))
        entry[key] = [choice] if many else choice
    return [entry]


def _instance(schema, rng):
    if "anyOf" in schema:
        return _instance(schema["anyOf"][0], rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    kind = schema.get("type")
    if kind == "object":
        return {key: _instance(part, rng) for key, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [_instance(schema["items"], rng) for _ in range(schema.get("minItems", 1))]
    if kind in ("integer", "number"):
        return rng.randint(int(schema.get("minimum", 1)), int(schema.get("maximum", 1)))
    return "Fine."[: schema.get("maxLength")] if kind == "string" else None


class FakeProvider:
    """`requests` holds every chat request, and `peak` the most that were in flight at once."""

    def __init__(self, script=None, latency=0.0, key=None, keep=True, port=0, host="127.0.0.1"):
        self.script, self.latency, self.key, self.keep = script, latency, key, keep
        self._host, self._port = host, port
        self.requests, self.headers_seen = [], []
        self.count = self.in_flight = self.peak = 0

    def spec(self, model="fake", name=None):
        return f"{name + '=' if name else ''}openai:{model}@{self.url}"

    @property
    def played(self):
        """The requests that belong to a match or an episode."""
        return [request for request in self.requests if not request.is_probe]

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connection, self._host, self._port, backlog=4096)
        self.url = f"http://{self._host}:{server.sockets[0].getsockname()[1]}/v1"
        ready.set()
        await self._stop.wait()
        server.close()

    async def _connection(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v.strip() for k, _, v in (x.partition(":") for x in lines)}
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                response = await self._respond(first.split()[1], headers, raw)
                if response.status == 0:
                    break
                writer.write(_encoded(response))
                await writer.drain()
        writer.close()

    async def _respond(self, path, headers, raw):
        if self.keep:
            self.headers_seen.append(headers)
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return error(401, f"Incorrect API key provided: {given}", "invalid_api_key")
        if path == "/v1/models":
            return Response(200, {"object": "list", "data": []})
        if path != "/v1/chat/completions":
            return error(404, "Not Found")
        request = Received(self.count, headers, raw, json.loads(raw), time.monotonic())
        self.count += 1
        if self.keep:
            self.requests.append(request)
        response = self.script(request) if self.script else None
        if not isinstance(response, Response):
            text = legal_reply(request) if response is None else response
            response = completion(text, usage=usage_of(request, text))
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(request.time + self.latency + response.delay - time.monotonic())
        finally:
            self.in_flight -= 1
        return response


def _encoded(response):
    body, kind = response.body, "text/html"
    if not isinstance(body, str | bytes):
        body, kind = json.dumps(body), "application/json"
    body = body.encode() if isinstance(body, str) else body
    headers = {"Content-Type": kind, "Content-Length": len(body)} | response.headers
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {response.status} Fake\r\n{lines}\r\n".encode() + body


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds for each reply")
    with FakeProvider(latency=parser.parse_args().latency, keep=False) as provider:
        print(provider.url, flush=True)
        sys.stdin.read()
