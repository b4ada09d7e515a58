"""The proxy and the certificates that the environment names, for models and A2A agents alike."""

import os
import ssl
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

CONNECT_SECONDS = 10
# Below the 5 s after which uvicorn closes a spare connection, perhaps just as it is reused.
KEEP_SECONDS = 3


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for a URL, or None. Loopback never has one."""
    parts, proxies = urlsplit(url), getproxies()
    host, proxy = parts.hostname or "", proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(host) or host == "0.0.0.0" or proxy_bypass(parts.netloc):
        return None
    for entry in map(str.strip, proxies.get("no", "").split(",")):
        if entry == "*" or (entry.startswith("*.") and host.endswith(entry[1:])):
            return None
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


def certificates() -> ssl.SSLContext:
    """The trusted certificates. All players share them, since they are slow to load."""
    return _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _certificates(*_variables: str | None) -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def proxy_advice(url: str) -> str:
    """Words to add to a failure that a proxy may have caused, without the proxy's password."""
    if (proxy := proxy_for(url)) is None:
        return ""
    parts = urlsplit(url)
    variable = f"{parts.scheme.upper()}_PROXY" if getproxies().get(parts.scheme) else "ALL_PROXY"
    place = proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/")
    return (
        f". It goes through the proxy {place} from {variable}; to go direct, add "
        f"{parts.hostname} to NO_PROXY"
    )


def connection_advice(url: str, error: BaseException | None) -> str:
    """Words to add to a failure to connect: the setting that may fix it."""
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return proxy_advice(url)
    return ". Its certificate is not trusted; name your CA's certificate file in SSL_CERT_FILE"
