"""Joins the verdicts on single GPUs, ports or disks into the one that a check reports."""

from collections.abc import Iterable
from dataclasses import replace

from nodeward_agent.probes.gpu.survey import GpuState
from nodeward_api.checks import Check, Device, Remedy, Status

_REMEDY_ORDER = (None, *Remedy)


def devices_of(*gpus: GpuState) -> tuple[Device, ...]:
    return tuple(Device(gpu.uuid, gpu.address) for gpu in gpus)


def worst(verdicts: Iterable[Check]) -> Check | None:
    """Returns the gravest verdict, with the messages and devices of all that are as grave.

    A failure that evicts is graver than one that only closes the node, and that than Unknown.
    Among equals, the strongest remedy gives the reason, and then the first in order.
    """
    found = list(verdicts)
    if not found:
        return None
    gravest = max(map(_gravity, found))
    equals = [check for check in found if _gravity(check) == gravest]
    equals.sort(key=lambda check: _REMEDY_ORDER.index(check.remedy), reverse=True)
    devices = dict.fromkeys(device for check in equals for device in check.devices)
    whole_node = not all(check.devices for check in equals)
    return replace(
        equals[0],
        message="; ".join(dict.fromkeys(check.message for check in equals)),
        kernel_lines=tuple(dict.fromkeys(line for check in equals for line in check.kernel_lines)),
        devices=() if whole_node else tuple(devices),
    )


def _gravity(check: Check) -> tuple[bool, bool]:
    failing = check.status is Status.FAIL
    return failing, failing and not check.close_only
