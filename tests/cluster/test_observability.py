"""What the operator tells: metrics, log lines, Events and the Node condition."""

import json

from prometheus_client.parser import text_string_to_metric_families

from nodeward_api.names import EVENTS_PATH, NODE_CONDITION, NODES_PATH, POOLS_PATH
from tests.support.builders import gpu_pool
from tests.support.lab import wait

CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"


def metrics(fetch):
    return {
        " ".join([sample.name.removeprefix("nodeward_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(fetch("/metrics")[1])
        for sample in family.samples
    }


def test_metrics_and_log_follow_the_decisions(lab):
    operator, fetch = lab.serving_operator()
    lab.add_node("good")
    lab.add_node("bad")
    lab.add_silent_node("silent")
    lab.apply(gpu_pool(onDrift={"after": "0s"}))
    lab.wait_for(ready=2)
    lab.keep_reporting("bad", failing=["gpu.driver"])
    lab.wait_for(drifted=1)

    seen = metrics(fetch)

    assert seen.items() >= {
        ("leader", 1),
        ("pool_nodes gpu Ready", 1),
        ("pool_nodes gpu Drifted", 1),
        ("pool_nodes gpu Refused", 0),
        ("pool_condition gpu Ready", 1),
        ("pool_condition gpu EvictionHalted", 0),
        ("node_problem silent gpu NoReport Pending", 1),
        ("checks gpu.driver Broken Fail", 1),
        ("reports fresh", 2),
        ("reports absent", 1),
        ("node_evictions_total Evict gpu", 1),
        ("faults_total gpu.driver Broken", 1),
        ("gpus gpu Drifted", 4),
        ("node_patch_errors_total", 0),
    }
    assert 0 < seen["oldest_report_age_seconds"] < 900
    assert seen["node_patch_duration_seconds_count"] >= 4
    lines = [line for line in map(json.loads, operator.log.open()) if line.get("node") == "bad"]
    lines = [line for line in lines if "pools" in line]  # the others only tell of a new wait
    assert [line["pools"]["gpu"]["to"] for line in lines] == ["Ready", "Suspect", "Drifted"]
    assert lines[2]["change"] == "+taint nodeward.io/drift:NoExecute, -label hardware=gpu"


def test_repeated_event_only_raises_a_count_also_after_a_restart(lab):
    def counts():
        found = lab.list(EVENTS_PATH, fieldSelector="involvedObject.name=a,reason=Suspect")
        return [event["count"] for event in found]

    lab.add_node("a")
    lab.apply(gpu_pool(onDrift={"recoverAfter": "0s"}))
    for count in (1, 2):
        operator = lab.operator()
        lab.report("a")
        lab.wait_for_state("a", "Ready")
        lab.report("a", failing=["gpu.driver"])
        wait(lambda count=count: counts() == [count])
        lab.stop_cleanly(operator)


def test_node_condition_is_written_on_transitions_only(lab):
    def conditions(node):
        return {each["type"]: each["status"] for each in node["status"]["conditions"]}

    role = f"{CLUSTER_ROLES}/nodeward-operator"
    rules = lab.api.get(role)["rules"]
    lab.cleanups.callback(lab.api.merge, role, {"rules": rules})
    right = {"apiGroups": [""], "resources": ["nodes/status"], "verbs": ["patch"]}
    lab.api.merge(role, {"rules": [*rules, right]})  # what the chart adds with this flag
    lab.operator("--node-condition")
    lab.add_node("a")
    nodes = lab.history(NODES_PATH)
    lab.apply(gpu_pool(onDrift={"after": "1h"}))
    wait(lambda: nodes and conditions(nodes[-1]) == {"Ready": "True", NODE_CONDITION: "True"})

    lab.keep_reporting("a", failing=["gpu.driver"])
    wait(lambda: conditions(nodes[-1])[NODE_CONDITION] == "False")
    lab.sweep()
    lab.api.delete(f"{POOLS_PATH}/gpu")

    wait(lambda: conditions(nodes[-1]) == {"Ready": "True"})
    shown = [conditions(node).get(NODE_CONDITION) for node in nodes]
    assert shown == [None, "True", "True", "False", "False", None]
