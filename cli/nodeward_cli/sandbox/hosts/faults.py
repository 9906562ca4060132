"""The ways in which a simulated host can be broken."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from nodeward_cli.sandbox.hosts.machine import (
    DRIVER_VERSION,
    NVSWITCH_ADDRESSES,
    HostState,
    Machine,
)


class Hardware(Enum):
    """What a host must have for a fault to apply."""

    ANY = "host"
    GPU = "GPU"
    NVIDIA = "NVIDIA GPU"
    AMD = "AMD GPU"
    INTEL = "Intel GPU"
    GAUDI = "Gaudi"
    NVSWITCH = "NVSwitch"
    RDMA = "RDMA port"
    ROCE = "RoCE port"
    NVME = "NVMe disk"
    BMC = "BMC"

    def is_in(self, machine: Machine) -> bool:
        counts = {
            Hardware.ANY: True,
            Hardware.GPU: machine.gpus,
            Hardware.NVIDIA: machine.nvidia_gpus,
            Hardware.AMD: machine.amd_gpus,
            Hardware.INTEL: machine.intel_gpus - machine.gaudis,
            Hardware.GAUDI: machine.gaudis,
            Hardware.NVSWITCH: machine.nvswitches,
            Hardware.RDMA: machine.rdma_ports,
            Hardware.NVME: machine.disk == "nvme",
            Hardware.ROCE: machine.roce and machine.rdma_ports,
            Hardware.BMC: machine.bmc,
        }
        return bool(counts[self])


@dataclass(frozen=True, slots=True)
class HostFault:
    description: str
    apply: Callable[[HostState], HostState] = lambda state: state
    needs: Hardware = Hardware.NVIDIA
    # What the kernel logs as it begins, and as it is fixed. See `kernel_message`.
    logs: str = ""
    fix_logs: str = ""
    ends_with_reboot: bool = False
    ends_with_reset: bool = False  # of the GPU
    ends_with_restart: bool = False  # of containerd


def kernel_message(template: str, machine: Machine) -> str:
    gpu = machine.gpu_addresses[-1] if machine.gpus else ""
    adapter = machine.adapter_addresses[-2] if machine.rdma_ports else ""
    slot = gpu.removesuffix(".0")
    return template.format(gpu=gpu, slot=slot, adapter=adapter, partition=machine.partition)


def _sets(**changes: Any) -> Callable[[HostState], HostState]:
    return lambda state: replace(state, **changes)


def _gpu_says(**settings: int) -> Callable[[HostState], HostState]:
    return lambda state: replace(state, gpu_settings=(*state.gpu_settings, *settings.items()))


_GSP_TIMEOUT = (
    "NVRM: Xid (PCI:{slot}): 119, pid=4242, name=python, Timeout waiting for RPC response from GSP!"
)
# A GPU reset logs nothing, so `sandbox fix` reloads the driver, which a stopped agent sees too.
_NVIDIA_RELOADED = f"NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  {DRIVER_VERSION}"
_AMD_RELOADED = "[drm] Initialized amdgpu 3.59.0 for {gpu} on minor 1"

_DRIVER_FAULTS = {
    "no-driver": HostFault("No NVIDIA driver is installed", _sets(library="", bound_to="")),
    "driver-not-loaded": HostFault(
        "The driver is installed, but its kernel module is not loaded",
        _sets(bound_to=""),
        Hardware.GPU,
        ends_with_reboot=True,
    ),
    "driver-mismatch": HostFault(
        "The driver was upgraded, and the old kernel module is still loaded",
        lambda state: replace(state, library="580.65.06") if state.library else state,
        ends_with_reboot=True,
    ),
    "nouveau": HostFault("nouveau holds the GPUs", _sets(library="", bound_to="nouveau")),
    "driver-hang": HostFault(
        "Calls to the driver never return", _sets(driver_hangs=True), ends_with_reboot=True
    ),
    "unlicensed": HostFault("One GPU is a vGPU with no licence", _gpu_says(virtualization=2)),
}
_GPU_FAULTS = {
    "gpu-lost": HostFault(
        "One GPU is on the bus, but does not answer", _gpu_says(error=15), ends_with_reboot=True
    ),
    "gpu-removed": HostFault("One GPU leaves the bus", _sets(gpu_on_bus=False), Hardware.GPU),
    "xid": HostFault(
        "The kernel logs a fatal XID",
        logs=_GSP_TIMEOUT,
        fix_logs=_NVIDIA_RELOADED,
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "xid-until-reboot": HostFault(
        "A fatal XID that comes back after a GPU reset",
        logs=_GSP_TIMEOUT,
        fix_logs=_NVIDIA_RELOADED,
        ends_with_reboot=True,
    ),
    "xid-for-ever": HostFault(
        "A fatal XID that comes back after a GPU reset and after a reboot",
        logs=_GSP_TIMEOUT,
        fix_logs=_NVIDIA_RELOADED,
    ),
    "gsp-timeout": HostFault(
        "One GPU's firmware times out, and the GPU refuses every query until it is reset",
        _gpu_says(error=16),
        logs=_GSP_TIMEOUT,
        fix_logs=_NVIDIA_RELOADED,
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "ecc": HostFault(
        "One GPU has an uncorrectable memory error",
        _gpu_says(uncorrectable=1),
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "ecc-contained": HostFault(
        "One GPU has a memory error that harmed only one program",
        _gpu_says(uncorrectable=1, remap_pending=1, recovery=4),
        logs="NVRM: Xid (PCI:{slot}): 94, pid=4242, Contained: SM (0x1). RST: No, D-RST: Yes",
        fix_logs=_NVIDIA_RELOADED,
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "row-remap": HostFault("One GPU fails to remap a memory row", _gpu_says(remap_failed=1)),
    "sram-threshold": HostFault(
        "One GPU passes its lifetime threshold of SRAM errors", _gpu_says(sram_threshold=1)
    ),
    "reset-required": HostFault(
        "The driver demands a reset of one GPU",
        _gpu_says(recovery=1),
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "bad-compute": HostFault(
        "One GPU gives wrong answers; shows after a reboot", _gpu_says(wrong=1)
    ),
    "throttled": HostFault("One GPU overheats; fails after a minute", _gpu_says(clocks=0x48)),
    "amd-reset-failed": HostFault(
        "amdgpu fails to reset one GPU",
        needs=Hardware.AMD,
        logs="amdgpu {gpu}: amdgpu: GPU reset(1) failed",
        fix_logs="amdgpu {gpu}: amdgpu: GPU reset(2) succeeded!",
        ends_with_reboot=True,
    ),
    "amd-lost": HostFault(
        "amdgpu loses one GPU from the bus",
        needs=Hardware.AMD,
        logs="amdgpu {gpu}: amdgpu: device lost from bus!",
        fix_logs=_AMD_RELOADED,
        ends_with_reboot=True,
    ),
    "amd-ecc": HostFault(
        "One AMD GPU has an uncorrectable memory error",
        _sets(amd_uncorrectable=1),
        Hardware.AMD,
        ends_with_reboot=True,
    ),
    "amd-bad-pages": HostFault(
        "One AMD GPU cannot retire a bad page", _sets(amd_bad_page=True), Hardware.AMD
    ),
    "intel-wedged": HostFault(
        "i915 cannot reset one GPU",
        needs=Hardware.INTEL,
        logs="i915 {gpu}: [drm] *ERROR* GT0: Failed to reset chip",
        fix_logs="[drm] Initialized i915 1.6.0 for {gpu} on minor 1",
        ends_with_reboot=True,
    ),
    "gaudi-malfunction": HostFault(
        "habanalabs cannot reset one Gaudi",
        _sets(gaudi_status="Disabled"),
        Hardware.GAUDI,
        logs="habanalabs {gpu}: {gpu} Failed to reset! Device is NOT usable",
        ends_with_reboot=True,
    ),
}
_LINK_FAULTS = {
    "fabric-down": HostFault(
        "One GPU fails to join the NVSwitch fabric", _gpu_says(fabric_state=3, fabric_status=999)
    ),
    "fabric-degraded": HostFault(
        "One GPU loses bandwidth to the NVSwitch fabric",
        _gpu_says(fabric_state=3, fabric_mask=0x1A9, fabric_summary=3),
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "no-fabric-manager": HostFault(
        "Fabric Manager does not run; fails after five minutes",
        _sets(fabric_manager=False),
        Hardware.NVSWITCH,
    ),
    "sxid": HostFault(
        "An NVSwitch logs a fatal error",
        needs=Hardware.NVSWITCH,
        logs=f"nvidia-nvswitch0: SXid (PCI:{NVSWITCH_ADDRESSES[0]}): 20034, Fatal, Link 30 is down",
        fix_logs=_NVIDIA_RELOADED,
        ends_with_reboot=True,
    ),
    "nvlink-down": HostFault(
        "One GPU loses an NVLink",
        _gpu_says(nvlinks_down=1),
        ends_with_reboot=True,
        ends_with_reset=True,
    ),
    "pcie-narrow": HostFault("One GPU's PCIe link falls to x4", _sets(pcie_width=4), Hardware.GPU),
    "port-down": HostFault("One RDMA port goes down", _sets(port_up=False), Hardware.RDMA),
    "port-slow": HostFault("One RDMA port loses lanes", _sets(port_slow=True), Hardware.RDMA),
    "port-flapping": HostFault(
        "One RDMA port drops five times; fails for an hour, or until a reboot",
        _sets(port_downs=5),
        Hardware.RDMA,
        ends_with_reboot=True,
    ),
    "gid-missing": HostFault(
        "One RoCE port loses its IP address",
        _sets(port_has_address=False),
        Hardware.ROCE,
        ends_with_reboot=True,
    ),
    "adapter-firmware": HostFault(
        "One RDMA adapter's firmware stops, and its port still reads active",
        needs=Hardware.RDMA,
        logs="mlx5_core {adapter}: device's health compromised - reached miss count",
        fix_logs="mlx5_core {adapter}: firmware version: 28.39.1002",
        ends_with_reboot=True,
    ),
    "adapter-narrow": HostFault(
        "One RDMA adapter's PCIe link falls to x4", _sets(adapter_width=4), Hardware.RDMA
    ),
    "pcie-error": HostFault(
        "One GPU does not recover from a PCIe error",
        needs=Hardware.GPU,
        logs="pcieport {gpu}: AER: device recovery failed",
        fix_logs="pcieport {gpu}: AER: device recovery successful",
        ends_with_reboot=True,
    ),
}
_MACHINE_FAULTS = {
    "memory-error": HostFault(
        "The host's memory has an uncorrected error",
        _sets(uncorrected_errors=1),
        Hardware.ANY,
        ends_with_reboot=True,
    ),
    "fan-failed": HostFault("One fan stops", _sets(fan_runs=False), Hardware.BMC),
    "supply-failed": HostFault("One power supply fails", _sets(supply_works=False), Hardware.BMC),
}
_DISK_FAULTS = {
    "nvme-dead": HostFault("The NVMe controller dies", _sets(nvme_state="dead"), Hardware.NVME),
    "filesystem-errors": HostFault(
        "The kubelet's filesystem records an error", _sets(filesystem_errors=1), Hardware.ANY
    ),
    "filesystem-read-only": HostFault(
        "The kubelet's filesystem stops taking writes",
        needs=Hardware.ANY,
        logs="EXT4-fs ({partition}): Remounting filesystem read-only",
        fix_logs="EXT4-fs ({partition}): mounted filesystem with ordered data mode.",
        ends_with_reboot=True,
    ),
}
_DAEMON_FAULTS = {
    "no-runtime": HostFault(
        "containerd has no NVIDIA handler", _sets(handler_in_file=False, handler_in_daemon=False)
    ),
    "runtime-binary-missing": HostFault(
        "The NVIDIA handler's binary is gone", _sets(handler_binary=False)
    ),
    "runtime-not-restarted": HostFault(
        "containerd's config has the NVIDIA handler, but the running daemon does not",
        _sets(handler_in_daemon=False),
        ends_with_reboot=True,
        ends_with_restart=True,
    ),
    "runtime-down": HostFault(
        "containerd does not answer",
        _sets(daemon_up=False),
        Hardware.ANY,
        ends_with_reboot=True,
        ends_with_restart=True,
    ),
    "node-dead": HostFault(
        "The machine dies: its kubelet and its agent fall silent",
        _sets(agent_up=False, kubelet_up=False),
        Hardware.ANY,
        ends_with_reboot=True,
    ),
    "agent-down": HostFault(
        "nodeward's agent dies, and its report grows old", _sets(agent_up=False), Hardware.ANY
    ),
}
# These fail no check. They show only when the node is emptied, repaired or tested.
REPAIR_FAULTS = {
    "no-pod-resources": HostFault(
        "The kubelet does not say which pod holds which GPU",
        _sets(pod_resources_up=False),
        Hardware.GPU,
    ),
    "restart-fails": HostFault(
        "systemd fails to restart containerd",
        _sets(restart_fails=True),
        Hardware.ANY,
        ends_with_reboot=True,
    ),
    "gpu-monitored": HostFault(
        "A monitor holds the GPUs, so none can be reset", _sets(gpus_monitored=True)
    ),
    "reset-fails": HostFault("A GPU reset fails", _sets(reset_fails=True), ends_with_reboot=True),
    "bus-denied": HostFault(
        "The host denies the agent its D-Bus, as Bottlerocket does",
        _sets(bus_denied=True),
        Hardware.ANY,
    ),
    "reboot-refused": HostFault(
        "An inhibitor blocks a reboot", _sets(reboot_refused=True), Hardware.ANY
    ),
    "reboot-hangs": HostFault(
        "The host does not come back from a repair's reboot", _sets(reboot_hangs=True), Hardware.ANY
    ),
    "new-card": HostFault("One GPU is swapped for another", _gpu_says(serial=1654923009999)),
    "burn-in-fails": HostFault("A burn-in pod fails", _sets(burn_in_passes=False), Hardware.ANY),
    "burn-in-slow": HostFault(
        "A burn-in pod scores 60, not 100", _sets(burn_in_score=60), Hardware.ANY
    ),
}

FAULTS: Mapping[str, HostFault] = {
    **_DRIVER_FAULTS,
    **_GPU_FAULTS,
    **_LINK_FAULTS,
    **_MACHINE_FAULTS,
    **_DISK_FAULTS,
    **_DAEMON_FAULTS,
    **REPAIR_FAULTS,
}
