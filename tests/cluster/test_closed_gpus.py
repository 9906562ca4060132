"""One GPU closed and seven at work, with the real scheduler and the shipped rights."""

import pytest

from nodeward_api.api_errors import ApiError
from nodeward_api.incident import INCIDENTS_PATH
from nodeward_api.names import NODES_PATH
from nodeward_cli.cluster.manifests import DEPLOY
from nodeward_cli.sandbox import control_plane
from nodeward_cli.sandbox.hosts import break_host, fix_host
from tests.cluster.callers import ask
from tests.support import dra_nodes as dra
from tests.support.builders import UNREADY, gpu_pool
from tests.support.lab import PODS, open_lab, wait

SEVEN = {f"gpu-{number}" for number in range(7)}  # a sandbox fault hits the last GPU
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/nodeward-operator"


def closing_pool():
    return gpu_pool(taints=[], onDrift={"close": "GPUs", "after": "0s", "recoverAfter": "0s"})


def admit_a_node(lab, **machine):
    dra.join(lab, "a", **machine)
    lab.apply(closing_pool())
    lab.wait_for(ready=1)


def is_unschedulable(lab, app):
    pods = lab.list(PODS, labelSelector=f"app={app}", fieldSelector="spec.nodeName=")
    conditions = [each for pod in pods for each in pod["status"].get("conditions", ())]
    return len(pods) == 1 and "cannot allocate all claims" in str(conditions)


def test_claims_get_the_seven_healthy_gpus_and_never_the_eighth(lab):
    operator, fetch = lab.serving_operator()
    dra.join(lab, "a")
    lab.apply(closing_pool())
    lab.wait_for(ready=1, gpus=8)
    dra.claim_gpus(lab, "old", 8)
    wait(lambda: len(lab.running("old")) == 8)
    assert len(set(dra.devices_of(lab, "old").values())) == 8

    break_host(lab.sandbox.folder.host("a"), "row-remap")

    lab.wait_until_it_waits("a", "GPUsClosed")
    assert set(dra.devices_of(lab, "old").values()) == SEVEN
    assert (dra.closed_devices(lab), lab.taints("a")) == ({"gpu-7"}, set())
    assert lab.node("a").labels["hardware"] == "gpu"
    lab.wait_for(suspect=1, gpus=7)
    assert 'nodeward_node_closed_gpus{node="a"} 1.0' in str(fetch("/metrics"))
    assert "only these GPUs are closed: 0000:4f:00.0" in ask(lab, "explain", "a").out
    [incident] = wait(
        lambda: [i for i in lab.list(INCIDENTS_PATH) if i.get("status", {}).get("pods")]
    )
    assert (incident["status"]["evicted"], incident["status"]["gpusInUse"][-1]["gpus"]) == (1, 7)

    [rule] = lab.list(path := dra.path_of_rules(lab))
    lab.api.delete(f"{path}/{rule['metadata']['name']}")
    wait(lambda: dra.closed_devices(lab) == {"gpu-7"}, "the rule is put back")
    elsewhere = {"spec": {"deviceSelector": {"device": "none"}}}
    lab.api.merge(f"{path}/{rule['metadata']['name']}", elsewhere)
    wait(lambda: dra.closed_devices(lab) == {"gpu-7"}, "the edit is undone")

    lab.stop_cleanly(operator)
    lab.api.delete(PODS)
    dra.claim_gpus(lab, "new", 8)
    wait(lambda: len(lab.running("new")) == 7 and is_unschedulable(lab, "new"))
    assert set(dra.devices_of(lab, "new").values()) == SEVEN

    fix_host(lab.sandbox.folder.host("a"))
    lab.operator()
    lab.wait_for(ready=1, gpus=8)
    wait(lambda: not dra.closed_devices(lab))
    wait(lambda: len(lab.running("new")) == 8)


def test_rules_cover_mig_parts_and_go_with_their_node(lab):
    lab.operator()
    admit_a_node(lab, gpus=2, mig_devices=2)

    break_host(lab.sandbox.folder.host("a"), "row-remap")

    wait(lambda: dra.closed_devices(lab) == {"gpu-1-mig-19-0-1", "gpu-1-mig-19-1-1"})
    lab.api.delete(f"{NODES_PATH}/a")
    wait(lambda: not dra.closed_devices(lab))


def test_whole_node_closes_while_no_rule_can_be_made(lab):
    rules = lab.api.get(ROLE)["rules"]
    lab.cleanups.callback(lab.api.merge, ROLE, {"rules": rules})
    lab.api.merge(ROLE, {"rules": [r for r in rules if r["resources"] != ["devicetaintrules"]]})
    lab.operator()
    admit_a_node(lab)

    break_host(lab.sandbox.folder.host("a"), "row-remap")

    lab.wait_for_words("a", "the whole node is closed, as no DeviceTaintRule can be made")
    assert UNREADY in lab.taints("a")
    lab.api.merge(ROLE, {"rules": rules})
    wait(lambda: lab.taints("a") == set())
    assert dra.closed_devices(lab) == {"gpu-7"}


def test_whole_node_closes_on_a_cluster_without_the_api(tmp_path, monkeypatch):
    monkeypatch.setattr(control_plane.dra, "flags", lambda *_, **__: [])
    with open_lab(tmp_path / "stock") as lab:
        lab.operator()
        admit_a_node(lab)

        break_host(lab.sandbox.folder.host("a"), "row-remap")

        lab.wait_for_words("a", "this cluster does not serve that API")
        assert UNREADY in lab.taints("a")


def test_uninstall_deletes_nodewards_rules_and_no_others(own_lab):
    lab = own_lab
    operator = lab.operator()
    admit_a_node(lab)
    spec = {"deviceSelector": {"device": "theirs"}, "taint": {"key": "a", "effect": "NoSchedule"}}
    lab.api.create(dra.path_of_rules(lab), {"metadata": {"name": "theirs"}, "spec": spec})
    break_host(lab.sandbox.folder.host("a"), "row-remap")
    wait(lambda: dra.closed_devices(lab) == {"gpu-7", "theirs"})
    lab.stop_cleanly(operator)

    assert lab.nodeward("uninstall", "--yes").returncode == 0

    assert dra.closed_devices(lab) == {"theirs"}


@pytest.mark.parametrize(
    ("name", "selector", "effect", "words"),
    [
        ("nodeward-all", {}, "NoSchedule", "must name one device"),
        ("nodeward-pool", {"driver": "a.io", "pool": "a"}, "NoSchedule", "must name one device"),
        ("nodeward-a", {"driver": "a.io", "pool": "a", "device": "a"}, "NoExecute", "may only set"),
        ("theirs", {"driver": "a.io", "pool": "a", "device": "a"}, "NoSchedule", "only its own"),
    ],
)
def test_operator_may_close_only_one_device_with_each_rule(lab, name, selector, effect, words):
    taint = {"key": "nodeward.io/unready", "effect": effect}
    body = {"metadata": {"name": name}, "spec": {"deviceSelector": selector, "taint": taint}}

    with pytest.raises(ApiError, match=words):
        lab.as_operator().create(dra.path_of_rules(lab), body)


def test_example_shows_a_retest_and_a_closed_gpu(lab):
    lab.operator()
    dra.join(lab, "dra-1")
    files = (f"-f{DEPLOY}/burn-in/dcgm-dra.yaml", f"-f{DEPLOY}/examples/gpu-dra.yaml")
    assert lab.kubectl("apply", *files).returncode == 0
    lab.cleanups.callback(lab.kubectl, "delete", files[0])
    lab.wait_for("gpu-dra", ready=1, testsOverdue=0)

    assert ask(lab, "test", "dra-1").status == 0

    wait(lambda: [each.round for each in lab.node("dra-1").record.tests] == [0, 1])
    assert "+0.0%" in ask(lab, "explain", "dra-1").out
    break_host(lab.sandbox.folder.host("dra-1"), "row-remap")
    lab.wait_for("gpu-dra", suspect=1, gpus=7)
    assert dra.closed_devices(lab) == {"gpu-7"}
