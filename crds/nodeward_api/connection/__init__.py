"""Connects to the cluster that kubectl would, as the same user, and keeps the token fresh."""

import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from kubernetes.aio import config as kube_config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration
from multidict import CIMultiDict

from nodeward_api.cluster import Cluster
from nodeward_api.connection import credentials
from nodeward_api.connection.exec_plugin import ExecPlugin
from nodeward_api.connection.kubeconfig import KubeContext, Target, find_context, unusable
from nodeward_api.connection.proxy import proxy_for
from nodeward_api.errors import NodewardError


class _NamedConfiguration(Configuration):
    context_name = cluster_name = ""


@asynccontextmanager
async def connect(
    target: Target, *, agent: str = "nodeward", timeout: float = 15.0
) -> AsyncIterator[Cluster]:
    """Opens a client. `agent` is the User-Agent, which the server records as the field manager."""
    try:
        client = await _client(target, agent)
    except NodewardError:
        raise
    except KeyError as error:
        raise unusable(target, f"the field {error} is missing") from error
    except Exception as error:  # the library lets TLS, file and type errors through
        raise unusable(target, error) from error
    async with client:
        yield Cluster(client, timeout=timeout)


def context_name(cluster: Cluster) -> str:
    """The kubeconfig context that `connect` chose. Empty for a pod's service account."""
    configuration = cluster.configuration
    return configuration.context_name if isinstance(configuration, _NamedConfiguration) else ""


def cluster_name(cluster: Cluster) -> str:
    """Its name in the kubeconfig. Inside a pod, the server's address."""
    configuration = cluster.configuration
    named = configuration.cluster_name if isinstance(configuration, _NamedConfiguration) else ""
    return named or str(configuration.host)


def default_namespace(target: Target) -> str:
    """The namespace that kubectl would use. `connect` is what reports a broken kubeconfig."""
    with suppress(NodewardError):
        if context := find_context(target):
            return context.namespace
    return "default"


async def _client(target: Target, agent: str) -> ApiClient:
    configuration = _NamedConfiguration()
    if context := find_context(target):
        configuration.context_name, configuration.cluster_name = context.name, context.cluster_name
        await _load(context, configuration)
    elif target == Target() and _in_a_pod() and not os.environ.get("KUBECONFIG"):
        kube_config.load_incluster_config(configuration)
    else:
        paths = os.pathsep.join(map(str, target.paths))
        raise NodewardError(f"no kubeconfig at {paths}; pass --kubeconfig, or set KUBECONFIG")
    proxy_url = context.cluster.get("proxy-url", "") if context else ""
    configuration.proxy = proxy_for(configuration.host, proxy_url, os.environ)
    impersonation = credentials.impersonation_headers(context.user if context else {})
    # These go on the session, because the client's own default headers cannot repeat a name.
    headers = CIMultiDict([("User-Agent", agent), *impersonation])
    # Left to itself, aiohttp reads the environment and ~/.netrc in a thread for each request.
    configuration.client_session_kwargs = {"trust_env": False, "headers": headers}
    client = ApiClient(configuration)
    client.user_agent = agent
    _verify_as_go_does(client.rest_client.ssl_context)
    if (
        context
        and configuration.host.startswith("https:")
        and credentials.needs_plugin(context.user)
    ):
        plugin = ExecPlugin(context, client.rest_client.ssl_context)
        configuration.client_session_kwargs["middlewares"] = (plugin.keep_fresh,)
        await _use_plugin(plugin, configuration)
    return client


def _in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


async def _load(context: KubeContext, configuration: Configuration) -> None:
    """Lets the library set up TLS and the credentials that it handles as kubectl does."""
    cluster = {**context.cluster, "server": _server_url(context)}
    has_authority = {"certificate-authority", "certificate-authority-data"} & cluster.keys()
    if has_authority and "insecure-skip-tls-verify" in cluster:
        raise ValueError(
            "its cluster has both a certificate authority and insecure-skip-tls-verify"
        )
    user = context.user if cluster["server"].startswith("https:") else {}  # no secret in the clear
    plain = {field: value for field, value in user.items() if field not in ("exec", "tokenFile")}
    config = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": plain}],
    }
    loader = await kube_config.load_kube_config_from_dict(config, "it", configuration)
    if "tokenFile" in user:
        refresh = credentials.from_token_file(user)
        await refresh(configuration)
    elif "auth-provider" in user:
        refresh = loader.load_and_set
    else:
        return
    configuration.refresh_api_key_hook = credentials.now_and_then(refresh)  # type: ignore[assignment]


def _server_url(context: KubeContext) -> str:
    """The server's address. With no scheme, kubectl takes it for plain HTTP."""
    server: str = context.cluster["server"]
    return server if "://" in server else f"http://{server}"


def _verify_as_go_does(tls: ssl.SSLContext) -> None:
    """Keeps the checks of chain and name, and drops those that older clusters' CAs fail."""
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 wants key identifiers and keyUsage
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the CA need not be a root
    tls.hostname_checks_common_name = False


async def _use_plugin(plugin: ExecPlugin, configuration: Configuration) -> None:
    async def refresh(configuration: Configuration) -> None:
        credentials.set_token(configuration, await plugin.token())

    configuration.refresh_api_key_hook = refresh  # type: ignore[assignment]
    await refresh(configuration)  # now, so that no request's deadline cuts a login short
