"""Who owns each of a node's labels and taints."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from nodeward_api.pool import Pool
from nodeward_api.record import Mark, Record
from nodeward_cli.scheduling.node_rules import CORDON_TAINT
from nodeward_operator.policy import OWN_TAINT_IDS, Node, Taint, World

_KUBERNETES_TAINT = re.compile(r"node(\.cloudprovider|-role)?\.kubernetes\.io/")


@dataclass(frozen=True, slots=True)
class OwnedMark:
    """One label as `key=value`, or one taint as `key=value:effect`."""

    mark: str
    owner: str  # nodeward, or whom the API server recorded; empty where nobody knows
    pools: tuple[str, ...] = ()
    present: bool = True
    note: str = ""


def owned_labels(node: Node, record: Record, writers: Mapping[str, str]) -> tuple[OwnedMark, ...]:
    ours = [
        _ours(f"{key}={node.labels.get(key, mark.value)}", mark, node.labels.get(key))
        for key, mark in sorted(record.labels.items())
    ]
    theirs = [
        OwnedMark(f"{key}={value}", writers.get(key, ""))
        for key, value in sorted(node.labels.items())
        if key not in record.labels
    ]
    return (*ours, *theirs)


def owned_taints(node: Node, record: Record, world: World) -> tuple[OwnedMark, ...]:
    """Each taint with its owner. The API server records none, so others' go by their key."""
    found = {taint.id: taint for taint in node.taints}
    ours = []
    for taint_id, mark in sorted(record.taints.items()):
        key, _, effect = taint_id.rpartition(":")
        taint = found.get(taint_id)
        text = str(taint or Taint(key, mark.value, effect))
        ours.append(_ours(text, mark, taint.value if taint else None))
    others = [taint for taint in node.taints if taint.id not in record.taints]
    if record.cordon and node.own_cordon:
        ours.append(_ours(str(CORDON_TAINT), record.cordon, "true" if node.cordoned else None))
        others = [taint for taint in others if taint.id != CORDON_TAINT.id]
    return (*ours, *(_theirs(taint, world) for taint in others))


def _ours(text: str, mark: Mark, found: str | None) -> OwnedMark:
    pools = tuple(pool for pool in mark.pools if not pool.startswith("("))
    notes = [] if len(pools) == len(mark.pools) else ["for the node's hold or repair"]
    if found != mark.expected:
        notes.append(f"someone else {'removed' if found is None else 'changed'} it")
    elif mark.withdrawn:
        notes.append("withdrawn until the node passes again")
    if mark.before == mark.value:
        notes.append("adopted: it was there before, and stays when the node is released")
    elif mark.before is not None:
        notes.append(f"it was {mark.before} before, and is again when the node is released")
    return OwnedMark(text, "nodeward", pools, found is not None, "; ".join(notes))


def _theirs(taint: Taint, world: World) -> OwnedMark:
    lifting = [
        pool.name
        for pool in world.pools.values()
        if isinstance(pool, Pool) and taint.key in pool.spec.startup_taints
    ]
    if lifting:
        note = f"a startup taint, lifted on admission to {' and '.join(lifting)}"
        return OwnedMark(str(taint), "", note=note)
    if taint.id in OWN_TAINT_IDS:
        return OwnedMark(str(taint), "nodeward", note="its record does not list it")
    return OwnedMark(str(taint), "Kubernetes" if _KUBERNETES_TAINT.match(taint.key) else "")
