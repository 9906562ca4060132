"""`nodeward doctor`.

reading           reads what the checks need
rights            asks the API server about nodeward's rights
observations      the checks' input and results
checks            the table of checks
setup_checks      checks of nodeward's own parts
placement_checks  checks of labels and taints
view              prints the results
"""

import click

from nodeward_cli.terminal.options import FINDING, cluster_flags, on_cluster, output_flag


def _checks(_context: object, _parameter: object, start: str) -> list[str]:
    from nodeward_cli.commands.doctor.checks import CHECKS

    return [name for name in CHECKS if name.startswith(start)]


@click.command()
@click.option(
    "--ignore", metavar="CHECK", multiple=True, shell_complete=_checks, help="Skip this check."
)
@output_flag
@cluster_flags
def doctor(ignore: tuple[str, ...], output: str | None) -> int:
    """Check the installation, and what pools do to the cluster.

    It changes nothing. The exit status is 1 when a check fails or cannot be made.
    """
    from nodeward_api.checks import Status
    from nodeward_cli.commands.doctor.checks import CHECKS, run_checks
    from nodeward_cli.commands.doctor.reading import observe
    from nodeward_cli.commands.doctor.view import print_results
    from nodeward_cli.terminal.output import print_data
    from nodeward_cli.terminal.progress import progress

    if unknown := set(ignore) - set(CHECKS):
        raise click.UsageError(f"there is no check {min(unknown)}; they are {', '.join(CHECKS)}")
    with progress() as advance:
        results = run_checks(on_cluster(lambda cluster: observe(cluster, advance)), ignore)
    if output:
        print_data({"checks": results}, output)
    else:
        print_results(results)
    return FINDING if any(r.status in (Status.FAIL, Status.UNKNOWN) for r in results) else 0
