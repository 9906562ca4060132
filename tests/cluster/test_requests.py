"""The real operator and a real agent: notices for a report, and requests that are withdrawn."""

import pytest

from nodeward_api.incident import INCIDENTS_PATH
from nodeward_api.names import (
    DO_NOT_EVICT_ANNOTATION,
    FACT_ANNOTATION_PREFIX,
    NODES_PATH,
    POOLS_PATH,
    REPORTS_PATH,
)
from nodeward_cli.sandbox.fleet import Member
from nodeward_cli.sandbox.hosts import (
    Machine,
    actions_on,
    break_host,
    condition_of,
    fix_host,
    reboot_host,
)
from tests.support.builders import DRIFT, MOVE, UNREADY, gpu_pod, gpu_pool
from tests.support.lab import PODS, wait
from tests.support.repairs import repairing_pool, wait_until_mended

HEARTBEAT = 300  # as an interval: no report comes by itself while a test runs


@pytest.fixture
def host(lab):
    lab.operator()
    lab.sandbox.add_host(Member("a", Machine(gpus=1, rdma_ports=1)))
    return lab.sandbox.folder.host("a")


def start(lab, *remedies, interval=0.5):
    """Returns the agent, once its node is Ready."""
    lab.apply(repairing_pool(burn_in=False, remedies=list(remedies)))
    agent = lab.sandbox.start_agent("a", interval=interval)
    lab.wait_for(ready=1)
    return agent


def request_while_the_agent_is_down(lab, host):
    agent = start(lab, "Reboot")
    lab.run_pod(gpu_pod("job", gpus=1))
    break_host(host, "driver-mismatch")
    lab.wait_until_it_waits("a", "JobsFinishing")
    agent.stop()
    lab.finish_pod("job")
    lab.wait_until_it_waits("a", "RemedyRequested")
    return agent


def results(lab):
    statuses = (each["status"] for each in lab.list(INCIDENTS_PATH))
    return [attempt["result"] for status in statuses for attempt in status.get("repairs", ())]


def passes(lab, name):
    checks = lab.api.get(f"{REPORTS_PATH}/a")["status"]["checks"]
    return any((each["name"], each["status"]) == (name, "Pass") for each in checks)


def test_fault_that_the_agent_cannot_see_drifts_without_waiting_for_a_heartbeat(lab, host):
    def deadlock(status):
        conditions = [{"type": "Ready", "status": "True"}, {"type": "Deadlock", "status": status}]
        lab.api.merge(f"{NODES_PATH}/a/status", {"status": {"conditions": conditions}})

    def disk(kind):
        lab.patch_node("a", metadata={"annotations": {f"{FACT_ANNOTATION_PREFIX}disk.type": kind}})

    deadlock("False")
    require = [{"fact": "disk.type", "operator": "In", "values": ["ssd"]}]
    timers = {"after": "1s", "recoverAfter": "0s"}
    lab.apply(gpu_pool(require=require, checks=["condition.Deadlock"], onDrift=timers))
    lab.sandbox.start_agent("a", interval=HEARTBEAT)

    for change, bad, good in ((disk, "hdd", "ssd"), (deadlock, "True", "False")):
        lab.wait_for_state("a", "Ready")
        change(bad)
        wait(lambda: DRIFT in lab.taints("a"))
        change(good)


def test_job_lives_through_a_restart_of_its_runtime(lab, host):
    start(lab, "RestartRuntime")
    lab.run_pod(gpu_pod("job", gpus=1, restartPolicy="Never"))
    nodes = lab.history(NODES_PATH)

    break_host(host, "runtime-not-restarted")

    wait(lambda: actions_on(host))
    assert not wait_until_mended(lab, "a").retired
    assert actions_on(host) == ["restart containerd.service"]
    assert "deletionTimestamp" not in lab.pod("job")["metadata"]
    assert not any("NoExecute" in str(each["spec"]) for each in nodes)


def test_fault_that_ends_before_the_agent_begins_is_not_rebooted_for_another(lab, host):
    agent = request_while_the_agent_is_down(lab, host)
    fix_host(host)
    break_host(host, "port-down")

    agent.start()

    wait_until_mended(lab, "a")
    wait(lambda: results(lab) == ["Withdrawn"])
    assert (actions_on(host), passes(lab, "rdma.ports")) == ([], False)


def test_node_that_passes_while_it_shuts_down_stays_closed_until_its_new_boot(lab, host):
    start(lab, "Reboot")
    for fault in ("reboot-hangs", "driver-mismatch"):
        break_host(host, fault)
    wait(lambda: not condition_of(host).agent_up)

    fix_host(host)

    wait(lambda: passes(lab, "gpu.driver") and not lab.node("a").record.faults)
    lab.sweep()
    assert UNREADY in lab.taints("a")
    assert lab.node("a").record.phase == "Repairing"
    reboot_host(host)
    wait_until_mended(lab, "a")
    wait(lambda: results(lab) == ["Succeeded"])


def test_request_is_withdrawn_for_a_pod_that_lands_and_for_a_remedy_that_is_taken_out(lab, host):
    agent = request_while_the_agent_is_down(lab, host)
    anywhere = {"nodeSelector": {}, "tolerations": [{"operator": "Exists"}]}

    lab.run_pod(gpu_pod("debug", annotations={DO_NOT_EVICT_ANNOTATION: "true"}, **anywhere))

    lab.wait_until_it_waits("a", "Withdrawing")
    agent.start()
    lab.wait_until_it_waits("a", "DoNotEvict")
    agent.stop()
    lab.api.delete(f"{PODS}/debug")
    lab.wait_until_it_waits("a", "RemedyRequested")

    lab.api.merge(f"{POOLS_PATH}/gpu", {"spec": {"repair": {"remedies": ["ResetGPU"]}}})

    lab.wait_until_it_waits("a", "Withdrawing")
    agent.start()
    lab.wait_until_it_waits("a", "NoRemedy")
    wait(lambda: results(lab) == ["Withdrawn"] * 2)
    assert (actions_on(host), lab.node("a").record.attempts) == ([], ())


def test_nothing_is_drained_for_a_repair_by_hand_while_the_agent_is_down(lab, host):
    agent = start(lab, "Reboot", interval=HEARTBEAT)
    lab.run_pod(gpu_pod("web", annotations=MOVE))
    agent.stop()

    assert lab.nodeward("repair", "a", "--remedy=Reboot").returncode == 0

    lab.wait_until_it_waits("a", "FreshReport")
    lab.sweep()
    assert UNREADY not in lab.taints("a")
    assert lab.nodeward("release", "a").returncode == 0
    wait(lambda: lab.node("a").record.repair is None)
    assert "deletionTimestamp" not in lab.pod("web")["metadata"]

    assert lab.nodeward("repair", "a", "--remedy=Reboot").returncode == 0
    agent.start()

    wait(lambda: actions_on(host) == ["reboot"])
    assert lab.pod("web") is None
