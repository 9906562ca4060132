"""Patches and evictions that fail, and the last check before an eviction."""

from collections import Counter
from itertools import pairwise

import pytest

from nodeward_api import names
from nodeward_api.api_errors import ApiError, UnreachableError
from nodeward_api.names import NODES_PATH, PODS_PATH, POOLS_PATH, REPORTS_PATH
from tests.support.builders import DRIFT, STARTUP, UNREADY, gpu_pool, pool
from tests.unit.operator.simulated import POD

DEAD_WEBHOOK = ApiError(500, 'Internal error occurred: failed calling webhook "guard.example.com"')
BUSY = ApiError(429, "too many requests", retry_after=20)
BUDGET = ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.")
MIGRATING = ApiError(429, 'admission webhook "vm.example.com" denied the request: migrating')
FORBIDDEN = ApiError(403, "a policy guards this")


def patches(request, prefix=""):
    return request.method == "PATCH" and request.path.startswith(f"{NODES_PATH}/{prefix}")


def adds_no_execute(request):
    return patches(request) and "NoExecute" in str(request.body.get("spec"))


def guarded_nodes(rig, count):
    for number in range(count):
        rig.add_node(f"guarded-{number}", labels={"guarded": "true"}, gpus=0)
    return pool("team", nodeSelector={"matchLabels": {"guarded": "true"}}, labels={"team": "a"})


def test_dead_webhook_backs_off_for_each_node_and_everything_says_so(rig):
    team = guarded_nodes(rig, 30)
    operator = rig.running("a")
    rig.refuse(DEAD_WEBHOOK, lambda request: patches(request, "guarded"))
    began = rig.now
    rig.apply(team)
    rig.run(5)
    rig.set_limits(maxConcurrent="5")  # a sweep is no reason to try again
    rig.run(14)

    assert set(Counter(each.name for each in rig.node_patches(began)).values()) == {2}
    assert (rig.status("team")["ready"], rig.status("team")["headline"]) == (0, "Degraded")
    assert rig.problem("guarded-0", "team")["reason"] == "PatchFailed"
    assert "guard.example.com" in rig.problem("guarded-0", "team")["message"]
    assert "and 29 more" in operator.health.trouble
    assert "guard.example.com" in rig.lease()["metadata"]["annotations"][names.TROUBLE_ANNOTATION]
    assert not operator.health.read_problem
    assert not rig.status()["problems"]

    rig.allow()
    rig.until(lambda: rig.status("team")["ready"] == 30 and not operator.health.trouble)


def test_patches_that_time_out_hold_up_no_other_pool(rig):
    team = guarded_nodes(rig, 20)
    rig.running("a")
    rig.refuse(DEAD_WEBHOOK, lambda request: patches(request, "guarded"))
    rig.server.delay = lambda request: 10 if patches(request, "guarded") else 0.002
    rig.apply(team)
    rig.run(45)

    rig.break_node("a")

    rig.until(lambda: UNREADY in rig.taints("a"), within=0.2)
    rig.until(lambda: DRIFT in rig.taints("a") and rig.status()["drifted"] == 1, within=5)


@pytest.mark.parametrize("they_fail", [False, True], ids=["healthy", "failing"])
def test_more_first_patches_hang_than_there_are_workers_and_a_node_is_still_closed(rig, they_fail):
    guarded = [f"guarded-{number}" for number in range(100)]
    rig.running("a", *guarded, after="1h")
    rig.refuse(DEAD_WEBHOOK, lambda request: patches(request, "guarded"))
    rig.server.delay = lambda request: 10 if patches(request, "guarded") else 0.002
    rig.apply(pool("team", labels={"team": "a"}))
    for name in guarded if they_fail else ():
        rig.break_node(name)
    rig.run(0.5)

    rig.break_node("a")

    rig.until(lambda: UNREADY in rig.taints("a"), within=3)
    rig.allow()
    rig.server.delay = lambda request: 0.002
    rig.until(lambda: rig.status("team").get("ready") == 101 and not rig.status("team")["problems"])
    assert sum(rig.node(name).closed for name in guarded) == (100 if they_fail else 0)


def test_slow_patches_are_left_to_finish_while_no_fault_waits(rig):
    team = guarded_nodes(rig, 20)
    rig.running("a")
    rig.server.delay = lambda request: 5 if patches(request) else 0.002
    began = rig.now
    rig.apply(team)
    rig.until(lambda: rig.status("team").get("ready") == 20)
    assert len(rig.node_patches(began)) == 20


def test_new_fault_on_a_node_does_not_wait_for_its_back_off(rig):
    rig.running("a", after="1h")
    rig.refuse(DEAD_WEBHOOK, patches)
    rig.apply(pool("team", labels={"team": "a"}))
    rig.run(1)
    rig.allow()
    rig.break_node("a")
    rig.until(lambda: UNREADY in rig.taints("a"), within=0.2)


def test_patch_that_got_no_answer_keeps_its_slot(rig):
    rig.running("a", "b", maxConcurrent=1)
    rig.add_pod("job", "a")
    silent = UnreachableError("no answer in time")
    rig.refuse(silent, lambda r: adds_no_execute(r) and r.name == "a")
    rig.break_node("a")
    rig.until(lambda: rig.problem("a")["reason"] == "PatchFailed")
    rig.break_node("b")
    rig.run(60)
    assert "slot" in rig.problem("b")["message"]
    assert DRIFT not in rig.taints("b")


@pytest.mark.parametrize("refused", [adds_no_execute, patches], ids=["the taint", "every patch"])
def test_node_whose_no_execute_is_forbidden_keeps_no_slot(rig, refused):
    rig.running("a", "b", maxConcurrent=1)
    for node in "ab":
        rig.add_pod(f"job-{node}", node)
    rig.break_node("a")
    rig.until(lambda: UNREADY in rig.taints("a"))
    rig.refuse(FORBIDDEN, lambda request: refused(request) and request.name == "a")
    began = rig.now
    rig.until(lambda: any(refused(each) for each in rig.node_patches(began)))

    rig.break_node("b")

    rig.until(lambda: DRIFT in rig.taints("b"), within=5)
    assert rig.status()["headline"] == ("Degraded" if refused is patches else "Conflict")


def test_node_whose_no_execute_is_forbidden_is_drained_instead(rig):
    rig.running("a")
    rig.add_pod("job", "a")
    rig.refuse(FORBIDDEN, adds_no_execute)
    rig.break_node("a")
    rig.until(lambda: not rig.pods())
    assert DRIFT in rig.until(lambda: rig.condition("Conflict"))["message"]


def test_rest_of_a_patch_is_written_in_one_when_a_taint_is_locked(rig):
    def lifts_the_taint(request):
        spec = request.body.get("spec", {}) if patches(request) else {}
        return "taints" in spec and STARTUP["key"] not in str(spec)

    rig.add_node("a", taints=[STARTUP])
    rig.refuse(FORBIDDEN, lifts_the_taint)
    rig.apply(gpu_pool(startupTaints=[STARTUP["key"]], onDrift={"after": "0s"}))
    rig.start()

    assert STARTUP["key"] in rig.until(lambda: rig.condition("Conflict"))["message"]
    assert rig.node("a").labels == {"hardware": "gpu"}
    assert len(rig.node_patches()) == 2
    rig.break_node("a")
    rig.until(lambda: DRIFT in rig.taints("a"))
    rig.report("a")
    rig.run(900)
    assert len([each for each in rig.node_patches() if lifts_the_taint(each)]) < 8

    rig.allow()
    rig.until(lambda: rig.taints("a") == {"dedicated=gpu:NoSchedule"}, within=600)
    rig.until(lambda: not rig.condition("Conflict"))


def test_failing_node_is_closed_although_its_record_does_not_fit(rig):
    rig.running("a")
    too_long = ApiError(422, "metadata.annotations: Too long: may not be more than 262144 bytes")
    rig.refuse(too_long, lambda r: patches(r) and r.body["metadata"]["annotations"])

    rig.break_node("a")

    rig.until(lambda: UNREADY in rig.taints("a"), within=0.2)
    rig.until(lambda: "Too long" in rig.problem("a")["message"])
    assert (rig.status()["headline"], rig.status()["available"]) == ("Degraded", 0)
    rig.report("a")
    rig.until(lambda: UNREADY not in rig.taints("a") and rig.status()["headline"] == "Ready")


def test_pod_that_a_budget_keeps_is_deleted_once_the_deadline_has_passed(rig):
    rig.running("a", action="Drain", deadline="5m")
    rig.add_pod("job", "a")
    rig.refuse(BUDGET, lambda request: request.path.endswith("/eviction"))
    rig.break_node("a")
    rig.run(295)
    assert rig.pods() == {"job"}
    rig.until(lambda: not rig.pods(), within=25)
    [deletion] = rig.server.sent("DELETE", POD)
    [condition] = rig.server.sent("PATCH", POD)
    assert deletion.body == {"preconditions": {"uid": "uid-job"}}
    assert (condition.body["metadata"], condition.at < deletion.at) == ({"uid": "uid-job"}, True)


def test_failing_node_that_reopens_with_its_last_pool_gets_a_warning(rig):
    rig.running("a", after="1h")
    rig.break_node("a")
    rig.until(lambda: UNREADY in rig.taints("a"))
    rig.server.remove(POOLS_PATH, "gpu")
    rig.until(lambda: not rig.taints("a"))
    rig.run(1)
    event = rig.server.sent("POST", names.EVENTS_PATH)[-1].body
    assert (event["type"], event["reason"]) == ("Warning", "Reopened")
    assert "gpu.driver" in event["message"]


def pause(rig):
    rig.set_limits(paused="true")


def hold(rig):
    rig.annotate("a", names.HOLD_ANNOTATION, "true")


def recover(rig):
    rig.report("a")


@pytest.mark.parametrize("stalled", [False, True], ids=["watched", "unseen by the watches"])
@pytest.mark.parametrize("meanwhile", [pause, hold, recover])
@pytest.mark.parametrize("action", ["Evict", "Drain"])
def test_nothing_is_evicted_after_a_wait_in_which_that_became_wrong(
    rig, action, meanwhile, stalled
):
    def evicts(request):
        return adds_no_execute(request) or request.path.endswith("/eviction")

    rig.running("a", action=action)
    rig.add_pod("job", "a")
    rig.refuse(BUSY, evicts)
    rig.break_node("a")
    rig.until(lambda: any(map(evicts, rig.server.requests)))
    rig.run(1)
    rig.allow()
    began = rig.now
    if stalled:
        rig.server.stalled = {NODES_PATH, REPORTS_PATH, names.CONFIG_MAPS_PATH}
        rig.server.delay = lambda request: 3600 if request.method == "WATCH" else 0.002

    meanwhile(rig)

    rig.run(60)
    assert not [each for each in rig.server.requests if each.at > began and evicts(each)]


def test_pause_during_a_slow_drain_stops_it_before_the_next_pod(rig):
    rig.running("a", action="Drain")
    for number in range(5):
        rig.add_pod(f"job-{number}", "a")
    rig.server.delay = lambda request: 3 if request.path.endswith("/eviction") else 0.002
    rig.break_node("a")
    rig.until(lambda: rig.server.sent("POST", POD))
    rig.server.stalled = {names.CONFIG_MAPS_PATH}
    pause(rig)
    rig.run(30)
    assert len(rig.pods()) == 4


@pytest.mark.parametrize("refusal", [MIGRATING, DEAD_WEBHOOK, BUDGET])
def test_refused_eviction_is_that_pods_obstacle_and_slows_nothing_else(rig, refusal):
    rig.running("a", "b", action="Drain")
    for name in ("first", "second", "third"):
        rig.add_pod(name, "a")
    rig.refuse(refusal, lambda request: request.name == "first")
    rig.break_node("a")
    rig.until(lambda: rig.server.sent("POST", POD))

    rig.break_node("b")

    rig.until(lambda: rig.pods() == {"first"} and UNREADY in rig.taints("b"), within=0.2)
    message = rig.until(lambda: rig.condition("EvictionBlocked"))["message"]
    assert f"pod default/first cannot be evicted: {refusal}" in message
    rig.allow()
    rig.until(lambda: not rig.pods() and not rig.condition("EvictionBlocked"))


def test_blocked_evictions_back_off_for_each_pod(rig):
    rig.running("a", action="Drain")
    for number in range(5):
        rig.add_pod(f"job-{number}", "a")
    rig.refuse(BUDGET, lambda request: request.path.endswith("/eviction"))
    rig.break_node("a")
    rig.run(120)
    calls = Counter(each.name for each in rig.server.sent("POST", POD))
    assert len(calls) == 5
    assert set(calls.values()) <= {5, 6}

    rig.add_pod("late", "a")
    rig.until(lambda: rig.server.sent("POST", f"{POD}late"), within=11)


def test_webhook_that_allows_every_dry_run_still_causes_a_back_off(rig):
    rig.running("a", action="Drain")
    rig.add_pod("vm", "a")
    rig.refuse(MIGRATING, lambda r: r.path.endswith("/eviction") and "dryRun" not in r.query)
    rig.break_node("a")
    rig.run(600)
    assert 10 < len([each for each in rig.server.sent("POST", POD) if not each.query]) < 20


def test_refusal_is_remembered_while_other_nodes_are_being_counted(rig):
    rig.running("a", *(f"n{number}" for number in range(20)), action="Drain")
    rig.add_pod("vm", "a")
    rig.refuse(MIGRATING, lambda request: request.path.endswith("/eviction"))
    rig.break_node("a")
    rig.run(10)
    rig.server.delay = lambda request: 1 if patches(request, "n") else 0.002
    rig.apply(pool("team", labels={"team": "a"}))
    rig.run(60)
    assert len([each for each in rig.server.sent("POST", POD) if not each.query]) == 1


def test_pod_that_a_lagging_list_still_shows_is_not_evicted_again(rig):
    rig.running("a", action="Drain")
    rig.run_pod("web", "a", owner="ReplicaSet", labels={"app": "web"})
    rig.add_budget("web", allows=1)
    rig.server.remove = lambda kind, name: rig.add_budget("web", allows=0)
    rig.break_node("a")
    rig.run(20)
    assert (len(rig.server.sent("POST", POD)), rig.wait("a")) == (1, "PodsLeaving")


def test_pool_edit_reaches_a_failing_node_in_one_patch(rig):
    def revision(value):
        taint = {"key": "revision", "value": value, "effect": "PreferNoSchedule"}
        return pool("team", labels={"revision": value}, taints=[taint])

    rig.apply(revision("1"))
    rig.running("a", after="1h")
    rig.break_node("a")
    rig.run(5)
    began = rig.now
    rig.apply(revision("2"))
    rig.run(5)
    assert rig.node("a").labels["revision"] == "2"
    assert len(rig.node_patches(began)) == 1


def test_pods_that_cannot_be_listed_show_in_status(rig):
    operator = rig.running("a")
    rig.refuse(ApiError(403, "pods is forbidden"), lambda r: r.path == PODS_PATH)
    rig.break_node("a")
    rig.until(lambda: "pods is forbidden" in operator.health.trouble)
    assert "pods is forbidden" in rig.problem("a")["message"]


def test_node_that_holds_a_slot_goes_on_soon_after_a_long_run_of_errors(rig):
    rig.running("a")
    rig.add_pod("web", "a")
    rig.break_node("a")
    rig.until(lambda: rig.node("a").record.has_slot)
    rig.refuse(ApiError(500, "etcd is slow"), lambda r: r.path == PODS_PATH)
    rig.run(300)
    tries = [each.at for each in rig.server.sent("GET", PODS_PATH, rig.now - 120)]
    assert max(later - earlier for earlier, later in pairwise(tries)) < 15


def test_budgets_and_volumes_that_may_not_be_read_protect_their_pods(rig, caplog):
    rig.running("a")
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    rig.run_pod("db", "a", owner="StatefulSet", volumes=volumes)
    rig.run_pod("web", "a", owner="ReplicaSet")
    rig.refuse(FORBIDDEN, lambda r: "disruptionbudgets" in r.path or "persistentvolume" in r.path)
    rig.break_node("a")
    rig.run(60)
    assert (rig.pods(), rig.wait("a"), DRIFT in rig.taints("a")) == ({"db"}, "JobsFinishing", False)
    assert caplog.text.count(str(FORBIDDEN)) == 2

    rig.allow()
    rig.until(lambda: DRIFT in rig.taints("a"))


def test_status_that_cannot_be_written_backs_off_and_is_trouble(rig):
    operator = rig.running("a", after="1h")
    forbidden, began = ApiError(403, "nodepools/status is forbidden"), rig.now
    rig.refuse(forbidden, lambda request: request.path.endswith("/status"))
    rig.break_node("a")
    rig.run(60)
    assert "status of pool gpu" in operator.health.trouble
    assert len(rig.server.sent("PATCH", POOLS_PATH, began)) < 10

    rig.allow()
    rig.until(lambda: rig.status()["suspect"] == 1 and not operator.health.trouble)


def test_gauges_show_gpus_flapping_and_the_age_of_a_hold(rig):
    operator = rig.running("a", "b", after="1h")
    for _ in range(2):
        rig.report("b")
        rig.run(5)
        rig.break_node("b")
        rig.run(5)
    fields = {"f:metadata": {"f:annotations": {f"f:{names.HOLD_ANNOTATION}": {}}}}
    hold_set = [{"time": "2027-01-01T00:00:00Z", "fieldsV1": fields}]
    metadata = {"annotations": {names.HOLD_ANNOTATION: "RMA"}, "managedFields": hold_set}
    rig.server.edit(NODES_PATH, "a", metadata=metadata)
    rig.run(5)

    seen = {
        (sample.name.removeprefix("nodeward_"), *sample.labels.values()): sample.value
        for family in operator.gauges.collect()
        for sample in family.samples
    }

    assert seen.items() >= {
        (("gpus", "gpu", "Drifted"), 0),
        (("pool_held_nodes", "gpu"), 1),
        (("pool_available_nodes", "gpu"), 0),
        (("node_flaps", "gpu", "b"), 2),
        (("node_held_since_seconds", "a", "", ""), 1_798_761_600),
    }
    assert ("node_waiting_since_seconds", "b", "Closed", "Timer", "DriftTimer", "", "") in seen
    assert seen["gpus", "gpu", "Ready"] + seen["gpus", "gpu", "Suspect"] == 8


def test_control_characters_in_a_report_reach_no_event_or_metric(rig):
    operator = rig.running("a", after="1h")
    check = {"name": "gpu.driver", "status": "Fail", "reason": "R\x1b[2J", "message": "m\x07\n"}
    rig.server.edit(REPORTS_PATH, "a", status={"checks": [check]})

    [event] = rig.until(lambda: rig.server.sent("POST", names.EVENTS_PATH))

    assert r"m\x07\n" in event.body["message"]
    labels = {
        value
        for family in operator.gauges.collect()
        for sample in family.samples
        for value in sample.labels.values()
    }
    assert r"R\x1b[2J" in labels
    assert all(text.isprintable() for text in (*labels, event.body["message"]))
