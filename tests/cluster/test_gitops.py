"""How deployment tools see a pool, and pools beside other tools that label nodes."""

import json
from dataclasses import replace

from nodeward_api.names import NODES_PATH, POOL_CRD, POOLS_PATH
from nodeward_cli.cluster.manifests import DEPLOY, object_path, read_objects, shipped_objects
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from tests.deploy.argocd import health
from tests.deploy.programs import helm, succeeded
from tests.support.builders import gpu_pool, pool
from tests.support.lab import open_lab, wait

T4_FACTS = {
    "gpu.vendor": "nvidia",
    "gpu.memory": "15Gi",
    "gpu.family": "turing",
    "gpu.computeCapability": "7.5",
    "gpu.mig": False,
}
T4_LABELS = {
    "nvidia.com/gpu.product": "Tesla-T4",
    "nvidia.com/gpu.count": "4",
    "nvidia.com/gpu.memory": "15360",
    "nvidia.com/gpu.family": "turing",
    "nvidia.com/gpu.compute.major": "7",
    "nvidia.com/gpu.compute.minor": "5",
}
SRIOV = "feature.node.kubernetes.io/network-sriov.capable"


def example(name):
    return read_objects(DEPLOY / "examples" / f"{name}.yaml")[0]


def kstatus(lab, folder, body, seconds):
    """Helm 4 waits with the kstatus library, which Flux uses too."""
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: pools, version: 1.0.0}")
    (folder / "templates" / "pool.yaml").write_text(json.dumps(body))
    flags = ("--install", "--wait=watcher", f"--timeout={seconds}s")
    return helm("upgrade", "pools", folder, *flags, lab=lab)


def kstatus_says(verdict, lab, folder, body):
    """Helm names the verdict when it gives up, and on a busy machine may not have one by then."""
    wait(lambda: f"status: {verdict}" in kstatus(lab, folder, body, 1).stderr, f"it is {verdict}")


def argocd(lab, name="gpu"):
    return health(lab.api.get(f"{POOLS_PATH}/{name}"))


def test_tools_wait_until_the_spec_is_in_force_and_no_longer(lab, tmp_path):
    lab.cleanups.callback(helm, "uninstall", "pools", lab=lab)
    lab.add_node("good")
    lab.add_node("bad", failing=["gpu.driver"])

    def kubectl_waits(seconds):
        flags = ("--for=condition=Ready", f"--timeout={seconds}s")
        return lab.kubectl("wait", "nwp/gpu", *flags).returncode != 0

    kstatus_says("InProgress", lab, tmp_path, gpu_pool())
    assert (kubectl_waits(0), argocd(lab)[0]) == (True, "Progressing")

    operator = lab.operator()
    assert not kubectl_waits(90)
    assert lab.node("good").labels["hardware"] == "gpu"
    succeeded(lab.kubectl("wait", "nwp/gpu", "--for=jsonpath={.status.ready}=1"))
    succeeded(kstatus(lab, tmp_path, gpu_pool(), 90))
    words = "the spec is in force; 1 of 2 nodes are Ready; Degraded: on bad: Refused (Broken)"
    assert argocd(lab) == ("Healthy", words)

    lab.set_limits(paused="true")
    wait(lambda: lab.condition("EvictionHalted"))
    assert argocd(lab)[0] == "Healthy"
    assert "EvictionHalted: evictions are paused" in argocd(lab)[1]

    lab.stop_cleanly(operator)
    edited = gpu_pool(labels={"hardware": "new"})
    kstatus_says("InProgress", lab, tmp_path, edited)
    assert (kubectl_waits(0), argocd(lab)[0]) == (True, "Progressing")


def test_health_check_is_added_beside_argo_cds_other_settings(lab):
    succeeded(lab.kubectl("create", "configmap", "argocd-cm", "--from-literal=url=kept"))
    patch = DEPLOY / "neighbours" / "argocd-cm.yaml"
    patched = lab.kubectl("patch", "configmap", "argocd-cm", "--patch-file", patch, "-o", "json")
    assert json.loads(succeeded(patched))["data"] == {
        "url": "kept",
        **read_objects(patch)[0]["data"],
    }


def test_pool_that_the_operator_cannot_read_is_failed_not_awaited(tmp_path):
    with open_lab(tmp_path / "own", controllers=False) as lab:
        crd = next(each for each in shipped_objects() if each["metadata"]["name"] == POOL_CRD)
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        schema["properties"]["spec"]["properties"]["fromALaterRelease"] = {"type": "string"}
        lab.api.apply(object_path(crd), crd)
        body = pool("later", fromALaterRelease="x")
        flags = ("apply", "--dry-run=server", "-f", "-")
        wait(lambda: lab.kubectl(*flags, input=json.dumps(body)).returncode == 0)
        lab.operator()

        kstatus_says("Failed", lab, tmp_path / "chart", body)

        assert argocd(lab, "later")[0] == "Degraded"
        assert "fromALaterRelease" in argocd(lab, "later")[1]


def gfd_labels(lab, node):
    return {key: value for key, value in lab.node(node).labels.items() if key in T4_LABELS}


def test_example_gives_gpu_feature_discoverys_values_from_a_real_probe(lab):
    lab.operator()
    lab.sandbox.join(Member("t4", replace(GPU_MACHINE, gpu_product="Tesla T4")), interval=30)

    lab.apply(example("gpu-feature-discovery"))

    lab.wait_for("gpu-feature-discovery", ready=1)
    assert gfd_labels(lab, "t4") == T4_LABELS


def test_no_write_fight_with_gpu_feature_discovery(lab):
    """Its labels are written by Node Feature Discovery, which puts back whatever differs."""
    sharing = {
        "nvidia.com/gpu.product": "Tesla-T4-SHARED",
        "nvidia.com/gpu.sharing-strategy": "time-slicing",
    }
    theirs = {
        "theirs-first": T4_LABELS,
        "ours-first": T4_LABELS,
        "shared-later": T4_LABELS | sharing,
        "mig": T4_LABELS | {"nvidia.com/gpu.count": "28"},
    }
    lab.add_node("theirs-first", labels=T4_LABELS, facts=T4_FACTS)
    lab.add_node("ours-first", facts=T4_FACTS)
    lab.add_node("shared-later", labels=T4_LABELS, facts=T4_FACTS)
    lab.add_node("mig", labels=theirs["mig"], facts=T4_FACTS | {"gpu.mig": True})
    lab.operator()
    lab.apply(example("gpu-feature-discovery"), gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for("gpu-feature-discovery", ready=3)
    lab.wait_for(ready=4)
    for node, labels in theirs.items():
        lab.patch_node(node, metadata={"labels": labels})
    history = lab.history(NODES_PATH)

    lab.keep_reporting("theirs-first", failing=["gpu.health"], facts=T4_FACTS)
    lab.wait_for_state("theirs-first", "Drifted")
    assert lab.wait_for("gpu-feature-discovery", ready=2)["summary"] == "Ready"
    lab.api.delete(f"{POOLS_PATH}/gpu-feature-discovery")
    wait(lambda: not any(lab.state(node, "gpu-feature-discovery") for node in theirs))

    for body in (*history, *lab.list(NODES_PATH)):
        assert theirs[body["metadata"]["name"]].items() <= body["metadata"]["labels"].items()


def test_pool_follows_node_feature_discoverys_label_and_never_writes_it(lab):
    lab.add_node("with", labels={SRIOV: "true"})
    lab.add_node("without")
    lab.operator()
    lab.apply(example("node-feature-discovery"))
    lab.wait_for("gpu-sriov", nodes=1, ready=1)
    assert lab.node("with").labels["example.com/gpu-sriov"] == "ready"
    history = lab.history(NODES_PATH)

    lab.patch_node("with", metadata={"labels": {SRIOV: None}})

    lab.wait_for("gpu-sriov", nodes=0)
    lab.sweep()
    wait(lambda: history and "example.com/gpu-sriov" not in history[-1]["metadata"]["labels"])
    assert len(history) == 2  # its write, and our release
    assert not any(SRIOV in body["metadata"]["labels"] or body["spec"] for body in history)
