"""`nodeward waive`."""

from typing import TYPE_CHECKING

import click

from nodeward_cli.completion import node_or_pool_names
from nodeward_cli.terminal.options import (
    check_node_or_selector,
    cluster_flags,
    duration,
    kind_and_name,
    on_cluster,
    output_flag,
    selector_flag,
)

if TYPE_CHECKING:
    from nodeward_api.cluster import Cluster

_LONGEST_REASON = 256
_LONGEST_WAIVER = 365 * 86400


@click.command()
@click.argument("words", metavar="NODE|POOL REASON", nargs=-1, shell_complete=node_or_pool_names)
@selector_flag
@click.option("--for", "seconds", metavar="8h|7d", callback=duration, help="How long it holds.")
@click.option("--reason", "why", default="", metavar="TEXT", help="Why; status shows it.")
@click.option("--end", is_flag=True, help="End the waiver now; with no REASON, every one.")
@output_flag
@cluster_flags
def waive(
    words: tuple[str, ...],
    selector: str | None,
    seconds: int | None,
    why: str,
    end: bool,
    output: str | None,
) -> None:
    """Keep nodes in service in spite of one verdict, for a time.

    REASON is a reason, such as PortDown, or a check, such as rdma.ports. Every other failure still
    counts. With -l, give only REASON. Write node/NAME or pool/NAME where both have the same name.
    """
    from nodeward_cli.terminal.output import count_of, print_outcome, some_of

    target, rest = (None, words) if selector is not None or not words else (words[0], words[1:])
    kind, name = kind_and_name(target) if target else ("node", None)
    check_node_or_selector(name, selector)
    if len(rest) > 1 or not (rest or end):
        raise click.UsageError('name one reason or check, as in "waive gpu-1 PortDown --for 8h"')
    if end == (seconds is not None):
        raise click.UsageError("a waiver always has an end; pass either --for 8h, or --end")
    if seconds is not None and not 0 < seconds <= _LONGEST_WAIVER:
        raise click.UsageError("--for must be between 1s and 365d")
    if len(why) > _LONGEST_REASON:
        raise click.UsageError(f"--reason is over {_LONGEST_REASON} characters; shorten it")
    subject = _subject(rest[0]) if rest else ""

    kind, changed, until = on_cluster(
        lambda cluster: _annotate(cluster, kind, name, selector, subject, seconds, why)
    )
    where = f"{count_of(len(changed), kind)} ({some_of(changed, 20)})"
    if until:
        text = f"{subject} is waived until {until} on {where}"
    elif changed:
        text = f"the waiver has ended on {where}"
    else:
        text = "there was no such waiver; one that is on a pool ends only there"
    data = {f"{kind}s": changed, "waived": subject, "until": until, "reason": why}
    print_outcome(text, data, output)


def _subject(text: str) -> str:
    """The reason or check as nodeward spells it. A misspelt one would waive nothing, in silence."""
    import re
    from difflib import get_close_matches

    from nodeward_api import reasons
    from nodeward_api.checks import BURN_IN, CHECKS, REQUIRE, Status
    from nodeward_api.status import VERDICTS

    agents = (each.name for each in reasons.REASONS if each.status in (Status.FAIL, Status.UNKNOWN))
    known = {name.casefold(): name for name in (*agents, *VERDICTS, *CHECKS, REQUIRE, BURN_IN)}
    if text.casefold() in known:
        return str(known[text.casefold()])
    if re.fullmatch(r"(custom|condition)\.[-\w.]*[^\W_]", text, re.ASCII) and len(text) <= 63:
        return text
    close = get_close_matches(text.casefold(), known, 1)
    fix = f"did you mean {known[close[0]]}?" if close else '"nodeward explain NODE" shows them'
    raise click.UsageError(f"{text!r} is neither a reason nor a check; {fix}")


async def _annotate(
    cluster: "Cluster",
    kind: str,
    name: str | None,
    selector: str | None,
    subject: str,
    seconds: int | None,
    why: str,
) -> tuple[str, list[str], str | None]:
    """Returns the kind of object, the names of those that changed, and the waiver's end."""
    from nodeward_api.names import POOLS_PATH
    from nodeward_api.units import format_time
    from nodeward_api.waivers import Waiver, waivers_in
    from nodeward_cli.cluster.lookup import get_pool, kind_of
    from nodeward_cli.cluster.node_annotations import annotate_nodes, select_nodes

    kind = kind or await kind_of(cluster, name or "")
    if name and kind == "pool":
        annotations = (await get_pool(cluster, name))["metadata"].get("annotations", {})
        present = {name: tuple(waivers_in(annotations))}
    else:
        nodes = await select_nodes(cluster, [name] if name else [], selector)
        present = {node.name: node.waivers for node in nodes}
    now = cluster.clock.now()
    new = Waiver(subject, now + seconds, why) if seconds else None
    patches: dict[str, dict[str, str | None]] = {}
    for each, waivers in present.items():
        ending = [w.key for w in waivers if subject in ("", w.subject) or w.until <= now]
        if patch := dict.fromkeys(ending) | ({new.key: new.value} if new else {}):
            patches[each] = patch
    if kind == "node":
        await annotate_nodes(cluster, patches)
    elif name and patches:
        await cluster.merge(f"{POOLS_PATH}/{name}", {"metadata": {"annotations": patches[name]}})
    return kind, list(patches), format_time(new.until) if new else None
