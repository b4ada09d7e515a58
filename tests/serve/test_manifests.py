"""Holds the Amber manifests to the rules of Amber's manifest reference, version 0.3.

Amber publishes no JSON schema, so `MANIFEST` restates those rules for the keys that we use.
"""

import json
import re
import shlex
from pathlib import Path

import json5
import pytest
from jsonschema import Draft202012Validator, ValidationError, validate
from typer.main import get_command

from comity.cli import app_for

FOLDER = Path(__file__).resolve().parents[2] / "examples" / "agentbeats"
TEXT, FLAG = {"type": "string"}, {"type": "boolean"}


def record(*required, **properties):
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": list(required)}


def by_name(value, pattern=r"^[^.]+$"):
    return {"type": "object", "propertyNames": {"pattern": pattern}, "additionalProperties": value}


def list_of(item):
    return {"type": "array", "items": item}


KIND = {"enum": ["mcp", "llm", "http", "docker", "a2a", "storage"]}
CHILD = {"type": "string", "pattern": r"^#[^.]+\.[^.]+$"}
SETTING = record("type", type=TEXT, secret=FLAG, description=TEXT)
MANIFEST = record(
    "manifest_version",
    manifest_version={"enum": ["0.1.0", "0.2.0", "0.3.0"]},
    config_schema=record(
        "type",
        type={"const": "object"},
        properties=by_name(SETTING, r"^(?!.*__)[a-z][a-z0-9_]*$"),
        required=list_of(TEXT),
        additionalProperties=FLAG,
    ),
    program=record(
        "image",
        "entrypoint",
        image={"type": "string", "pattern": r"^[a-z0-9./-]+:[\w.-]+$"},
        entrypoint={"anyOf": [TEXT, list_of(TEXT)]},
        env=by_name({"anyOf": [TEXT, record("when", "value", when=TEXT, value=TEXT)]}),
        network=record(
            endpoints=list_of(record("name", "port", name=TEXT, port={"type": "integer"}))
        ),
    ),
    components=by_name(record("manifest", manifest=TEXT, config={"type": "object"})),
    slots=by_name(record("kind", kind=KIND, optional=FLAG)),
    provides=by_name(record("kind", "endpoint", kind=KIND, endpoint=TEXT)),
    bindings=list_of(record("to", "from", to=CHILD, weak=FLAG, **{"from": CHILD})),
    exports=by_name(TEXT),
    metadata={},
)
# What the gateway's own manifest declares.
GATEWAY = {
    "config_schema": {"required": ["assessment_config", "participant_roles"]},
    "slots": {"green": {"kind": "a2a"}, "purple1": {"kind": "a2a"}}
    | {f"purple{n}": {"kind": "a2a", "optional": True} for n in range(2, 6)},
    "provides": {"proxy": {"kind": "a2a"}, "results": {"kind": "http"}},
    "exports": {"proxy": "proxy", "results": "results"},
}


def read(name):
    return json5.loads((FOLDER / name).read_text(), allow_duplicate_keys=False)


def check(manifest):
    """What Amber checks and lints within one file."""
    validate(manifest, MANIFEST)
    settings, slots = manifest.get("config_schema", {}), manifest.get("slots", {})
    Draft202012Validator.check_schema(settings)
    program = manifest.get("program", {})
    uses = json.dumps([program, manifest.get("components")])
    declared = {("config", name) for name in settings.get("properties", {})}
    declared |= {("slots", name) for name in slots}
    assert set(re.findall(r"\$\{(\w+)\.(\w+)", uses)) == declared
    if '"when"' in uses:
        assert manifest["manifest_version"] >= "0.2.0"
    for name, provided in manifest.get("provides", {}).items():
        assert provided["endpoint"] in [each["name"] for each in program["network"]["endpoints"]]
        assert name in manifest["exports"].values()
        assert name not in slots


@pytest.mark.parametrize("name", ["green.json5", "purple.json5", "scenario.json5"])
def test_a_manifest_keeps_ambers_rules(name):
    check(read(name))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"endpoint": "a2a"', '"endpoint": "http"'),
        ('"kind": "a2a"', '"kind": "agent"'),
        ("${slots.proxy.url}", ""),
        ("0.2.0", "0.1.0"),
        ('"entrypoint"', '"args"'),
    ],
)
def test_a_broken_manifest_is_caught(right, wrong):
    with pytest.raises((AssertionError, ValidationError)):
        check(json.loads(json.dumps(read("green.json5")).replace(right, wrong)))


def test_the_scenario_links():
    scenario = read("scenario.json5")
    children = {
        name: GATEWAY if name == "gateway" else read(component["manifest"])
        for name, component in scenario["components"].items()
    }

    def kind(target):
        child, export = target[1:].split(".")
        return children[child]["provides"][children[child]["exports"][export]]["kind"]

    bound = {binding["to"]: kind(binding["from"]) for binding in scenario["bindings"]}
    for name, child in children.items():
        validate(scenario["components"][name].get("config", {}), child.get("config_schema", {}))
        for slot, wanted in child.get("slots", {}).items():
            given = bound.pop(f"#{name}.{slot}", None)
            assert given == wanted["kind"] or (given is None and wanted.get("optional"))
    assert not bound
    assert kind(scenario["exports"]["results"]) == "http"
    assert {"to": "#green.proxy", "from": "#gateway.proxy", "weak": True} in scenario["bindings"]
    roles = scenario["components"]["gateway"]["config"]["participant_roles"]
    assert set(roles.values()) == set(scenario["metadata"]["agentbeats_ids"])


@pytest.mark.parametrize("server", ["green", "purple"])
def test_an_entrypoint_serves_on_the_declared_port(server):
    program = read(f"{server}.json5")["program"]
    words = program["entrypoint"]
    words = shlex.split(words) if isinstance(words, str) else words
    assert words[:3] == ["comity", "serve", server]
    command = get_command(app_for()).commands["serve"].commands[server]
    given = command.make_context(server, words[3:]).params
    (endpoint,) = program["network"]["endpoints"]
    assert (given["host"], given["port"], given["is_open"]) == ("0.0.0.0", endpoint["port"], True)
