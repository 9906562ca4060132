"""`nodeward lint`.

run           runs every rule over every document
reading       reads the cluster's pools and nodes
context       what a file is checked against
workloads     finds the pod inside each kind of workload
admission     adds what admission would add to that pod
demands       lists what the pod asks of a node's labels
label_rules   rules about selectors
taint_rules   rules about tolerations
job_rules     rules about a Job's podFailurePolicy
pool_rules    rules about pools
repair_rules  rules about repair and burnIn
finding       what a rule reports
view          prints the findings
"""

import click

from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag, target


def _rules(_context: object, _parameter: object, start: str) -> list[str]:
    from nodeward_cli.commands.lint.finding import Rule

    return [rule.value for rule in Rule if rule.startswith(start)]


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True)
)
@click.option(
    "--cluster/--offline",
    "live",
    default=None,
    help="Whether to read the cluster's pools and nodes too. "
    "Default: only with --kubeconfig or --context.",
)
@click.option(
    "--ignore",
    metavar="RULE",
    multiple=True,
    shell_complete=_rules,
    help="Leave out this rule's findings.",
)
@output_flag
@cluster_flags
def lint(
    files: tuple[str, ...], live: bool | None, ignore: tuple[str, ...], output: str | None
) -> int:
    """Find placement mistakes in pools and workloads.

    FILE is YAML or JSON, a folder of such files, or - for standard input. The exit status is 1
    when there is an error or a warning, but not for a hint. A file that cannot be read gives 2,
    after the findings in the other files.
    """
    from dataclasses import replace

    from nodeward_api.errors import NodewardError
    from nodeward_cli.commands.lint.finding import Level, Rule
    from nodeward_cli.commands.lint.reading import read_context
    from nodeward_cli.commands.lint.run import lint_documents
    from nodeward_cli.commands.lint.view import print_result
    from nodeward_cli.files import read_what_is_readable
    from nodeward_cli.terminal.output import print_data
    from nodeward_cli.terminal.progress import progress

    if unknown := set(ignore) - set(Rule):
        raise click.UsageError(f"there is no rule {min(unknown)}; the rules are {', '.join(Rule)}")
    if live is None:
        live = bool(target().kubeconfig or target().context)
    with progress() as advance:
        documents, unreadable = read_what_is_readable(files, advance)
        if unreadable and not documents:
            raise NodewardError("; ".join(unreadable))
        if not documents:
            raise NodewardError(
                f"there is no Kubernetes object in {', '.join(files)}; check the path"
            )
        context = on_cluster(lambda cluster: read_context(cluster, advance)) if live else None
        result = lint_documents(documents, context, advance)
    result = replace(result, findings=tuple(f for f in result.findings if f.rule not in ignore))
    result = replace(result, unreadable=tuple(unreadable))
    if output:
        print_data(result, output)
    else:
        print_result(result)
    if unreadable:
        raise NodewardError("; ".join(unreadable))
    return FINDING if any(each.level is not Level.HINT for each in result.findings) else 0
