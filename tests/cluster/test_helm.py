"""The chart on a real control plane, with the real helm."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from nodeward_api.cluster import ApiError
from nodeward_api.names import NAMESPACE, NODE_CONDITION, NODES_PATH
from nodeward_cli.cluster.installation import OLDEST_KUBERNETES
from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox.binaries import KUBERNETES
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_operator.webhook.registration import CONFIGURATION_PATH, SECRET_PATH
from tests.cluster.containers import (
    OPERATOR,
    OWN_PODS,
    run_to_completion,
    start_agent,
    start_operator,
)
from tests.cluster.traces import traces
from tests.deploy.programs import (
    CHART,
    HELM_3,
    HELM_4,
    IMAGE,
    PRESETS,
    helm,
    pod_spec,
    render,
    succeeded,
)
from tests.support.builders import DRIFT, STARTUP, UNREADY, gpu_pool
from tests.support.lab import LIMITS, open_lab, wait

OLDEST = "{}.{}".format(*OLDEST_KUBERNETES)
DEDICATED = "dedicated=gpu:NoSchedule"


@pytest.fixture
def bare_lab(kubernetes, tmp_path, monkeypatch):
    async def nothing(*_arguments):
        pass

    monkeypatch.setenv("NODEWARD_KUBERNETES", kubernetes)
    monkeypatch.setattr("nodeward_cli.sandbox.cluster.install", nothing)
    with open_lab(tmp_path / "bare") as lab:
        assert lab.api.get("/version")["gitVersion"].startswith(f"v{kubernetes}.")
        yield lab


def marks(lab):
    return {n: (lab.node(n).labels, lab.taints(n)) for n in ("healthy", "broken", "cpu")}


def operators_work(lab):
    return lab.api.get(CONFIGURATION_PATH).get("webhooks"), lab.api.get(SECRET_PATH).get("data")


def uninstall_pod(lab):
    pods = lab.list(OWN_PODS, labelSelector="app.kubernetes.io/component=uninstall")
    return next((pod for pod in pods if pod["status"]["phase"] == "Running"), None)


@pytest.mark.parametrize(
    ("kubernetes", "release", "stored_in", "keep_labels"),
    [(OLDEST, HELM_3, "default", False), (KUBERNETES, HELM_4, NAMESPACE, True)],
)
def test_release_is_installed_upgraded_and_removed(bare_lab, release, stored_in, keep_labels):
    lab = bare_lab

    def run_helm(*arguments):
        result = helm(*arguments, f"--namespace={stored_in}", version=release, lab=lab)
        return succeeded(result) + result.stderr

    lab.sandbox.add_host(Member("healthy", GPU_MACHINE))
    lab.add_silent_node("broken")
    lab.add_silent_node("cpu")
    untouched = marks(lab)
    if stored_in == NAMESPACE:
        succeeded(lab.kubectl("apply", "-f", DEPLOY / "manifests" / "00-namespace.yaml"))

    notes = run_helm("install", "nodeward", CHART, IMAGE, "--set=nodeCondition=true", "--wait")

    assert "WARNING" not in notes
    start_operator(lab)
    start_agent(lab, "healthy")
    lab.report("broken")
    inject = {"namespaceSelector": {"matchLabels": {"team": "ml"}}}
    on_drift = {"after": "0s", "haltAbove": "100%"}
    lab.apply(gpu_pool(startupTaints=[STARTUP["key"]], onDrift=on_drift, inject=inject))
    lab.wait_for(ready=2)
    stop_failing = lab.keep_reporting("broken", failing=["gpu.health"])
    wait(lambda: lab.taints("broken") == {DEDICATED, UNREADY, DRIFT})
    stop_failing()
    succeeded(lab.kubectl("wait", f"--for=condition={NODE_CONDITION}", "node/healthy"))
    wait(lambda: all(operators_work(lab)))
    pause = json.dumps({"data": {"paused": "true"}})
    succeeded(lab.kubectl("patch", "-n", NAMESPACE, "configmap/nodeward-limits", "-p", pause))
    wait(lambda: lab.condition("EvictionHalted"))
    lab.sweep()
    before = marks(lab), operators_work(lab)
    refused = lab.nodeward("install")
    assert (refused.returncode, "helm upgrade" in refused.stderr) == (2, True)

    changes = f"--set=image.tag=next,limits.haltAbove=50%,uninstall.keepLabels={keep_labels}"
    lab.stop_cleanly(lab.sandbox.processes["operator"])  # it would mend what an upgrade broke
    run_helm("upgrade", "nodeward", CHART, "--reset-then-reuse-values", changes, "--wait")

    assert pod_spec(lab.api.get(OPERATOR))["containers"][0]["image"].endswith(":next")
    assert lab.api.get(LIMITS)["data"] == {"paused": "true", "haltAbove": "50%"}
    assert operators_work(lab) == before[1]
    start_operator(lab)
    lab.sweep()
    assert marks(lab) == before[0]

    with ThreadPoolExecutor() as pool:
        removal = pool.submit(run_helm, "uninstall", "nodeward", "--timeout=2m")
        succeeded(run_to_completion(lab, wait(lambda: uninstall_pod(lab))))
        assert f"nothing lifts the startup taint {STARTUP['key']}" in removal.result()

    if keep_labels:
        assert lab.taints("broken") == lab.taints("healthy") == {DEDICATED}
        assert lab.node("healthy").labels["hardware"] == "gpu"
        succeeded(lab.kubectl("delete", "namespace", NAMESPACE, "--wait=false"))
    else:
        assert marks(lab) == untouched
    assert NODE_CONDITION not in json.dumps([node["status"] for node in lab.list(NODES_PATH)])
    wait(lambda: not lab.api.find(f"/api/v1/namespaces/{NAMESPACE}"))
    assert traces(lab) == []


def test_only_the_agent_needs_more_than_the_restricted_level(lab):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    lab.api.create("/api/v1/namespaces", {"metadata": {"name": "restricted", "labels": labels}})
    inside = "/api/v1/namespaces/restricted"
    wait(lambda: lab.api.find(f"{inside}/serviceaccounts/default"))
    objects = render()

    def admit(name):
        spec = pod_spec(objects[name]) | {"serviceAccountName": "default"}
        body = {"metadata": {"name": "trial"}, "spec": spec}
        lab.api.call("POST", f"{inside}/pods", body, query={"dryRun": "All"})

    admit("Deployment/nodeward-operator")
    admit("Job/nodeward-uninstall")
    with pytest.raises(ApiError, match="violates PodSecurity"):
        admit("DaemonSet/nodeward-agent")


def test_api_server_accepts_what_each_preset_changes(lab):
    usual = render()
    variants = [render(f"--values={preset}") for preset in PRESETS]
    variants.append(render(webhook={"enabled": False}, nodeCondition=True))
    variants.append(render(agent={"unprivilegedOn": {"key": "cpu", "operator": "Exists"}}))
    changed = [body for each in variants for name, body in each.items() if usual.get(name) != body]
    as_install = ("--server-side", "--force-conflicts", "--field-manager=nodeward")
    flags = (*as_install, "--dry-run=server", "--validate=strict")
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": changed})

    applied = succeeded(lab.kubectl("apply", *flags, "-f", "-", input=listed))

    assert "resourcequota/nodeward-critical-pods" in applied
