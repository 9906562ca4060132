"""Each pod's fate, with real budgets, Jobs, volumes and taint controller."""

from dataclasses import replace

from nodeward_api.incident import HARMED_EVENT, INCIDENTS_PATH
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.hosts import break_host
from tests.support.builders import (
    DRIFT,
    MOVE,
    UNREADY,
    deployment,
    disruption_budget,
    gpu_pool,
    job,
)
from tests.support.lab import BUDGETS, CLAIMS, DEPLOYMENTS, JOBS, PODS, VOLUMES, wait
from tests.support.repairs import run_on_gpu

BROKEN = {"failing": ["gpu.driver"]}
HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def add_budget(lab, app, *, keeps, of):
    lab.api.create(BUDGETS, disruption_budget(app, keeps=keeps))
    wait(lambda: lab.api.get(f"{BUDGETS}/{app}")["status"]["currentHealthy"] == of)


def nodes_of(lab, app):
    return sorted(lab.running(app).values())


def job_status(lab, name):
    return lab.api.get(f"{JOBS}/{name}")["status"]


def test_quorum_keeps_its_budget_when_two_of_its_nodes_fail(lab):
    lab.operator()
    for number in range(10):
        lab.add_node(f"n{number}", labels={"db": "true"} if number < 3 else {})
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    apart = [{"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "db"}}}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    selector = {"hardware": "gpu", "db": "true"}
    lab.api.create(
        DEPLOYMENTS, deployment("db", replicas=3, nodeSelector=selector, affinity=affinity)
    )
    add_budget(lab, "db", keeps=2, of=3)
    budgets = lab.history(BUDGETS)

    lab.keep_reporting("n0", "n1", **BROKEN)

    [emptied] = wait(lambda: [node for node in ("n0", "n1") if DRIFT in lab.taints(node)])
    [waiting] = {"n0", "n1"} - {emptied}
    assert "default/db" in lab.wait_until_it_waits(waiting, "EvictionBlocked").detail
    assert nodes_of(lab, "db") == [waiting, "n2"]

    lab.patch_node("n3", metadata={"labels": {"db": "true"}})

    wait(lambda: DRIFT in lab.taints(waiting) and nodes_of(lab, "db") == ["n2", "n3"])
    assert min(each["status"]["currentHealthy"] for each in budgets) == 2


def test_job_finishes_through_a_driver_mismatch_while_a_service_moves(lab):
    lab.operator()
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.sandbox.join(Member("sick", GPU_MACHINE))
    lab.api.create(JOBS, job("train", gpus=1))
    lab.api.create(DEPLOYMENTS, deployment("web", gpus=1))
    [trainer], _ = wait(lambda: lab.running("train")), wait(lambda: lab.running("web"))
    lab.add_node("well")

    break_host(lab.sandbox.folder.host("sick"), "driver-mismatch")

    assert lab.wait_until_it_waits("sick", "JobsFinishing").pods == (f"default/{trainer}",)
    wait(lambda: nodes_of(lab, "web") == ["well"])
    assert lab.running("train") == {trainer: "sick"}
    assert lab.taints("sick") & {UNREADY, DRIFT} == {UNREADY}
    assert lab.node("sick").labels["hardware"] == "gpu"

    lab.finish_pod(trainer)

    wait(lambda: DRIFT in lab.taints("sick") and "hardware" not in lab.node("sick").labels)
    wait(lambda: job_status(lab, "train").get("succeeded"))


def test_one_bad_gpu_of_eight_costs_one_pod_and_one_gpus_hours(lab):
    def uses():
        incidents = lab.list(INCIDENTS_PATH)
        return [use["gpus"] for each in incidents for use in each["status"].get("gpusInUse", ())]

    lab.operator()
    lab.apply(gpu_pool())
    lab.sandbox.join(Member("a", replace(GPU_MACHINE, gpus=8)))
    jobs = [f"job-{gpu}" for gpu in range(8)]
    for gpu, name in enumerate(jobs):
        run_on_gpu(lab, name, "a", gpu)

    break_host(lab.sandbox.folder.host("a"), "xid")

    assert "FatalXid" in wait(lambda: lab.events("job-7").get(HARMED_EVENT))
    assert wait(uses) == [7]
    assert (lab.node("a").record.wait.reason, len(lab.list(PODS))) == ("DriftTimer", 8)

    lab.apply(gpu_pool(onDrift={"after": "0s"}))

    assert lab.wait_until_it_waits("a", "JobsFinishing").more_pods == 4
    wait(lambda: [each["metadata"]["name"] for each in lab.list(PODS)] == jobs[:7])
    assert not any(map(lab.events, jobs[:7]))

    lab.finish_pod("job-0")

    wait(lambda: uses() == [7, 6])
    assert DRIFT not in lab.taints("a")


def test_pod_is_a_disruption_target_in_each_way_that_it_goes_and_no_job_is_charged(lab):
    lab.operator()
    timers = {"after": "0s", "waitForJobs": "0s"}
    ways = {
        "tainted": (timers, "DeletionByTaintManager"),
        "evicted": (timers | {"action": "Drain"}, "EvictionByEvictionAPI"),
        "deleted": (timers | {"action": "Drain", "deadline": "2s"}, "DeletionByNodeward"),
    }
    for name, (on_drift, _) in ways.items():
        lab.add_node(name)
        lab.apply(gpu_pool(name, nodeSelector={"matchLabels": {HOSTNAME: name}}, onDrift=on_drift))
        lab.api.create(JOBS, job(name, nodeSelector={"hardware": "gpu", HOSTNAME: name}))
    wait(lambda: all(map(lab.running, ways)))
    first = {pod: name for name in ways for pod in lab.running(name)}
    add_budget(lab, "deleted", keeps=1, of=1)
    versions = lab.history(PODS)

    def deleted():
        return (each for each in versions if "deletionTimestamp" in each["metadata"])

    lab.keep_reporting(*ways, **BROKEN)

    # A Job lets go of a pod only after it has noted whether that pod counts.
    wait(lambda: not any(map(lab.pod, first)))
    wait(lambda: first.keys() <= {each["metadata"]["name"] for each in deleted()})
    for pod, name in first.items():
        conditions = next(v for v in deleted() if v["metadata"]["name"] == pod)["status"][
            "conditions"
        ]
        [target] = [each for each in conditions if each["type"] == "DisruptionTarget"]
        assert (target["status"], target["reason"]) == ("True", ways[name][1])
        status = job_status(lab, name)
        assert (status.get("failed"), status["uncountedTerminatedPods"]) == (None, {})


def add_volume(lab, name, key, value, source):
    sizes, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    where = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    volume = {**modes, "capacity": sizes, **where, **source}
    lab.api.create(VOLUMES, {"metadata": {"name": name}, "spec": volume})
    claim = {**modes, "resources": {"requests": sizes}, "volumeName": name}
    bound = {"pv.kubernetes.io/bind-completed": "yes"}  # the controller may take 15 s to say so
    lab.api.create(CLAIMS, {"metadata": {"name": name, "annotations": bound}, "spec": claim})
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def test_pod_with_a_local_volume_finishes_first_and_one_with_a_zones_disk_moves(lab):
    lab.operator()
    lab.add_node("sick", labels={ZONE: "a"})
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    csi = {"driver": "disks.example.com"}
    volumes = {
        "local": (HOSTNAME, "sick", {"local": {"path": "/mnt/nvme"}}),
        "pinned": (HOSTNAME, "sick", {"csi": csi | {"volumeHandle": "1"}}),
        "zonal": (ZONE, "a", {"csi": csi | {"volumeHandle": "2"}}),
    }
    for name, volume in volumes.items():
        lab.api.create(DEPLOYMENTS, deployment(name, volumes=add_volume(lab, name, *volume)))
    wait(lambda: all(map(lab.running, volumes)))
    [local], [pinned] = lab.running("local"), lab.running("pinned")
    lab.add_node("well", labels={ZONE: "a"})

    lab.keep_reporting("sick", **BROKEN)

    staying = lab.wait_until_it_waits("sick", "JobsFinishing").pods
    assert sorted(staying) == [f"default/{local}", f"default/{pinned}"]
    wait(lambda: nodes_of(lab, "zonal") == ["well"])

    lab.api.merge(f"{PODS}/{local}", {"metadata": {"annotations": MOVE}})

    wait(lambda: lab.pod(local) is None)
    assert lab.running("pinned") == {pinned: "sick"}
