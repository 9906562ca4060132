"""5,000 nodes in 19 pools with 20,000 pods, marked by the real operator.

python -m tests.bench.big_cluster [--nodes N]    leaves it up for 15 minutes, while its reports last
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.bench import fleet
from tests.bench.scale import standing_pools
from tests.support import builders
from tests.support.lab import DAEMON_SETS, PODS, file_report, open_lab, wait

PODS_A_NODE = 4
PENDING_POD = "pending-0"
_APPS = 400
_PENDING = 10


def realistic_pod(number, nodes, daemon_set):
    """About 3 KB as the API server returns it. Each node's first pod is a DaemonSet's."""
    turn, index = divmod(number, nodes)
    app = f"app-{number % _APPS}"
    build = builders.gpu_pod if fleet.has_gpus(index) else builders.pod
    body = build(f"{app}-{number}", labels={"app": app}, nodeName=fleet.node_name(index))
    if turn == 0:
        body = builders.pod(
            f"logs-{number}", labels={"app": "logs"}, nodeName=fleet.node_name(index)
        )
        body["spec"]["tolerations"] = [builders.DEDICATED]
        owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "logs", "uid": daemon_set}
        body["metadata"]["ownerReferences"] = [owner]
    elif turn == 1:
        apart = {
            "labelSelector": {"matchLabels": {"app": app}},
            "topologyKey": "kubernetes.io/hostname",
        }
        required = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
        body["spec"]["affinity"] = {"podAntiAffinity": required}
    body["spec"]["containers"][0] |= {
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(6)],
        "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}},
    }
    return body


def pending_pod(number):
    """It wants more GPUs than any node has, and has a spread constraint to count for."""
    spread = {
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": f"app-{number}"}},
    }
    labels = {"app": f"app-{number}"}
    return builders.gpu_pod(
        f"pending-{number}", labels=labels, gpus=8, topologySpreadConstraints=[spread]
    )


def _add_pods(lab, nodes):
    lab.api.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
    logs = builders.daemon_set("logs", tolerations=[builders.DEDICATED])
    uid = lab.api.create(DAEMON_SETS, logs)["metadata"]["uid"]
    placed = (realistic_pod(n, nodes, uid) for n in range(PODS_A_NODE * nodes - _PENDING))
    for bodies in (placed, map(pending_pod, range(_PENDING))):
        lab.run(fleet.eight_at_a_time(lambda body: lab.sandbox.admin.create(PODS, body), bodies))


def _settle(lab):
    lab.api.delete("/apis/nodeward.io/v1alpha1/nodepools/sweep")
    lab.apply(builders.pool("sweep", nodeSelector={"matchLabels": {"no": "node"}}))
    wait(lambda: time.sleep(1) or lab.status("sweep"), "the operator settles", 1200)
    lab.api.delete("/apis/nodeward.io/v1alpha1/nodepools/sweep")


@contextmanager
def big_cluster(nodes):
    """One GPU node in fifty has a broken driver. The operator has stopped, so nothing moves."""

    async def report_again(index):
        failing = ["gpu.driver"] if index % 100 == 0 else []
        status = fleet.realistic_report(index, failing=failing)
        await file_report(lab.sandbox.admin, fleet.node_name(index), None, status)

    with tempfile.TemporaryDirectory() as root, open_lab(Path(root), controllers=False) as lab:
        lab.apply(*standing_pools())
        _add_pods(lab, nodes)
        fleet.fill(lab, nodes)
        operator = lab.operator()
        _settle(lab)
        lab.run(fleet.eight_at_a_time(report_again, range(nodes)))
        _settle(lab)
        lab.stop_cleanly(operator)
        yield lab


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    with big_cluster(parser.parse_args().nodes) as lab:
        print(f"export KUBECONFIG={lab.kubeconfig}", flush=True)
        time.sleep(30 * 60)


if __name__ == "__main__":
    main()
