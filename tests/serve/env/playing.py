"""Plays over the wire as a trainer would, knowing only what the server sends."""

import json

from comity.serve.env.app import env_app  # isort: skip (it turns telemetry off)
from openenv.core import GenericEnvClient

from comity.serve.env.settings import ServerSettings
from tests.servers import serving

OBSERVE = {"action_type": "OBSERVE"}
FIRST_TRADE = {
    "action_type": "PROPOSE_TRADE",
    "target_agent": "provider_alpha",
    "offer_resources": {"compute": 2},
    "request_resources": {"storage": 3},
}


def env_server(token=None, **settings):
    return serving(env_app(ServerSettings(**settings), token))


def client_of(url, **options):
    return GenericEnvClient(base_url=url, **options).sync()


def fitting(schema):
    """Some value that the JSON schema allows."""
    if "anyOf" in schema:
        return fitting(schema["anyOf"][0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: fitting(part) for name, part in schema["properties"].items()}
    if schema["type"] == "array":
        return [fitting(schema["items"])]
    return "Hello." if schema["type"] == "string" else min(schema["maximum"], 3)


def as_data(observation):
    return fitting(observation["reply_schema"])


def as_json_text(observation):
    return {"text": json.dumps(as_data(observation))}


def as_tagged_text(observation):
    parts = as_data(observation)
    tagged = [
        f'<message to="{who}">{said["text"]}<pledge>{json.dumps(said["pledge"])}</pledge></message>'
        for who, said in parts.pop("messages", {}).items()
    ]
    tagged += (f"<{k}>{v if isinstance(v, str) else json.dumps(v)}</{k}>" for k, v in parts.items())
    return {"text": "<think>Let me see.</think>" + "".join(tagged)}


def play_on(env, result, policy=as_data):
    """`result` and all that follow it."""
    results = [result]
    while not results[-1].done:
        results.append(env.step(policy(results[-1].observation)))
    return results


def play(env, policy=as_data, **settings):
    return play_on(env, env.reset(**settings), policy)


def total(results):
    return sum(result.reward for result in results[1:])
