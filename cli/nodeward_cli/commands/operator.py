"""`nodeward operator`."""

import re
from typing import Any

import click

from nodeward_cli.terminal.options import (
    address,
    cluster_flags,
    duration,
    listen_flag,
    log_format_flag,
    target,
)


def _url(_context: object, _parameter: object, text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"https://[-a-z0-9.]+(:[0-9]{1,5})?/?", text):
        raise click.BadParameter(f"{text!r} will not do; write it like https://127.0.0.1:9443")
    return text


@click.command(context_settings={"show_default": True})
@listen_flag
@click.option(
    "--max-writes", type=click.IntRange(1, 256), default=8, help="Writes in flight at once."
)
@click.option(
    "--deletion-grace",
    type=click.IntRange(min=0),
    default=15,
    help="Seconds that a deleted pool's marks stay.",
)
@click.option(
    "--dead-watch-after",
    type=click.IntRange(min=1),
    default=120,
    help="Seconds without a watch, while the API server answers, before /healthz fails.",
)
@click.option(
    "--keep-incidents",
    metavar="DURATION",
    default="90d",
    callback=duration,
    help="How long an incident stays after its end.",
)
@click.option(
    "--max-incidents",
    type=click.IntRange(min=0),
    default=10_000,
    help="Ended incidents to keep; the oldest go first.",
)
@click.option("--node-condition", is_flag=True, help="Keep the condition NodewardReady on members.")
@click.option(
    "--webhook-listen",
    metavar="HOST:PORT",
    callback=address,
    help="Serve toleration injection here.",
)
@click.option(
    "--webhook-url",
    metavar="URL",
    callback=_url,
    help="Where the API server finds that, for an operator outside the cluster.",
)
@log_format_flag
@cluster_flags
def operator(log_format: str, **settings: Any) -> None:
    """Turn pools and reports into labels and taints."""
    from nodeward_cli.terminal.logs import log_to_stderr
    from nodeward_operator.controller import OperatorOptions
    from nodeward_operator.service import run_operator

    log_to_stderr(log_format)
    run_operator(target(), OperatorOptions(**settings))
