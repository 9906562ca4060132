"""The parts of the scheduling model that the random clusters do not reach."""

import pytest

from nodeward_cli.cluster.pod_history import history_from_json
from nodeward_cli.commands.why.answer import Answer
from nodeward_cli.commands.why.view import print_answer
from nodeward_cli.scheduling.amounts import format_amount
from nodeward_cli.scheduling.explanation import Explainer
from nodeward_cli.scheduling.fleet import fleet_of
from nodeward_cli.scheduling.model import SchedulerNode, SchedulerPod
from nodeward_cli.scheduling.offers import nearest
from nodeward_cli.scheduling.parse import pod_from_json
from nodeward_operator.policy.world import Taint
from tests.support.builders import pod

NODES = [SchedulerNode(zone, {"zone": zone}, allocatable={"pods": 9, "cpu": 1000}) for zone in "ab"]


def explain(body, *others, nodes=NODES):
    return Explainer(fleet_of(nodes, map(pod_from_json, others))).explain(pod_from_json(body))


def sized(name, cpu, **more):
    return pod(name, containers=[{"name": "c", "resources": {"requests": {"cpu": cpu}}}], **more)


@pytest.mark.parametrize(
    ("asked", "held", "reason", "counted"),
    [("1", "2", "", 2000), ("3", "2", "Deferred", 3000), ("3", "2", "Infeasible", 2000)],
)
def test_a_resizing_pod_counts_at_its_larger_feasible_size(asked, held, reason, counted):
    status = {
        "containerStatuses": [{"name": "c", "resources": {"requests": {"cpu": held}}}],
        "conditions": [{"type": "PodResizePending", "reason": reason}],
    }

    assert pod_from_json({**sized("a", asked), "status": status}).requests == {"cpu": counted}


def test_a_finished_pod_holds_nothing_and_a_terminating_one_holds_only_its_room():
    selector = {"matchLabels": {"app": "x"}}
    spread = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    more = {
        "labels": {"app": "x"},
        "topologySpreadConstraints": [spread | {"labelSelector": selector}],
    }
    leaving = sized("leaving", "1", nodeName="a", **more)
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    done = {**sized("done", "1", nodeName="b", **more), "status": {"phase": "Succeeded"}}

    obstacles = explain(sized("new", "1", **more), leaving, done).obstacles

    assert {node: list(map(str, found)) for node, found in obstacles.items()} == {
        "a": ["needs 1 cpu (0 of 1 free)"],
        "b": [],
    }


def test_what_the_model_leaves_out_is_named_only_where_the_pod_is_subject_to_it():
    nominee = {**pod("urgent"), "status": {"nominatedNodeName": "a"}}
    volumes = [{"name": "data", "persistentVolumeClaim": {}}, {"name": "tmp", "emptyDir": {}}]
    body = pod(
        "a", volumes=volumes, resourceClaims=[{"name": "gpu"}], schedulerName="kai", priority=9
    )

    said = explain(body, nominee).unmodelled

    assert explain(pod("a", volumes=volumes[1:])).unmodelled == ()
    for line, words in zip(said, ("(data)", "(gpu)", "kai", "of 9", "default/urgent"), strict=True):
        assert words in line


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (pod("a"), {}, "No scheduler has tried it yet"),
        (
            pod("a"),
            {"conditions": [{"type": "PodScheduled", "status": "False", "message": "no"}]},
            "the cause is one that is not modelled",
        ),
        (pod("a"), {"nominatedNodeName": "b"}, "It has preempted pods on b"),
        (pod("a", nodeName="gone"), {}, "There is no node gone"),
        (pod("a", nodeName="a", nodeSelector={"zone": "b"}), {"phase": "Running"}, "would kill"),
        (pod("a", labels={"nodeward.io/pool": "gpu"}), {}, "names the pool gpu, but got no"),
    ],
)
def test_a_pod_that_no_obstacle_explains_gets_a_note(body, status, words):
    body = {**body, "status": status}

    assert words in " ".join(Answer(explain(body), history_from_json(body), {}).notes)


def test_a_long_table_starts_with_the_nodes_that_the_pod_asks_for(capsys):
    nodes = [SchedulerNode(f"n{n:02}", {"n": str(n)}, allocatable={"pods": 1}) for n in range(22)]
    nodes[-1] = SchedulerNode("n21", {"n": "21"}, cordoned=True)
    body = pod("a", nodeSelector={"n": "21"})
    answer = Answer(explain(body, nodes=nodes), history_from_json(body), {})

    print_answer(answer, all_nodes=False)
    cut = capsys.readouterr().out
    print_answer(answer, all_nodes=True)

    assert cut.index("n21") < cut.index("n00") < cut.index("and 2 more nodes; --all shows them")
    assert ("n20" in cut, "n20" in capsys.readouterr().out) == (False, True)


@pytest.mark.parametrize(
    ("word", "known", "near"),
    [
        ("ture", ["true", "false"], "true"),
        ("hdd", ["ssd"], None),
        ("example.com/disk", ["example.com/rack"], None),
        ("example.com/dsik", ["example.com/rack", "example.com/disk"], "example.com/disk"),
        ("zone", ["topology.kubernetes.io/zone"], "topology.kubernetes.io/zone"),
    ],
)
def test_a_near_miss_is_a_slip_and_not_any_other_word(word, known, near):
    assert nearest(word, known) == near


@pytest.mark.parametrize(
    ("name", "amount", "text"),
    [("cpu", 1500, "1500m"), ("memory", 3 << 29, "1.5Gi"), ("nvidia.com/gpu", 2048, "2048")],
)
def test_amounts_are_printed_in_their_units(name, amount, text):
    assert format_amount(name, amount) == text


def test_a_toleration_for_a_limited_time_lets_the_pod_in():
    nodes = [SchedulerNode("a", {}, (Taint("spot", "", "NoExecute"),), allocatable={"pods": 1})]
    toleration = {"key": "spot", "effect": "NoExecute", "tolerationSeconds": 5}

    assert explain(pod("a", tolerations=[toleration]), nodes=nodes).fitting
    assert not explain(pod("a"), nodes=nodes).fitting


@pytest.mark.parametrize(
    ("asked", "offered", "advice"),
    [
        ("nvidia.com/gpus", "nvidia.com/gpu", "did you mean nvidia.com/gpu?"),
        ("nvidia.com/gpu", "nvidia.com/gpu.shared", "did you mean nvidia.com/gpu.shared?"),
        ("nvidia.com/a100", "nvidia.com/gpu", "did you mean nvidia.com/gpu?"),
        ("nvidia.com/gpus", "cpu", "did you mean nvidia.com/gpu? No node offers that either"),
        ("nvidia.com/gpu", "cpu", "is its device plugin running?"),
    ],
)
def test_the_device_plugin_is_blamed_only_for_a_name_that_is_right(asked, offered, advice):
    fleet = fleet_of([SchedulerNode("a", {}, allocatable={offered: 4})], [])
    explanation = Explainer(fleet).explain(SchedulerPod("default", "a", requests={asked: 1}))
    assert explanation.hints == (f"No node offers {asked}; {advice}",)
