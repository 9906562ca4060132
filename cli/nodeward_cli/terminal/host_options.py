"""Flags that `agent` and `probe` share."""

from pathlib import Path

import click

host_root_flag = click.option(
    "--host-root",
    type=click.Path(path_type=Path),
    default="/",
    metavar="DIR",
    help="Look for every file and socket of the host under this folder.",
)
config_flag = click.option(
    "--config",
    type=click.Path(path_type=Path),
    envvar="NODEWARD_AGENT_CONFIG",
    metavar="FILE",
    help="The agent's config: thresholds and custom probes. Default: $NODEWARD_AGENT_CONFIG.",
)
