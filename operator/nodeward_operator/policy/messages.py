"""Every sentence about a wait or a retirement, made from its typed value."""

from collections.abc import Sequence
from enum import Enum

from nodeward_api.checks import BURN_IN, Check
from nodeward_api.names import (
    DO_NOT_EVICT_ANNOTATION,
    DRAIN_ANNOTATION,
    LIMITS_CONFIG_MAP,
    NAMESPACE,
)
from nodeward_api.pool import Action
from nodeward_api.record import Attempt, Record, WholeNodeCause
from nodeward_api.repair import RETIRE, RepairResult
from nodeward_api.units import format_time
from nodeward_api.wait import Wait, WaitReason

LEAVE_THE_GPUS = "LeaveGPUs"  # in place of an action, where only GPUs are closed

_RELEASE = "nodeward release {node}"
_EXPLAIN = "nodeward explain {node}"
_EDIT_THE_POOL = "kubectl edit nodepool.nodeward.io {pool}"
_ANNOTATE = "kubectl -n {namespace} annotate pod {pod} "
_MOVE = f"{_ANNOTATE}--overwrite {DRAIN_ANNOTATION}=Move"
_NOTHING = "nothing is evicted, repaired or retired"

# Each reason's sentence, and the command that ends the wait where a person can.
_WAITS: dict[WaitReason, tuple[str, str]] = {
    WaitReason.DRIFT_TIMER: ("unless the check passes by {until}, it drifts: {then}", ""),
    WaitReason.REPAIR_TIMER: ("unless the check passes by {until}, {then}", ""),
    WaitReason.RETRY_TIMER: ("{remedy} is requested again at {until}, as {detail}", ""),
    WaitReason.RECOVERY: ("it is Ready again at {until}", f"{_RELEASE} --now"),
    WaitReason.DECIDING: ("the operator is about to decide", ""),
    WaitReason.ADMISSION: ("it is admitted as soon as a report shows that it passes", ""),
    WaitReason.EVIDENCE: ("it stays closed, and nothing is evicted without evidence", ""),
    WaitReason.FRESH_REPORT: ("nothing is done until its agent sends a fresh report", ""),
    WaitReason.NEXT_RUN: ("unless the check passes at its next run, {then}", ""),
    WaitReason.DRAIN_SLOT: ("it waits for a free slot under {whose}maxConcurrent", ""),
    WaitReason.REPAIR_SLOT: ("its repair waits for a free slot under {whose}maxConcurrent", ""),
    WaitReason.PAUSED: (
        f"{_NOTHING} while evictions are paused",
        f"kubectl -n {NAMESPACE} edit configmap {LIMITS_CONFIG_MAP}",
    ),
    WaitReason.HALTED: (f"{_NOTHING} while too many nodes fail; see haltAbove", ""),
    WaitReason.RISK_LIMIT: (
        "it stays open, as pool {pool} has closed as many nodes for a Risk as haltAbove allows",
        "",
    ),
    WaitReason.REPLACEMENT_LIMIT: (
        "it is not replaced{until_if_any}, as pool {pool} has reached repair.maxReplacements; "
        "look for a common cause, such as a bad image, or raise that limit",
        _EDIT_THE_POOL,
    ),
    WaitReason.HELD: ("it is held{until_if_any}{note}, so " + _NOTHING, _RELEASE),
    WaitReason.CORDONED: (f"someone has cordoned it, so {_NOTHING}", "kubectl uncordon {node}"),
    WaitReason.NEIGHBOUR: ("{detail} is working on it, so " + _NOTHING, ""),
    WaitReason.NEIGHBOUR_STUCK: (
        "{detail} has been working on it for hours, so " + _NOTHING + "; "
        "see why that does not end, or remove its mark",
        "kubectl describe node {node}",
    ),
    WaitReason.REPLACING: ("{detail} has been asked to replace it", ""),
    WaitReason.REPLACE_OVERDUE: (
        "{detail} was asked to replace it, and has not; see its log, or take the node back",
        _RELEASE,
    ),
    WaitReason.REPLACE_BLOCKED: ("it cannot be replaced: {detail}", ""),
    WaitReason.NODE_DOWN: (
        "it stays closed until it is Ready, and nothing is evicted without the check node.ready",
        "kubectl describe node {node}",
    ),
    WaitReason.HAND_OFF: ("it is handed off to another remediator, at most until {until}", ""),
    WaitReason.LEAVING: ("it waits for {pods} to go{before}", ""),
    WaitReason.JOBS: ("it waits for {pods} to finish{before}{at_most}", _MOVE),
    WaitReason.HOLDERS_UNKNOWN: (
        "it is not known which pods use the failing GPU, so it waits for {pods} to finish"
        "{before}{at_most}",
        _MOVE,
    ),
    WaitReason.SPARED: (
        "{remedy} waits for {pods}, which pool {pool} does not evict{at_most}",
        "kubectl -n {namespace} delete pod {pod}",
    ),
    WaitReason.DO_NOT_EVICT: (
        "it waits for {pods}, annotated " + DO_NOT_EVICT_ANNOTATION,
        f"{_ANNOTATE}{DO_NOT_EVICT_ANNOTATION}-",
    ),
    WaitReason.OPERANDS: ("{remedy} waits for {pods}, which nodeward has paused", ""),
    WaitReason.EVICTION_BLOCKED: (
        "{pods} cannot be evicted: {detail}{deleted_at}",
        "kubectl -n {namespace} delete pod {pod}",
    ),
    WaitReason.REQUESTED: ("{remedy} is requested", ""),
    WaitReason.RUNNING: ("{remedy} is under way", ""),
    WaitReason.WITHDRAWING: ("{remedy} is withdrawn; it stays closed until that is confirmed", ""),
    WaitReason.TESTING: ("it stays closed until it has passed the burn-in {detail}", ""),
    WaitReason.SCORES: ("its score is judged once more of the pool's burn-ins have ended", ""),
    WaitReason.FIX: ("it takes no new pods until it passes, and needs a person", _EXPLAIN),
    WaitReason.GPUS_CLOSED: ("a closed GPU takes no new claims until it passes", _EXPLAIN),
    WaitReason.QUARANTINED: ("its pods stay, as pool {pool} does not evict for this", _EXPLAIN),
    WaitReason.NEVER_PASSED: (
        "nothing is evicted, as this node has never passed {check}; fix it, or allow eviction",
        "nodeward accept pool/{pool}",
    ),
    WaitReason.NOT_IN_FORCE: ("it stays closed while pool {pool} is not in force", _EDIT_THE_POOL),
    WaitReason.CANNOT_CLOSE: (
        f"it cannot be closed, so {_NOTHING}; see the pool's conditions",
        "",
    ),
    WaitReason.NO_REMEDY: ("repair.remedies has nothing for this fault", _EDIT_THE_POOL),
    WaitReason.NOT_ALLOWED: ("it is not repaired, as the agent's repair.allow lacks {remedy}", ""),
    WaitReason.CANNOT_WORK: ("it is not repaired, as {remedy} cannot work there: {detail}", ""),
    WaitReason.HAND_OFF_BLOCKED: ("the hand-off cannot be made: {detail}", ""),
    WaitReason.ROLLOUT_STOPPED: (
        "{detail}, so it keeps its slot in the rollout",
        _RELEASE,
    ),
    WaitReason.TEST_BLOCKED: ("its burn-in cannot run, and is tried again: {detail}", ""),
    WaitReason.TEST_FAILED: (
        "the burn-in {detail} runs again after a reboot or a release",
        _RELEASE,
    ),
    WaitReason.TEST_UNPROVEN: (
        "no node has passed the burn-in {detail}, so this one is not repaired for failing it; "
        "check that template, and run it again",
        _RELEASE,
    ),
    WaitReason.RETIRED: ("it stays closed until it is released", _RELEASE),
    WaitReason.EMPTIED: ("it is empty and safe to power off; release it afterwards", _RELEASE),
}
_ACTIONS = {
    Action.EVICT: "its pods are evicted, and unharmed jobs finish first",
    Action.DRAIN: "its pods are drained, and unharmed jobs finish first",
    Action.QUARANTINE: "its pods stay",
    LEAVE_THE_GPUS: "only the pods on its closed GPUs are evicted",
    "": "it is retired",
}
_WHOLE_NODE = {
    WholeNodeCause.NODE_FAULT: "{} is not confined to named GPUs",
    WholeNodeCause.OTHER_POOL: "pool {} closes nodes for this fault",
    WholeNodeCause.NO_GPU_LEFT: "all its GPUs fail",
    WholeNodeCause.DEVICE_PLUGIN: "a device plugin offers its GPUs as {}, and heeds no rule",
    WholeNodeCause.UNMATCHED: "{} cannot be matched between the node and its ResourceSlices",
    WholeNodeCause.RULE_REFUSED: "no DeviceTaintRule can be made: {}",
    WholeNodeCause.RULE_IGNORED: (
        "pod {} got a closed GPU; check the scheduler's gate DRADeviceTaints, and that pod's claim"
    ),
    WholeNodeCause.REMEDY: "{} needs it",
}


def what_is_closed(record: Record) -> str:
    """Under `close: GPUs`: which GPUs, or why the whole node."""
    if why := record.whole_node:
        return f"the whole node is closed, as {_WHOLE_NODE[why.cause].format(why.detail)}"
    gpus = ", ".join(sorted(record.closed_gpus))
    return gpus and f"the node stays open, and only these GPUs are closed: {gpus}"


def wait_message(wait: Wait, node: str) -> str:
    """The wait, with the command that ends it."""
    sentence, command = _fill(_WAITS[wait.reason][0], wait, node), wait_command(wait, node)
    return f'{sentence} ("{command}")' if command else sentence


def wait_command(wait: Wait, node: str) -> str:
    return _fill(_WAITS[wait.reason][1], wait, node)


def wait_to_json(wait: Wait, node: str) -> dict[str, str]:
    fields = {
        "for": wait.reason.kind.value,
        "reason": wait.reason.value,
        "until": format_time(wait.until) if wait.until else "",
        "command": wait_command(wait, node),
    }
    return {name: value for name, value in fields.items() if value}


def _fill(template: str, wait: Wait, node: str) -> str:
    namespace, _, pod = (wait.pods[0] if wait.pods else "").partition("/")
    until = format_time(wait.until) if wait.until else ""
    remedy = {BURN_IN: "the burn-in", RETIRE: "it is safe to power off"}.get(wait.then, wait.then)
    more = f" and {wait.more_pods} more" if wait.more_pods else ""
    repair = "repair." if wait.reason is WaitReason.REPAIR_SLOT else "onDrift."
    return template.format(
        node=node,
        pool=wait.pool,
        whose=f"pool {wait.pool}'s {repair}" if wait.pool else "the cluster's ",
        detail=wait.detail,
        note=wait.detail and f" ({wait.detail})",
        check="this requirement" if wait.detail == "require" else wait.detail,
        remedy=remedy,
        then=_ACTIONS.get(wait.then, f"{remedy} follows"),
        before="" if wait.then in _ACTIONS else f" before {remedy}",
        pods=f"pod{'s' if len(wait.pods) > 1 else ''} {', '.join(wait.pods)}{more}",
        namespace=namespace,
        pod=pod,
        until=until,
        until_if_any=until and f" until {until}",
        at_most=until and f", at most until {until}",
        deleted_at=until and f"; what is left is deleted at {until}",
    )


class Retirement(Enum):
    NEW_HARDWARE = "{check} needs new hardware ({reason})"
    TOO_OFTEN = "it fails again after {count} repairs within repair.window"
    NO_STEP_LEFT = "it still fails, and no step is left: {tried}"
    NO_ANSWER = "its request for {last} was never answered"
    NOT_BACK = "it did not come back from {last}"


def retirement(
    cause: Retirement, tried: Sequence[Attempt] = (), *, check: Check | None = None, count: int = 0
) -> str:
    return cause.value.format(
        check=check and check.name,
        reason=check and check.reason,
        count=count,
        tried="; ".join(map(attempt_message, tried)),
        last=tried and tried[-1].remedy,
    )


def attempt_message(attempt: Attempt, *, hoped: str = "did not help") -> str:
    """What came of an attempt after which the node is not well."""
    if attempt.result is RepairResult.SUCCEEDED:
        return f"{attempt.remedy} {hoped}"
    verb = "was refused" if attempt.result is RepairResult.REFUSED else "failed"
    return f"{attempt.remedy} {verb}" + (f" ({attempt.message})" if attempt.message else "")
