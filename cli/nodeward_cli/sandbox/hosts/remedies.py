"""What a restart, a GPU reset and a reboot do to a simulated host, and the log of all three."""

from collections.abc import Sequence
from pathlib import Path

from nodeward_cli.sandbox.hosts.folder import (
    OWN_FOLDER,
    boot_id,
    break_host,
    condition_of,
    end_faults,
    machine_of,
    reboot_host,
    repeat_kernel_messages,
)

_ACTIONS = f"{OWN_FOLDER}/actions"


def actions_on(root: Path) -> list[str]:
    """Lists what remedies have done to the host: `restart UNIT`, `reset ADDRESSES`, `reboot`."""
    path = root / _ACTIONS
    return path.read_text().splitlines() if path.exists() else []


def restart_runtime(root: Path, unit: str) -> bool:
    """True if the daemon started again."""
    _log_action(root, f"restart {unit}")
    if condition_of(root).restart_fails:
        return False
    end_faults(root, lambda fault: fault.ends_with_restart)
    return True


def reboot(root: Path) -> None:
    _log_action(root, "reboot")
    if condition_of(root).reboot_hangs:
        break_host(root, "agent-down")
    else:
        reboot_host(root)


def reset_gpus(root: Path, addresses: Sequence[str]) -> bool:
    """True if the reset worked. Faults concern the last GPU, so only its reset ends them."""
    _log_action(root, f"reset {','.join(addresses)}")
    if condition_of(root).reset_fails:
        return False
    if machine_of(root).gpu_addresses[-1] in addresses:
        end_faults(root, lambda fault: fault.ends_with_reset)
    return True


def is_persistent(root: Path, address: str) -> bool:
    return not _persistence_off(root, address).exists()


def set_persistence(root: Path, address: str, *, on: bool) -> None:
    """Turning it on starts the GPU, which then logs again what is still wrong with it."""
    if not on:
        _persistence_off(root, address).touch()
    elif not is_persistent(root, address):
        _persistence_off(root, address).unlink()
        if address == machine_of(root).gpu_addresses[-1]:
            repeat_kernel_messages(root)


def _persistence_off(root: Path, address: str) -> Path:
    return root / OWN_FOLDER / f"persistence-off-{address}-{boot_id(root)}"


def _log_action(root: Path, action: str) -> None:
    with (root / _ACTIONS).open("a") as log:
        log.write(f"{action}\n")
