"""Chooses the proxy for an API server by Go's rules, which are not Python's."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from nodeward_api.errors import NodewardError


def proxy_for(server: str, proxy_url: str, environ: Mapping[str, str]) -> str | None:
    """The kubeconfig's `proxy-url`, else what the environment says, else None."""
    proxy = proxy_url or _from_environment(server, environ)
    if not proxy:
        return None
    scheme, has_scheme, _ = proxy.partition("://")
    if not has_scheme:
        return f"http://{proxy}"
    if scheme.lower() not in ("http", "https"):
        raise NodewardError(
            f"the proxy for {server} is a {scheme}:// one, and nodeward can use only http:// and "
            'https:// proxies; name one of those, or go through "kubectl proxy"'
        )
    return proxy


def _from_environment(server: str, environ: Mapping[str, str]) -> str:
    def setting(name: str) -> str:
        return environ.get(name.upper()) or environ.get(name, "")

    url = urlsplit(server)
    port = url.port or (443 if url.scheme == "https" else 80)
    exempt = ["127.0.0.0/8", "::1", *setting("no_proxy").lower().split(",")]
    host = url.hostname or ""
    if host == "localhost" or any(_covers(entry.strip(), host, port) for entry in exempt):
        return ""
    return setting(f"{url.scheme}_proxy")


def _covers(entry: str, host: str, port: int) -> bool:
    """True if this entry of NO_PROXY names the host: by network, address or domain."""
    if entry == "*":
        return True
    name = entry.removesuffix(f":{port}")
    try:
        address = ip_address(host)
    except ValueError:
        if name.startswith((".", "*.")):
            return host.endswith(name.removeprefix("*"))
        return bool(name) and f".{host}".endswith(f".{name}")
    with suppress(ValueError):
        return address in ip_network(name.strip("[]"), strict=False)
    return False
