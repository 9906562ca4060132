"""RDMA ports, of InfiniBand, RoCE and EFA, and what earlier probes of this boot saw of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodeward_agent.config import RdmaConfig
from nodeward_agent.hosts.host import Host, UnreadableError, number_of, value_of
from nodeward_api.facts import Facts, FactValue

_DEVICES = "/sys/class/infiniband"
_STATE = re.compile(r"[0-9]: (DOWN|INIT|ARMED|ACTIVE|ACTIVE_DEFER)")
_RATE = re.compile(r"([0-9]{1,5})(?:\.[0-9])? Gb/sec\b")
_MOST_DOWNS = 1000


@dataclass(frozen=True, slots=True)
class RdmaPort:
    name: str  # the device and the port's number, as in mlx5_0/1
    state: str = ""  # empty where it cannot be read
    physical_state: str = ""  # such as LinkUp or Polling
    rate: int | None = None  # whole Gb/s
    infiniband: bool = False
    board: str = ""  # the adapter's model
    link_downs: int | None = None  # the adapter's own count

    @property
    def active(self) -> bool:
        return self.state.startswith("ACTIVE")


@dataclass(frozen=True, slots=True)
class PortPast:
    """Of a port that has been active. Times are on the monotonic clock."""

    rate: int = 0  # the highest
    active: bool = True  # at the last probe
    link_downs: int | None = None
    down_at: tuple[float, ...] = ()  # within the flap window


PortHistory = Mapping[str, PortPast]


def read_ports(host: Host, config: RdmaConfig) -> tuple[RdmaPort, ...]:
    """Leaves out virtual functions, which come and go with pods. Raises UnreadableError."""
    classes, devices = host.names("/sys/class"), host.names(_DEVICES)
    if not classes:
        raise UnreadableError("/sys/class cannot be listed")
    ports = []
    for device in devices:
        numbers = host.names(f"{_DEVICES}/{device}/ports")
        if not host.resolve(f"{_DEVICES}/{device}/device/physfn"):
            ports += [_port(host, device, number) for number in numbers or ("1",)]
    return tuple(port for port in ports if not is_ignored(port.name, config))


def is_ignored(port: str, config: RdmaConfig) -> bool:
    return port in config.ignore or port.partition("/")[0] in config.ignore


def _port(host: Host, device: str, number: str) -> RdmaPort:
    folder = f"{_DEVICES}/{device}/ports/{number}"
    state = _STATE.fullmatch(value_of(host, f"{folder}/state"))
    rate = _RATE.match(value_of(host, f"{folder}/rate"))
    return RdmaPort(
        f"{device}/{number}",
        state=state[1] if state else "",
        physical_state=value_of(host, f"{folder}/phys_state").partition(": ")[2],
        rate=int(rate[1]) if rate else None,
        infiniband=value_of(host, f"{folder}/link_layer") == "InfiniBand",
        board=value_of(host, f"{_DEVICES}/{device}/board_id"),
        link_downs=number_of(host, f"{folder}/counters/link_downed"),
    )


def rdma_facts(ports: Sequence[RdmaPort]) -> Facts:
    """States nothing while a port cannot be read, as a count that falls closes the node."""
    if not all(port.state for port in ports):
        return {}
    rates = [port.rate for port in ports if port.active]
    facts: dict[str, FactValue] = {"net.rdmaPorts": len(rates)}
    if rates and all(rates):
        facts["net.rdmaRate"] = min(filter(None, rates))
    return facts


def remember_ports(
    history: PortHistory, ports: Sequence[RdmaPort], config: RdmaConfig, *, now: float
) -> PortHistory:
    """Adds one probe. A port enters the history when it is first seen active."""
    seen = {name: past for name, past in history.items() if not is_ignored(name, config)}
    for port in ports:
        if port.name in seen and port.state:
            seen[port.name] = _remember(seen[port.name], port, now, config.flap_window)
        elif port.active:
            seen[port.name] = PortPast(port.rate or 0, link_downs=port.link_downs)
    return seen


def _remember(past: PortPast, port: RdmaPort, now: float, window: float) -> PortPast:
    # The counter shows drops between two probes, but RoCE adapters lack it, and it saturates.
    downs = 1 if past.active and not port.active else 0
    if past.link_downs is not None and port.link_downs is not None:
        downs = max(downs, port.link_downs - past.link_downs)
    recent = [time for time in past.down_at if now - time < window]
    return PortPast(
        rate=max(past.rate, port.rate or 0) if port.active else past.rate,
        active=port.active,
        link_downs=port.link_downs,
        down_at=(*recent, *[now] * min(downs, _MOST_DOWNS))[-_MOST_DOWNS:],
    )
