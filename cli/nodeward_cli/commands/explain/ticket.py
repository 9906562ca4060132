"""The first page of a bundle: what a vendor asks for before anything else."""

from collections.abc import Iterator, Sequence

from nodeward_api.checks import Status
from nodeward_api.incident import Incident, IncidentKind
from nodeward_api.report import Gpu
from nodeward_api.text import printable
from nodeward_cli.commands.explain.account import NodeExplanation
from nodeward_operator.policy import as_text

_FACTS = {
    "system.vendor": "Maker",
    "system.product": "Model",
    "system.serial": "Serial",
    "system.biosVersion": "Firmware",
    "gpu.driverVersion": "GPU driver",
    "gpu.cudaVersion": "CUDA",
    "kernel.version": "Kernel",
    "os.id": "Operating system",
}
_VENDORS_COMMANDS = {
    "nvidia": ("nvidia-bug-report.sh", "nvidia-smi -q"),
    "amd": ("amd-smi static", "amd-smi metric --ecc", "amd-smi bad-pages"),
}
_AROUND = 600  # seconds of the kernel's log, on each side of the fault


def ticket(node: NodeExplanation, incidents: Sequence[Incident]) -> str:
    faults = (each for each in incidents if each.kind is IncidentKind.FAULT)
    last = max(faults, key=lambda each: each.spec.started, default=None)
    failing = [check for check in node.checks if check.status is Status.FAIL]
    found = [f"{check.name}, {check.reason}: {check.message}" for check in failing]
    if last:
        found.append(f"Since {last.spec.started:%Y-%m-%d %H:%M:%S} UTC: {last.status.message}")
    logged = [line for check in failing for line in check.kernel_lines]
    logged += last.status.kernel_lines if last else ()
    sections = {
        f"Node {node.node}": [
            f"{t}: {as_text(node.facts[f])}" for f, t in _FACTS.items() if f in node.facts
        ],
        "Fault": found or ["None is on record."],
        "GPUs": [
            line for gpu in sorted(node.gpus, key=lambda g: not g.problem) for line in _gpu(gpu)
        ],
        "Kernel log": list(dict.fromkeys(logged)) or ["The agent saw no line about this fault."],
        "Run these on the node as root, before it is rebooted": list(_commands(node, last)),
    }
    blocks = (
        (title, *(f"  {line}" for line in lines)) for title, lines in sections.items() if lines
    )
    return "\n".join("".join(f"{printable(line)}\n" for line in block) for block in blocks)


def _gpu(gpu: Gpu) -> Iterator[str]:
    parts = {"serial": gpu.serial, "UUID": gpu.uuid, "VBIOS": gpu.vbios}
    known = (f"{name} {value}" for name, value in parts.items() if value)
    yield ", ".join((gpu.address, gpu.product or gpu.vendor or "unknown model", *known))
    if gpu.problem:
        yield f"  AT FAULT: {gpu.problem}"
        yield from (f"  {name}: {count}" for name, count in gpu.counters.items())


def _commands(node: NodeExplanation, last: Incident | None) -> Iterator[str]:
    for vendor in sorted({gpu.vendor for gpu in node.gpus}):
        yield from _VENDORS_COMMANDS.get(vendor, ())
    began = int(last.spec.started.timestamp()) if last else 0
    window = f" --since @{began - _AROUND} --until @{began + _AROUND}" if last else ""
    yield f"journalctl _TRANSPORT=kernel --utc{window}"
