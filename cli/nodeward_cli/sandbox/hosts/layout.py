"""The files of a simulated host, as Linux, NVIDIA's packages and containerd lay them out."""

from nodeward_cli.sandbox.hosts.machine import DRIVER_VERSION, HostState, Machine
from nodeward_cli.sandbox.hosts.stand_in import STATE_FILE, stand_in_state
from nodeward_cli.sandbox.hosts.tree import Link, Tree, link

HANDLER_BINARY = "/usr/bin/nvidia-container-runtime"

_CPUS = {
    "amd64": (
        "vendor_id\t: AuthenticAMD\nmodel name\t: AMD EPYC 7763 64-Core Processor\n"
        "flags\t\t: fpu sse4_2 aes avx avx2 sha_ni\n"
    ),
    "arm64": "Features\t: fp asimd aes sha2 sve\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n",
}
_CONTAINERD = """version = 3

[plugins."io.containerd.cri.v1.runtime".containerd]
default_runtime_name = "{default}"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
"""
_HANDLER = f"""
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.nvidia]
runtime_type = "io.containerd.runc.v2"
options.BinaryName = "{HANDLER_BINARY}"
"""
_BRIDGE = "sys/devices/pci0000:00"


def fixed_files(machine: Machine) -> Tree:
    """What no fault changes."""
    return {
        "proc/cpuinfo": "\n".join(
            f"processor\t: {n}\n{_CPUS[machine.arch]}" for n in range(machine.cpus)
        ),
        "proc/meminfo": f"MemTotal:       {int((machine.memory_gib << 20) * 0.978)} kB\n",
        "proc/sys/kernel/osrelease": "6.8.0-52-generic\n",
        "etc/os-release": 'NAME="Ubuntu"\nID=ubuntu\n',
        "sys/class/dmi/id/sys_vendor": "nodeward\n",
        "sys/class/dmi/id/product_name": "Simulated host\n",
        "sys/firmware/dmi/tables/DMI": _memory_module(machine.memory_gib << 10),
        "sys/devices/system/cpu/online": f"0-{machine.cpus - 1}\n",
        "sys/devices/system/node/node0/cpulist": f"0-{machine.cpus - 1}\n",
        **{f"sys/bus/pci/drivers/{name}/uevent": "" for name in ("nvidia", "nouveau", "ast")},
        **pci_device("0000:02:00.0", "0x1a03", "0x030000", "ast"),  # the onboard VGA
        **pci_device("0000:03:00.0", "0x15b3", "0x020000"),
        "sys/class/net/eth0/speed": "25000\n",
        **link("sys/class/net/eth0/device", f"{_BRIDGE}/0000:03:00.0"),
        **_disk(machine.disk),
    }


def pci_device(address: str, vendor: str, kind: str, driver: str = "") -> Tree:
    folder = f"{_BRIDGE}/{address}"
    return {
        f"{folder}/vendor": f"{vendor}\n",
        f"{folder}/class": f"{kind}\n",
        **(link(f"{folder}/driver", f"sys/bus/pci/drivers/{driver}") if driver else {}),
        **link(f"sys/bus/pci/devices/{address}", folder),
    }


def _memory_module(mib: int) -> bytes:
    """An SMBIOS entry of type 17, with its size in the extended field."""
    return b"\x11\x20" + bytes(10) + b"\xff\x7f" + bytes(14) + mib.to_bytes(4, "little") + b"\0\0"


def _disk(kind: str) -> Tree:
    if kind == "nvme":
        name, part, number, place = "nvme0n1", "nvme0n1p1", "259:1", "0000:04:00.0/nvme/nvme0"
    else:
        name, part, number, place = "sda", "sda1", "8:1", "0000:00:17.0/ata1/host0/block"
    folder = f"{_BRIDGE}/{place}/{name}"
    return {
        f"{folder}/queue/rotational": f"{int(kind == 'hdd')}\n",
        f"{folder}/{part}/size": f"{(4096 if kind == 'hdd' else 960) << 21}\n",
        **link(f"sys/block/{name}", folder),
        **link(f"sys/dev/block/{number}", f"{folder}/{part}"),
        "proc/1/mountinfo": f"25 1 {number} / / rw,relatime shared:1 - ext4 /dev/{part} rw\n",
    }


def changing_files(machine: Machine, condition: HostState, library: bytes) -> Tree:
    """What faults change."""
    handler = bool(machine.gpus) and condition.handler_in_file
    config = _CONTAINERD.format(default="nvidia" if handler else "runc") + _HANDLER * handler
    tree: dict[str, str | bytes | Link] = {"etc/containerd/config.toml": config}
    if not machine.gpus:
        return tree
    if condition.handler_binary:
        tree[HANDLER_BINARY.lstrip("/")] = "A stand-in, which nothing runs.\n"
    addresses = machine.gpu_addresses[: None if condition.gpu_on_bus else -1]
    for address in addresses:
        tree |= pci_device(address, "0x10de", "0x030200", condition.bound_to)
    if condition.bound_to == "nvidia":
        tree["proc/driver/nvidia/version"] = (
            f"NVRM version: NVIDIA UNIX Open Kernel Module  {DRIVER_VERSION}  Release Build\n"
        )
        for address in addresses:
            tree[f"proc/driver/nvidia/gpus/{address}/information"] = (
                f"Model: {machine.gpu_product}\n"
            )
    folder = library_folder(machine)
    if condition.library:
        for name in ("libnvidia-ml.so", "libcuda.so"):
            tree[f"{folder}/{name}.{condition.library}"] = library
            tree[f"{folder}/{name}.1"] = Link(f"{name}.{condition.library}")
        tree[f"{folder}/{STATE_FILE}"] = stand_in_state(machine, condition, addresses)
    return tree


def library_folder(machine: Machine) -> str:
    return f"usr/lib/{'aarch64' if machine.arch == 'arm64' else 'x86_64'}-linux-gnu"
