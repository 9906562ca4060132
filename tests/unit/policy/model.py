"""The policy with a clock that tests turn: real parsing, ledger and patches, and no I/O."""

import itertools
from dataclasses import replace
from functools import partial

from nodeward_api.limits import limits_from_data
from nodeward_api.names import DRIFT_TAINTS, UNREADY_TAINTS
from nodeward_api.pool import pool_from_json
from nodeward_api.report import report_from_json
from nodeward_api.units import format_time
from nodeward_operator.cache.parse import daemon_set_from_json, node_from_json, pod_from_json
from nodeward_operator.policy import ErrandState, ErrandStatus, installers_among, step
from nodeward_operator.policy.budget import Ledger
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
        self.daemon_sets, self.pod_security, self.decisions = {}, {}, {}
        self.locked = set()  # what the API server refuses to change
        self.stubborn = set()  # the names of pods that a disruption budget keeps
        self.reopened = {}
        self.allowed = ["RestartRuntime", "ResetGPU", "Reboot"]  # by the agents' config
        self.cures = {}  # for each node, the remedies that help, and how the host is afterwards
        self.answers, self.done = {}, []  # the agents' last answers, and all that they have done
        self.errands = {}  # the burn-in pod or hand-off request that exists for each node
        self.patches, self._nodes = 0, {}
        self._serial = itertools.count(1)
        self.apply(*pools)

    # The admin

    def apply(self, *bodies):
        for body in bodies:
            name = body["metadata"]["name"]
            pool = pool_from_json(body)
            pools = dict(sorted({**self.world.pools, name: pool}.items()))
            self.world = replace(self.world, pools=pools, deleted=self.world.deleted - {name})
        self.settle()

    def accept_pool(self, name):
        self.now += 1  # as the command waits, so that it covers every node that exists
        pool = replace(self.world.pools[name], accepted=True, accepted_at=self.now)
        self.world = replace(self.world, pools={**self.world.pools, name: pool})
        self.settle()

    def delete(self, name, *, proven=True):
        pools = {key: pool for key, pool in self.world.pools.items() if key != name}
        deleted = self.world.deleted | ({name} if proven else set())
        self.world = replace(self.world, pools=pools, deleted=deleted)
        self.settle()

    def set_limits(self, **data):
        self.world = replace(self.world, limits=limits_from_data(data))
        self.find_installers()

    def add_daemon_set(self, name, *, namespace="default", pods=1, privileged=True, **spec):
        """`pods` is how many of its pods the API server has admitted."""
        body = (builders.installer if privileged else builders.daemon_set)(name, **spec)
        body = merge(body, {"metadata": {"namespace": namespace}})
        body["status"] = {"updatedNumberScheduled": pods}
        self.daemon_sets[namespace, name] = daemon_set_from_json(body)
        self.find_installers()

    def find_installers(self):
        found = installers_among(self.daemon_sets.values(), self.world.limits, self.pod_security)
        self.world = replace(self.world, repair_daemon_sets=found)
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
        self.errands.pop(name, None)
        self._write(
            name,
            {
                "metadata": {
                    "name": name,
                    "uid": f"{next(self._serial)}",
                    "labels": labels or {},
                    "creationTimestamp": format_time(self.now),
                },
                "spec": {"taints": list(taints)},
                "status": {"nodeInfo": {"bootID": builders.BOOT}},
            },
        )
        self.kill_agent(name) if silent else self.report(name, **host)

    def restore_node(self, name):
        """The Node is made again from a backup: all is the same but its uid."""
        self.hosts.pop(name, None)
        self.pods[name] = []
        self.edit(name, metadata={"uid": f"{next(self._serial)}"})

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

    def finish_errand(self, name, state, message=""):
        self.errands[name] = ErrandStatus(self.errands[name].name, ErrandState[state], message)
        self.settle()

    def on_remedy(self, name, repair):
        """Sees each remedy before the agent carries it out."""

    def _take_up_a_request(self, name):
        repair = getattr(self.node(name).record, "repair", None)
        if not repair or self.decisions[name].ring != repair.id or not repair.id:
            return
        self.on_remedy(name, repair)
        self.done.append((name, repair.remedy))
        self.answers[name] = {"id": repair.id, "result": "Succeeded"}
        remedies, afterwards = self.cures.get(name, ((), {}))
        if repair.remedy in remedies:
            self.hosts[name] = afterwards
        if repair.remedy == "Reboot":
            del self.answers[name]
            self._write(name, {"status": {"nodeInfo": {"bootID": f"boot-{next(self._serial)}+"}}})

    def wait(self, seconds):
        self.now += seconds
        for name in list(self.hosts):
            self._take_up_a_request(name)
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

    def closed(self, name):
        return self.node(name).cordoned or any(
            t.key in UNREADY_TAINTS for t in self.node(name).taints
        )

    def running(self, name):
        return {pod.name for pod in self.pods[name] if pod.deadline is None}

    # The operator

    def settle(self):
        for sweep in range(40):
            changed = [self._reconcile(name, counted=sweep > 0) for name in self.bodies]
            if sweep and not any(changed):
                return
        raise AssertionError("the policy does not converge")

    def on_patch(self, before, after):
        """Sees each patch, as the Node's two versions."""

    def _reconcile(self, name, *, counted):
        node, pods_before = self.node(name), self.pods[name]
        totals = dict(self.ledger.totals)
        arguments = (self.world, node, self.filed.get(name), self.ledger)
        decide = partial(step, *arguments, now=self.now, counted=counted, locked=self.locked)
        decision = decide()
        if (decision.needs_pods or decision.errand) and not decision.marking.changes(node):
            pods = tuple(self.pods[name]) if decision.needs_pods else None
            decision = decide(pods=pods, errand=self._run_errand(name, decision))
        self.decisions[name], self.standings[name] = decision, decision.standings
        if decision.reopened:
            self.reopened[name] = decision.reopened
        if changes := decision.marking.changes(node):
            self._write(name, node_patch(node, decision.marking))
            self.patches += 1
            self.on_patch(node, self.node(name))
        drained = {
            pod
            for pool, pods in decision.drain.items()
            for pod in pods
            if pod.name not in self.stubborn or pool in decision.past_deadline
        }
        drift = [taint for taint in self.node(name).taints if taint.key in DRIFT_TAINTS]
        self.pods[name] = [
            replace(pod, deadline=pod.deadline or self.now + GRACE)
            if pod in drained or not all(tolerates(pod.tolerations, taint) for taint in drift)
            else pod
            for pod in self.pods[name]
        ]
        return changes or (totals, pods_before) != (self.ledger.totals, self.pods[name])

    def _run_errand(self, name, decision):
        if errand := decision.errand:
            if decision.errand_wanted:
                return self.errands.setdefault(name, ErrandStatus(errand.name, ErrandState.RUNNING))
            self.errands.pop(name, None)
            return ErrandStatus(errand.name, ErrandState.GONE)
        return None

    def _write(self, name, patch):
        version = {"metadata": {"resourceVersion": f"{next(self._serial)}"}}
        self.bodies[name] = merge(merge(self.bodies[name], patch), version)
        self._nodes[name] = node_from_json(self.bodies[name])

    def _file(self, name):
        node = self.node(name)
        status = builders.report(**{"boot": node.boot_id} | self.hosts[name])
        answer = {"repair": self.answers[name]} if name in self.answers else {}
        report = report_from_json(status | answer | {"remedies": self.allowed})
        self.filed[name] = FiledReport(report, self.now, node.uid)


def busy_fleet(size, spec=None, **on_drift):
    """A pool of Ready nodes, each with one pod called job."""
    model = Model(builders.gpu_pool(onDrift=on_drift, **spec or {}))
    names = model.add_nodes(size)
    for name in names:
        model.run_pod(name, builders.gpu_pod("job"))
    return model, names
