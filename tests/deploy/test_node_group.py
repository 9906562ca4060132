"""What `suggest --node-group` prints, against those who must accept it."""

import asyncio

from nodeward_api.pool import pool_from_json
from nodeward_cli.commands.suggest.node_group import node_group
from nodeward_cli.sandbox.binaries import control_plane_programs
from tests.deploy.programs import run
from tests.support.builders import gpu_pool

RESTRICTED = "node-restriction.kubernetes.io/team"
SELECTED = {
    RESTRICTED: "ml",
    "node-role.kubernetes.io/gpu": "",
    "a.k8s.io/b": "c",
    "karpenter.sh/nodepool": "gpus",
    "node.kubernetes.io/instance-type": "p5",
    "topology.kubernetes.io/zone": "a",
    "example.com/my_rack": "7",
}


def group():
    body = gpu_pool(nodeSelector={"matchLabels": SELECTED})
    body["metadata"] |= {"uid": "1", "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z"}
    return node_group(pool_from_json(body), {})


def test_real_kubelet_accepts_the_flags(tmp_path):
    """The kubelet checks its flags first, and then stops at the config file that is not there."""
    kubelet = asyncio.run(control_plane_programs()) / "kubelet", f"--config={tmp_path / 'none'}"
    flags = group()["kubeletFlags"]

    assert "failed to load kubelet config file" in run(*kubelet, *flags).stderr

    left_out = [key for key in SELECTED if f"{key}=" not in flags[-1]]
    assert len(left_out) == 3
    for key in left_out:
        assert "failed to validate kubelet flags" in run(*kubelet, f"--node-labels={key}=a").stderr
        assert any(f"a kubelet may not register with {key}" in note for note in group()["notes"])


def test_karpenters_template_has_no_label_that_its_crd_refuses():
    labels = group()["karpenterTemplate"]["metadata"]["labels"]
    refused = {"node-role.kubernetes.io/gpu", "a.k8s.io/b", "karpenter.sh/nodepool"}
    assert SELECTED.keys() - labels.keys() == refused
    assert any("name Karpenter's NodePool gpus" in note for note in group()["notes"])


def test_azures_tags_have_no_slash():
    tags = group()["azureTags"]
    assert tags["k8s.io_cluster-autoscaler_node-template_label_example.com_my~2rack"] == "7"
    assert tags["k8s.io_cluster-autoscaler_node-template_taint_dedicated"] == "gpu:NoSchedule"
