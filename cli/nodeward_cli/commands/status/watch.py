"""`status --watch` and `--wait`: the pools' status as it changes."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

import click

from nodeward_api.cluster import Cluster, Json
from nodeward_api.errors import NodewardError
from nodeward_api.names import POOLS_PATH
from nodeward_api.retry import is_transient
from nodeward_api.units import format_time
from nodeward_cli.commands.status.overview import findings_in, print_overview, read_overview
from nodeward_cli.terminal.output import json_text, print_data, print_note, yaml_text

# An operator that dies only stops renewing its Lease, which no watch would report.
_READ_AT_LEAST_EVERY = 5.0
_RETRY_AFTER = 1.0


async def changes(cluster: Cluster, pools: Collection[str]) -> AsyncIterator[Json]:
    """Yields the status now, and after each change. Once begun, it outlasts an outage."""
    changed = asyncio.Event()
    last: Json | None = await read_overview(cluster, pools)
    yield last or {}
    watcher = asyncio.create_task(_signal_changes(cluster, changed))
    try:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _READ_AT_LEAST_EVERY)
            changed.clear()
            try:
                overview = await read_overview(cluster, pools)
            except NodewardError as error:
                if not is_transient(error):
                    raise
                if last is not None:
                    print_note(f"{error}; trying again")
                last = None
                continue
            if overview != last:
                last = overview
                yield overview
    finally:
        watcher.cancel()


async def _signal_changes(cluster: Cluster, changed: asyncio.Event) -> None:
    """Sets `changed` at each change to a pool, and every second while the watch cannot run."""
    while True:
        with suppress(NodewardError):
            async for _ in cluster.watch(POOLS_PATH):
                changed.set()
        await asyncio.sleep(_RETRY_AFTER)
        changed.set()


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
    goal: str,
    watching: bool,
) -> bool:
    """Waits until there is no finding. False if time runs out, but never before one reading."""
    deadline = asyncio.get_running_loop().time() + seconds
    latest: Json = {}
    reasons: list[str] = []
    try:
        async with asyncio.timeout(None) as limit:
            async for latest in changes(cluster, pools):
                limit.reschedule(deadline)
                before, reasons = reasons, findings_in(latest, goal)
                if watching:
                    show_change(latest, output)
                if not reasons:
                    break
                if reasons != before and not watching:
                    print_note(f"waiting: {'; '.join(reasons)}")
    except TimeoutError:
        pass
    if not watching:
        show(latest, output)
    if reasons:
        print_note(f"gave up after {seconds} s: {'; '.join(reasons)}")
    return not reasons
