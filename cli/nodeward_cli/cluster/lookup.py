"""Gets one pool or node by name, or raises an error that says how to find the name."""

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import NODES_PATH, POOLS_PATH


async def get_node(cluster: Cluster, name: str) -> Json:
    if body := await cluster.find(f"{NODES_PATH}/{name}"):
        return body
    raise no_such_node(name)


async def get_pool(cluster: Cluster, name: str) -> Json:
    if body := await cluster.find(f"{POOLS_PATH}/{name}"):
        return body
    raise no_such_pool(name)


async def kind_of(cluster: Cluster, name: str) -> str:
    """Whether the name is that of a "node" or a "pool"."""
    paths = {"node": NODES_PATH, "pool": POOLS_PATH}
    kinds = [kind for kind, path in paths.items() if await cluster.find(f"{path}/{name}")]
    if not kinds:
        raise NodewardError(f'there is no node or pool {name}; see "kubectl get nodes,nwp"')
    if len(kinds) > 1:
        raise NodewardError(f"{name} is a node and a pool; write node/{name} or pool/{name}")
    return kinds[0]


def no_such_node(name: str) -> NodewardError:
    return NodewardError(f'there is no node {name}; "kubectl get nodes" lists them')


def no_such_pool(name: str) -> NodewardError:
    return NodewardError(f'there is no pool {name}; "kubectl get nwp" lists them')
