"""A stand-in for the part of nvidia-smi that a GPU reset uses. Its first argument is the host."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from nodeward_agent.probes.gpu.bus import pci_address
from nodeward_cli.sandbox.hosts.folder import condition_of, machine_of
from nodeward_cli.sandbox.hosts.remedies import is_persistent, reset_gpus, set_persistence
from nodeward_cli.sandbox.hosts.stand_in import gpu_uuid

_BAD_ARGUMENT, _NOT_FOUND, _NO_DRIVER, _OTHER = 2, 6, 9, 255


def main(root: Path, arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="nvidia-smi")
    parser.add_argument("-i", "--id")
    parser.add_argument("-pm", "--persistence-mode", choices=("0", "1"))
    parser.add_argument("-r", "--gpu-reset", action="store_true")
    parser.add_argument("--query-gpu", choices=("pci.bus_id,persistence_mode",))
    parser.add_argument("--format", choices=("csv,noheader",))
    options = parser.parse_args(arguments)
    if condition_of(root).bound_to != "nvidia":
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        return _NO_DRIVER
    present = machine_of(root).gpu_addresses
    by_uuid = {gpu_uuid(address): address for address in present}
    named = options.id.split(",") if options.id else present
    addresses = [by_uuid.get(name) or pci_address(name) for name in named]
    if not set(addresses) <= set(present):
        print("No devices were found")
        return _NOT_FOUND
    if options.gpu_reset:
        return _reset(root, addresses)
    for address in addresses:
        if options.persistence_mode:
            set_persistence(root, address, on=options.persistence_mode == "1")
        mode = "Enabled" if is_persistent(root, address) else "Disabled"
        if options.query_gpu:
            print(f"{_bus_id(address)}, {mode}")
        elif options.persistence_mode:
            print(f"{mode} persistence mode for GPU {_bus_id(address)}.")
    return 0 if options.query_gpu or options.persistence_mode else _BAD_ARGUMENT


def _reset(root: Path, addresses: Sequence[str]) -> int:
    monitored = condition_of(root).gpus_monitored
    if held := [address for address in addresses if monitored or is_persistent(root, address)]:
        print("The following GPUs could not be reset:")
        for address in held:
            print(f"  GPU {_bus_id(address)}: In use by another client")
        return _OTHER
    if not reset_gpus(root, addresses):
        print(f"Error encountered during reset of GPU {_bus_id(addresses[-1])}: Unknown Error")
        return _OTHER
    for address in addresses:
        print(f"GPU {_bus_id(address)} was successfully reset.")
    print("All done.")
    return 0


def _bus_id(address: str) -> str:
    return f"0000{address.upper()}"


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
