"""Seeded random incidents, in which what `explain` foretold has to be what happens."""

from random import Random

from nodeward_api.names import DO_NOT_EVICT_ANNOTATION, HOLD_ANNOTATION
from tests.cluster.callers import ask
from tests.cluster.random_plans import outwait_the_timers
from tests.support.builders import MOVE, disruption_budget, gpu_pool, pod
from tests.support.lab import BUDGETS, PODS, wait

GOING = ("Evicted", "Drained", "Deleted")
EVERY_FATE = {*GOING, "Blocked", "Finishes", "Stays", "Repaired"}


def random_pool(random, name, node):
    action = random.choice(["Evict", "Evict", "Drain", "Drain", "Drain", "Quarantine"])
    on_drift = {"action": action, "after": "0s", "exclusive": random.random() < 0.3}
    if action == "Drain":
        on_drift["drainPods"] = random.choice(["All", "Dependent"])
    if action != "Quarantine" and random.random() < 0.2:
        on_drift["evictFor"] = [random.choice(["gpu.driver", "gpu.health"])]
    if action != "Quarantine" and random.random() < 0.3:
        on_drift[random.choice(["deadline", "waitForJobs"])] = "0s"
    if random.random() < 0.1:
        on_drift["haltAbove"] = 0
    selector = {"matchLabels": {"kubernetes.io/hostname": node}}
    repair = {"remedies": ["Reboot"], **random.choice([{}, {"waitForPods": "0s"}])}
    more = {"repair": repair} if random.random() < 0.4 else {}
    return gpu_pool(name, nodeSelector=selector, onDrift=on_drift, **more)


def random_fault(random):
    """The fields of a failing report."""
    check = random.choice(["gpu.driver", "gpu.health"])
    harm = random.choice(["Risk", "Starts", "Starts", "GPUs", "Node"])
    result = {"remedy": "Reboot", "harm": harm, "closeOnly": harm == "Risk"}
    remedies = ["Reboot"] if random.random() < 0.8 else []
    return {"failing": [check], "checks": {check: result}, "remedies": remedies}


def add_scene(lab, random, node):
    """A node with one or two pools of its own and a few pods. Returns the pools' names."""
    lab.add_node(node)
    pools = [random_pool(random, f"{node}-{n}", node) for n in range(random.choice([1, 1, 2]))]
    lab.apply(*pools)
    protected = {DO_NOT_EVICT_ANNOTATION: "true"} if random.random() < 0.1 else {}
    guarded = pod(f"{node}-guarded", gpus=1, labels={"app": "guarded"}, annotations=MOVE)
    for body in (
        pod(f"{node}-job", gpus=1, annotations=protected),
        pod(f"{node}-plain", annotations=MOVE),
        pod(f"{node}-tolerant", tolerations=[{"operator": "Exists"}], annotations=MOVE),
        *random.choice([[], [guarded]]),
    ):
        body["spec"]["nodeName"] = node
        lab.api.create(PODS, body)
    return [each["metadata"]["name"] for each in pools]


def foretold(lab, nodes):
    """Each pod's fate, and the nodes whose repair is to begin."""
    fates, repairs = {}, set()
    for node in nodes:
        explanation = ask(lab, "explain", node, "-o", "json").data
        words = "\n  ".join(explanation["next"])
        print(f"{node}\n  {words}")
        if "its repair begins" in words:
            repairs.add(node)
        fates |= {e["pod"]: e["fate"] for e in explanation["pods"] if "default/" in e["pod"]}
    return fates, repairs


def try_incidents(lab, seed, count):
    """Fails unless exactly the foretold pods go. Returns the fates that were foretold."""
    random, nodes = Random(seed), [f"n{number}" for number in range(count)]
    lab.operator()
    pools = [name for node in nodes for name in add_scene(lab, random, node)]
    lab.api.create(BUDGETS, disruption_budget("guarded", keeps=count))
    wait(lambda: not lab.list(PODS, fieldSelector="status.phase=Pending"))
    for name in pools:
        lab.wait_for(name, ready=1)
    faults = {node: random_fault(random) for node in nodes}
    for node in nodes:
        if (dice := random.random()) < 0.1:
            lab.patch_node(node, metadata={"annotations": {HOLD_ANNOTATION: "true"}})
        elif dice < 0.2:
            lab.patch_node(node, spec={"unschedulable": True})
        lab.report(node, **faults[node])
    for name in pools:
        lab.wait_for(name, suspect=1)

    fates, repairs = foretold(lab, nodes)

    def running():
        alive = (each["metadata"] for each in lab.list(PODS))
        return {f"default/{each['name']}" for each in alive if "deletionTimestamp" not in each}

    def repairing():
        return {node for node in nodes if lab.node(node).record.phase == "Repairing"}

    staying = {name for name in running() if fates.get(name) not in GOING}
    assert running() == fates.keys()
    outwait_the_timers(lab, lambda node: lab.report(node, **faults[node]))
    wait(lambda: running() <= staying, "the foretold pods are gone")
    wait(lambda: repairing() >= repairs, "the foretold repairs begin")
    lab.sweep()
    for node in nodes:
        if fates.get(f"default/{node}-guarded") == "Blocked":
            mine = [name for name in pools if name.startswith(f"{node}-")]
            wait(lambda mine=mine: any(lab.condition("EvictionBlocked", name) for name in mine))
    assert (running(), repairing()) == (staying, repairs)
    return set(fates.values()) | ({"Repaired"} if repairs else set())
