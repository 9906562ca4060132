"""What `status` shows: each pool as the operator last described it."""

import re
from collections.abc import Collection, Iterator

import click

from nodeward_api.cluster import Cluster, Json
from nodeward_api.names import POOLS_PATH
from nodeward_api.status import ConditionType, Reason, State
from nodeward_api.text import printable
from nodeward_cli.cluster.leader import FIND_THE_OPERATOR, read_leader
from nodeward_cli.commands.status.problems import HEADER, problem_rows, with_next_step
from nodeward_cli.terminal.output import count_of, print_table

_COUNTS = (
    "nodes",
    "ready",
    "available",
    "held",
    "pending",
    "refused",
    "suspect",
    "drifted",
    "gpus",
)
_REPAIR_COUNTS = ("repairing", "retired")  # shown only while there are any
_KSTATUS_CONDITIONS = ("Reconciling", "Stalled")  # they only repeat Ready


async def read_overview(cluster: Cluster, only: Collection[str] = ()) -> Json:
    """The status of all pools, or of those in `only`. Absent ones are listed under `missing`."""
    pools = [
        pool_overview(body)
        async for body in cluster.items(POOLS_PATH)
        if not only or body["metadata"]["name"] in only
    ]
    leader = await read_leader(cluster)
    overview: Json = {"operatorRunning": leader.running, "pools": pools}
    if leader.trouble:
        overview["operatorTrouble"] = leader.trouble
    missing = sorted(set(only) - {pool["name"] for pool in pools})
    return overview | ({"missing": missing} if missing else {})


def pool_overview(body: Json) -> Json:
    metadata, status = body["metadata"], body.get("status", {})
    if "problems" in status:
        status = {**status, "problems": list(map(with_next_step, status["problems"]))}
    return {"name": metadata["name"], "generation": metadata["generation"], **status}


def pool_summary(pool: Json) -> str:
    return str(pool.get("summary", "")) if _is_seen(pool) else "NotSeenYet"


def pool_headline(pool: Json) -> str:
    """The summary, or Degraded or Paused where the operator says so."""
    return str(pool.get("headline", "")) if _is_seen(pool) else pool_summary(pool)


def _is_seen(pool: Json) -> bool:
    return bool(pool.get("observedGeneration") == pool["generation"])


def _alarms(pool: Json) -> list[Json]:
    """The conditions that report trouble: Ready when it is False, any other when it is True."""
    return [
        condition
        for condition in pool.get("conditions", ())
        if (condition["status"] == "True") != (condition["type"] == ConditionType.READY)
        and condition["type"] not in _KSTATUS_CONDITIONS
    ]


def _repeats_the_counts(condition: Json, pool: Json) -> bool:
    """True for a Degraded condition that only says that some members fail."""
    failing = any(pool.get(count) for count in ("refused", "suspect", "drifted"))
    return failing and condition.get("reason") == "NodesNeedAttention"


def findings_in(overview: Json, goal: str = "ready") -> list[str]:
    """What keeps the goal of `--for` from being reached."""
    reasons = ["no operator is running"] if overview["operatorRunning"] is False else []
    if (trouble := overview.get("operatorTrouble")) and goal == "ready":
        reasons.append(f"the operator is failing to act: {trouble}")
    reasons += [f"there is no pool {name}" for name in overview.get("missing", ())]
    for pool in overview["pools"]:
        if not _is_seen(pool):
            reasons.append(f"the operator has not seen pool {pool['name']} yet")
        elif troubles := list(_troubles(pool, goal)):
            reasons.append(f"pool {pool['name']}: {', '.join(troubles)}")
    return reasons


def _troubles(pool: Json, goal: str) -> Iterator[str]:
    for each in _alarms(pool):
        if each["type"] == ConditionType.READY:
            yield each.get("reason", "")
        elif goal == "ready" and not _repeats_the_counts(each, pool):
            yield each["type"]
    if goal == "ready":
        counted = (*(state for state in State if state is not State.READY), *_REPAIR_COUNTS)
        yield from (f"{pool[each.lower()]} {each}" for each in counted if pool.get(each.lower()))
        if any(each["reason"] == Reason.BURN_IN_PENDING for each in pool.get("problems", ())):
            yield "a burn-in is due"
    if goal != "rollout" and pool.get("rollout"):
        yield rollout_progress(pool["rollout"])


def print_overview(overview: Json, indent: str = "") -> None:
    """What is wrong comes first, and the counts last."""
    pools = overview["pools"]
    notes = []
    if overview["operatorRunning"] is False:
        notes.append(f"No operator is running, so this may be out of date; {FIND_THE_OPERATOR}")
    if trouble := overview.get("operatorTrouble"):
        notes.append(f"The operator is failing to act: {trouble}")
    _print_lines(notes, indent)
    if problems := list(problem_rows(overview)):
        print_table(HEADER, problems, indent)
        first = problems[0][1].split(", ")[0]
        _print_lines([f'For the whole story, run "nodeward explain {first}"'], indent)
    notes = [f"{pool['name']}: {note}" for pool in pools for note in pool_notes(pool)]
    notes += [f"There is no pool {name} yet" for name in overview.get("missing", ())]
    _print_lines(notes, indent)
    if pools:
        _print_counts(pools, indent)
    elif "missing" not in overview:
        click.echo(f"{indent}There are no pools. Apply a NodePool with kubectl.")


def _print_lines(lines: list[str], indent: str) -> None:
    if lines:
        click.echo("".join(f"{indent}{printable(line)}\n" for line in lines))


def _print_counts(pools: list[Json], indent: str) -> None:
    rare = (*_REPAIR_COUNTS, "testsOverdue")
    counts = [*_COUNTS, *(each for each in rare if any(pool.get(each) for pool in pools))]
    rows = (
        [pool["name"], *(pool.get(count, "-") for count in counts), pool_headline(pool)]
        for pool in pools
    )
    header = (re.sub("([A-Z])", r" \1", count).upper() for count in counts)
    print_table(["POOL", *header, "STATUS"], rows, indent)


def rollout_progress(rollout: Json) -> str:
    stages = ("active", "waiting", "stopped")
    total = rollout["done"] + sum(rollout[stage] for stage in stages)
    rest = ", ".join(f"{rollout[stage]} {stage}" for stage in stages if rollout[stage])
    return f"{rollout['remedy']} rollout, {rollout['done']} of {total} done ({rest})"


def pool_notes(pool: Json) -> list[str]:
    notes = [
        f"{each['type'] if each['status'] == 'True' else each.get('reason')}: {each.get('message')}"
        for each in _alarms(pool)
        if not _repeats_the_counts(each, pool)
    ]
    if rollout := pool.get("rollout"):
        notes.append(f"{rollout_progress(rollout)}; {rollout['message']}")
    if (unavailable := pool.get("ready", 0) - pool.get("available", 0)) > 0:
        notes.append(
            f"{count_of(unavailable, 'Ready member')} cannot take a pod; "
            '"nodeward status --nodes" says why'
        )
    notes += pool.get("unmatched", ())
    if not pool.get("nodes"):
        conditions = pool.get("conditions", ())
        notes += [
            c["message"] for c in conditions if c["type"] == "Ready" and c["status"] == "True"
        ]
    if preview := pool.get("preview"):
        notes.append(f"Enforce would change {preview['nodes']} of its nodes")
        notes += [f"{each['node']}: {each['change']}" for each in preview["changes"]]
    return notes
