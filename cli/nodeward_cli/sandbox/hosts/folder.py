"""Making, breaking and mending a simulated host while an agent reads it.

The parts of a host that faults change live in one generation folder behind one link. A change
writes a new generation and swaps the link, so the folder is never half broken.
"""

import fcntl
import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import reduce
from pathlib import Path

from nodeward_api.errors import NodewardError
from nodeward_cli.sandbox.hosts.faults import FAULTS
from nodeward_cli.sandbox.hosts.layout import changing_files, fixed_files, library_folder
from nodeward_cli.sandbox.hosts.machine import HostState, Machine
from nodeward_cli.sandbox.hosts.stand_in import STATE_FILE
from nodeward_cli.sandbox.hosts.tree import Link, Tree, write_tree

_OWN = ".simulation"
_CURRENT = f"{_OWN}/current"
_CHANGING = ("etc", "proc", "sys", "usr")
_KEPT = 4  # generations: a probe that began in an old one ends in it
_BOOT_ID = "proc/sys/kernel/random/boot_id"
_KMSG = "dev/kmsg"


def write_host(root: Path, machine: Machine, *, nvml: Path) -> None:
    """A healthy host. `nvml` is the library that `build_nvml` made."""
    if machine.arch not in ("amd64", "arm64") or machine.disk not in ("ssd", "hdd", "nvme"):
        raise NodewardError(
            f"cannot simulate {machine.arch} with {machine.disk}; "
            "the architecture is amd64 or arm64, and the disk ssd, hdd or nvme"
        )
    own: Tree = {
        f"{_OWN}/machine.json": json.dumps(asdict(machine)),
        f"{_OWN}/library": nvml.read_bytes() if machine.gpus else b"",
        _KMSG: "",
        "var/run": Link("/run"),
    }
    write_tree(root, own)
    _switch(root, (), str(uuid.uuid4()))
    write_tree(root, {name: Link(f"{_CURRENT}/{name}") for name in _CHANGING})


def machine_of(root: Path) -> Machine:
    try:
        return Machine(**json.loads((root / _OWN / "machine.json").read_text()))
    except FileNotFoundError:
        raise NodewardError(f"{root} is not a simulated host; check the node's name") from None


def boot_id(root: Path) -> str:
    return (root / _BOOT_ID).read_text().strip()


def condition_of(root: Path) -> HostState:
    return _condition(_faults(root))


def break_host(root: Path, fault: str) -> None:
    """Adds to the faults that the host already has."""
    if fault not in FAULTS:
        raise NodewardError(f'there is no fault "{fault}"; choose from {", ".join(FAULTS)}')
    if FAULTS[fault].needs_gpu and not machine_of(root).gpus:
        raise NodewardError(
            f'{root.name} has no GPU, so it cannot have "{fault}"; choose a GPU node'
        )
    with _changing(root):
        _change(root, list(dict.fromkeys([*_faults(root), fault])))


def fix_host(root: Path) -> None:
    with _changing(root):
        _change(root, [])


def reboot_host(root: Path) -> None:
    """A new boot id and an empty kernel log. Every fault but an XID stays."""
    with _changing(root):
        write_tree(root, {_KMSG: ""})
        _switch(root, [fault for fault in _faults(root) if fault != "xid"], str(uuid.uuid4()))


@contextmanager
def _changing(root: Path) -> Iterator[None]:
    machine_of(root)
    with (root / _OWN / "machine.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _faults(root: Path) -> list[str]:
    return (root / _CURRENT / "faults").read_text().split()


def _condition(faults: Sequence[str]) -> HostState:
    return reduce(lambda condition, name: FAULTS[name].apply(condition), faults, HostState())


def _change(root: Path, faults: Sequence[str]) -> None:
    before, after = condition_of(root), _condition(faults)
    _switch(root, faults, boot_id(root))
    if before.fatal_xid != after.fatal_xid:
        prefix = f"NVRM: Xid (PCI:{machine_of(root).gpu_addresses[-1][:-2]}):"
        fault = "119, pid=4242, name=python, Timeout waiting for RPC response from GSP!"
        reset = "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"
        log_to_kernel(root, f"{prefix} {fault if after.fatal_xid else reset}")


def log_to_kernel(root: Path, *messages: str) -> None:
    first = (root / _KMSG).read_bytes().count(b"\n")
    escaped = (message.replace("\n", "\\x0a") for message in messages)
    with (root / _KMSG).open("a") as log:
        log.write("".join(f"4,{n},{n},-;{text}\n" for n, text in enumerate(escaped, first)))


def _switch(root: Path, faults: Sequence[str], boot: str) -> None:
    machine, library = machine_of(root), (root / _OWN / "library").read_bytes()
    older = sorted((root / _OWN).glob("generation-*"))
    number = int(older[-1].name.split("-")[1]) + 1 if older else 0
    generation = root / _OWN / f"generation-{number:06}"
    tree = {**fixed_files(machine), **changing_files(machine, _condition(faults), library)}
    write_tree(generation, {**tree, _BOOT_ID: f"{boot}\n", "faults": " ".join(faults)})
    (generation / "usr").mkdir(exist_ok=True)
    write_tree(root, {_CURRENT: Link(generation.name)})
    if not _condition(faults).driver_hangs:
        _end_hangs(older, machine)
    for old in older[:-_KEPT]:
        shutil.rmtree(old)


def _end_hangs(generations: Sequence[Path], machine: Machine) -> None:
    """A call that hangs is still reading the generation in which it began."""
    for generation in generations:
        state = generation / library_folder(machine) / STATE_FILE
        if state.exists():
            with state.open("a") as file:
                file.write("hang 0\n")
