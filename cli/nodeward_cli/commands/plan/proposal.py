"""The pools as they would be stored after `kubectl apply`, which merges a file into a live pool."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from nodeward_api.cluster import Json
from nodeward_api.errors import NodewardError
from nodeward_api.pool import Pool, Spec, pool_from_json
from nodeward_api.waivers import Waiver, waivers_in
from nodeward_cli.cluster.lookup import no_such_pool
from nodeward_cli.commands.plan.changes import Proposal
from nodeward_cli.files import Document

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def propose(
    written: Iterable[tuple[Pool, Document]], deletions: Collection[str], live: Mapping[str, Json]
) -> Proposal:
    pools, notes = {}, []
    for pool, document in written:
        if pool.name in live:
            pool, note = _edited(pool, document, live[pool.name])
            notes += [note] if note else []
        else:
            pool = Pool(pool.name, pool.spec)
        pools[pool.name] = replace(pool, waivers=_waivers(document.body, live.get(pool.name)))
    for name in deletions:
        if name in pools:
            raise NodewardError(f"pool {name} is both applied and deleted; drop one of the two")
        if name not in live:
            raise no_such_pool(name)
    return Proposal(pools, tuple(dict.fromkeys(deletions)), tuple(notes))


def with_absent_pools(proposal: Proposal, live: Iterable[str], *, prune: bool) -> Proposal:
    """Deletes or names the live pools that the files lack, as a GitOps tool may prune them."""
    absent = [name for name in live if name not in (*proposal.pools, *proposal.deletions)]
    if prune:
        return replace(proposal, deletions=(*proposal.deletions, *absent))
    notes = (f"pool {name} is not in these files; --prune plans its deletion" for name in absent)
    return replace(proposal, notes=(*proposal.notes, *notes))


def _edited(pool: Pool, document: Document, live: Json) -> tuple[Pool, str]:
    last = _last_applied(live)
    merged = _applied(live, last or {}, document.body)
    current, kept = pool_from_json(live), pool_from_json(merged)
    spec, note = pool.spec, ""
    if isinstance(kept, Pool) and (fields := _differing(kept.spec, spec)):
        if last is None:  # Helm, Flux and server-side apply all remove what a file no longer has
            note = (
                f"pool {pool.name} was not made by kubectl apply, so the file counts as its whole "
                f"spec; a plain kubectl apply would keep what is now in {fields}"
            )
        else:
            spec = kept.spec
            note = (
                f"pool {pool.name} keeps what was set outside the file in {fields}, "
                "as it does under kubectl apply"
            )
    if isinstance(current, Pool) and not _differing(current.spec, spec):
        return current, note
    # An acceptance that is written together with a spec does not count.
    return Pool(pool.name, spec, current.generation + 1), note


def _waivers(written: Json, live: Json | None) -> tuple[Waiver, ...]:
    """No way of applying a file removes an annotation that `nodeward waive` has set."""
    bodies = (live or {}, (live and _last_applied(live)) or {}, written)
    annotations = _applied(*(_map_in(_map_in(b, "metadata"), "annotations") for b in bodies))
    return tuple(waivers_in({key: str(value) for key, value in annotations.items()}))


def _differing(one: Spec, other: Spec) -> str:
    return ", ".join(
        f"spec.{field.alias}"
        for name, field in Spec.model_fields.items()
        if getattr(one, name) != getattr(other, name)
    )


def _last_applied(live: Json) -> Json | None:
    try:
        last = json.loads(live["metadata"]["annotations"][_LAST_APPLIED])
    except (KeyError, ValueError):
        return None
    return last if isinstance(last, dict) else None


def _applied(live: Json, last: Json, new: Json) -> Json:
    """kubectl's three-way merge, which removes only what the last applied file had."""
    result = {key: value for key, value in live.items() if key in new or key not in last}
    for key, value in new.items():
        if isinstance(value, dict):
            result[key] = _applied(_map_in(live, key), _map_in(last, key), value)
        elif value is not None:
            result[key] = value
        else:
            result.pop(key, None)
    return result


def _map_in(parent: Json, key: str) -> Json:
    return found if isinstance(found := parent.get(key), dict) else {}
