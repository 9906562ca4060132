"""Rule 9: a node speaks only for itself, and what it says stays text."""

import json

import pytest
import yaml

from nodeward_api.api_errors import ApiError
from nodeward_api.names import (
    API_VERSION,
    HOLD_ANNOTATION,
    NODES_PATH,
    POOLS_PATH,
    REPORTS_PATH,
    STATE_ANNOTATION,
    WAIVER_PREFIX,
)
from tests.support import builders
from tests.support.builders import gpu_pool
from tests.support.lab import wait

HOSTILE = '\x1b]0;owned\x07\x1b[2J"},"spec":{"taints":null}}\n$(reboot) [bold]<script>'


def status_of(call, *arguments):
    try:
        call(*arguments)
    except ApiError as error:
        return error.status
    return 200


def test_agent_can_write_its_own_report_and_nothing_else(lab):
    lab.add_node("mine")
    lab.add_node("theirs")
    lab.apply(gpu_pool())
    agent = lab.client(lab.sandbox.agent_kubeconfig("mine"))
    lie = {"status": builders.report(failing=["gpu.driver"])}
    label = {"metadata": {"labels": {"hardware": "gpu"}}}
    new = {"apiVersion": API_VERSION, "kind": "NodeReport", "metadata": {"name": "future"}}

    assert status_of(agent.merge, f"{REPORTS_PATH}/mine/status", lie) == 200
    for call, path, body in [
        (agent.merge, f"{REPORTS_PATH}/theirs/status", lie),
        (agent.merge, f"{REPORTS_PATH}/theirs", label),
        (agent.delete, f"{REPORTS_PATH}/theirs", None),
        (agent.create, REPORTS_PATH, new),
        (agent.merge, f"{REPORTS_PATH}/mine", {"metadata": {"finalizers": ["a.b/c"]}}),
        (agent.merge, f"{NODES_PATH}/mine", label),
        (agent.merge, f"{NODES_PATH}/mine/status", label),
        (agent.merge, f"{POOLS_PATH}/gpu", label),
    ]:
        assert status_of(call, path, body) == 403, path


def test_agent_token_that_names_no_node_writes_no_report(lab, tmp_path):
    lab.add_node("mine")
    user = {"token": lab.sandbox.token("nodeward-agent")}
    agent = lab.client(lab.sandbox.plane.write_kubeconfig(tmp_path / "kubeconfig", user))
    assert status_of(agent.merge, f"{REPORTS_PATH}/mine/status", {"status": {"bootID": "x"}}) == 403


def test_kubelet_cannot_touch_nodewards_annotations(lab, tmp_path):
    lab.add_silent_node("n")
    lab.patch_node("n", metadata={"annotations": {STATE_ANNOTATION: "{}"}})
    admin = yaml.safe_load(lab.kubeconfig.read_text())["users"][0]["user"]
    user = admin | {"as": "system:node:n", "as-groups": ["system:nodes"]}
    kubelet = lab.client(lab.sandbox.plane.write_kubeconfig(tmp_path / "kubeconfig", user))

    def annotate(key, value, subresource=""):
        kubelet.merge(f"{NODES_PATH}/n{subresource}", {"metadata": {"annotations": {key: value}}})

    annotate("example.com/note", "x")
    for change in (
        (STATE_ANNOTATION, None),
        ("facts.nodeward.io/disk.type", "ssd"),
        (f"{WAIVER_PREFIX}FatalXid", "2099-01-01T00:00:00Z"),
        (HOLD_ANNOTATION, "true", "/status"),
    ):
        with pytest.raises(ApiError, match="may not change nodeward's annotations"):
            annotate(*change)


ABSURD = [
    {"facts": {f"fact{number}": 1 for number in range(500)}},
    {"facts": {"cpu.model": "x" * 100_000}},
    {"facts": {"cpu.features": ["x"] * 10_000}},
    {"facts": {"cpu.features": ["x" * 100_000]}},
    {"facts": {"cpu.model": {"nested": "x"}}},
    {"facts": {"x" * 100_000: 1}},
    {"checks": [{"name": "a", "status": "Pass"}] * 500},
    {"checks": [{"name": "a", "status": "Fail", "message": "x" * 100_000}]},
]


def test_report_of_absurd_size_is_refused(lab):
    lab.add_node("n")
    agent = lab.client(lab.sandbox.agent_kubeconfig("n"))
    for status in ABSURD:
        assert status_of(agent.merge, f"{REPORTS_PATH}/n/status", {"status": status}) == 422


def test_hostile_report_stays_text_and_holds_up_no_other(lab):
    operator = lab.operator()
    lab.apply(gpu_pool(labels={"model": "{gpu.product}"}))
    lab.add_node("odd", facts={"gpu.product": HOSTILE, "arch": 1.5})
    lab.add_node("huge", facts={"gpu.count": 2**62})
    lab.add_node("sick")
    check = {"name": "gpu.driver", "status": "Fail", "reason": HOSTILE[:60], "message": HOSTILE}
    lab.api.merge(f"{REPORTS_PATH}/sick/status", {"status": {"checks": [check]}})
    lab.add_node("good")

    lab.wait_for_words("sick", HOSTILE)
    lab.wait_for(ready=3, gpus=8)
    assert lab.node("odd").labels["model"] == "0-owned-2J-spec-taints-null-reboot-bold-script"
    assert lab.taints("odd") == {"dedicated=gpu:NoSchedule"}
    shown = lab.nodeward("status").stdout
    assert "$(reboot) [bold]<script>" in shown
    assert "\x1b" not in shown
    lines = wait(lambda: [line for line in operator.log.open() if "owned" in line])
    assert all(json.loads(line)["node"] in ("odd", "sick") for line in lines)
