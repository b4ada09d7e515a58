"""Where each kind of model is served, and which key belongs there."""

from comity.players.config import MODEL_KINDS, PlayerConfig, model_and_url
from comity.providers.address import Address

_PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "hf": ("https://router.huggingface.co/v1", "HF_TOKEN"),
    "ollama": ("http://127.0.0.1:11434/v1", None),
}


def address_of(config: PlayerConfig) -> Address:
    """A provider's key never follows a player to another address."""
    model, url = model_and_url(config.detail)
    if url is not None:
        return Address(model, url.rstrip("/"), config.key_env)
    url, key_env = _PROVIDERS[config.kind]
    url = config.gateway or url
    return Address(
        model, url, config.key_env or key_env, config.kind == "openai" and not config.key_env
    )


def endpoint_of(config: PlayerConfig) -> str | None:
    """The address whose cap a player's calls share. None for a player inside this process."""
    if config.kind in MODEL_KINDS:
        return address_of(config).base_url
    return config.detail.rstrip("/") if config.kind == "a2a" else None
