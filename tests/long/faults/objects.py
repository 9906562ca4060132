"""Reads Nodes, pods and reports for the checkers, from the API server's own JSON."""

import json
from datetime import datetime

STATE, UNREADY, DRIFT = "nodeward.io/state", "nodeward.io/unready", "nodeward.io/drift"
DO_NOT_EVICT = "nodeward.io/do-not-evict"


def name_of(body):
    return body["metadata"]["name"]


def labels(body):
    return body["metadata"].get("labels", {})


def annotations(body):
    return body["metadata"].get("annotations", {})


def taints(node):
    return {taint["key"]: taint.get("value") for taint in node["spec"].get("taints", ())}


def is_closed(node):
    return UNREADY in taints(node) or node["spec"].get("unschedulable", False)


def boot_of(node):
    return node.get("status", {}).get("nodeInfo", {}).get("bootID")


def record_of(node):
    try:
        return json.loads(annotations(node)[STATE])
    except (KeyError, ValueError):
        return {}


def repair_of(node):
    return record_of(node).get("repair", {})


def is_leaving(pod):
    return "deletionTimestamp" in pod["metadata"]


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def bears_no_execute(pod):
    return any(each.get("key") in (DRIFT, None) for each in pod["spec"].get("tolerations", ()))


def holders(report, devices):
    """The pods on these GPUs, which are named by UUID or address. With none, on all GPUs."""
    return {
        pod.removeprefix("default/")
        for gpu in report.get("gpus", ())
        if not devices or {gpu.get("uuid"), gpu["address"]} & set(devices)
        for pod in gpu.get("pods", ())
    }


def written_at(body):
    """This and the next are by the API server's clock, in whole seconds."""
    return max(_seconds(entry["time"]) for entry in body["metadata"]["managedFields"])


def deleted_at(pod):
    metadata = pod["metadata"]
    return _seconds(metadata["deletionTimestamp"]) - metadata["deletionGracePeriodSeconds"]


def _seconds(text):
    return datetime.fromisoformat(text).timestamp()
