"""The models that the docs and examples name must be ones that a new user can call today."""

import re
from pathlib import Path
from typing import get_args

import pytest
from anthropic._data import DEPRECATED_MODELS
from anthropic.types import Model
from genai_prices import Usage, calc_price
from openai.types import ChatModel

ROOT = Path(__file__).parents[2]
NAME = re.compile(r"\b(?:gpt-\d|claude-[a-z]+-\d|gemini-\d)[\w.-]*\w|\bgpt-\d\b")
MAKERS = {"gpt": "openai", "claude": "anthropic", "gemini": "google"}
LISTED = {"openai": get_args(ChatModel), "anthropic": get_args(get_args(Model)[0])}


def generation(model):
    return int(found[1]) if (found := re.match(r"(?:gpt|claude-[a-z]+)-(\d+)", model)) else 0


def is_current(model):
    """OpenAI's SDK goes on listing retired models, so only its newest generation counts."""
    maker = MAKERS[model.partition("-")[0]]
    if calc_price(Usage(), model, provider_id=maker).model.deprecated:
        return False
    if maker not in LISTED:
        return True
    model = model.replace(".", "-") if maker == "anthropic" else model  # OpenRouter's spelling
    newest = max(map(generation, LISTED[maker]))
    return model in LISTED[maker] and model not in DEPRECATED_MODELS and generation(model) == newest


def test_every_example_model_is_current_and_has_a_list_price():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    files += [p for p in ROOT.glob("examples/**/*") if p.suffix in (".json5", ".ipynb", ".toml")]
    named = {model for path in files for model in NAME.findall(path.read_text())}
    assert {model.partition("-")[0] for model in named} == MAKERS.keys()
    assert [model for model in named if not is_current(model)] == []


@pytest.mark.parametrize("model", ["gpt-4.1-mini", "claude-opus-4-5", "gemini-3-pro-preview"])
def test_a_retired_model_is_not_current(model):
    assert not is_current(model)
