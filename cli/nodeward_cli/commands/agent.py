"""`nodeward agent`."""

from contextlib import ExitStack
from pathlib import Path

import click

from nodeward_cli.terminal.host_options import config_flag, host_root_flag
from nodeward_cli.terminal.options import (
    cluster_flags,
    listen_flag,
    log_format_flag,
    object_name,
    target,
)


@click.command()
@click.option(
    "--node",
    metavar="NAME",
    envvar="NODE_NAME",
    required=True,
    callback=object_name,
    help="This host's Node. Default: $NODE_NAME.",
)
@host_root_flag
@config_flag
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to remember this boot's XIDs, links, CUDA trials and repairs across a restart.",
)
@click.option(
    "--interval",
    type=float,
    default=10,
    metavar="S",
    show_default=True,
    help="Seconds between probes.",
)
@click.option("--once", is_flag=True, help="Probe, write the report, and exit.")
@listen_flag
@log_format_flag
@cluster_flags
def agent(
    node: str,
    host_root: Path,
    config: Path | None,
    state_dir: Path | None,
    interval: float,
    once: bool,
    listen: tuple[str, int] | None,
    log_format: str,
) -> None:
    """Probe this host and keep its NodeReport up to date."""
    from nodeward_agent.service.footprint import shrink_process

    shrink_process()

    import asyncio

    from nodeward_agent.config import read_config
    from nodeward_agent.service.cadence import HEARTBEAT
    from nodeward_agent.service.loop import report_once, serve
    from nodeward_agent.service.prober import Prober
    from nodeward_cli.terminal.logs import log_to_stderr

    if not 0 < interval <= HEARTBEAT:
        raise click.BadParameter(
            f"it must be above 0 and at most {HEARTBEAT:g}, or reports would go stale",
            param_hint="--interval",
        )
    log_to_stderr(log_format)
    prober = Prober(host_root, read_config(config), state_folder=state_dir)
    if once:
        asyncio.run(report_once(target(), node, prober))
        return
    with ExitStack() as stack:
        monitor = None
        if listen:
            from nodeward_agent.service.monitoring import Monitor, serve_monitor

            monitor = Monitor(interval + prober.longest_probe)
            stack.enter_context(serve_monitor(monitor, *listen))
        asyncio.run(serve(target(), node, prober, interval, monitor))
