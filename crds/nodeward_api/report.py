"""What an agent states about its host: the `status` of a NodeReport, and `nodeward probe`'s JSON.

Writing clips every value to the schema's bounds, so that odd text on a host cannot get a report
refused. Reading is lenient, so that agents and operator can differ in version.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nodeward_api.checks import Check, Device, Harm, Remedy, Status
from nodeward_api.facts import Facts, FactValue
from nodeward_api.repair import RepairAnswer, RepairResult
from nodeward_api.sharing import shared

MAX_FACTS = 128
MAX_CHECKS = 64
MAX_FINDINGS = 8
MAX_GPUS = 64
MAX_ITEMS = 512
MAX_HOLDERS = 128
MAX_POD_NAME = 317
MAX_KERNEL_LINES = 8
MAX_NAME = 63
MAX_TEXT = 256
MAX_MESSAGE = 1024
MAX_COUNTS = 32

NO_COUNTERS: Mapping[str, int] = {}
_COUNTED_FACTS = ("net.rdmaPorts", "net.rdmaRate", "gpu.nvlinks")


@dataclass(frozen=True, slots=True)
class Gpu:
    """One GPU on the bus. What the driver did not tell is empty."""

    address: str
    vendor: str = ""
    driver: str = ""
    uuid: str = ""
    product: str = ""
    memory: str = ""
    mig_devices: int | None = None  # None unless the GPU is in MIG mode
    problem: str = ""
    serial: str = ""
    vbios: str = ""
    pcie_width: int | None = None  # lanes of the narrowest link between the GPU and its CPU
    pcie_idle: bool = False  # that link is saving power, and may be wider under load
    partitions: int | None = None  # the devices that an AMD card is split into; 1 if it is whole
    pods: tuple[str, ...] | None = None  # those that hold it, as namespace/name; None if unknown
    counters: Mapping[str, int] = field(
        default_factory=lambda: NO_COUNTERS, hash=False
    )  # if blamed


@dataclass(frozen=True, slots=True)
class Report:
    boot_id: str = ""
    facts: Facts = field(default_factory=dict)
    gpus: tuple[Gpu, ...] = ()
    checks: tuple[Check, ...] = ()
    remedies: tuple[Remedy, ...] = ()  # those that the agent's config allows
    repair: RepairAnswer | None = None
    obstacles: Mapping[Remedy, str] = field(default_factory=dict)  # why an allowed one would fail
    counts: Mapping[str, int] = field(default_factory=dict)  # see `link_counts`

    def check(self, name: str) -> Check | None:
        return next((check for check in self.checks if check.name == name), None)

    @property
    def link_counts(self) -> dict[str, int]:
        """All that is compared with the node's admission: some facts, and `counts`."""
        widths = [0 if gpu.pcie_idle else gpu.pcie_width or 0 for gpu in self.gpus]
        found = {
            **{name: self.facts.get(name) for name in _COUNTED_FACTS},
            "gpu.pcieLanes": sum(widths) if all(widths) else None,
            **self.counts,
        }
        return {name: n for name, n in found.items() if isinstance(n, int) and 0 <= n < 2**20}

    def can_do(self, remedy: str) -> bool:
        return remedy in self.remedies and remedy not in self.obstacles

    @property
    def failing(self) -> bool:
        return any(check.status is Status.FAIL for check in self.checks)


_CHECK_TEXTS = ("name", "reason", "message", "hint", "run")
_HARMS = {harm.value: harm for harm in Harm}
_REMEDIES = {remedy.value: remedy for remedy in Remedy}
_RESULTS = {result.value: result for result in RepairResult}
_GPU_TEXTS = (
    "address",
    "vendor",
    "driver",
    "uuid",
    "product",
    "memory",
    "problem",
    "serial",
    "vbios",
)
_GPU_NUMBERS = {"migDevices": "mig_devices", "pcieWidth": "pcie_width", "partitions": "partitions"}


def report_to_json(report: Report) -> dict[str, Any]:
    facts = sorted(report.facts.items(), key=lambda item: (item[0].startswith("custom."), item[0]))
    obstacles = {each.value: _clip(why, MAX_MESSAGE) for each, why in report.obstacles.items()}
    return {
        "bootID": _clip(report.boot_id, MAX_NAME),
        "facts": {name: _fact_to_json(value) for name, value in facts[:MAX_FACTS]},
        "gpus": [_gpu_to_json(gpu) for gpu in report.gpus[:MAX_GPUS]],
        "checks": [_check_to_json(check) for check in report.checks[:MAX_CHECKS]],
        **({"remedies": [each.value for each in report.remedies]} if report.remedies else {}),
        **({"obstacles": obstacles} if obstacles else {}),
        **({"counts": dict(report.counts)} if report.counts else {}),
        **({"repair": _answer_to_json(report.repair)} if report.repair else {}),
    }


def report_from_json(body: Mapping[str, Any]) -> Report:
    facts = {name: _fact_from_json(value) for name, value in body.get("facts", {}).items()}
    return Report(
        boot_id=body.get("bootID", ""),
        facts={sys.intern(name): value for name, value in facts.items() if value is not None},
        gpus=tuple(_gpu_from_json(gpu) for gpu in body.get("gpus", ())),
        checks=tuple(shared(_check_from_json(check)) for check in body.get("checks", ())),
        remedies=tuple(_REMEDIES[each] for each in body.get("remedies", ()) if each in _REMEDIES),
        repair=_answer_from_json(body["repair"]) if "repair" in body else None,
        obstacles={_REMEDIES[k]: v for k, v in body.get("obstacles", {}).items() if k in _REMEDIES},
        counts={sys.intern(name): count for name, count in body.get("counts", {}).items()},
    )


def _answer_to_json(answer: RepairAnswer) -> dict[str, str]:
    return {
        "id": _clip(answer.id, MAX_NAME),
        "result": answer.result.value,
        "message": _clip(answer.message, MAX_MESSAGE),
    }


def _answer_from_json(body: Mapping[str, Any]) -> RepairAnswer:
    result = _RESULTS.get(body.get("result", ""), RepairResult.FAILED)
    return RepairAnswer(body.get("id", ""), result, body.get("message", ""))


def _check_to_json(check: Check) -> dict[str, object]:
    optional = {
        "devices": [
            {"uuid": _clip(device.uuid, MAX_TEXT), "address": _clip(device.address, MAX_TEXT)}
            for device in check.devices[:MAX_GPUS]
        ],
        "harm": check.harm and check.harm.value,
        "closeOnly": check.close_only,
        "findings": [_check_to_json(each) for each in check.findings[:MAX_FINDINGS]],
        "remedy": check.remedy and check.remedy.value,
        "run": _clip(check.run, MAX_NAME),
        "kernelLines": [_clip(line, MAX_TEXT) for line in check.kernel_lines[-MAX_KERNEL_LINES:]],
    }
    return {
        "name": _clip(check.name, MAX_NAME),
        "status": check.status.value,
        "reason": _clip(check.reason, MAX_NAME),
        "message": _clip(check.message, MAX_MESSAGE),
        "hint": _clip(check.hint, MAX_MESSAGE),
        **{name: value for name, value in optional.items() if value},
    }


def _check_from_json(body: Mapping[str, Any]) -> Check:
    return Check(
        status=_status(body),
        devices=tuple(
            Device(**_texts(each, ("uuid", "address"))) for each in body.get("devices", ())
        ),
        kernel_lines=tuple(body.get("kernelLines", ())),
        harm=_harm(body),
        findings=tuple(map(_check_from_json, body.get("findings", ()))),
        remedy=_REMEDIES.get(body.get("remedy", "")),
        **_texts(body, _CHECK_TEXTS),
    )


def _harm(check: Mapping[str, Any]) -> Harm | None:
    """A failure that names no known harm gets the mildest that fits the rest of it."""
    if _status(check) is not Status.FAIL:
        return None
    if harm := _HARMS.get(check.get("harm", "")):
        return harm
    if check.get("closeOnly"):
        return Harm.RISK
    return Harm.GPUS if check.get("devices") else Harm.STARTS


def _clip(text: str, limit: int) -> str:
    text = text.encode(errors="replace").decode()  # a lone surrogate is not valid JSON text
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _fact_to_json(value: FactValue) -> object:
    if isinstance(value, tuple):
        return [_clip(item, MAX_NAME) for item in value[:MAX_ITEMS]]
    return _clip(value, MAX_TEXT) if isinstance(value, str) else value


def _gpu_to_json(gpu: Gpu) -> dict[str, object]:
    texts = {name: _clip(text, MAX_TEXT) for name in _GPU_TEXTS if (text := getattr(gpu, name))}
    numbers = {key: getattr(gpu, name) for key, name in _GPU_NUMBERS.items()}
    body = {**texts, **{key: number for key, number in numbers.items() if number is not None}}
    if gpu.pcie_idle:
        body["pcieIdle"] = True
    if gpu.counters:
        body["counters"] = {
            _clip(name, MAX_NAME): n for name, n in [*gpu.counters.items()][:MAX_COUNTS]
        }
    if gpu.pods is not None and len(gpu.pods) <= MAX_HOLDERS:  # part of the list would mislead
        body["pods"] = [_clip(pod, MAX_POD_NAME) for pod in gpu.pods]
    return body


def _gpu_from_json(body: Mapping[str, Any]) -> Gpu:
    numbers: dict[str, Any] = {name: body.get(key) for key, name in _GPU_NUMBERS.items()}
    pods = tuple(body["pods"]) if "pods" in body else None
    idle, counters = body.get("pcieIdle", False), body.get("counters", NO_COUNTERS)
    return Gpu(pods=pods, pcie_idle=idle, counters=counters, **_texts(body, _GPU_TEXTS), **numbers)


def _texts(body: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: sys.intern(body.get(name, "")) for name in names}


def _fact_from_json(value: object) -> FactValue | None:
    if isinstance(value, str):
        return sys.intern(value)
    if isinstance(value, int):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return shared(tuple(value))
    return None


def _status(check: Mapping[str, Any]) -> Status:
    try:
        return Status(check.get("status", ""))
    except ValueError:
        return Status.UNKNOWN
