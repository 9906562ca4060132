"""Every fact is gathered, and one probe's failure costs only its own."""

from nodeward_agent import evidence
from nodeward_api.facts import FACTS
from nodeward_cli.sandbox.hosts.machine import Machine
from tests.agent.rig import verdict

MACHINE = Machine(gpus=1, rdma_ports=1)


def test_gpu_host_states_every_declared_fact_and_no_other(rig):
    assert rig.build(machine=MACHINE).daemon().probe().facts.keys() == FACTS.keys()


def test_probe_that_breaks_costs_only_its_own_facts(rig, monkeypatch):
    def broken(*_):
        raise KeyError("a bug")

    monkeypatch.setattr(evidence, "survey_runtime", broken)

    report = rig.build(machine=MACHINE).probe()

    assert verdict(report, "runtime.config") == "Unknown ProbeFailed"
    assert verdict(report, "gpu.driver") == "Pass DriverReady"
    assert report.facts.keys() == {name for name in FACTS if not name.startswith("runtime.")}
