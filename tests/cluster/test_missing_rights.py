"""Without the right to read a kind, only what needs that kind waits."""

import pytest

from nodeward_api.names import NAMESPACE, NODES_PATH
from tests.support.builders import UNREADY, gpu_pool
from tests.support.dra import DRA, gpu_slice
from tests.support.lab import wait

ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/nodeward-operator"
ACCOUNT = f"--as=system:serviceaccount:{NAMESPACE}:nodeward-operator"
DEDICATED = "dedicated=gpu:NoSchedule"


def withhold(lab, resource):
    """Returns the function that gives the right back."""

    def grant(rules, answer):
        lab.api.merge(ROLE, {"rules": rules})
        wait(lambda: lab.kubectl("auth", "can-i", ACCOUNT, "list", resource, "-A").stdout == answer)

    shipped = lab.api.get(ROLE)["rules"]
    give_back = lab.cleanups.callback(lambda: grant(shipped, "yes\n"))
    grant([rule for rule in shipped if resource not in rule["resources"]], "no\n")
    return give_back


@pytest.mark.parametrize("kind", ["ResourceSlices", "namespaces", "DaemonSets"])
def test_nodes_are_labelled_and_closed_without_a_right_and_the_rest_follows_with_it(lab, kind):
    give_back = withhold(lab, kind.lower())
    for name in ("sick", "dra"):
        lab.add_node(name, gpus=1)
    no_plugin = dict.fromkeys(("allocatable", "capacity"), {"nvidia.com/gpu": None})  # noqa: RUF024
    lab.api.merge(f"{NODES_PATH}/dra/status", {"status": no_plugin})
    lab.api.create(f"{DRA}/resourceslices", gpu_slice("dra", [{"uuid": "GPU-0"}]))
    lab.cleanups.callback(lab.api.delete, f"{DRA}/resourceslices")
    lab.apply(gpu_pool(checks=["gpu", "gpu.advertised"]))
    _, fetch = lab.serving_operator()

    lab.wait_for_state("sick", "Ready")
    lab.report("sick", gpus=1, failing=["gpu.driver"])

    lab.wait_for_state("sick", "Suspect")
    lab.wait_for_state("dra", "Pending" if kind == "ResourceSlices" else "Ready")
    marks = (set(), True) if kind == "DaemonSets" else ({DEDICATED, UNREADY}, False)
    assert (lab.taints("sick"), lab.node("sick").cordoned) == marks
    assert f"cannot watch {kind}" in fetch("/readyz")[1]
    assert fetch("/readyz?exclude=writes")[0] == 200

    give_back()

    wait(lambda: fetch("/readyz")[0] == 200)
    lab.wait_for(ready=1, suspect=1)
    wait(lambda: lab.taints("sick") == {DEDICATED, UNREADY} and not lab.node("sick").cordoned)
