"""Beside cluster-autoscaler and Karpenter."""

import json

from nodeward_api.names import (
    AUTOSCALER_DRIFT_TAINT,
    AUTOSCALER_STARTUP_PREFIX,
    AUTOSCALER_UNREADY_TAINT,
    CRDS_PATH,
)
from tests.support.builders import DEDICATED, DRIFT, gpu_pool, karpenters_crd
from tests.support.lab import wait

STARTUP = {"key": f"{AUTOSCALER_STARTUP_PREFIX}nodeward", "effect": "NoSchedule"}


def test_taints_can_be_renamed_with_the_autoscalers_prefix_while_in_use(lab):
    lab.operator()
    lab.add_node("a", taints=[STARTUP])
    lab.apply(gpu_pool(taints=[], startupTaints=[STARTUP["key"]], onDrift={"after": "0s"}))
    lab.wait_for(ready=1)
    lab.keep_reporting("a", failing=["gpu.driver"])
    wait(lambda: DRIFT in lab.taints("a"))

    lab.set_limits(autoscalerTaints="true")

    renamed = {f"{AUTOSCALER_UNREADY_TAINT}:NoSchedule", f"{AUTOSCALER_DRIFT_TAINT}:NoExecute"}
    wait(lambda: lab.taints("a") == renamed)


def test_node_group_has_what_scaling_from_zero_needs(lab):
    lab.operator()
    lab.add_node("a")
    labels = {"hardware": "gpu", "model": "{gpu.product}"}
    lab.apply(gpu_pool(labels=labels, startupTaints=[STARTUP["key"]]))
    lab.wait_for(ready=1)

    group = json.loads(lab.nodeward("suggest", "--node-group", "gpu", "-o", "json").stdout)

    template = {"labels": {"hardware": "gpu", "model": "Tesla-T4"}, "taints": [DEDICATED]}
    assert group["nodeTemplate"] == template
    assert group["kubeletFlags"] == [
        f"--register-with-taints={STARTUP['key']}:NoSchedule,dedicated=gpu:NoSchedule"
    ]
    assert group["karpenterTemplate"]["spec"]["startupTaints"] == [STARTUP]


def test_operator_works_beside_another_crd_named_nodepools(own_lab):
    lab = own_lab
    lab.api.create(CRDS_PATH, karpenters_crd())
    theirs = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "gpu"}}
    wait(lambda: lab.kubectl("apply", "-f-", input=json.dumps(theirs)).returncode == 0)
    lab.operator()
    lab.add_node("a")
    lab.apply(gpu_pool())
    lab.wait_for(ready=1)

    lab.api.delete("/apis/karpenter.sh/v1/nodepools/gpu")
    lab.add_node("b")

    lab.wait_for(ready=2)
    assert lab.kubectl("get", "nwp", "-o", "name").stdout == "nodepool.nodeward.io/gpu\n"
