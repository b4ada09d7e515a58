"""Where each kind of model is served, which key belongs there, and which protocol it speaks."""

from importlib import import_module
from urllib.parse import urlsplit

from comity.errors import InputError, require_extra
from comity.players.config import MODEL_KINDS, PlayerConfig, model_and_url, without_api_version
from comity.providers.base import Provider
from comity.providers.request import Address

_HOMES = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "azure": (None, "AZURE_OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "hf": ("https://router.huggingface.co/v1", "HF_TOKEN"),
    "ollama": ("http://127.0.0.1:11434/v1", None),
}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# Kind and `api` -> module and class. A kind that is not here speaks as `openai` does.
_PROTOCOLS = {
    ("openai", "chat"): ("openai", "ChatCompletions"),
    ("openai", "responses"): ("openai", "Responses"),
    ("azure", "chat"): ("openai", "AzureChatCompletions"),
    ("azure", "responses"): ("openai", "AzureResponses"),
    ("anthropic", "chat"): ("anthropic", "AnthropicMessages"),
    ("inspect", "chat"): ("inspect", "InspectModel"),
}


def address_of(config: PlayerConfig) -> Address:
    """A provider's key never follows a player to another address."""
    kind, (model, named) = config.kind, model_and_url(config.detail)
    if kind == "inspect":  # it finds its own address, so its provider's name stands for that
        url = (named or f"inspect:{model.partition('/')[0]}").rstrip("/")
        return Address(model, url, config.key_env)
    home, own_key = _HOMES[kind]
    if (given := named or config.gateway or home) is None:
        raise InputError(
            f"{config.name} needs an address. Set AZURE_OPENAI_ENDPOINT, or write "
            f"azure:{model}@https://RESOURCE.openai.azure.com."
        )
    url, api_version = without_api_version(given)
    url, is_home = url.rstrip("/"), named is None
    if kind == "anthropic":
        url = f"{url.removesuffix('/v1')}/v1"
    elif kind == "azure":
        # The portal shows a resource's address with or without the path of one request.
        parts = urlsplit(url)
        root = f"{parts.path}/".partition("/openai/")[0].rstrip("/")
        url = f"{parts.scheme}://{parts.netloc}{root}/openai"
        is_home |= parts.scheme == "https" and (parts.hostname or "").endswith(_AZURE_HOSTS)
    key_env = config.key_env or (own_key if is_home else None)
    has_headers = is_home and not config.key_env and kind in ("openai", "anthropic")
    return Address(model, url, key_env, has_headers, api_version)


def endpoint_of(config: PlayerConfig) -> str | None:
    """The address whose cap a player's calls share. None for a player inside this process."""
    if config.kind in MODEL_KINDS:
        return address_of(config).base_url
    return config.detail.rstrip("/") if config.kind == "a2a" else None


def make_provider(config: PlayerConfig, address: Address) -> Provider:
    """Each protocol is imported only when a player speaks it, and has its key."""
    address.key(config.name)
    if config.kind == "inspect":
        require_extra("inspect")
    module, name = _PROTOCOLS.get((config.kind, config.api)) or _PROTOCOLS["openai", config.api]
    protocol: type[Provider] = getattr(import_module(f"comity.providers.{module}"), name)
    return protocol(config.name, address, config)
