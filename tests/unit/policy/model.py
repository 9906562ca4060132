"""The policy with a clock that tests turn: real parsing, ledger and patches, and no I/O."""

import itertools
from dataclasses import replace

from nodeward_api.limits import limits_from_data
from nodeward_api.names import ACCEPT_ANNOTATION, DRIFT_TAINTS
from nodeward_api.pool import pool_from_json
from nodeward_api.report import report_from_json
from nodeward_operator.cache.parse import daemon_set_from_json, node_from_json, pod_from_json
from nodeward_operator.policy.decide import decide
from nodeward_operator.policy.ledger import Ledger
from nodeward_operator.policy.repair import is_repairer
from nodeward_operator.policy.selectors import tolerates
from nodeward_operator.policy.world import FiledReport, World
from nodeward_operator.reconcile.patch import node_patch
from tests.support import builders

DEDICATED = "dedicated=gpu:NoSchedule"
GRACE = 30  # seconds that a deleted pod takes to go


def merge(target, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


class Model:
    def __init__(self, *pools):
        self.now = 1_800_000_000.0
        self.world = World({})
        self.ledger = Ledger()
        self.bodies, self.filed, self.hosts, self.pods, self.standings = {}, {}, {}, {}, {}
        self.patches, self._nodes = 0, {}
        self._serial = itertools.count(1)
        self.apply(*pools)

    # The admin

    def apply(self, *bodies, accept=False):
        for body in bodies:
            name = body["metadata"]["name"]
            annotations = {ACCEPT_ANNOTATION: "1"} if accept else {}
            pool = pool_from_json(merge(body, {"metadata": {"annotations": annotations}}))
            pools = dict(sorted({**self.world.pools, name: pool}.items()))
            self.world = replace(self.world, pools=pools, deleted=self.world.deleted - {name})
        self.settle()

    def delete(self, name, *, proven=True):
        pools = {key: pool for key, pool in self.world.pools.items() if key != name}
        deleted = self.world.deleted | ({name} if proven else set())
        self.world = replace(self.world, pools=pools, deleted=deleted)
        self.settle()

    def set_limits(self, **data):
        self.world = replace(self.world, limits=limits_from_data(data))
        self.settle()

    def add_daemon_set(self, name, **spec):
        body = merge(builders.daemon_set(name, **spec), {"metadata": {"namespace": "default"}})
        if is_repairer(daemon_set := daemon_set_from_json(body), self.world.limits):
            self.world = replace(self.world, repair_daemon_sets=(daemon_set,))
        self.settle()

    def edit(self, name, **patch):
        self._write(name, patch)
        self.settle()

    def label(self, name, labels):
        self.edit(name, metadata={"labels": labels})

    def annotate(self, name, key, value):
        self.edit(name, metadata={"annotations": {key: value}})

    def restart_operator(self):
        self.ledger = Ledger()
        self.world = replace(self.world, watching_since=self.now)
        self.settle()

    # The nodes

    def add_node(self, name, *, labels=None, taints=(), silent=False, **host):
        self.bodies[name], self.pods[name] = {}, []
        self.ledger.forget(name)
        self._write(
            name,
            {
                "metadata": {"name": name, "uid": f"{next(self._serial)}", "labels": labels or {}},
                "spec": {"taints": list(taints)},
                "status": {"nodeInfo": {"bootID": builders.BOOT}},
            },
        )
        self.kill_agent(name) if silent else self.report(name, **host)

    def add_nodes(self, count):
        names = [f"n{number}" for number in range(count)]
        for name in names:
            self.add_node(name)
        return names

    def report(self, *names, **host):
        """From now on these nodes' agents report this."""
        for name in names:
            self.hosts[name] = host
            self._file(name)
        self.settle()

    def fail(self, *names, check="gpu.driver"):
        self.report(*names, failing=[check])

    def kill_agent(self, name):
        self.hosts.pop(name, None)
        self.settle()

    def reboot(self, name):
        self.hosts.pop(name, None)
        self.edit(name, status={"nodeInfo": {"bootID": f"boot-{next(self._serial)}+"}})

    def run_pod(self, node, body, **metadata):
        usual = {"namespace": "default", "uid": "uid", "creationTimestamp": "2020-01-01T00:00:00Z"}
        self.pods[node].append(pod_from_json(merge(body, {"metadata": usual | metadata})))

    def wait(self, seconds):
        self.now += seconds
        for name in self.hosts:
            self._file(name)
        for pods in self.pods.values():
            pods[:] = [pod for pod in pods if pod.deadline is None or pod.deadline > self.now]
        self.settle()

    # Reading

    def node(self, name):
        return self._nodes[name]

    def labels(self, name):
        return self.node(name).labels

    def taints(self, name):
        return set(map(str, self.node(name).taints))

    def standing(self, name, pool="gpu"):
        return self.standings[name][pool]

    def state(self, name, pool="gpu"):
        return self.standing(name, pool).state

    def in_state(self, state, pool="gpu"):
        return [name for name in self.bodies if self.state(name, pool) == state]

    def running(self, name):
        return {pod.name for pod in self.pods[name] if pod.deadline is None}

    # The operator

    def settle(self):
        for sweep in range(20):
            changed = [self._reconcile(name, counted=sweep > 0) for name in self.bodies]
            if sweep and not any(changed):
                return
        raise AssertionError("the policy does not converge")

    def on_patch(self, before, after):
        """Sees each patch, as the Node's two versions."""

    def _reconcile(self, name, *, counted):
        node, revision = self.node(name), self.ledger.revision
        arguments = (self.world, node, self.filed.get(name))
        budget = self.ledger.budget(name, complete=counted)
        decision = decide(*arguments, now=self.now, budget=budget)
        if decision.needs_pods and not decision.marking.changes(node):
            decision = decide(*arguments, now=self.now, budget=budget, pods=tuple(self.pods[name]))
        self.ledger.enter(node, decision.share)
        self.standings[name] = decision.standings
        if changes := decision.marking.changes(node):
            self._write(name, node_patch(node, decision.marking))
            self.patches += 1
            self.on_patch(node, self.node(name))
        drained = {pod for pods in decision.drain.values() for pod in pods}
        drift = [taint for taint in self.node(name).taints if taint.key in DRIFT_TAINTS]
        self.pods[name] = [
            replace(pod, deadline=pod.deadline or self.now + GRACE)
            if pod in drained or not all(tolerates(pod.tolerations, taint) for taint in drift)
            else pod
            for pod in self.pods[name]
        ]
        return changes or revision != self.ledger.revision

    def _write(self, name, patch):
        version = {"metadata": {"resourceVersion": f"{next(self._serial)}"}}
        self.bodies[name] = merge(merge(self.bodies[name], patch), version)
        self._nodes[name] = node_from_json(self.bodies[name])

    def _file(self, name):
        node = self.node(name)
        report = report_from_json(builders.report(**{"boot": node.boot_id} | self.hosts[name]))
        self.filed[name] = FiledReport(report, self.now, node.uid)
