"""Finds the cluster and the credentials as kubectl does, and keeps the token fresh."""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from kubernetes.aio import config as kube_config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration

from nodeward_api.cluster import Cluster
from nodeward_api.errors import NodewardError

_TOKEN_AGE = 5.0


@dataclass(frozen=True, slots=True)
class Target:
    """Which cluster to use, in kubectl's terms. With neither set: `KUBECONFIG`, then the pod's."""

    kubeconfig: str | None = None
    context: str | None = None


@asynccontextmanager
async def connect(
    target: Target, *, agent: str = "nodeward", timeout: float = 15.0
) -> AsyncIterator[Cluster]:
    """`agent` is the User-Agent, which the API server also records as the field manager."""
    configuration = Configuration()
    try:
        await _load(target, configuration)
        # Left to itself, aiohttp reads the environment and ~/.netrc in a thread for each request.
        configuration.proxy = configuration.proxy or _proxy_for(configuration.host)
        configuration.client_session_kwargs = {"trust_env": False}
        client = ApiClient(configuration)
    except NodewardError:
        raise
    except Exception as error:  # the loader lets YAML, TLS, key and type errors through
        raise NodewardError(
            f"cannot use the kubeconfig {_kubeconfig_paths(target)}: "
            f"{' '.join(str(error).split())}; fix it, or pass another with --kubeconfig"
        ) from error
    client.user_agent = agent
    async with client:
        yield Cluster(client, timeout=timeout)


def _proxy_for(server: str) -> str | None:
    """From HTTPS_PROXY and NO_PROXY. As with kubectl, loopback is never proxied."""
    url = urlsplit(server)
    direct = url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc)
    return None if direct else getproxies().get(url.scheme)


def _kubeconfig_paths(target: Target) -> str:
    return target.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"


async def _load(target: Target, configuration: Configuration) -> None:
    paths = _kubeconfig_paths(target)
    if any(Path(path).expanduser().exists() for path in paths.split(os.pathsep) if path):
        loader = await kube_config.load_kube_config(
            paths, target.context, configuration, persist_config=False
        )
        configuration.refresh_api_key_hook = _renewal(loader)  # type: ignore[assignment]
    elif target == Target() and "KUBECONFIG" not in os.environ and _in_a_pod():
        kube_config.load_incluster_config(configuration)
    else:
        raise NodewardError(f"no kubeconfig at {paths}; pass --kubeconfig, or set KUBECONFIG")


def _in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def _renewal(loader: Any) -> Callable[[Configuration], Awaitable[None]]:
    """The client reads a kubeconfig's `tokenFile` or exec plugin once, but tokens rotate."""
    loaded_at = time.monotonic()

    async def renew(configuration: Configuration) -> None:
        nonlocal loaded_at
        if time.monotonic() - loaded_at > _TOKEN_AGE:
            loaded_at = time.monotonic()
            await loader.load_and_set(configuration)

    return renew
