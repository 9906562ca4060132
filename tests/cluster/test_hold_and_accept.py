"""`hold`, `release` and `accept`, on a real API server."""

import os
import pty
import time

import pytest

from nodeward_api.names import HOLD_ANNOTATION, HOLD_REASON_ANNOTATION, NODES_PATH, POOLS_PATH
from nodeward_api.pool import pool_from_json
from nodeward_api.units import parse_time
from tests.cluster.callers import ask
from tests.support.builders import MOVE, gpu_pool, pod


def annotations(lab, node):
    return lab.api.get(f"{NODES_PATH}/{node}")["metadata"].get("annotations", {})


def test_a_rack_is_held_for_days_with_a_reason_and_released(lab):
    for name, rack in (("a", "r1"), ("b", "r1"), ("c", "r2")):
        lab.add_silent_node(name, labels={"rack": rack})

    held = ask(lab, "hold", "-l", "rack=r1", "--for=7d", "--reason=RMA 4711", "-o", "json").data

    assert held["nodes"] == ["a", "b"]
    assert lab.node("b").held_until == pytest.approx(time.time() + 7 * 86400, abs=600)
    assert annotations(lab, "a")[HOLD_REASON_ANNOTATION] == "RMA 4711"
    assert not lab.node("c").held_until
    assert ask(lab, "release", "-l", "rack in (r1, r2)").out == "2 nodes released: a, b\n"
    assert not {HOLD_ANNOTATION, HOLD_REASON_ANNOTATION} & annotations(lab, "a").keys()
    assert "no node matches rack=r3" in ask(lab, "hold", "-l", "rack=r3").error
    assert "unable to parse" in ask(lab, "hold", "-l", "rack in r1").error


def test_accepting_a_pool_again_covers_a_node_that_has_just_joined(lab):
    lab.api.create(POOLS_PATH, gpu_pool())
    assert ask(lab, "accept", "gpu").status == 0
    lab.add_silent_node("new")

    said = ask(lab, "accept", "gpu").out

    pool = pool_from_json(lab.api.get(f"{POOLS_PATH}/gpu"))
    joined = parse_time(lab.api.get(f"{NODES_PATH}/new")["metadata"]["creationTimestamp"])
    assert pool.accepted
    assert pool.accepted_at > joined
    assert "the members of this moment" in said


def test_accepting_a_pool_shows_what_it_would_evict_and_asks_on_a_terminal(lab):
    lab.add_node("old", labels={"hardware": "gpu"}, failing=["gpu.driver"])
    lab.run_pod(pod("train", nodeName="old", annotations=MOVE))
    lab.apply(gpu_pool())
    ours, theirs = pty.openpty()
    lab.cleanups.callback(os.close, ours)
    lab.cleanups.callback(os.close, theirs)
    os.write(ours, b"n\n")

    declined = lab.nodeward("accept", "gpu", stdin=theirs)

    assert declined.returncode == 2
    assert "default/train" in declined.stderr
    assert not pool_from_json(lab.api.get(f"{POOLS_PATH}/gpu")).accepted
    evicted = ask(lab, "accept", "gpu", "-ojson").data["evicted"]
    assert "default/train" in [each["pod"] for each in evicted]
