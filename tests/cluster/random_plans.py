"""Seeded random plans, applied under the real operator and Kubernetes' own controllers."""

import itertools
import time
from collections import Counter
from random import Random

from nodeward_api.names import ACCEPT_ANNOTATION, NODES_PATH, POOLS_PATH
from nodeward_api.wait import WaitReason
from nodeward_operator.cache.parse import node_from_json
from tests.cluster.callers import kubectl_apply, plan_of
from tests.support.builders import HAS_A_GPU, MOVE, STARTUP, daemon_set, pod, pool
from tests.support.lab import DAEMON_SETS, PODS, wait

POOLS = ("a", "b", "c")
COUNTS = ("nodes", "ready", "pending", "refused", "suspect", "drifted")
ANY_DEDICATED = {"key": "dedicated", "operator": "Exists"}
NEEDS_A_REPORT = (
    WaitReason.DRIFT_TIMER,
    WaitReason.REPAIR_TIMER,
    WaitReason.NEXT_RUN,
    WaitReason.FRESH_REPORT,
)


def outwait_the_timers(lab, report):
    """No agent runs here, so no timer runs out until the test files reports."""

    def none_is_left():
        nodes = map(node_from_json, lab.list(NODES_PATH))
        waits = {node.name: node.record.wait for node in nodes if node.record.wait}
        waiting = {name: each for name, each in waits.items() if each.reason in NEEDS_A_REPORT}
        for name, each in waiting.items():
            if time.time() > each.until:
                report(name)
        return not waiting

    lab.sweep()
    wait(none_is_left)


def fact(name, operator, value):
    return [{"fact": name, "operator": operator, "values": [value]}]


def random_spec(random):
    def sometimes(chance, **fields):
        return fields if random.random() < chance else {}

    choose = random.choice
    taint = {"key": "dedicated", "value": choose("xy"), "effect": "NoSchedule"}
    labels = {"tier": choose("xy"), **sometimes(0.4, disk=choose(["{disk.type}", "any"]))}
    return {
        "match": choose([HAS_A_GPU, HAS_A_GPU, fact("disk.type", "In", "ssd"), []]),
        "labels": labels,
        "onDrift": random_drift(random),
        **sometimes(0.3, nodeSelector={"matchLabels": {"zone": choose("12")}}),
        **sometimes(0.5, checks=["gpu"]),
        **sometimes(0.3, require=fact("cpu.count", "Gte", "16")),
        **sometimes(0.3, memberLabels={"member": choose("xy")}),
        **sometimes(0.5, taints=[taint]),
        **sometimes(0.3, startupTaints=[STARTUP["key"]]),
        **sometimes(0.3, priority=random.randint(1, 2)),
        **sometimes(0.3, overwrite=True),
        **sometimes(0.2, onDelete="Retain"),
        **sometimes(0.1, mode="Preview"),
        **sometimes(0.2, includeControlPlane=True),
    }


def random_drift(random):
    action = random.choice(["Evict", "Drain", "Quarantine"])
    pods = random.choice(["All", "Dependent"]) if action == "Drain" else "All"
    halt = random.choice(["100%", "100%", 1])
    return {
        "action": action,
        "drainPods": pods,
        "haltAbove": halt,
        "after": "0s",
        "recoverAfter": "0s",
    }


class Trial:
    def __init__(self, lab, seed):
        self.lab, self.random = lab, Random(int(seed))
        self.reports, self.specs, self.seen = {}, {}, Counter()
        self.serial = itertools.count()

    def add_nodes(self):
        random, lab = self.random, self.lab
        for number in range(10):
            labels = {"zone": random.choice("12")}
            labels |= random.choice([{}, {}, {"tier": "x"}, {"tier": "by-hand"}])
            labels |= {"node-role.kubernetes.io/control-plane": ""} if number == 0 else {}
            taints = random.choice([[], [], [STARTUP], [{"key": "other", "effect": "NoSchedule"}]])
            lab.add_silent_node(f"n{number}", labels=labels, taints=taints)
            if number != 9:
                facts = {"disk.type": random.choice(["ssd", "ssd", "hdd", None])}
                facts["cpu.count"] = random.choice([8, 64, 64])
                self.report(f"n{number}", gpus=random.choice([0, 4, 4]), facts=facts)

    def report(self, node, **changes):
        self.reports[node] = self.reports.get(node, {}) | changes
        self.lab.report(node, **self.reports[node])

    def add_pods(self):
        """One on each node that has none, unless NoExecute would evict it whatever the plan."""
        busy = {node for name, node in self.pods().items() if name.startswith("default/job")}
        for name, node in self.nodes().items():
            if name not in busy and all(taint.effect != "NoExecute" for taint in node.taints):
                spec = self.random.choice(
                    [{}, {"nodeSelector": {"tier": "x"}}, {"tolerations": [{"operator": "Exists"}]}]
                )
                number = next(self.serial)
                spec["annotations"] = MOVE if number % 3 else {}  # the others finish first
                self.lab.api.create(PODS, pod(f"job-{number}", nodeName=name, **spec))
        wait(lambda: not self.lab.list(PODS, fieldSelector="status.phase=Pending,spec.nodeName!="))

    def nodes(self):
        return {node.name: node for node in map(node_from_json, self.lab.list(NODES_PATH))}

    def marks(self):
        return {
            name: {*map("=".join, node.labels.items()), *map(str, node.taints)}
            for name, node in self.nodes().items()
        }

    def pods(self):
        return {
            f"default/{body['metadata']['name']}": body["spec"].get("nodeName")
            for body in self.lab.list(PODS)
            if "deletionTimestamp" not in body["metadata"]
        }

    def daemon_nodes(self):
        return {node for name, node in self.pods().items() if name.startswith("default/daemon")}

    def entries(self):
        return [
            (node.name, name, entry)
            for node in self.nodes().values()
            for name, entry in node.record.pools.items()
        ]

    def records(self):
        return [node.record for node in self.nodes().values()]

    def outwait_the_timers(self):
        outwait_the_timers(self.lab, self.report)
        self.slots_empty()

    def slots_empty(self):
        """No slot is held, and still none after the operator has looked at who waits for one."""

        def still():
            before = self.records()
            self.lab.sweep()
            return self.records() == before and not any(r.drain and r.drain.slots for r in before)

        wait(still)

    def daemons_settle(self):
        """The DaemonSet has a pod on each node that would take one, and on no node it shuns."""

        def settled():
            nodes, found = self.nodes(), self.daemon_nodes()
            wanted = {name for name, node in nodes.items() if node.labels.get("tier") == "x"}
            kept = {n for n in wanted if all(t.effect != "NoExecute" for t in nodes[n].taints)}
            taking = {n for n in kept if all(t.key == "dedicated" for t in nodes[n].taints)}
            return taking <= found <= kept

        wait(settled)

    def next_change(self):
        name = self.random.choice(POOLS)
        if name not in self.specs:
            return {name: random_spec(self.random)}, []
        if self.random.random() < 0.2:
            return {}, [name]
        fresh = random_spec(self.random)
        edited = ["onDrift", *self.random.sample(sorted({*fresh, *self.specs[name]}), 2)]
        spec = {key: value for key, value in self.specs[name].items() if key not in edited}
        return {name: spec | {key: fresh[key] for key in edited if key in fresh}}, []

    def check(self, specs, deletions, *, then=lambda: None):
        lab, bodies = self.lab, [pool(name, **spec) for name, spec in specs.items()]
        marks, pods, daemons = self.marks(), self.pods(), self.daemon_nodes()
        plan = plan_of(lab, *bodies, delete=deletions)
        print(specs, deletions, plan, sep="\n")
        assert self.marks() == marks
        # Where the scheduler puts the operator's own pods is left to chance.
        plan["stranded"] = [each for each in plan["stranded"] if "default/" in each["pod"]]
        self.seen.update(key for key, found in plan.items() if found)
        self.seen.update(f"{each['by']} {each['when']}" for each in plan["evicted"])

        if bodies:
            kubectl_apply(lab, *bodies)
        for name in deletions:
            lab.api.delete(f"{POOLS_PATH}/{name}")
            del self.specs[name]
        self.specs |= specs
        then()
        wait(lambda: all(name not in deletions for _, name, _ in self.entries()))
        self.slots_empty()

        for change in plan["nodes"]:
            gains, loses = (
                {*map("=".join, change[side]["labels"].items()), *change[side]["taints"]}
                for side in ("gains", "loses")
            )
            marks[change["node"]] = marks[change["node"]] - loses | gains
        differences = {
            n: found ^ marks[n] for n, found in self.marks().items() if found != marks[n]
        }
        assert not differences, differences
        self.check_statuses(plan)
        for effect in plan["daemonSets"]:
            if effect["daemonSet"] == "default/daemon":
                daemons = daemons - {*effect["losesPods"]} | {*effect["gainsPods"]}
        wait(lambda: self.daemon_nodes() == daemons, f"the DaemonSet is on {daemons}", 30)

        self.check_evictions(plan, pods, "now")
        self.outwait_the_timers()
        self.check_evictions(plan, pods, "now", "later")
        if any(each["when"] == "ifAccepted" for each in plan["drifting"]):
            for name in specs:
                path = f"{POOLS_PATH}/{name}"
                accept = {ACCEPT_ANNOTATION: str(lab.api.get(path)["metadata"]["generation"])}
                lab.api.merge(path, {"metadata": {"annotations": accept}})
            self.outwait_the_timers()
            self.check_evictions(plan, pods, "now", "later", "ifAccepted")

    def check_statuses(self, plan):
        for each in (each for each in plan["pools"] if each["action"] != "delete"):
            name = each["name"]
            status = self.lab.wait_for(name, **{count: each[count] for count in COUNTS})
            assert {
                (p["node"], p["state"], p["reason"])
                for p in status["problems"]
                if p["state"] != "Ready"
            } == {
                (r["node"], r["state"], r["reason"]) for r in plan["refused"] if r["pool"] == name
            }
            conflict = any(found["pool"] == name for found in plan["conflicts"])
            assert bool(self.lab.condition("Conflict", name)) == conflict

    def check_evictions(self, plan, before, *moments):
        gone = {each["pod"] for each in plan["evicted"] if each["when"] in moments}
        wait(lambda: not gone & self.pods().keys(), f"{gone} are evicted", 30)
        assert before.keys() - self.pods().keys() == gone
        drifting = {(d["node"], d["pool"]) for d in plan["drifting"] if d["when"] in moments}
        assert drifting <= {
            (node, name) for node, name, e in self.entries() if e.state == "Drifted"
        }
        nodes = self.nodes()
        for each in (each for each in plan["finishing"] if each["when"] in moments):
            waits = nodes[each["node"]].record.wait
            assert each["pod"] in waits.pods, (each, waits)


def try_plans(lab, seed, plans):
    """Fails at the first plan that does not come true. Returns the parts that the plans had."""
    trial = Trial(lab, seed)
    trial.add_nodes()
    # Pools that arrive together race each other, unless the operator starts after them.
    trial.check({name: random_spec(trial.random) for name in POOLS}, [], then=lab.operator)
    selects = {"nodeSelector": {"tier": "x"}, "tolerations": [ANY_DEDICATED]}
    lab.api.create(DAEMON_SETS, daemon_set("daemon", **selects))

    for _ in range(plans - 1):
        for node in trial.reports:  # nothing is evicted on an old report
            trial.report(node)
        trial.add_pods()
        if trial.random.random() < 0.5:
            node = trial.random.choice([n for n, report in trial.reports.items() if report["gpus"]])
            trial.report(node, failing=[] if trial.reports[node].get("failing") else ["gpu.driver"])
        trial.slots_empty()  # a new pod can change what a closed node keeps
        trial.daemons_settle()
        trial.check(*trial.next_change())

    print(trial.seen)
    return trial.seen.keys()
