"""Resets NVIDIA GPUs with the host's nvidia-smi.

A request only chooses among the host's own GPUs. nvidia-smi is given their PCI addresses, as the
bus lists them, since a GPU that needs a reset may no longer tell its UUID.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from nodeward_agent.hosts.child import Runner
from nodeward_agent.hosts.host import CommandResult, Ending, Host, first_existing
from nodeward_agent.probes.gpu.bus import NVIDIA, pci_address
from nodeward_agent.probes.gpu.history import GpuHistory
from nodeward_agent.probes.gpu.nvidia.installation import (
    DRIVER_CONTAINER,
    find_libraries,
    read_module,
)
from nodeward_agent.probes.gpu.nvidia.readings import Library
from nodeward_agent.probes.gpu.nvidia.smi import find_smi
from nodeward_agent.probes.gpu.survey import GpuState, GpuSurvey
from nodeward_agent.probes.kernel_log.reader import KMSG
from nodeward_agent.repair.errors import RefusedError, RemedyError

_BEFORE_AMPERE = ("kepler", "maxwell", "pascal", "volta", "turing")
_PERSISTENCED = "nvidia-persistenced"
_QUERY_TIMEOUT = 60.0
_RESET_TIMEOUT = 300.0
_log = logging.getLogger(__name__)


def choose_gpus(
    named: Sequence[str],
    survey: GpuSurvey,
    history: GpuHistory,
    holders: Mapping[str, Sequence[str]],
) -> tuple[str, ...]:
    """Returns the addresses of the named GPUs, or of all if none is named. Raises RefusedError.

    `named` has UUIDs or PCI addresses, and `holders` the pods that hold each GPU, by address.
    """
    if not survey.gpus:
        raise RefusedError("the host has no GPU")
    if survey.bus.vendor != NVIDIA:
        raise RefusedError(
            f"only NVIDIA GPUs can be reset, and these are from {survey.bus.vendor}; use Reboot"
        )
    known = {
        name: gpu for gpu in survey.gpus for name in (gpu.address, gpu.uuid or history.of(gpu).uuid)
    }
    if unknown := [name for name in named if not name or name not in known]:
        raise RefusedError(f"{unknown[0][:80]!r} is not a GPU of this host")
    wanted = {known[name].address for name in named}
    chosen = [gpu for gpu in survey.gpus if gpu.address in wanted or not named]
    if len(chosen) < len(survey.gpus):
        _refuse_if_tied_to_others(survey, history)
    for gpu in chosen:
        _refuse_if_held(gpu, holders.get(gpu.address, ()))
    return tuple(gpu.address for gpu in chosen)


def _refuse_if_tied_to_others(survey: GpuSurvey, history: GpuHistory) -> None:
    families = {gpu.family for gpu in survey.gpus}
    linked = any(gpu.nvlinks or history.of(gpu).nvlinks for gpu in survey.gpus)
    if families & set(_BEFORE_AMPERE) and (linked or survey.has_fabric):
        raise RefusedError("before Ampere, a GPU with NVLinks cannot be reset alone; use Reboot")
    if "ampere" in families and survey.lacks_fabric_manager:
        raise RefusedError(
            "an Ampere GPU behind NVSwitches can be reset alone only while Fabric Manager runs"
        )


def _refuse_if_held(gpu: GpuState, pods: Sequence[str]) -> None:
    if pods:
        raise RefusedError(f"GPU {gpu.address} is still held by {', '.join(pods)}")
    # In MIG mode the instances themselves take memory, so an idle GPU looks busy.
    if gpu.busy and gpu.mig_devices is None:
        raise RefusedError(f'a process still uses GPU {gpu.address}; find it with "nvidia-smi"')


class ResetTool:
    """The host's nvidia-smi, with the driver's library preloaded, as it runs in the agent's pod."""

    def __init__(self, host: Host, driver_folders: Sequence[str], state_folder: Path) -> None:
        """Raises RefusedError if the host has no nvidia-smi."""
        library = next(iter(find_libraries(host, read_module(host), driver_folders)), Library())
        if (program := find_smi(host, library)) is None:
            raise RefusedError("the host has no nvidia-smi, which a GPU reset needs; install it")
        self._program = host.root + program
        self._runner = Runner({"LD_PRELOAD": host.root + library.path} if library.path else {})
        _link_persistence_daemon(host, state_folder)

    def persistent(self, addresses: Sequence[str]) -> tuple[str, ...]:
        """Returns the GPUs that are in persistence mode, which counts as a client of the GPU.

        One that no longer answers is taken to be like the host's others.
        """
        query = ("--query-gpu=pci.bus_id,persistence_mode", "--format=csv,noheader")
        rows = self._run(*query).stdout.decode(errors="replace").splitlines()
        pairs = (row.partition(", ") for row in rows)
        modes = {pci_address(address): mode.strip() for address, _, mode in pairs}
        usual = "Enabled" in modes.values()
        return tuple(
            address
            for address in addresses
            if modes.get(address) == "Enabled" or (usual and modes.get(address) != "Disabled")
        )

    def set_persistence(self, addresses: Sequence[str], *, on: bool) -> bool:
        """True if it worked."""
        return (
            not addresses or self._run("-pm", str(int(on)), "-i", ",".join(addresses)).status == 0
        )

    def reset(self, addresses: Sequence[str]) -> None:
        """Raises RemedyError."""
        result = self._run("--gpu-reset", "-i", ",".join(addresses), timeout=_RESET_TIMEOUT)
        if result.ending is Ending.TIMED_OUT:
            raise RemedyError(f"nvidia-smi did not finish the reset in {_RESET_TIMEOUT:g} s")
        if result.status != 0:
            words = (result.stdout + b" " + result.stderr).decode(errors="replace").split()
            raise RemedyError(f"nvidia-smi could not reset: {' '.join(words) or 'it says nothing'}")

    def _run(self, *arguments: str, timeout: float = _QUERY_TIMEOUT) -> CommandResult:
        return self._runner.run((self._program, *arguments), timeout=timeout, limit=1 << 16)


def log_reset(host: Host, addresses: Sequence[str]) -> None:
    """Says in the kernel log that these GPUs were reset, for `nodeward probe` and for people."""
    if (path := host.resolve(KMSG)) is None:
        return
    for address in addresses:
        try:
            # Opened for each line, because the kernel limits the lines of one open file.
            descriptor = os.open(host.root + path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
            with os.fdopen(descriptor, "wb") as log:
                log.write(f"nodeward: reset {address}\n".encode())
        except OSError as error:
            _log.warning("cannot note the reset of %s in %s: %s", address, KMSG, error.strerror)


def _link_persistence_daemon(host: Host, state_folder: Path) -> None:
    """Lets nvidia-smi reach the daemon that keeps persistence mode on.

    It looks in /run/nvidia-persistenced, which in the agent's image is a link to this one.
    """
    sockets = [f"{root}/run/{_PERSISTENCED}/socket" for root in (DRIVER_CONTAINER, "")]
    link = state_folder / _PERSISTENCED / "socket"
    with suppress(OSError):  # then nvidia-smi says that the GPU is in use
        link.unlink(missing_ok=True)
        if socket := first_existing(host, sockets):
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(host.root + socket)
