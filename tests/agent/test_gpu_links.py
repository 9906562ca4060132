"""`gpu.links` and `gpu.throttling`."""

import pytest

from nodeward_cli.sandbox.hosts.machine import Machine
from nodeward_cli.sandbox.hosts.tree import link
from tests.agent.rig import FIRST, SECOND, at_fault, verdict

LINKS, THROTTLING = "gpu.links", "gpu.throttling"
UP, NARROW, DOWN = "Pass LinksUp", "Fail PcieNarrow", "Fail NvlinkDown"
FULL_SPEED, SEEN, SLOWED = "Pass FullSpeed", "Unknown SlowdownSeen", "Fail SlowedDown"
ALL_LINKS = 0xFFFFF
BUS = "sys/devices/pci0000:00"


def behind_a_port(rig, current, most):
    """Moves the second GPU below a root port with these widths."""
    port = f"{BUS}/0000:1e:01.0"
    rig.write({f"{port}/current_link_width": f"{current}\n", f"{port}/max_link_width": f"{most}\n"})
    (rig.root / BUS / SECOND).rename(rig.root / port / SECOND)
    return rig.write(link(f"sys/bus/pci/devices/{SECOND}", f"{port}/{SECOND}"))


def test_idle_links_at_low_speed_pass(rig):
    report = rig.build(2).probe()

    assert report.check(LINKS).message == "the PCIe links are x16; 24 NVLinks are up"
    assert [gpu.pcie_width for gpu in report.gpus] == [16, 16]


def test_link_that_is_narrower_than_its_siblings_closes_the_node(rig):
    report = rig.build(2, pcie_width=8).probe()

    assert (verdict(report, LINKS), at_fault(report, LINKS)) == (NARROW, [SECOND])
    assert report.check(LINKS).close_only
    assert [gpu.problem for gpu in report.gpus] == ["", "PcieNarrow"]


@pytest.mark.parametrize(("current", "most", "expected"), [(4, 16, NARROW), (8, 8, UP)])
def test_narrow_link_upstream_counts_unless_the_slot_is_built_so(rig, current, most, expected):
    report = behind_a_port(rig.build(2), current, most).probe()

    assert (verdict(report, LINKS), report.gpus[1].pcie_width) == (expected, current)


def test_only_gpu_is_compared_with_its_own_past_across_agent_restarts(rig, tmp_path):
    assert rig.build(1, pcie_width=8).verdict(LINKS, state=tmp_path) == UP

    rig.write({f"{BUS}/{FIRST}/current_link_width": "2\n"})

    assert "is x2, and was x8" in rig.probe(state=tmp_path).check(LINKS).message


def test_gpus_of_different_models_are_not_compared(rig):
    rig.build(2, pcie_width=8).write({f"{BUS}/{SECOND}/device": "0x1eb8\n"}).nvml(1, nvlinks=4)

    assert rig.verdict(LINKS) == UP


@pytest.mark.parametrize("old_fields", [0, 1])
def test_nvlink_that_siblings_have_up_is_named(rig, old_fields):
    rig.build(2).nvml(0, old_fields=old_fields).nvml(1, old_fields=old_fields, nvlinks_down=0b1000)

    report = rig.probe()

    assert (verdict(report, LINKS), at_fault(report, LINKS)) == (DOWN, [SECOND])
    assert "NVLink 3 is down" in report.check(LINKS).message
    assert report.facts["gpu.nvlinks"] == 23


def test_card_without_a_bridge_passes_and_one_that_loses_its_bridge_fails(rig):
    prober = rig.build(3).nvml(2, nvlinks_down=ALL_LINKS).prober()
    assert verdict(prober.probe(), LINKS) == UP

    rig.nvml(0, nvlinks_down=ALL_LINKS).nvml(1, nvlinks_down=ALL_LINKS)

    assert at_fault(prober.probe(), LINKS) == [FIRST, SECOND]


def test_gpu_with_no_link_to_its_switches_fails(rig):
    rig.build(machine=Machine(gpus=2, nvswitches=True)).nvml(1, nvlinks_down=ALL_LINKS)

    assert rig.verdict(LINKS) == DOWN


def test_sleeping_links_and_mig_mode_are_no_fault(rig):
    prober = rig.build(2).prober()
    prober.probe()

    rig.nvml(0, nvlinks_asleep=ALL_LINKS).nvml(1, mig=7)

    report = prober.probe()
    assert verdict(report, LINKS) == UP
    assert "gpu.nvlinks" not in report.facts


def test_gpu_that_tells_no_link_is_unknown(rig):
    rig.build(1, pcie_width=0).nvml(0, nvlinks=0)

    assert rig.verdict(LINKS) == "Unknown LinksUnreadable"


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        (0x8, SLOWED),
        (0x20, SLOWED),
        (0x48, SLOWED),
        (0x88, SLOWED),
        (0x4, FULL_SPEED),
        (0x21, FULL_SPEED),
    ],
)
def test_only_a_slowdown_that_the_hardware_imposes_fails_once_it_lasts(rig, clocks, expected):
    prober = rig.build(2).nvml(1, clocks=clocks).prober()
    assert not prober.probe().failing

    rig.now += 60

    report = prober.probe()
    assert verdict(report, THROTTLING) == expected
    assert at_fault(report, THROTTLING) == ([SECOND] if report.failing else [])


def test_slowdown_lasts_through_a_flicker_and_starts_anew_after_a_pause(rig):
    prober = rig.build().prober(slowdown_for=20)
    verdicts = []
    for clocks in (8, 0, 8, 0, 0, 8):
        rig.nvml(0, clocks=clocks)
        verdicts.append(verdict(prober.probe(), THROTTLING))
        rig.now += 10

    assert verdicts == [SEEN, SEEN, SLOWED, SLOWED, FULL_SPEED, SEEN]


def test_gpu_that_does_not_tell_its_slowdowns_is_skipped(rig):
    rig.build().nvml(0, nvmlDeviceGetCurrentClocksThrottleReasons=3)

    assert rig.verdict(THROTTLING) == "Skipped SlowdownNotTold"
