"""The policy with a clock that tests turn: real parsing, ledger and patches, and no I/O."""

import itertools
from collections import defaultdict
from dataclasses import replace
from functools import partial

from nodeward_agent.repair.request import find_request, refusal, why_not_wanted
from nodeward_api.limits import limits_from_data
from nodeward_api.names import DRIFT_TAINTS, UNREADY_TAINTS
from nodeward_api.pool import pool_from_json
from nodeward_api.replacements import Replacement, replacement_key
from nodeward_api.report import report_from_json
from nodeward_api.units import format_time
from nodeward_operator.cache.parse import (
    completed,
    daemon_set_from_json,
    module_from_json,
    node_from_json,
    pod_from_json,
)
from nodeward_operator.cache.slices import GpuSlice, SliceIndex
from nodeward_operator.policy import (
    DisruptionBudget,
    Fleet,
    TaskState,
    TaskStatus,
    installers_among,
    load_of,
    step,
    summarise,
)
from nodeward_operator.policy.budget import Ledger
from nodeward_operator.policy.selectors import tolerates
from nodeward_operator.policy.world import Demand, FiledReport, World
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
        self.bodies, self.filed, self.hosts, self.pods, self.statuses = {}, {}, {}, {}, {}
        self.daemon_sets, self.pod_security, self.decisions = {}, {}, {}
        self.locked = set()  # what the API server refuses to change
        self.stubborn = set()  # the names of pods that a disruption budget keeps
        self.guarded = set()  # and of those under a budget that allows their eviction
        self.events = defaultdict(list)
        self.notices, self.heard, self.begun = {}, {}, {}  # between the operator and each agent
        self.slow_agents = set()  # these take only one step in each wait
        self.refusing = set()  # these hosts refuse every remedy
        self.allowed = ["RestartRuntime", "ResetGPU", "Reboot"]  # by the agents' config
        self.cures = {}  # for each node, the remedies that help, and how the host is afterwards
        self.answers, self.done = {}, []  # the agents' last answers, and all that they have done
        self.tasks = {}  # the burn-in pod or hand-off request that exists for each node
        self.replaced = []  # the nodes for which a provider was called
        self.slices, self.rule_problem = SliceIndex(), ""
        self.rules = defaultdict(set)  # the names of each node's devices that have a rule
        self.a_pod_waits = False  # for GPUs, on any node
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

    def add_module(self, *tolerated, selector=None):
        tolerations = [{"key": key, "operator": "Exists"} for key in tolerated]
        spec = {"moduleLoader": {"container": {}}, "selector": selector, "tolerations": tolerations}
        body = {"metadata": {"namespace": "kube-amd-gpu", "name": "amdgpu"}, "spec": spec}
        self.daemon_sets["module"] = module_from_json(body)
        self.find_installers()

    def allow_replacement(self, provider):
        self.world = replace(self.world, replacements={})
        self.set_limits(replace=provider)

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
        for known in (self.tasks, self.notices, self.heard, self.begun, self.answers):
            known.pop(name, None)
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

    def offer_by_dra(self, name, gpus=None):
        """`gpus` has each device's GPU."""
        gpus = {f"gpu-{n}": f"GPU-{n}" for n in range(4)} if gpus is None else gpus
        self.slices.add(GpuSlice(name, "gpu.nvidia.com", name, next(self._serial), gpus))
        self.settle()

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
        self.begun.pop(name, None)
        self.answers.pop(name, None)
        self.edit(name, status={"nodeInfo": {"bootID": f"boot-{next(self._serial)}+"}})

    def die(self, name):
        self.hosts.pop(name, None)
        silent = {"type": "Ready", "status": "Unknown", "lastTransitionTime": self.timestamp()}
        self.edit(name, status={"conditions": [silent]})

    def revive(self, name, **host):
        self._write(name, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
        self.report(name, **host)

    def remove_node(self, name):
        for known in (self.bodies, self._nodes, self.hosts, self.filed, self.statuses):
            known.pop(name, None)
        self.ledger.forget(name)
        self.settle()

    def run_pod(self, node, body, *, phase="Running", **metadata):
        """By default a service's pod, which loses nothing by moving."""
        usual = {
            "namespace": "default",
            "uid": f"uid-{next(self._serial)}",
            "creationTimestamp": "2020-01-01T00:00:00Z",
            **builders.owned_by("ReplicaSet"),
        }
        patch = {"metadata": usual | metadata, "status": {"phase": phase}}
        self.pods[node].append(pod_from_json(merge(body, patch)))

    def run_job(self, node, name="job", *, metadata=None, **spec):
        body = builders.gpu_pod(name, **{"gpus": 1, "restartPolicy": "Never"} | spec)
        self.run_pod(node, body, **builders.owned_by("Job") | (metadata or {}))

    def end_pod(self, node, name):
        self.pods[node] = [pod for pod in self.pods[node] if pod.name != name]
        self.settle()

    def finish_task(self, name, state, message=""):
        self.tasks[name] = TaskStatus(self.tasks[name].name, TaskState[state], message)
        self.settle()

    def on_remedy(self, name, request):
        """Sees each remedy as the agent begins it."""

    def on_effect(self, name, request):
        """Sees the moment at which a remedy takes effect, which may be much later."""

    def agent_step(self, name):
        """One step of the agent: it takes a notice up, begins the remedy, or that takes effect."""
        if name not in self.hosts:
            return
        self._file(name)
        notice, report = self.notices.get(name, ""), self.filed[name].report
        stage, taken = self.begun.pop(name, (None, None))
        if stage == "begun":
            self._take_effect(name, taken)
        elif (
            stage == "taken" and (again := self._request(name, taken.request.id)) and not again.held
        ):
            self.on_remedy(name, taken)
            self.done.append((name, taken.repair.remedy))
            self.begun[name] = "begun", taken
        elif stage == "taken":
            self._answer(name, taken, "Withdrawn")
        elif notice != self.heard.get(name):
            self.heard[name], found = notice, self._request(name, notice)
            if found and self.answers.get(name, {}).get("id") != found.request.id:
                if why := why_not_wanted(found, report):
                    self._answer(name, found, "Withdrawn", why)
                elif why := refusal(found, report, self.allowed) or (
                    name in self.refusing and "no"
                ):
                    self._answer(name, found, "Refused", why)
                else:
                    self._answer(name, found, "Running")
                    self.begun[name] = "taken", found
        self._file(name)

    def _request(self, name, notice):
        return find_request(
            self.bodies[name], notice, boot_id=self.node(name).boot_id, now=self.now
        )

    def _answer(self, name, found, result, message=""):
        self.answers[name] = {"id": found.request.id, "result": result, "message": message}

    def _take_effect(self, name, taken):
        self.on_effect(name, taken)
        self._answer(name, taken, "Succeeded")
        remedies, afterwards = self.cures.get(name, ((), {}))
        if taken.repair.remedy in remedies:
            self.hosts[name] = afterwards
        if taken.repair.remedy == "Reboot":
            del self.answers[name]
            self._write(name, {"status": {"nodeInfo": {"bootID": f"boot-{next(self._serial)}+"}}})

    def wait(self, seconds):
        self.now += seconds
        for name in list(self.hosts):
            self.agent_step(name)
            while name in self.begun and name not in self.slow_agents:
                self.agent_step(name)
        for pods in self.pods.values():
            pods[:] = [pod for pod in pods if pod.deadline is None or pod.deadline > self.now]
        self.settle()

    # Reading

    def timestamp(self, later=0):
        return format_time(self.now + later)

    def node(self, name):
        return self._nodes[name]

    def labels(self, name):
        return self.node(name).labels

    def taints(self, name):
        return set(map(str, self.node(name).taints))

    def status(self, name, pool="gpu"):
        return self.statuses[name][pool]

    def state(self, name, pool="gpu"):
        return self.status(name, pool).state

    def waits_for(self, name):
        wait = self.node(name).known_record.wait
        return wait and wait.reason

    def fates(self, name):
        return {each.pod.name: each.fate for each in self.decisions[name].fates}

    def pool_status(self, name="gpu"):
        pool, statuses = self.world.pools[name], {n: s[name] for n, s in self.statuses.items()}
        return summarise(pool, statuses, self.ledger.halt(pool, self.world.limits))

    def conditions(self, pool="gpu"):
        return {each.type: each.message for each in self.pool_status(pool).conditions if each.holds}

    def fleet(self):
        """The cluster now, for `simulate`."""
        pods = {name: self._read_pods(name) for name in self.bodies}
        nodes = {name: replace(self._seen(name), demand=Demand.UNKNOWN) for name in self.bodies}
        return Fleet(self.world, nodes, dict(self.filed), pods, self.now)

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

    def on_removal(self, name, pod, fate):
        """Sees each pod that nodeward removes."""

    def _read_pods(self, name):
        def budgets(pod):
            allowed = 0 if pod.name in self.stubborn else 9 if pod.name in self.guarded else None
            return () if allowed is None else (DisruptionBudget(f"default/{pod.name}", allowed),)

        return tuple(replace(pod, budgets=budgets(pod)) for pod in self.pods[name])

    def _line(self):
        return self.ledger.budget("", complete=True).line.first()

    def _seen(self, name):
        node = completed(self.node(name), self.world, self.filed.get(name), self.slices)
        needed = self.a_pod_waits or any(pod.may_want_gpu for pod in self.pods[name])
        demand = Demand.NEEDED if needed else Demand.IDLE
        load = load_of(self.pods[name])
        return replace(node, demand=demand, load=load, rule_problem=self.rule_problem)

    def _reconcile(self, name, *, counted):
        node = self._seen(name)
        before = dict(self.ledger.totals), self.pods[name], self._line()
        arguments = (self.world, node, self.filed.get(name), self.ledger)
        decide = partial(step, *arguments, now=self.now, counted=counted, locked=self.locked)
        decision, task = decide(), None
        if node.closed or not decision.patch.applied_to(node).closed:
            if decision.task and decision.task.kind == "Replace":
                decision = decide(pods=self._read_pods(name))
                task = self._ask_the_provider(name, decision)
                node = self._seen(name)
                decide = partial(step, self.world, node, *arguments[2:], **decide.keywords)
                decision = decide(task=task)
            elif decision.task:
                decision = decide(task=(task := self._run_task(name, decision)))
            if decision.needs_pods:
                decision = decide(task=task, pods=self._read_pods(name))
        self.decisions[name], self.statuses[name] = decision, decision.pools
        if decision.device_rules is not None and not self.rule_problem:
            self.rules[name] = {device.name for device in decision.device_rules}
        if changes := decision.patch.changes(node):
            self._write(name, node_patch(node, decision.patch))
            self.ledger.enter(self.node(name), decision.share, None)
            self.patches += 1
            self.events[name] += decision.events
            self.on_patch(node, self.node(name))
        self.notices[name] = decision.notice or self.notices.get(name, "")
        asked = {each.pod.uid: each.fate for each in decision.evict if each.fate != "Evicted"}
        self.pods[name] = [self._after(name, pod, asked.get(pod.uid)) for pod in self.pods[name]]
        return changes or before != (self.ledger.totals, self.pods[name], self._line())

    def _after(self, name, pod, fate):
        """The pod, once the Eviction API and the taint controller have had their say."""
        drift = [taint for taint in self.node(name).taints if taint.key in DRIFT_TAINTS]
        if not pod.static and not all(tolerates(pod.tolerations, taint) for taint in drift):
            fate = "Evicted"
        if pod.deadline or not fate or (fate == "Drained" and pod.name in self.stubborn):
            return pod
        self.on_removal(name, pod, fate)
        return replace(pod, deadline=self.now + GRACE, protected=False)

    def _run_task(self, name, decision):
        if task := decision.task:
            if decision.task_wanted:
                return self.tasks.setdefault(name, TaskStatus(task.name, TaskState.RUNNING))
            if decision.patch.changes(self.node(name)) and name in self.tasks:
                return self.tasks[name]
            self.tasks.pop(name, None)
            return TaskStatus(task.name, TaskState.GONE)
        return None

    def on_replacement(self, name):
        """Sees each Node as it is deleted."""

    def _ask_the_provider(self, name, decision):
        node, task = self.node(name), decision.task
        if task is None or not decision.may_replace:
            state = TaskState.PENDING if decision.task_wanted else TaskState.GONE
            return TaskStatus(node.record.task.name, state)
        key = replacement_key(node.uid, decision.record.episode)
        entry = {key: Replacement(self.now, decision.record.repair.pool, name)}
        self.world = replace(self.world, replacements=entry | self.world.replacements)
        if task.template in ("GKE", "HyperPod"):
            return TaskStatus(task.name, TaskState.PENDING)
        self.on_replacement(name)
        self.replaced.append(name)
        if task.template == "Karpenter":
            self._write(name, {"metadata": {"deletionTimestamp": self.timestamp()}})
        return TaskStatus(task.name, TaskState.RUNNING)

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
    """A pool of Ready nodes, each with one service's pod, called app."""
    model = Model(builders.gpu_pool(onDrift=on_drift, **spec or {}))
    names = model.add_nodes(size)
    for name in names:
        model.run_pod(name, builders.gpu_pod("app"))
    return model, names
