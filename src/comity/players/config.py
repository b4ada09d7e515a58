"""A player as users name it, `[NAME=]KIND:DETAIL`, with its settings and its model's address."""

import json
import os
import re
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from comity.errors import InputError
from comity.providers.address import Address
from comity.providers.secret import redacted
from comity.safe_text import excerpt, is_one_line
from comity.seeds import identify
from comity.user_code import agent_fingerprint, source_hash

MODEL_KINDS = ("openai", "anthropic", "azure", "openrouter", "hf", "ollama", "inspect")
KINDS = ("bot", *MODEL_KINDS, "a2a", "py", "human")
MAX_NAME_CHARS = 80
# The kinds that take `service_tier`. Gemini is called as `openai`.
_FLEX_KINDS = ("openai", "azure", "openrouter")
# The default timeout on flex. OpenAI and Google both use 15 minutes in their guides.
FLEX_TIMEOUT = 900

# What changes how a player plays. The rest may differ between a run and its resumption.
_IDENTITY = {
    *("spec", "structured", "system_prompt", "temperature", "top_p"),
    *("max_tokens", "reasoning_effort", "extra_body", "api"),
}

_MODEL_SETTINGS = _IDENTITY - {"spec"} | {"service_tier"}
# A budget, the journal and the reading of replies rely on these, and a key may not be stored.
_NOT_EXTRA = {
    *("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p", "response_format", "api_key"),
}
_NOT_EXTRA_IN = {
    "responses": {
        "input",
        "max_output_tokens",
        "previous_response_id",
        "conversation",
        "background",
    },
    "anthropic": {"system"},
}


class _Home(NamedTuple):
    """A provider's own address and key. An address in one of `gateways` stands in for it."""

    url: str | None
    key_env: str | None
    gateways: tuple[str, ...] = ()


# The names in _API_BASE are those of LiteLLM and LangChain.
_HOMES = {
    "openai": _Home(
        "https://api.openai.com/v1", "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    ),
    "anthropic": _Home(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    ),
    "azure": _Home(None, "AZURE_OPENAI_API_KEY", ("AZURE_OPENAI_ENDPOINT",)),
    "openrouter": _Home("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "hf": _Home("https://router.huggingface.co/v1", "HF_TOKEN"),
    "ollama": _Home("http://127.0.0.1:11434/v1", None, ("OLLAMA_HOST",)),
}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_API_VERSION = re.compile(r"\?api-version=([\w.-]{1,40})\Z")

Price = Annotated[float, Field(ge=0, le=1e6)] | None


class PlayerConfig(BaseModel):
    """A player's settings. They name a key's variable, never the key.

    Prices are USD per million tokens.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    spec: str
    name: str
    key_env: str | None = None
    api: Literal["chat", "responses"] = "chat"
    structured: bool = False
    system_prompt: str | None = None
    temperature: Annotated[float, Field(ge=0, le=100)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Field(gt=0, le=10**7)] | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, JsonValue] | None = Field(None, repr=False)
    service_tier: Literal["flex"] | None = None
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 300
    retries: Annotated[int, Field(ge=0, le=100)] = 7
    requests_per_minute: Annotated[float, Field(ge=0.01, le=1e9)] | None = None
    input_price: Price = None
    cached_input_price: Price = None
    cache_write_price: Price = None
    output_price: Price = None

    @classmethod
    def parse(cls, spec: str, **settings: Any) -> Self:
        return cls(**_named({"spec": spec, **settings}))

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        given = {"spec": given} if isinstance(given, str) else given
        has_spec = isinstance(given, dict) and isinstance(given.get("spec"), str)
        if not has_spec:
            return given
        defaults = {"timeout": FLEX_TIMEOUT} if given.get("service_tier") else {}
        return defaults | _named(given)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        idle = sorted(self.model_dump(include=_MODEL_SETTINGS, exclude_defaults=True))
        if idle and self.kind not in MODEL_KINDS:
            raise InputError(f"{self.name} is no language model, so it takes no {idle[0]}.")
        if self.api != "chat" and self.kind in ("anthropic", "inspect"):
            raise InputError(f"{self.name} has a protocol of its own, so it takes no api.")
        if self.service_tier and self.kind not in _FLEX_KINDS:
            raise InputError(
                f"{self.name} cannot have a service_tier: Comity offers flex for "
                f"{', '.join(f'{kind}:' for kind in _FLEX_KINDS)} and Gemini, and not for "
                f"{self.kind}:. Remove the setting."
            )
        prices = (self.input_price, self.output_price)
        if None in prices and {*prices, self.cached_input_price, self.cache_write_price} != {None}:
            raise InputError(f"Give {self.name} both an input_price and an output_price.")
        ours = _NOT_EXTRA.union(*(_NOT_EXTRA_IN.get(each, ()) for each in (self.api, self.kind)))
        ours |= {"service_tier"} if self.service_tier else set()
        if taken := sorted(ours.intersection(self.extra_body or ())):
            raise InputError(f"extra_body of {self.name} may not set {taken[0]}. Remove it there.")
        try:
            json.dumps(self.extra_body, allow_nan=False)
        except ValueError:
            raise InputError(f"extra_body of {self.name} holds nan or inf. Remove it.") from None
        return self

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def remembers(self) -> bool:
        """Whether it is a program or a person, who can remember other matches and a known seed."""
        return self.kind in ("py", "a2a", "human")

    @property
    def is_anonymous(self) -> bool:
        """Whether it is an A2A agent that the user gave no name."""
        return self.kind == "a2a" and self.name == _default_name(self.kind, self.detail)

    @property
    def detail(self) -> str:
        return self.spec.partition(":")[2]

    @property
    def gateway(self) -> str | None:
        """The address from the environment, for a model that names none."""
        home = _HOMES.get(self.kind)
        if home is None or model_and_url(self.detail)[1] is not None:
            return None
        urls = {url for name in home.gateways if (url := _address_in(name, self.kind))}
        if len(urls) > 1:
            raise InputError(
                f"{' and '.join(home.gateways)} name different addresses, so {self.name} could "
                "go to either. Unset one of them."
            )
        return next(iter(urls - {home.url}), None)

    @cached_property
    def identity(self) -> str:
        """JSON that is equal for two configs of the same player. An edited class is another."""
        identity = {name: value for name, value in self.stored().items() if name in _IDENTITY}
        if self.kind == "py":
            identity["source"] = source_hash(self.detail.rpartition(":")[0])
        if self.gateway:
            identity["address"] = self.gateway
        return json.dumps(identity, sort_keys=True)

    def stored(self) -> dict[str, Any]:
        """The settings as a run folder keeps them, with no secret that `extra_body` may hold."""
        settings = self.model_dump(exclude_defaults=True)
        if self.extra_body:
            settings["extra_body"] = redacted(self.extra_body)
        return settings


class ClassConfig(PlayerConfig):
    """A `py:` player whose class is at hand. It may have been defined in a notebook."""

    agent_class: type = Field(exclude=True)

    @cached_property
    def source(self) -> str:
        return agent_fingerprint(self.agent_class)

    @cached_property
    def identity(self) -> str:
        return json.dumps({"source": self.source, "spec": self.spec})


def with_class(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a `ClassConfig`, from those of a player whose `spec` is a class."""
    cls = settings["spec"]
    return settings | {"spec": f"py:{cls.__module__}:{cls.__name__}", "agent_class": cls}


def _named(given: dict[str, Any]) -> dict[str, Any]:
    """Checks the settings' spec, and moves its name, or a default one, to `name`."""
    head, colon, detail = given["spec"].strip().partition(":")
    name, _, kind = head.rpartition("=")
    kind, detail = kind.strip().lower(), detail.strip()
    if kind == "human" and colon:
        raise InputError("A person takes no detail. Write human, or NAME=human.")
    if kind not in KINDS or not (detail or kind == "human"):
        raise InputError(
            f"{excerpt(head + colon)} does not name a player. Write [NAME=]KIND:DETAIL, such as "
            f"bot:random or openai:MODEL. The kinds are {', '.join(KINDS)}."
        )
    if kind == "bot":
        detail = detail.lower()
    default_name = _default_name(kind, detail)
    name = (name.strip() or default_name) if given.get("name") is None else given["name"]
    if not (isinstance(name, str) and len(name) <= MAX_NAME_CHARS and is_one_line(name)):
        raise InputError(
            f"{excerpt(name)} cannot be a player's name. Give it a NAME= of 1 to "
            f"{MAX_NAME_CHARS} printable characters."
        )
    key_env = given.get("key_env")
    if key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key_env)):
        raise InputError(
            f"key_env of {name} must name an environment variable in capitals, such as "
            "MY_API_KEY. Do not put the key itself there."
        )
    return given | {"spec": f"{kind}{colon}{detail}", "name": name}


def _default_name(kind: str, detail: str) -> str:
    if kind == "a2a":
        check_url(detail)
        return f"agent-{identify(detail.rstrip('/'))[:6]}"  # names are published, addresses never
    if kind in MODEL_KINDS:
        model, url = model_and_url(detail)
        if url is not None:
            _check_model_url(kind, url)
        if not model:
            raise InputError(f"Name a model before the address, as in {kind}:MODEL@BASE_URL.")
        if kind == "inspect" and "/" not in model:
            raise InputError("Name Inspect's provider too, as in inspect:bedrock/MODEL.")
        return model
    return detail.rpartition(":")[2] or kind


def address_of(config: PlayerConfig) -> Address:
    """Finds a model's address and key. A provider's key never goes to an address in the spec."""
    kind, (model, named) = config.kind, model_and_url(config.detail)
    if kind == "inspect":  # it finds its own address, so its provider's name stands for that
        url = (named or f"inspect:{model.partition('/')[0]}").rstrip("/")
        return Address(model, url, config.key_env)
    home = _HOMES[kind]
    if (given := named or config.gateway or home.url) is None:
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
    key_env = config.key_env or (home.key_env if is_home else None)
    has_headers = is_home and not config.key_env and kind in ("openai", "anthropic")
    return Address(model, url, key_env, has_headers, api_version)


def endpoint_of(config: PlayerConfig) -> str | None:
    """The address whose cap a player's calls share. None for a player inside this process."""
    if config.kind in MODEL_KINDS:
        return address_of(config).base_url
    return config.detail.rstrip("/") if config.kind == "a2a" else None


def _address_in(variable: str, kind: str) -> str:
    """The checked address in an environment variable, or "" if it is not set."""
    url = os.environ.get(variable, "").strip()
    if not url:
        return ""
    try:
        url = _ollama_url(url) if variable == "OLLAMA_HOST" else url
        _check_model_url(kind, url)
    except InputError as error:
        raise InputError(f"{variable} cannot be used. {error}") from None
    return url.rstrip("/")


def _ollama_url(host: str) -> str:
    """Completes OLLAMA_HOST as Ollama does. Its server's "all interfaces" means loopback here."""
    scheme, _, rest = host.rpartition("://")
    place, _, path = rest.partition("/")
    if not (scheme or re.search(r":\d+\Z", place)):
        place += ":11434"
    place = re.sub(r"\A(0\.0\.0\.0|\[::\]|)(?=:|\Z)", "127.0.0.1", place)
    root = f"{scheme or 'http'}://{place}/{path}".rstrip("/")
    return f"{root.removesuffix('/v1')}/v1"


def model_and_url(detail: str) -> tuple[str, str | None]:
    """Splits `MODEL` or `MODEL@BASE_URL`. A model's name may hold an @, as in `x@2025`.

    A mistyped address must still be taken for one, or its key would go to the default provider.
    """
    found = re.search(
        r"@(?=https?:)|(?<=.)@(?=[^@]*(?::\d|/|\.[a-z])|\d+(?:\.\d+){3}|localhost)",
        detail,
        re.IGNORECASE,
    )
    return (detail[: found.start()], detail[found.end() :]) if found else (detail, None)


def without_api_version(url: str) -> tuple[str, str | None]:
    found = _API_VERSION.search(url)
    return (url[: found.start()], found[1]) if found else (url, None)


def _check_model_url(kind: str, url: str) -> None:
    plain, version = without_api_version(url)
    check_url(plain)
    if version and kind != "azure":
        raise InputError(
            "An address with ?api-version= is Azure's. Write the player as "
            f"azure:DEPLOYMENT@{url}, or give this one the address "
            f"{plain.partition('/openai/')[0].rstrip('/')}/openai/v1."
        )


def check_url(url: str) -> None:
    """Refuses a bad address. One that may hold a key is refused without being quoted."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        usable = usable and url.isprintable() and " " not in url
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise InputError("A player's address has a bad host or port.") from None
    if "@" in url or parts.query or parts.fragment:
        raise InputError(
            "A player's address may hold no password or query. Put the key in an environment "
            "variable, and name that in key_env."
        )
    if not usable:
        raise InputError(f"{excerpt(url)} is no address. Write it like http://localhost:8000/v1.")
