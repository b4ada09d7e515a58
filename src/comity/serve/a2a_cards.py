"""The agent cards of the green and purple agents, as plain JSON for A2A 1.0 and 0.3."""

from importlib.metadata import version
from typing import Any

from comity.players.a2a.data import EXTENSION
from comity.players.config import PlayerConfig
from comity.seeds import identify

Card = dict[str, Any]


def green_card() -> Card:
    about = "Gives one participant the exam, or plays a tournament among several."
    example = '{"participants": {"a": "http://a:9019"}, "config": {"num_instances": 30}}'
    skill = {"id": "assess", "name": "Assess", "description": about, "examples": [example]}
    return {
        "name": "Comity",
        "version": version("comity"),
        "description": "Measures the social intelligence of AI agents.",
        "capabilities": {"streaming": True},
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": [skill | {"tags": ["games"]}],
    }


def purple_card(player: PlayerConfig) -> Card:
    """Its version ends in a digest of the player, so that another player has another card."""
    about = "Answers background, chat, predict, act and observe, with one context to a seat."
    extension = {"uri": EXTENSION, "description": "Each request as data too.", "required": False}
    return {
        "name": player.name,
        "version": f"{version('comity')}+{identify(player.identity)[:8]}",
        "description": "A Comity player for social games.",
        "capabilities": {"streaming": True, "extensions": [extension]},
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "play", "name": "Play", "description": about, "tags": ["games"]}],
    }


def access_fields(url: str, needs_token: bool) -> Card:
    """The part of a card that says how to call the agent, in the fields of both versions."""
    fields = {
        "defaultInputModes": ["text/plain"],
        "supportedInterfaces": [
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": protocol}
            for protocol in ("1.0", "0.3")
        ],
        "url": url,
        "preferredTransport": "JSONRPC",
        "protocolVersion": "0.3",
    }
    if not needs_token:
        return fields
    scheme = {"scheme": "bearer"}
    return fields | {
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": scheme, "type": "http", **scheme}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "security": [{"bearer": []}],
    }
