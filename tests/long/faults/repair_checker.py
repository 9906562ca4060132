"""Judges repairs by the API server's history and the hosts' own. It shares no operator code.

A reboot is a new boot id on a Node. A request is a new id in the record's `repair`.
"""

import json
from collections import Counter

STATE = "nodeward.io/state"
OPERAND = "nvidia.com/gpu.deploy."

RULES = (
    "reboots without a request of their own",
    "repairs of a healthy node",
    "reboots of a node in service",
    "repairs over budget",
    "operands left paused",
)
UNASKED, HEALTHY, IN_SERVICE, OVER_BUDGET, LEFT_PAUSED = RULES


def repair_of(node):
    try:
        return json.loads(node["metadata"].get("annotations", {})[STATE]).get("repair", {})
    except (KeyError, ValueError):
        return {}


def boot_of(node):
    return node.get("status", {}).get("nodeInfo", {}).get("bootID")


class RepairChecker:
    """Is told of each Node version by `Checker`, which also keeps the counts."""

    def __init__(self, max_concurrent, breach, seen):
        self._max_concurrent, self._breach, self._seen = max_concurrent, breach, seen
        self._requested = {}  # by node: its open request
        self._unspent = Counter()  # by node: the requests that may still end in a reboot

    def node(self, name, old, node, *, failing, closed, pods):
        before, repair = repair_of(old), repair_of(node)
        requested = repair.get("phase") == "Requested"
        if requested and repair.get("id") != before.get("id"):
            self._seen["repair requests"] += 1
            self._unspent[name] = int(repair["remedy"] in ("Reboot", "HandOff"))
            if not (failing or repair.get("manual")):
                self._breach(HEALTHY, node)
            if len(self._requested.keys() - {name}) >= self._max_concurrent:
                self._breach(OVER_BUDGET, node)
        self._requested[name] = repair
        if not requested:
            del self._requested[name]
        if boot_of(old) and boot_of(node) != boot_of(old):
            self._seen["reboots"] += 1
            if not self._unspent.pop(name, 0):
                self._breach(UNASKED, node)
            if pods or not closed:
                self._breach(IN_SERVICE, node)
        labels = node["metadata"].get("labels", {})
        paused = any(key.startswith(OPERAND) and value != "true" for key, value in labels.items())
        self._seen["versions with operands paused"] += paused
        if paused and repair.get("phase") not in ("Pausing", "Requested"):
            self._breach(LEFT_PAUSED, node)
