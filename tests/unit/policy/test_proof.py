"""Rule 5: proof belongs to the node, check by check."""

import json

import pytest

from nodeward_api.checks import GPU_CHECKS
from nodeward_api.names import ACCEPT_ANNOTATION, ACCEPT_LINKS_ANNOTATION, STATE_ANNOTATION
from nodeward_api.pool import pool_from_json
from tests.support.builders import BOOT, DRIFT, NEW_DRIVER, gpu_pool
from tests.unit.policy.model import Model, busy_fleet, merge

OLD_DRIVER = [{"fact": "gpu.driverVersion", "operator": "Gte", "values": ["500"]}]


@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {"checks": ["gpu", "gpu.compute"]}), ({"require": OLD_DRIVER}, {})],
    ids=["a check that is Unknown is added", "a requirement is removed"],
)
@pytest.mark.parametrize("edit_first", [True, False])
def test_pool_edit_does_not_disarm_eviction(before, after, edit_first):
    model = Model(gpu_pool(**before))
    model.add_node("n")
    steps = [lambda: model.fail("n", check="gpu.health"), lambda: model.apply(gpu_pool(**after))]
    for step in reversed(steps) if edit_first else steps:
        step()
    model.wait(130)
    assert DRIFT in model.taints("n")


def test_skipped_is_not_passed():
    model = Model(gpu_pool())
    model.add_node("n", checks={"gpu.health": {"status": "Skipped"}})
    model.fail("n", check="gpu.health")
    model.wait(7200)
    assert model.state("n") == "Suspect"
    assert "never passed gpu.health" in model.status("n").next_step


def test_accepting_a_pool_covers_only_the_members_of_that_moment():
    model = Model(gpu_pool(nodeSelector={"matchLabels": {"in": "yes"}}, onDrift={"haltAbove": 3}))
    by_hand = {"hardware": "gpu"}
    model.add_node("member", labels=by_hand | {"in": "yes"}, failing=["gpu.driver"])
    model.add_node("moved-in", labels=by_hand, failing=["gpu.driver"])
    model.accept_pool("gpu")
    model.add_node("joined", labels=by_hand | {"in": "yes"}, failing=["gpu.driver"])
    model.wait(600)
    model.label("moved-in", {"in": "yes"})
    model.wait(600)
    assert model.in_state("Drifted") == ["member"]


def written(time, *parts):
    annotation = {"f:metadata": {"f:annotations": {f"f:{ACCEPT_ANNOTATION}": {}}}}
    return {
        "time": f"2030-01-0{time}T00:00:00Z",
        "fieldsV1": annotation | {part: {} for part in parts},
    }


@pytest.mark.parametrize(
    ("writes", "accepted"),
    [([written(3)], True), ([written(3, "f:spec")], False), ([written(1)], False), ([], False)],
    ids=["set on its own", "applied from a backup", "restored with its history", "no history"],
)
def test_acceptance_does_not_survive_a_restore_of_the_pool(writes, accepted):
    metadata = {
        "generation": 3,
        "annotations": {ACCEPT_ANNOTATION: "3"},
        "creationTimestamp": "2030-01-02T00:00:00Z",
        "managedFields": writes,
    }
    body = merge(gpu_pool(require=NEW_DRIVER), {"metadata": metadata})
    assert pool_from_json(body).accepted is accepted


@pytest.mark.parametrize("left", [3, 0])
def test_accepted_count_ends_as_soon_as_a_report_shows_more(left):
    model, _ = busy_fleet(1)
    model.report("n0", gpus=left)
    model.annotate("n0", ACCEPT_ANNOTATION, str(left))
    model.wait(10)
    model.report("n0")
    model.wait(86400)
    model.report("n0", gpus=left)
    assert (model.status("n0").reason, model.closed("n0")) == ("FewerGPUs", True)


@pytest.mark.parametrize(
    ("check", "before", "after", "status"),
    [
        ("rdma.ports", {"facts": {"net.rdmaPorts": 8}}, {"facts": {"net.rdmaPorts": 7}}, "Pass"),
        ("rdma.ports", {"facts": {"net.rdmaPorts": 8}}, {"facts": {"net.rdmaPorts": 0}}, "Skipped"),
        ("rdma.ports", {"facts": {"net.rdmaRate": 400}}, {"facts": {"net.rdmaRate": 200}}, "Pass"),
        ("gpu.links", {"facts": {"gpu.nvlinks": 18}}, {"facts": {"gpu.nvlinks": 17}}, "Pass"),
        ("gpu.links", {"first_gpu": {"pcieWidth": 16}}, {"first_gpu": {"pcieWidth": 8}}, "Pass"),
    ],
)
def test_port_or_link_that_a_reboot_lost_closes_the_node_until_accepted(
    check, before, after, status
):
    model = Model(gpu_pool(checks=[check], onDrift={"recoverAfter": "0s"}))
    model.add_node("n", gpus=1, checks={check: {}}, **before)
    model.reboot("n")
    model.report("n", gpus=1, checks={check: {"status": status}}, **after)
    model.wait(7200)
    assert (model.state("n"), model.status("n").reason) == ("Suspect", "FewerLinks")

    model.annotate("n", ACCEPT_LINKS_ANNOTATION, "true")
    model.wait(1)
    assert model.state("n") == "Ready"
    assert ACCEPT_LINKS_ANNOTATION not in model.bodies["n"]["metadata"]["annotations"]


def upgraded(**host):
    """A Ready node with the record that 0.1.0 wrote for it."""
    model = Model(gpu_pool())
    model.add_node("n", **host)
    record = json.loads(model.bodies["n"]["metadata"]["annotations"][STATE_ANNOTATION])
    entry = record["pools"]["gpu"] | {"spec": "28e24db446", "gpus": 4, "boot": BOOT}
    record = {key: record[key] for key in ("node", "labels", "taints")}
    record |= {"version": 1, "pools": {"gpu": entry}}
    patches = model.patches
    model.annotate("n", STATE_ANNOTATION, json.dumps(record))
    assert model.patches == patches
    return model


@pytest.mark.parametrize("host", [{"failing": ["gpu.health"]}, {"gpus": 3}])
def test_record_from_the_first_release_keeps_its_proof_through_a_rename(host):
    model = upgraded()
    model.report("n", **host)
    model.apply(gpu_pool("renamed", checks=["gpu", "gpu.compute"]))
    model.delete("gpu")
    model.wait(130)
    assert DRIFT in model.taints("n")


def test_amd_node_is_not_evicted_for_a_check_that_the_first_release_skipped():
    amd = {"facts": {"gpu.vendor": "amd"}}
    model = upgraded(checks={name: {"status": "Skipped"} for name in GPU_CHECKS[1:]}, **amd)
    model.report("n", failing=["gpu.health"], **amd)
    model.wait(7200)
    assert (model.state("n"), DRIFT in model.taints("n")) == ("Suspect", False)
