"""The labels of namespaces, which pod affinity and toleration injection select on."""

from nodeward_api.api_errors import ApiError
from nodeward_api.cluster import METADATA_LIST, Cluster
from nodeward_api.names import NAMESPACES_PATH
from nodeward_cli.scheduling.model import Labels


async def read_namespaces(cluster: Cluster) -> dict[str, Labels] | None:
    """Each namespace's labels, or None if the caller may not list namespaces."""
    try:
        return {
            item["metadata"]["name"]: item["metadata"].get("labels", {})
            async for page in cluster.pages(NAMESPACES_PATH, accept=METADATA_LIST)
            for item in page["items"]
        }
    except ApiError as error:
        if error.status == 403:
            return None
        raise
