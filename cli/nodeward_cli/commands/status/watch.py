"""`status --watch` and `--wait`: the pools' status as it changes."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Collection

import click

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.retry import is_transient
from nodeward_api.units import format_time
from nodeward_cli.commands.status.overview import findings_in, print_overview, read_overview
from nodeward_cli.terminal.output import json_text, print_data, yaml_text
from nodeward_cli.terminal.text import printable

# The operator's liveness is a Lease that stops changing, which no watch would report.
_EVERY = 0.5


async def changes(cluster: Cluster, pools: Collection[str]) -> AsyncIterator[Json]:
    """The status now, and after each change. Once it has begun, it outlasts an outage."""
    last: Json | None = await read_overview(cluster, pools)
    yield last or {}
    while True:
        await asyncio.sleep(_EVERY)
        try:
            overview = await read_overview(cluster, pools)
        except NodewardError as error:
            if not is_transient(error):
                raise
            if last is not None:
                _tell(f"{error}; trying again")
            last = None
            continue
        if overview != last:
            yield (last := overview)


def show_change(overview: Json, output: str | None) -> None:
    if output == "json":
        click.echo(json_text(overview))
    elif output:
        click.echo(f"---\n{yaml_text(overview)}", nl=False)
    else:
        click.clear()
        click.echo(f"{'' if sys.stdout.isatty() else '--- '}{format_time(time.time())}")
        print_overview(overview)


def show(overview: Json, output: str | None) -> None:
    if output:
        print_data(overview, output)
    else:
        print_overview(overview)


async def watch(cluster: Cluster, pools: Collection[str], output: str | None) -> None:
    async for overview in changes(cluster, pools):
        show_change(overview, output)


async def wait(
    cluster: Cluster,
    pools: Collection[str],
    output: str | None,
    *,
    seconds: int,
    rollout_only: bool,
    watching: bool,
) -> bool:
    """False where the time ran out. The first answer is awaited however short the time is."""
    deadline = asyncio.get_running_loop().time() + seconds
    latest: Json = {}
    reasons: list[str] = []
    try:
        async with asyncio.timeout(None) as limit:
            async for latest in changes(cluster, pools):
                limit.reschedule(deadline)
                before, reasons = reasons, findings_in(latest, rollout_only=rollout_only)
                if watching:
                    show_change(latest, output)
                if not reasons:
                    break
                if reasons != before and not watching:
                    _tell(f"waiting: {'; '.join(reasons)}")
    except TimeoutError:
        pass
    if not watching:
        show(latest, output)
    if reasons:
        _tell(f"gave up after {seconds} s: {'; '.join(reasons)}")
    return not reasons


def _tell(text: str) -> None:
    click.echo(f"nodeward: {printable(text)}", err=True)
