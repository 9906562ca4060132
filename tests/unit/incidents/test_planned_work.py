"""Holds, planned work and Preview on record, apart from faults, with what each team lost."""

from msgspec.structs import replace

from nodeward_api import names
from nodeward_api.incident import (
    INCIDENTS_PATH,
    EvictedPod,
    EvictionRoute,
    RepairAttempt,
    TimelineEntry,
    incident_to_json,
)
from nodeward_api.units import format_time
from nodeward_cli.cluster.history import totals, totals_by
from nodeward_cli.commands.incidents.groups import print_groups
from nodeward_cli.commands.incidents.listing import Period
from tests.support.builders import gpu_pool
from tests.unit.incidents.samples import DAY, HOUR, MIDNIGHT, at, incident
from tests.unit.incidents.test_commands import csv_rows, lines
from tests.unit.incidents.test_recording import QUICK, incidents, pod_events, restart, status

XID = {"failing": ["gpu.health"], "checks": {"gpu.health": {"harm": "GPUs", "reason": "FatalXid"}}}


def start_job(rig, name, node, *, ago, gpus=4):
    rig.run_pod(name, node, gpus=gpus)
    started = {"startTime": format_time(rig.clock.now() - ago)}
    rig.server.edit(names.PODS_PATH, name, status=started)


def test_hold_is_on_record_with_its_reason_and_a_fault_that_outlasts_it_is_another(rig):
    rig.running("a")
    rig.annotate("a", names.HOLD_REASON_ANNOTATION, "new firmware")
    rig.annotate("a", names.HOLD_ANNOTATION, "true")
    rig.run(60)
    rig.break_node("a")
    assert (status(rig).reason, status(rig).note) == ("Hold", "new firmware")

    rig.annotate("a", names.HOLD_ANNOTATION, None)
    rig.run(10)

    hold, fault = incidents(rig)
    assert (hold.kind, hold.status.ending, fault.kind) == ("Hold", "BecameAFault", "Fault")
    assert hold.status.ended <= fault.spec.started


def test_rma_keeps_its_reason_and_the_serials_through_a_restart(rig):
    operator = rig.running("a")
    rig.report("a", serials="abcd")
    rig.run(2)
    rig.annotate("a", names.RETIRE_ANNOTATION, "RMA 4711")
    rig.run(10)
    restart(rig, operator, lambda: rig.report("a", serials="abce"))
    rig.run(10)
    rig.annotate("a", names.RELEASE_ANNOTATION, "true")

    told = status(rig)
    assert (told.reason, told.note, told.ending) == ("ManualRetirement", "RMA 4711", "Reopened")
    assert (told.serials_before, told.serials_after) == (tuple("abcd"), tuple("abce"))


def test_lost_job_counts_the_gpu_hours_that_it_had_run_and_a_service_none(rig):
    rig.running("a")
    start_job(rig, "train", "a", ago=3 * DAY)
    rig.run_pod("serve", "a", owner="ReplicaSet", gpus=1)
    rig.break_node("a", **XID)
    rig.run(20)

    sums = totals(incidents(rig), 0, rig.clock.now())
    assert (sums.evicted, sums.jobs_lost, round(sums.work_gpu_hours)) == (2, 1, 4 * 72)


def preview(rig, *nodes, **spec):
    for name in nodes:
        rig.add_node(name)
    rig.apply(gpu_pool(mode="Preview", **spec))
    operator = rig.start()
    rig.until(lambda: rig.status().get("nodes") == len(nodes))
    rig.run(2)
    return operator


def test_preview_records_what_it_would_have_evicted_and_changes_nothing(rig):
    preview(rig, *"abcde")
    start_job(rig, "train", "a", ago=DAY)
    start_job(rig, "cpu-job", "a", ago=DAY, gpus=0)
    rig.break_node("a", **XID)
    rig.run(100)
    assert status(rig).evicted == 0
    rig.run(100)
    rig.report("a")
    rig.run(100)

    [only] = incidents(rig)
    assert (only.spec.preview, only.status.reason, only.status.ending) == (
        True,
        "FatalXid",
        "Reopened",
    )
    assert [(pod.name, pod.lost_seconds > DAY) for pod in only.status.pods] == [("train", True)]
    assert "Enforce would close it" in pod_events(rig, "WouldClose")["Node/a"]
    assert (rig.node_patches(), rig.pods(), pod_events(rig)) == ([], {"train", "cpu-job"}, {})


def test_preview_keeps_the_halt_and_notes_a_repair_without_asking_for_it(rig):
    rig.remedies = ["Reboot"]
    preview(rig, *"abcde", repair={"remedies": ["Reboot"]}, burnIn={"template": "stress"})
    rig.break_node("a", checks={"gpu.driver": {"remedy": "Reboot"}})
    rig.run(200)
    assert "Reboot would be requested" in [each.message for each in status(rig).timeline]
    for name in "bc":
        start_job(rig, name, name, ago=DAY)
        rig.break_node(name, **XID)
    rig.run(200)

    assert [each.status.evicted for each in incidents(rig)] == [0, 0, 0]
    assert incidents(rig)[1].status.timeline[-1].reason == "Halted"
    assert rig.node_patches() == []


def test_preview_incident_ends_when_the_pool_is_enforced_or_the_operator_restarts(rig):
    operator = preview(rig, "a", "b", onDrift=QUICK)
    rig.break_node("a")
    rig.run(10)
    restart(rig, operator)
    rig.run(10)
    rig.break_node("b")
    rig.run(10)
    rig.apply(gpu_pool(onDrift=QUICK))
    rig.run(10)
    assert [each.status.ending for each in incidents(rig)] == ["Unwatched"] * 2


def test_previews_give_way_to_real_incidents_at_the_limit(rig):
    for age, is_preview in ((3, False), (2, True), (1, False)):
        made = incident(f"n{age}", rig.clock.now() - age * DAY, 1)
        made = replace(made, spec=replace(made.spec, preview=is_preview))
        rig.server.put(INCIDENTS_PATH, incident_to_json(made))
    rig.start(max_incidents=2)
    rig.run(30)
    assert [each.spec.node for each in incidents(rig)] == ["n3", "n1"]


def lost(namespace, time, gpus, hours):
    return EvictedPod(
        namespace, "p", "u", at(time), EvictionRoute.DRAIN, "", "", gpus, hours * HOUR
    )


def test_each_team_has_the_jobs_that_it_lost_in_the_period(capsys):
    pods = (lost("a", MIDNIGHT - 1, 8, 1), lost("a", MIDNIGHT, 1, 2), lost("b", MIDNIGHT, 8, 72))
    found = [incident("n", MIDNIGHT - HOUR, 2, pods=pods, evicted=3)]
    period = Period(found, MIDNIGHT, MIDNIGHT + DAY, "", "east")

    print_groups(period, "namespace", None)
    assert lines(capsys)[1:3] == ["east b 1 1 576.0", "east a 1 1 2.0"]
    print_groups(period, "namespace", "csv")
    assert [row["workGpuHours"] for row in csv_rows(capsys)] == ["576.0", "2.0"]
    assert totals(found, MIDNIGHT - DAY, MIDNIGHT).work_gpu_hours == 8


def test_planned_work_makes_no_repeat_offender_and_the_costliest_node_is_first():
    reasons = ("ManualRepair", "ManualRetirement", "Hold", "Hold")
    found = [incident("patched", MIDNIGHT, 100, reason=reason) for reason in reasons]
    found += [incident("often", MIDNIGHT, 1)] * 5 + [incident("costly", MIDNIGHT, 50)]

    sums = totals_by(found, "node", MIDNIGHT, MIDNIGHT + 9 * DAY)

    assert list(sums) == ["costly", "often", "patched"]
    assert (sums["patched"].faults, sums["patched"].planned, sums["patched"].holds) == (0, 2, 2)


def test_remedy_that_was_carried_out_in_vain_did_not_help():
    repairs = tuple(RepairAttempt(r, r, at(0), "Succeeded") for r in ("ResetGPU", "Reboot"))
    cured = incident("a", 0, 1, repairs=repairs)
    assert cured.outcomes == ["ResetGPU did not help", "Reboot Succeeded"]
    retired = incident("a", 0, repairs=repairs, timeline=(TimelineEntry(at(9), "Retired"),))
    assert retired.outcomes[-1] == "Reboot did not help"
