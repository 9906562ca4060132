"""`nodeward waive`."""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_or_pool_names
from nodeward_cli.selection import Selection, selection_flags
from nodeward_cli.terminal.options import (
    cluster_flags,
    duration,
    kind_and_name,
    on_cluster,
    output_flag,
    reason_flag,
)

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster

_LONGEST_WAIVER = 365 * 86400


def _complete(context: click.Context, parameter: object, start: str) -> list[str]:
    from nodeward_cli.cluster.waivers import SUBJECTS

    if not any(map(context.params.get, ("words", "selector", "pool"))):
        return node_or_pool_names(context, parameter, start)
    return [name for folded, name in SUBJECTS.items() if folded.startswith(start.casefold())]


@click.command()
@click.argument("words", metavar="NODE|POOL REASON", nargs=-1, shell_complete=_complete)
@selection_flags
@click.option("--for", "seconds", metavar="8h|7d", callback=duration, help="How long it holds.")
@reason_flag
@click.option("--end", is_flag=True, help="End the waiver now; with no REASON, every one.")
@output_flag
@cluster_flags
def waive(
    words: tuple[str, ...],
    selector: str | None,
    pool: str | None,
    seconds: int | None,
    reason: str,
    end: bool,
    output: str | None,
) -> None:
    """Keep nodes in service in spite of one verdict, for a time.

    REASON is a reason, such as PortDown, or a check, such as rdma.ports. Every other failure still
    counts. With -l or --pool, give only REASON. Write node/NAME or pool/NAME where both exist.
    """
    from nodeward_cli.cluster.waivers import SUBJECTS, unknown_subject
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    flagged = selector is not None or pool is not None
    target, rest = (None, words) if flagged or not words else (words[0], words[1:])
    kind, name = kind_and_name(target) if target else ("node", None)
    if name is None and not flagged:
        raise click.UsageError("name one node or pool, or pass -l SELECTOR")
    selection = Selection((name,) if name else (), selector, pool)
    if len(rest) > 1 or not (rest or end):
        raise click.UsageError('name one reason or check, as in "waive gpu-1 PortDown --for 8h"')
    if end == (seconds is not None):
        raise click.UsageError("a waiver always has an end; pass either --for 8h, or --end")
    if seconds is not None and not 0 < seconds <= _LONGEST_WAIVER:
        raise click.UsageError("--for must be between 1s and 365d")
    if rest and (mistake := unknown_subject(rest[0])):
        raise click.UsageError(mistake)
    subject = SUBJECTS.get(rest[0].casefold(), rest[0]) if rest else ""

    kind, changed, until = on_cluster(
        lambda cluster: _annotate(cluster, kind, selection, subject, seconds, reason)
    )
    where = f"{count_of(len(changed), kind)} ({some_of(changed, 20)})"
    if until:
        text = f"{subject} is waived until {until} on {where}"
    elif changed:
        text = f"the waiver has ended on {where}"
    else:
        text = "there was no such waiver; a pool's ends only on the pool, and a node's on the node"
    data = {f"{kind}s": changed, "waived": subject, "until": until, "reason": reason}
    print_outcome(text, data, output)


async def _annotate(
    cluster: "Cluster",
    kind: str,
    selection: Selection,
    subject: str,
    seconds: int | None,
    reason: str,
) -> tuple[str, list[str], str | None]:
    """Returns the kind of object, the names of those that changed, and the waiver's end."""
    from nodeward_api.names import POOLS_PATH, WAIVER_PREFIX
    from nodeward_api.units import format_time
    from nodeward_api.waivers import Waiver
    from nodeward_cli.cluster.lookup import get_pool, kind_of
    from nodeward_cli.cluster.node_annotations import annotate_nodes
    from nodeward_cli.cluster.selected import select_bodies
    from nodeward_cli.cluster.waivers import waiver_keys

    name = "".join(selection.names)
    kind = kind or await kind_of(cluster, name)
    if name and kind == "pool":
        bodies = [await get_pool(cluster, name)]
    else:
        bodies = await select_bodies(cluster, selection)
    new = Waiver(subject, cluster.clock.now() + seconds, reason) if seconds else None
    same = (WAIVER_PREFIX + subject).casefold()  # the operator takes any letter case
    patches: dict[str, dict[str, str | None]] = {}
    for body in bodies:
        ending = [key for key in waiver_keys(body) if not subject or key.casefold() == same]
        if patch := dict.fromkeys(ending) | ({new.key: new.value} if new else {}):
            patches[body["metadata"]["name"]] = patch
    if kind == "node":
        await annotate_nodes(cluster, patches)
    elif name and patches:
        await cluster.merge(f"{POOLS_PATH}/{name}", {"metadata": {"annotations": patches[name]}})
    return kind, list(patches), format_time(new.until) if new else None
