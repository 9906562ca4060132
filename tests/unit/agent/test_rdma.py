"""`rdma.ports`, and the facts about RDMA ports."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.tree import Link
from tests.agent.rig import verdict

PORTS = "rdma.ports"
ACTIVE, DOWN, SLOW = "Pass PortsActive", "Fail PortDown", "Fail PortSlow"
UP = {"state": "4: ACTIVE", "phys_state": "5: LinkUp"}
UNPLUGGED = {"state": "1: DOWN", "phys_state": "2: Polling"}


def port(rig, device, **files):
    folder = f"sys/class/infiniband/{device}/ports/1"
    return rig.write({f"{folder}/{n.replace('__', '/')}": f"{v}\n" for n, v in files.items()})


def facts(report):
    return tuple(map(report.facts.get, ("net.rdmaPorts", "net.rdmaRate")))


@pytest.fixture
def host(rig):
    """Four cabled InfiniBand ports, and mlx5_4, which is not."""
    return rig.build(machine=Machine(rdma_ports=4))


@pytest.fixture
def watching(host, tmp_path):
    prober = host.prober(state=tmp_path)
    assert verdict(prober.probe(), PORTS) == ACTIVE
    return prober


def test_uncabled_port_is_no_fault(host):
    report = host.probe()

    assert (verdict(report, PORTS), facts(report)) == (ACTIVE, (4, 400))
    assert "uncabled: mlx5_4/1" in report.check(PORTS).message


def test_host_without_rdma_is_skipped(rig):
    report = rig.build(0).probe()

    assert (verdict(report, PORTS), facts(report)) == ("Skipped NoRdma", (0, None))


def test_port_that_was_active_fails_in_the_next_probe_and_only_closes_the_node(host, watching):
    port(host, "mlx5_2", **UNPLUGGED)

    report = watching.probe()

    check = report.check(PORTS)
    assert (check.reason, check.close_only, check.devices) == ("PortDown", True, ())
    assert check.message == "port mlx5_2/1 was active, and is DOWN (Polling)"
    assert facts(report) == (3, 400)
    port(host, "mlx5_2", **UP)
    assert verdict(watching.probe(), PORTS) == ACTIVE


def test_lost_port_is_remembered_until_a_reboot_or_until_it_is_ignored(host, watching, tmp_path):
    host.remove("sys/class/infiniband/mlx5_1")

    assert host.verdict(PORTS, state=tmp_path) == DOWN
    assert host.reboot().verdict(PORTS, state=tmp_path) == ACTIVE
    port(host, "mlx5_2", **UNPLUGGED)
    assert host.verdict(PORTS, state=tmp_path) == DOWN
    for name in ("mlx5_2/1", "mlx5_2"):
        assert host.verdict(PORTS, state=tmp_path, rdma={"ignore": (name,)}) == ACTIVE


def test_host_whose_every_device_vanishes_fails_and_counts_none(host, watching):
    host.remove("sys/class/infiniband")

    report = watching.probe()

    assert (verdict(report, PORTS), facts(report)) == (DOWN, (0, None))


def test_all_infiniband_down_fails_at_first_sight_even_beside_a_management_port(host):
    for index in range(4):
        port(host, f"mlx5_{index}", **UNPLUGGED)
    assert host.verdict(PORTS) == DOWN

    port(host, "mlx5_bond_0", **UP, link_layer="Ethernet", rate="25 Gb/sec (1X EDR)")

    assert host.verdict(PORTS) == DOWN


def test_cabled_port_that_no_subnet_manager_set_up_fails_at_first_sight(host):
    assert port(host, "mlx5_0", state="2: INIT").verdict(PORTS) == DOWN


def test_unused_roce_adapter_is_not_a_failure(rig):
    port(rig.build(0), "irdma0", **UNPLUGGED, link_layer="Ethernet")

    assert rig.verdict(PORTS) == "Unknown NoActivePort"


@pytest.mark.parametrize(
    ("device", "layer", "rate", "expected"),
    [
        ("rxe0", "Ethernet", "2.5 Gb/sec (1X SDR)", 2),
        ("rdmap16s27", "Unknown", "100 Gb/sec (4X EDR)", 100),
    ],
)
def test_roce_and_efa_need_no_counters(rig, device, layer, rate, expected):
    report = port(rig.build(0), device, **UP, link_layer=layer, rate=rate).probe()

    assert (verdict(report, PORTS), facts(report)) == (ACTIVE, (1, expected))


def test_port_that_slows_down_fails(host, watching):
    for index in range(4):
        port(host, f"mlx5_{index}", rate="200 Gb/sec (2X NDR)")

    report = watching.probe()

    assert (verdict(report, PORTS), facts(report)) == (SLOW, (4, 200))


def test_slow_port_fails_at_first_sight_only_among_adapters_of_its_model(host):
    assert port(host, "mlx5_0", rate="100 Gb/sec (1X NDR)").verdict(PORTS) == SLOW

    host.write({"sys/class/infiniband/mlx5_0/board_id": "MT_0000000223\n"})

    assert host.verdict(PORTS) == ACTIVE


def test_drops_between_probes_fail_until_they_are_old(host, watching):
    port(host, "mlx5_3", counters__link_downed=2)
    assert verdict(watching.probe(), PORTS) == ACTIVE
    port(host, "mlx5_3", counters__link_downed=3)
    assert watching.probe().check(PORTS).message == "port mlx5_3/1 went down 3 times in 60 minutes"

    host.now += 3600

    assert verdict(watching.probe(), PORTS) == ACTIVE


def test_drops_are_counted_without_a_counter_and_once_with_one(host):
    host.remove("sys/class/infiniband/mlx5_0/ports/1/counters")
    prober = host.prober(rdma={"flaps": 2})
    prober.probe()
    messages = []
    for drops in (1, 2):
        port(port(host, "mlx5_0", **UNPLUGGED), "mlx5_1", **UNPLUGGED, counters__link_downed=drops)
        prober.probe()
        port(port(host, "mlx5_0", **UP), "mlx5_1", **UP)
        messages.append(prober.probe().check(PORTS).message)

    assert [message.count("went down 2 times") for message in messages] == [0, 2]


def test_old_drops_and_a_cleared_counter_are_no_fault(host):
    prober = port(host, "mlx5_0", counters__link_downed=200).prober()
    assert verdict(prober.probe(), PORTS) == ACTIVE

    port(host, "mlx5_0", counters__link_downed=0)

    assert verdict(prober.probe(), PORTS) == ACTIVE


def test_virtual_functions_come_and_go(host):
    port(host, "mlx5_9", **UP).write({"sys/class/infiniband/mlx5_9/device/physfn": Link("..")})
    prober = host.prober()
    assert facts(prober.probe()) == (4, 400)

    host.remove("sys/class/infiniband/mlx5_9")

    assert verdict(prober.probe(), PORTS) == ACTIVE


@pytest.mark.parametrize("state", ["", "active", "7: HIBERNATING"])
def test_state_in_an_unknown_format_is_unknown_and_states_no_count(host, watching, state):
    port(host, "mlx5_0", state=state)

    report = watching.probe()

    assert (verdict(report, PORTS), facts(report)) == ("Unknown PortUnreadable", (None, None))


def test_rate_in_an_unknown_format_is_absent(host, watching):
    port(host, "mlx5_0", rate="1.6 Tb/sec (4X GDR)")

    report = watching.probe()

    assert (verdict(report, PORTS), facts(report)) == (ACTIVE, (4, None))
