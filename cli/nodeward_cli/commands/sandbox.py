"""`nodeward sandbox`."""

from pathlib import Path

import click

from nodeward_cli.terminal.options import object_name, output_flag

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
_which_sandbox = click.option(
    "--dir",
    "folder",
    type=_FOLDER,
    help="Default: the folder of $KUBECONFIG, or else the only sandbox that is running.",
)


@click.group()
def sandbox() -> None:
    """Run a real control plane on loopback, with simulated hosts."""


@sandbox.command()
@click.option("--dir", "folder", type=_FOLDER, required=True, help="Where its files go.")
@click.option(
    "--nodes",
    type=click.IntRange(0, 100),
    default=9,
    show_default=True,
    help="How many. Each runs a real agent.",
)
@click.option("--bare", is_flag=True, help="Only the control plane and `install`.")
@output_flag
def up(folder: Path, nodes: int, bare: bool, output: str | None) -> None:
    """Start a sandbox and leave it running."""
    from shlex import quote

    from nodeward_cli.cluster.manifests import DEPLOY
    from nodeward_cli.sandbox.background import start
    from nodeward_cli.sandbox.fleet import SIMULATED, fleet
    from nodeward_cli.sandbox.folder import Folder
    from nodeward_cli.sandbox.monitoring import metrics_url
    from nodeward_cli.terminal.output import print_data

    start(folder, None if bare else nodes)
    names = [] if bare else [member.name for member in fleet(nodes)]
    kubeconfig, kubectl = folder / "kubeconfig", folder / "bin" / "kubectl"
    config = Folder(folder).prometheus_config
    monitoring = {} if bare else {"metrics": metrics_url(config), "prometheusConfig": str(config)}
    if output:
        paths = {"kubeconfig": str(kubeconfig), "kubectl": str(kubectl)}
        print_data({**paths, "nodes": names, **monitoring}, output)
        return
    click.echo("The sandbox is up, with no nodes and no operator." if bare else SIMULATED)
    click.echo(f"\n  export KUBECONFIG={quote(str(kubeconfig))}")
    click.echo(f'  export PATH={quote(str(kubectl.parent))}:"$PATH"')
    click.echo(f"  kubectl apply -f {quote(str(DEPLOY / 'examples' / 'gpu.yaml'))}")
    if "gpu-1" in names:
        click.echo("  nodeward status\n  nodeward sandbox break gpu-1 driver-mismatch")
    click.echo(f"  nodeward sandbox down --dir {quote(str(folder))}")
    if monitoring:
        click.echo(f"\nMetrics are at {monitoring['metrics']}. To rehearse the alerts:\n")
        click.echo(
            f"  prometheus --config.file={quote(str(config))} --web.listen-address=127.0.0.1:9090"
        )


@sandbox.command()
@_which_sandbox
def down(folder: Path | None) -> None:
    """Stop a sandbox and delete its files."""
    from nodeward_cli.sandbox.background import stop
    from nodeward_cli.sandbox.folder import find_sandbox

    stop(find_sandbox(folder))
    click.echo("The sandbox is down.")


class _ListsFaults(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from nodeward_cli.sandbox.hosts import FAULTS

        with formatter.section("Faults"):
            formatter.write_dl([(name, fault.description) for name, fault in FAULTS.items()])


@sandbox.command("break", cls=_ListsFaults)
@click.argument("node", callback=object_name)
@click.argument("fault")
@_which_sandbox
def break_node(node: str, fault: str, folder: Path | None) -> None:
    """Give a simulated host a fault."""
    from nodeward_cli.sandbox.folder import find_sandbox
    from nodeward_cli.sandbox.hosts import FAULTS, break_host

    break_host(find_sandbox(folder).existing_host(node), fault)
    click.echo(f"{node}: {FAULTS[fault].description}")


@sandbox.command()
@click.argument("node", callback=object_name)
@_which_sandbox
def fix(node: str, folder: Path | None) -> None:
    """Repair a simulated host."""
    from nodeward_cli.sandbox.folder import find_sandbox
    from nodeward_cli.sandbox.hosts import fix_host

    fix_host(find_sandbox(folder).existing_host(node))
    click.echo(f"{node} is repaired.")


@sandbox.command()
@click.argument("node", callback=object_name)
@_which_sandbox
def reboot(node: str, folder: Path | None) -> None:
    """Reboot a simulated host, which ends the faults that a reboot would."""
    from nodeward_cli.sandbox.folder import find_sandbox
    from nodeward_cli.sandbox.hosts import reboot_host

    if remaining := reboot_host(find_sandbox(folder).existing_host(node)):
        click.echo(f"{node} has rebooted, and still has: {', '.join(remaining)}")
    else:
        click.echo(f"{node} has rebooted.")
