"""What the operator reads, writes and keeps while nodes wait, and after they have gone."""

import gc
from collections import Counter

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError, UnreachableError
from nodeward_api.names import NODES_PATH, PODS_PATH, REPORTS_PATH
from nodeward_operator.reconcile import attempt
from tests.support.builders import DRIFT, UNREADY, gpu_pool
from tests.unit.operator.conftest import BUDGETS
from tests.unit.operator.simulated import merged

REBOOT = {"checks": {"gpu.driver": {"remedy": "Reboot"}}}
RISK = {"checks": {"gpu.driver": {"closeOnly": True}}}
REPAIRS = {"repair": {"remedies": ["Reboot"]}}
NODES = ("a", "b", "c")


def job(rig, node, **more):
    rig.run_pod(f"job-{node}", node, gpus=1, **more)


def guarded(rig, node):
    rig.run_pod(f"db-{node}", node, owner="StatefulSet", labels={"app": "db"})
    rig.add_budget("db", allows=0)


def lingering(rig, node):
    rig.add_pod(f"slow-{node}", node)
    leaving = {"deletionTimestamp": "2100-01-01T00:00:00Z"}
    rig.server.edit(PODS_PATH, f"slow-{node}", metadata=leaving)


def protected(rig, node):
    job(rig, node, annotations={names.DO_NOT_EVICT_ANNOTATION: "true"})


def by_hand(rig, node):
    job(rig, node)
    rig.annotate(node, names.REPAIR_ANNOTATION, "Reboot boot-1")


def held(rig, node):
    rig.annotate(node, names.HOLD_ANNOTATION, "true")


def nothing(rig, node):
    pass


@pytest.fixture
def steps(monkeypatch):
    """How often each node has been decided."""
    counts, step = Counter(), attempt.step

    def counting(world, node, *arguments, **more):
        counts[node.name] += 1
        return step(world, node, *arguments, **more)

    monkeypatch.setattr(attempt, "step", counting)
    return counts


@pytest.mark.parametrize(
    ("prepare", "spec", "on_drift", "fault", "waits"),
    [
        (job, {}, {}, {}, {"JobsFinishing"}),
        (job, REPAIRS, {}, REBOOT, {"JobsFinishing"}),
        (guarded, {}, {}, {}, {"EvictionBlocked"}),
        (guarded, REPAIRS, {"action": "Drain"}, REBOOT, {"EvictionBlocked"}),
        (protected, REPAIRS, {}, REBOOT, {"DoNotEvict"}),
        (lingering, REPAIRS, {}, REBOOT, {"PodsLeaving"}),
        (nothing, REPAIRS, {}, REBOOT, {"RemedyRequested", "RepairSlot"}),
        (nothing, {}, {}, {}, {"Fix"}),
        (job, {}, {"haltAbove": 1}, {}, {"Halted"}),
        (job, {}, {"haltAbove": 1}, RISK, {"Fix", "RiskLimit"}),
        (job, {}, {"action": "Quarantine"}, {}, {"Quarantined"}),
        (held, {}, {}, {}, {"Held"}),
        (by_hand, {}, {}, {"failing": []}, {"JobsFinishing", "RepairSlot"}),
    ],
)
def test_nodes_that_wait_are_seldom_decided_and_never_written(
    rig, steps, prepare, spec, on_drift, fault, waits
):
    rig.remedies = ["Reboot"]
    rig.running(*NODES)
    rig.apply(gpu_pool(onDrift={"after": "0s", "haltAbove": "100%"} | on_drift, **spec))
    for node in NODES:
        prepare(rig, node)
        rig.break_node(node, **fault)
    rig.run(100)
    for node in NODES:
        rig.report(node, **{"failing": ["gpu.driver"]} | fault)
    rig.run(1)
    began = rig.now
    steps.clear()

    rig.run(100)

    assert {rig.wait(node) for node in NODES} == waits
    recent = [each for each in rig.server.requests if each.at > began and "leases" not in each.path]
    assert {each.method for each in recent} <= {"GET", "WATCH"}
    looks = {node: 50 if rig.wait(node) == "RemedyRequested" else 20 for node in NODES}
    assert all(steps[node] <= 2 * looks[node] for node in NODES), steps


@pytest.mark.parametrize(
    "undo", [{"spec": {"taints": None}}, {"metadata": {"annotations": None}}], ids=str
)
def test_webhook_that_undoes_part_of_each_patch_causes_no_flood(rig, undo):
    rig.running("a", after="1h")
    rig.server.admit = lambda kind, body: merged(body, undo) if kind == NODES_PATH else body
    rig.break_node("a")
    rig.run(120)
    assert len(rig.node_patches()) < 60  # a few, and then a back-off of 10 s

    rig.server.admit = lambda kind, body: body
    rig.until(lambda: UNREADY in rig.taints("a") and rig.wait("a"), within=600)


def test_pods_budgets_and_volumes_are_read_only_for_a_failing_node_and_from_the_cache(rig):
    for node in ("sick", "well"):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": f"data-{node}"}}]
        rig.run_pod(f"db-{node}", node, owner="StatefulSet", volumes=volumes)
        job(rig, node)
    rig.running("sick", "well")
    rig.run(60)
    assert not [r for r in rig.server.requests if r.path in (PODS_PATH, BUDGETS)]

    rig.break_node("sick")
    rig.until(lambda: "db-sick" not in rig.pods())
    rig.server.remove(PODS_PATH, "job-sick")
    rig.until(lambda: DRIFT in rig.taints("sick"))

    lists = [each.query for each in rig.server.requests if each.path == PODS_PATH]
    assert {(q["fieldSelector"], q["resourceVersion"]) for q in lists} == {
        ("spec.nodeName=sick", "0")
    }
    assert {r.name for r in rig.server.requests if "persistentvolume" in r.path} == {"data-sick"}
    assert rig.server.sent("GET", BUDGETS)


def mentions(root, name):
    """The kinds of the operator's objects that hold this name, however indirectly."""
    seen, found, pending = set(), set(), [(root, "")]
    while pending:
        thing, owner = pending.pop()
        kind = type(thing)
        if kind is str and thing == name:
            found.add(owner)
        ours = kind.__module__.startswith("nodeward_operator")
        if id(thing) not in seen and (ours or isinstance(thing, dict | set | list | tuple)):
            seen.add(id(thing))
            inner = [*gc.get_referents(thing), *(thing if isinstance(thing, dict) else ())]
            pending += ((each, kind.__name__ if ours else owner) for each in inner)
    return found


@pytest.mark.parametrize(
    ("error", "refused"),
    [
        (ApiError(429, 'admission webhook "vm.example.com" denied the request'), "/eviction"),
        (UnreachableError("no answer in time"), "nodes/gone"),
        (None, "nothing"),
    ],
)
def test_nothing_is_kept_of_a_deleted_node(rig, error, refused):
    rig.remedies = ["Reboot"]
    operator = rig.running("gone")
    rig.apply(gpu_pool(onDrift={"after": "0s", "action": "Drain"}, **REPAIRS))
    rig.add_pod("vm", "gone")
    job(rig, "gone")
    rig.refuse(error, lambda request: request.path.endswith(refused))
    rig.break_node("gone", **REBOOT)
    rig.run(30)
    assert "Ledger" in mentions(operator, "gone")

    rig.report("gone")
    rig.server.remove(NODES_PATH, "gone")
    rig.server.remove(REPORTS_PATH, "gone")
    rig.run(10)

    assert not mentions(operator, "gone")
