"""The files of simulated InfiniBand adapters, as the kernel's RDMA core lays them out."""

from nodeward_cli.sandbox.hosts.machine import HostState, Machine
from nodeward_cli.sandbox.hosts.tree import Tree


def rdma_files(machine: Machine, state: HostState) -> Tree:
    if not machine.rdma_ports:
        return {}
    tree: dict[str, str] = {}
    for index in range(machine.rdma_ports - 1):
        tree |= _adapter(index, HostState())
    tree |= _adapter(machine.rdma_ports - 1, state)
    return tree | _adapter(machine.rdma_ports, HostState(port_up=False))


def _adapter(index: int, state: HostState) -> dict[str, str]:
    rate = "100 Gb/sec (1X NDR)" if state.port_slow else "400 Gb/sec (4X NDR)"
    files = {
        "board_id": "MT_0000000838",
        "ports/1/state": "4: ACTIVE" if state.port_up else "1: DOWN",
        "ports/1/phys_state": "5: LinkUp" if state.port_up else "2: Polling",
        "ports/1/rate": rate if state.port_up else "10 Gb/sec (4X SDR)",
        "ports/1/link_layer": "InfiniBand",
        "ports/1/counters/link_downed": str(state.port_downs),
    }
    folder = f"sys/class/infiniband/mlx5_{index}"
    return {f"{folder}/{name}": f"{text}\n" for name, text in files.items()}
