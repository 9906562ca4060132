"""Shell completion of the names in a cluster, and all completion in kubectl's plugin protocol.

Pass these to click as `shell_complete=`. They never fail: a shell has nowhere to show an error.
"""

import sys

import click

from nodeward_api import names
from nodeward_cli.terminal.options import on_cluster

_TIMEOUT = 5.0
_DEFAULT_FILES, _NO_FILES, _ONLY_FOLDERS = 0, 4, 16  # the directives of cobra, kubectl's parser


def node_names(context: click.Context, _parameter: object, start: str) -> list[str]:
    return _names(context, names.NODES_PATH, start)


def pool_names(context: click.Context, _parameter: object, start: str) -> list[str]:
    return _names(context, names.POOLS_PATH, start)


def node_or_pool_names(context: click.Context, parameter: object, start: str) -> list[str]:
    kind, slash, rest = start.rpartition("/")
    return [
        kind + slash + name
        for each, find in (("node", node_names), ("pool", pool_names))
        if kind in ("", each)
        for name in find(context, parameter, rest)
    ]


def namespace_names(context: click.Context, _parameter: object, start: str) -> list[str]:
    return _names(context, "/api/v1/namespaces", start)


def pod_names(context: click.Context, _parameter: object, start: str) -> list[str]:
    """Completes a pod in the namespace typed before a slash, or that of -n or the kubeconfig."""
    from urllib.parse import quote

    from nodeward_api.connection import default_namespace
    from nodeward_cli.terminal.options import target

    typed, slash, rest = start.rpartition("/")
    with context.scope(cleanup=False):
        namespace = typed or context.params.get("namespace") or default_namespace(target())
    path = f"/api/v1/namespaces/{quote(namespace, safe='')}/pods"
    return [typed + slash + name for name in _names(context, path, rest)]


def _names(context: click.Context, path: str, start: str) -> list[str]:
    """The names at `path` that begin with `start`; none if the cluster cannot be read in time."""
    import asyncio

    from nodeward_api.cluster import METADATA_LIST, Cluster
    from nodeward_api.errors import NodewardError

    async def read(cluster: Cluster) -> list[str]:
        listing = cluster.get(path, accept=METADATA_LIST, resourceVersion="0")
        page = await asyncio.wait_for(listing, _TIMEOUT)
        return sorted(item["metadata"]["name"] for item in page["items"] or ())

    try:
        with context.scope(cleanup=False):
            return [name for name in on_cluster(read) if name.startswith(start)]
    except (NodewardError, OSError):
        return []


def complete_for_kubectl() -> None:
    """Runs `kubectl_complete-nodeward`, to which kubectl passes the words typed so far."""
    from click.shell_completion import ShellComplete

    from nodeward_cli.main import nodeward

    *words, last = sys.argv[1:] or [""]
    items = ShellComplete(nodeward, {}, "nodeward", "").get_completions(words, last)
    kinds = {item.type for item in items}
    for item in items:
        if item.type == "plain":
            click.echo(f"{item.value}\t{item.help}" if item.help else item.value)
    if "file" in kinds:
        click.echo(f":{_DEFAULT_FILES}")
    elif "dir" in kinds:
        click.echo(f":{_ONLY_FOLDERS}")
    else:
        click.echo(f":{_NO_FILES}")
