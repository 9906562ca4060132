"""Rules 2, 3 and 8: only what is ours, and only where it is wanted."""

import pytest

from nodeward_api.names import STATE_ANNOTATION
from nodeward_operator.policy import summarise
from tests.support.builders import DRIFT, STARTUP, UNREADY, gpu_pool, pool
from tests.unit.policy.model import DEDICATED, Model, busy_fleet

SSD = [{"fact": "disk.type", "operator": "In", "values": ["ssd"]}]


def test_pool_that_uses_no_fact_needs_no_report():
    model = Model(pool("team", labels={"team": "a"}))
    model.add_node("n", silent=True)
    assert model.labels("n") == {"team": "a"}


def test_another_value_wins_unless_the_pool_overwrites():
    model = Model(gpu_pool())
    model.add_node("n", labels={"hardware": "old"})
    assert model.labels("n") == {"hardware": "old"}
    assert "overwrite" in model.status("n").conflict

    model.apply(gpu_pool(overwrite=True))
    assert model.labels("n") == {"hardware": "gpu"}

    model.delete("gpu")
    assert model.labels("n") == {"hardware": "old"}


def test_higher_priority_wins_and_the_loser_reports_conflict():
    model = Model(pool("a", labels={"tier": "a"}), pool("b", labels={"tier": "b"}, priority=1))
    model.add_node("n")
    assert model.labels("n") == {"tier": "b"}
    assert "pool b sets tier" in model.status("n", "a").conflict

    model.delete("b")
    assert model.labels("n") == {"tier": "a"}


def test_new_pool_of_equal_priority_moves_no_label():
    model = Model(pool("z", labels={"tier": "z"}))
    model.add_node("n")
    model.apply(pool("a", labels={"tier": "a"}))
    assert model.labels("n") == {"tier": "z"}


def test_mark_stays_while_any_pool_wants_it():
    model = Model(gpu_pool("a"), gpu_pool("b"))
    model.add_node("n")
    model.delete("a")
    assert (model.labels("n"), model.taints("n")) == ({"hardware": "gpu"}, {DEDICATED})
    model.delete("b")
    assert (model.labels("n"), model.taints("n")) == ({}, set())


def test_edited_mark_is_put_back_three_times_in_ten_minutes():
    model = Model(gpu_pool())
    model.add_node("n")
    for _ in range(3):
        model.label("n", {"hardware": "rival"})
        assert model.labels("n") == {"hardware": "gpu"}

    model.label("n", {"hardware": "rival"})
    assert model.labels("n") == {"hardware": "rival"}
    assert "keeps changing hardware" in model.status("n").conflict

    model.wait(600)
    assert model.labels("n") == {"hardware": "gpu"}


def test_selectors_ignore_the_labels_that_nodeward_added():
    selector = {"matchLabels": {"hardware": "gpu"}}
    model = Model(gpu_pool(), pool("chained", nodeSelector=selector, labels={"chained": "yes"}))
    model.add_node("ours")
    model.add_node("by-hand", labels={"hardware": "gpu"})
    assert model.in_state("Ready", "chained") == ["by-hand"]


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 3}', '{"version": 1, "pools": 7}'])
def test_unreadable_record_permits_no_removal_and_no_eviction(text):
    model = Model(gpu_pool())
    model.add_node("n")
    model.annotate("n", STATE_ANNOTATION, text)

    model.fail("n")
    model.wait(600)
    assert model.status("n").reason == "RecordUnreadable"
    model.delete("gpu")

    assert (model.labels("n"), model.taints("n")) == ({"hardware": "gpu"}, {DEDICATED, UNREADY})
    assert model.bodies["n"]["metadata"]["annotations"][STATE_ANNOTATION] == text


@pytest.mark.parametrize(
    "lose",
    [
        lambda model: model.delete("gpu", proven=False),
        lambda model: model.apply(gpu_pool(fromTheFuture=1)),
        lambda model: model.apply(gpu_pool(mode="Preview", labels={"other": "label"})),
    ],
    ids=["absent", "unreadable", "preview"],
)
def test_pool_that_is_not_in_force_keeps_its_marks_and_stops_evicting(lose):
    model = Model(gpu_pool(onDrift={"haltAbove": "100%"}))
    model.add_nodes(2)
    model.fail("n1")
    model.wait(130)
    assert DRIFT in model.taints("n1")

    lose(model)

    assert (model.labels("n0"), model.taints("n0")) == ({"hardware": "gpu"}, {DEDICATED})
    assert (model.labels("n1"), model.taints("n1")) == ({}, {DEDICATED, UNREADY})


def test_preview_writes_nothing_and_says_what_would_change():
    model = Model(gpu_pool(mode="Preview"))
    model.add_node("n")
    assert model.patches == 0
    assert model.status("n").change == f"+label hardware=gpu, +taint {DEDICATED}"


def test_retain_leaves_labels_and_dedicated_taints_but_none_of_nodewards():
    model = Model(gpu_pool(onDelete="Retain", onDrift={"haltAbove": "100%"}))
    model.add_nodes(2)
    model.fail("n1")
    model.wait(130)

    model.delete("gpu")

    assert (model.labels("n0"), model.taints("n0")) == ({"hardware": "gpu"}, {DEDICATED})
    assert (model.labels("n1"), model.taints("n1")) == ({}, {DEDICATED})
    assert model.bodies["n0"]["metadata"]["annotations"] == {}


@pytest.mark.parametrize("role", ["control-plane", "master"])
def test_control_plane_is_left_alone_unless_included(role):
    model = Model(gpu_pool())
    model.add_node("n", labels={f"node-role.kubernetes.io/{role}": ""})
    assert model.patches == 0
    model.apply(gpu_pool(includeControlPlane=True))
    assert model.state("n") == "Ready"


def test_startup_taint_waits_for_every_pool_that_lists_it():
    keys = [STARTUP["key"]]
    model = Model(gpu_pool(startupTaints=keys), pool("ssd", match=SSD, startupTaints=keys))
    model.add_node("n", taints=[STARTUP], facts={"disk.type": None})
    assert model.state("n") == "Ready"
    assert len(model.taints("n")) == 2

    model.report("n", facts={"disk.type": "hdd"})
    assert model.taints("n") == {DEDICATED}


def test_refused_member_gets_member_labels_and_taints_but_no_labels():
    model = Model(gpu_pool(memberLabels={"needs-driver": "true"}))
    model.add_node("n", failing=["gpu.driver"])
    assert (model.labels("n"), model.taints("n")) == ({"needs-driver": "true"}, {DEDICATED})


def test_node_that_joins_again_under_its_name_inherits_nothing():
    model = Model(gpu_pool())
    model.add_node("n")
    copied = model.bodies["n"]["metadata"]["annotations"][STATE_ANNOTATION]

    model.add_node("n", silent=True)
    model.annotate("n", STATE_ANNOTATION, copied)

    assert (model.state("n"), model.status("n").reason) == ("Pending", "NoReport")
    assert model.labels("n") == {}
    model.report("n", gpus=2)
    assert model.state("n") == "Ready"


@pytest.mark.parametrize("then", ["passes", "paused"])
def test_unreadable_record_keeps_no_no_execute_taint_and_no_slot(then):
    model, _ = busy_fleet(1)
    model.fail("n0")
    model.wait(130)
    model.annotate("n0", STATE_ANNOTATION, "{")
    model.report("n0") if then == "passes" else model.set_limits(paused="true")
    assert (model.taints("n0"), model.ledger.totals["gpu"].slots) == ({DEDICATED, UNREADY}, 0)


def test_adopted_taint_that_outlives_its_pool_is_named_with_the_way_out():
    def team(name):
        taint = {"key": f"team-{name}", "effect": "NoSchedule"}
        return pool(name, nodeSelector={"matchLabels": {"team": name}}, taints=[taint])

    model = Model(team("a"), team("b"))
    model.add_node("n", labels={"team": "a"}, taints=team("a")["spec"]["taints"])
    model.label("n", {"team": "b"})

    status = model.status("n", "b")
    assert (status.state, status.reason, status.available) == (
        "Ready",
        "LeftoverTaint",
        False,
    )
    assert "kubectl taint node n team-a:NoSchedule-" in status.message
    assert summarise(model.world.pools["b"], {"n": status}, None).headline == "Degraded"


def test_key_that_the_api_server_guards_is_left_and_the_rest_is_applied():
    model = Model(gpu_pool(startupTaints=[STARTUP["key"]]))
    model.locked.add("example.com/unverified:NoSchedule")
    model.add_node("n", taints=[STARTUP])
    assert (model.labels("n"), model.patches) == ({"hardware": "gpu"}, 1)
    assert "refuses to remove example.com/unverified" in model.status("n").conflict
    assert not model.status("n").available
