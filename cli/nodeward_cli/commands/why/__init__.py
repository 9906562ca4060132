"""`nodeward why`.

subject    finds the pod that is meant
evictions  finds out whether nodeward evicted it
missing    finds the objects that it waits for
reading    reads the cluster around it
answer     adds the pod's history to the scheduler model's explanation
view       prints the answer
"""

import click

from nodeward_cli.completion import namespace_names, pod_names
from nodeward_cli.terminal.options import (
    FINDING,
    cluster_flags,
    object_name,
    on_cluster,
    output_flag,
    target,
)

_WORKLOAD_KINDS = {
    word: kind
    for kind, short in (
        ("Deployment", "deploy"),
        ("StatefulSet", "sts"),
        ("DaemonSet", "ds"),
        ("ReplicaSet", "rs"),
        ("Job", "job"),
    )
    for word in (short, kind.lower(), f"{kind.lower()}s")
}


@click.command()
@click.argument("pod", metavar="POD|WORKLOAD", shell_complete=pod_names)
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    shell_complete=namespace_names,
    help="Default: the kubeconfig context's.",
)
@click.option("--all", "all_nodes", is_flag=True, help="List every node, not only the first 20.")
@output_flag
@cluster_flags
def why(pod: str, namespace: str | None, all_nodes: bool, output: str | None) -> int:
    """Show every obstacle between a pod and each node.

    POD is NAME, pod/NAME or NAMESPACE/NAME. WORKLOAD is deploy/NAME, sts/NAME, ds/NAME, rs/NAME or
    job/NAME. The exit status is 1 unless the pod is Running or has succeeded.
    """
    from contextlib import suppress

    from nodeward_api.cluster import Cluster
    from nodeward_api.connection import default_namespace
    from nodeward_api.errors import NodewardError
    from nodeward_cli.commands.why.answer import Answer
    from nodeward_cli.commands.why.evictions import PastEviction, eviction_of
    from nodeward_cli.commands.why.reading import read_answer
    from nodeward_cli.commands.why.subject import (
        NoSuchPodError,
        PodSubject,
        named_pod,
        pod_of_workload,
    )
    from nodeward_cli.commands.why.view import answer_data, print_answer
    from nodeward_cli.terminal.output import print_data, print_outcome
    from nodeward_cli.terminal.progress import progress

    prefix, _, name = pod.rpartition("/")
    kind = _WORKLOAD_KINDS.get(prefix.lower().removesuffix(".apps").removesuffix(".batch"))
    typed_namespace = "" if kind or prefix in ("pod", "pods", "po") else prefix
    if typed_namespace and namespace not in (None, typed_namespace):
        raise click.UsageError(f"{pod} is not a pod in the namespace {namespace}; name one pod")
    where = object_name(None, None, typed_namespace or namespace or default_namespace(target()))
    object_name(None, None, name)

    async def find(cluster: Cluster) -> PodSubject:
        if kind is None:
            return await named_pod(cluster, where, name)
        if namespace in (None, prefix):
            with suppress(NodewardError):  # a namespace may be called `jobs` or `deploy`
                return await named_pod(cluster, prefix, name)
        return await pod_of_workload(cluster, where, kind, name)

    async def ask(cluster: Cluster) -> Answer | PastEviction:
        try:
            subject = await find(cluster)
        except NoSuchPodError:
            if eviction := await eviction_of(cluster, where, name):
                return eviction
            raise
        return await read_answer(cluster, subject, advance)

    with progress() as advance:
        answer = on_cluster(ask)
    if isinstance(answer, PastEviction):
        text = f"Pod {where}/{name} is gone. At {answer.time}, {answer.message}"
        data = {"namespace": where, "name": name, "phase": "Evicted", "eviction": answer}
        print_outcome(text, data, output)
        return FINDING
    if output:
        print_data(answer_data(answer), output)
    else:
        print_answer(answer, all_nodes=all_nodes)
    return FINDING if answer.stuck else 0
