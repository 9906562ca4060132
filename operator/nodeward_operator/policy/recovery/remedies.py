"""Chooses the next step of a repair, and the pods that it would harm."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from nodeward_api.checks import Check, Remedy
from nodeward_api.pool import RepairSpec
from nodeward_api.repair import HAND_OFF
from nodeward_api.report import Report
from nodeward_operator.policy.holders import failing_gpus, holders
from nodeward_operator.policy.world import Pod

_MILDEST_FIRST = (Remedy.RESTART_RUNTIME, Remedy.RESET_GPU, Remedy.REBOOT)


class NextStep(NamedTuple):
    """Exactly one of the three texts is set."""

    remedy: str = ""
    retire: str = ""
    wait: str = ""
    devices: tuple[str, ...] = ()


def next_step(
    spec: RepairSpec,
    faults: Collection[Check],
    report: Report,
    tried: Collection[str],
    attempts: int,
) -> NextStep:
    """The mildest step that is left: a remedy that both sides allow, the hand-off, or retirement.

    `tried` are the steps of this repair, and `attempts` counts all within the pool's window.
    """
    if lost := next((check for check in faults if check.remedy is Remedy.REPLACE), None):
        return NextStep(retire=f"{lost.name} needs new hardware ({lost.reason})")
    if attempts >= spec.max_attempts and not tried:
        return NextStep(retire=f"it fails again after {attempts} repairs within repair.window")
    asked = [_MILDEST_FIRST.index(check.remedy) for check in faults if check.remedy]
    done = [rank + 1 for rank, remedy in enumerate(_MILDEST_FIRST) if remedy in tried]
    strong_enough = _MILDEST_FIRST[max([*asked, *done], default=0) :]
    gpus = _gpus_to_reset(faults)
    named = [r for r in strong_enough if r in spec.remedies and (gpus or r is not Remedy.RESET_GPU)]
    allowed = [remedy for remedy in named if remedy in report.remedies]
    if allowed and attempts < spec.max_attempts and HAND_OFF not in tried:
        return NextStep(allowed[0].value, devices=gpus if allowed[0] is Remedy.RESET_GPU else ())
    if spec.hand_off and HAND_OFF not in tried:
        return NextStep(HAND_OFF)
    if tried:
        return NextStep(retire=f"it still fails after {', '.join(tried)}")
    if named:
        return NextStep(wait=f"not repairing: the agent's repair.allow lacks {named[0]}")
    return NextStep(wait="not repairing: the pool's repair.remedies has nothing for this fault")


def harmed_pods(
    remedy: str, faults: Collection[Check], report: Report | None, pods: Iterable[Pod], now: float
) -> list[Pod]:
    """The pods that must be gone first. Containers outlive a restart of their runtime."""
    if remedy == Remedy.RESTART_RUNTIME:
        return []
    present = [pod for pod in pods if pod.deadline is None or now < pod.deadline]
    ours = [pod for pod in present if pod.drainable]
    if remedy != Remedy.RESET_GPU:
        return ours
    holding = holders(failing_gpus(c for c in faults if c.devices), report, ours)
    return [pod for pod in ours if (pod.requests_gpu if holding is None else pod in holding)]


def _gpus_to_reset(faults: Iterable[Check]) -> tuple[str, ...]:
    """By UUID, or by address for one that has never told its UUID."""
    devices = failing_gpus(check for check in faults if check.remedy)
    return tuple(each.uuid or each.address for each in devices)
