"""`nodeward why`.

reading  reads the pod and the cluster
answer   adds the pod's history to the scheduler model's explanation
view     prints the answer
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


@click.command()
@click.argument("pod", shell_complete=pod_names)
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

    POD is NAME, pod/NAME or NAMESPACE/NAME. The exit status is 1 unless the pod is Running or has
    succeeded.
    """
    from nodeward_cli.cluster.lookup import default_namespace
    from nodeward_cli.commands.why.reading import ask
    from nodeward_cli.commands.why.view import answer_data, print_answer
    from nodeward_cli.terminal.output import print_data
    from nodeward_cli.terminal.progress import progress

    prefix, _, name = pod.rpartition("/")
    if prefix in ("pod", "pods", "po"):
        prefix = ""
    if prefix and namespace not in (None, prefix):
        raise click.UsageError(f"{pod} is not a pod in the namespace {namespace}; name one pod")
    where = object_name(None, None, prefix or namespace or default_namespace(target()))
    object_name(None, None, name)
    with progress() as advance:
        answer = on_cluster(lambda cluster: ask(cluster, where, name, advance))
    if output:
        print_data(answer_data(answer), output)
    else:
        print_answer(answer, all_nodes=all_nodes)
    return FINDING if answer.stuck else 0
