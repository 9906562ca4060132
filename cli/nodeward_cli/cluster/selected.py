"""Finds the nodes that a command is meant for."""

from collections.abc import AsyncIterator

from nodeward_api.cluster import METADATA_LIST, Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH, STATE_ANNOTATION
from nodeward_api.record import NO_RECORD, Record, record_from_text
from nodeward_cli.cluster.label_selector import expressions_of
from nodeward_cli.cluster.lookup import get_node, get_pool
from nodeward_cli.selection import Selection
from nodeward_cli.terminal.output import print_note, some_of
from nodeward_operator.cache.parse import node_from_json
from nodeward_operator.policy import Node, selects


async def select_nodes(cluster: Cluster, selection: Selection) -> list[Node]:
    return list(map(node_from_json, await select_bodies(cluster, selection)))


async def select_bodies(cluster: Cluster, selection: Selection) -> list[Json]:
    """It is an error if a named node is missing, or none is selected."""
    if selection.pool is not None:
        return await _members(cluster, selection.pool)
    if selection.selector is not None:
        return await _matching(cluster, selection.selector)
    return [await get_node(cluster, name) for name in dict.fromkeys(selection.names)]


async def _members(cluster: Cluster, pool: str) -> list[Json]:
    if bodies := [body async for body in cluster.items(NODES_PATH) if pool in _record(body).pools]:
        return bodies
    if (await get_pool(cluster, pool))["spec"].get("mode") == "Preview":
        raise NodewardError(
            f"pool {pool} is in Preview, so it has no members yet; pass -l SELECTOR"
        )
    raise NodewardError(f'pool {pool} has no members; see "nodeward status {pool}"')


async def _matching(cluster: Cluster, selector: str) -> list[Json]:
    bodies = [body async for body in cluster.items(NODES_PATH, labelSelector=selector)]
    missed = [name async for name in _would_match(cluster, selector)]
    why = f"-l misses {some_of(missed, 20)}, whose labels are withdrawn; --pool selects those too"
    if not bodies:
        advice = why if missed else 'see "kubectl get nodes --show-labels"'
        raise NodewardError(f"no node matches {selector}; {advice}")
    if missed:
        print_note(why)
    return bodies


async def _would_match(cluster: Cluster, selector: str) -> AsyncIterator[str]:
    expressions = tuple(expressions_of(selector))
    async for page in cluster.pages(NODES_PATH, accept=METADATA_LIST):
        for body in page["items"] or ():
            labels, marks = body["metadata"].get("labels", {}), _record(body).labels.items()
            withdrawn = {key: mark.value for key, mark in marks if mark.withdrawn}
            if selects(expressions, labels | withdrawn) and not selects(expressions, labels):
                yield body["metadata"]["name"]


def _record(body: Json) -> Record:
    record = record_from_text(body["metadata"].get("annotations", {}).get(STATE_ANNOTATION))
    return record if isinstance(record, Record) else NO_RECORD
