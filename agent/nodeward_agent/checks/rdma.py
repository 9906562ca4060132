"""`rdma.ports`, as far as one host can tell. The operator compares with the node's admission."""

from collections.abc import Iterator, Sequence

from nodeward_agent.config import RdmaConfig
from nodeward_agent.probes.network.rdma import PortHistory, PortPast, RdmaPort
from nodeward_api import reasons
from nodeward_api.checks import Check, worst


def check_ports(ports: Sequence[RdmaPort], history: PortHistory, config: RdmaConfig) -> Check:
    present = {port.name for port in ports}
    findings = [
        reasons.PORT_DOWN.verdict(f"port {name} was active, and its device is gone")
        for name in history
        if name not in present
    ]
    for port in ports:
        findings += _port_findings(port, history.get(port.name), ports, config)
    if found := worst(findings):
        return found
    if not ports:
        return reasons.NO_RDMA.verdict("the host has no RDMA port")
    active = [port for port in ports if port.active]
    infiniband = [port for port in ports if port.infiniband]
    # One active Ethernet port, for management, does not make up for a whole fabric that is down.
    if len(infiniband) > len(active) and not any(port.active for port in infiniband):
        names = ", ".join(port.name for port in infiniband)
        return reasons.PORT_DOWN.verdict(f"no InfiniBand port is active: {names}")
    if not active:
        return reasons.NO_ACTIVE_PORT.verdict(f"no port is active: {', '.join(sorted(present))}")
    message = f"{len(active)} of {len(ports)} ports are active"
    if unused := [port.name for port in ports if not port.active]:
        message += f"; taken to be uncabled: {', '.join(unused)}"
    return reasons.PORTS_ACTIVE.verdict(message)


def _port_findings(
    port: RdmaPort, past: PortPast | None, ports: Sequence[RdmaPort], config: RdmaConfig
) -> Iterator[Check]:
    name = f"port {port.name}"
    state = f"{port.state} ({port.physical_state})" if port.physical_state else port.state
    if not port.state:
        yield reasons.PORT_UNREADABLE.verdict(f"the state of {name} cannot be read")
    elif past and not port.active:
        yield reasons.PORT_DOWN.verdict(f"{name} was active, and is {state}")
    elif port.state in ("INIT", "ARMED") and port.infiniband:
        yield reasons.PORT_DOWN.verdict(
            f"{name} is cabled, but is {state}: no subnet manager set it up"
        )
    elif past and port.rate and port.rate < past.rate:
        yield reasons.PORT_SLOW.verdict(f"{name} runs at {port.rate} Gb/s, and ran at {past.rate}")
    elif port.active and port.rate and port.rate < (usual := _usual_rate(port, ports)):
        yield reasons.PORT_SLOW.verdict(
            f"{name} runs at {port.rate} Gb/s, where most adapters of its model run at {usual}"
        )
    if past and len(past.down_at) >= config.flaps:
        yield reasons.PORT_FLAPPING.verdict(
            f"{name} went down {len(past.down_at)} times in {config.flap_window / 60:g} minutes"
        )


def _usual_rate(port: RdmaPort, ports: Sequence[RdmaPort]) -> int:
    """Returns the rate that more than half of the active ports of the same kind reach, or 0."""
    kind = (port.board, port.infiniband)
    rates = sorted(
        each.rate
        for each in ports
        if each.active and each.rate and (each.board, each.infiniband) == kind
    )
    return rates[(len(rates) - 1) // 2] if port.board else 0
