"""Writes what this version stores to tests/stored/VERSION. Run it once, for a release.

python -m tests.stored.capture

Then add the release's commit to COMMITS, for the upgrade of a live cluster.

The pool `gpu` has a node in each state. The pool `training` has a repaired node, a retired one,
and one whose reboot is under way. The pool `planned` has what a person can ask for.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import yaml

from nodeward_api.incident import INCIDENTS_PATH
from nodeward_api.names import NODES_PATH, POOLS_PATH, REPORTS_PATH
from nodeward_cli.sandbox.fleet import GPU_MACHINE, Member
from nodeward_cli.sandbox.hosts import actions_on, break_host
from tests.stored import FOLDER, stored
from tests.support.builders import STARTUP, gpu_pool
from tests.support.lab import open_lab, wait
from tests.support.repairs import add_burn_in_template, add_spare_node, repairing_pool, run_on_gpu

TRAINING = {"example.com/spare": "training"}  # the pool `gpu` leaves such nodes out
REPAIRS = {
    "repaired": ("xid",),
    "retired": ("xid-for-ever",),
    "rebooting": ("driver-mismatch", "reboot-hangs"),
}


def play_the_five_states(lab):
    lab.sandbox.join(
        Member("ready", GPU_MACHINE),
        Member("suspect", GPU_MACHINE),
        Member("drifted", GPU_MACHINE),
        Member("adopted", GPU_MACHINE, {"hardware": "gpu"}, fault="no-runtime"),
        Member("refused", GPU_MACHINE, fault="no-driver"),
    )
    lab.add_node("pending", taints=[STARTUP], unknown=["runtime.live"])
    lab.api.create(POOLS_PATH, stored(FOLDER / "0.1.0", "nodepools")["gpu"])
    lab.wait_for(ready=3)
    break_host(lab.sandbox.folder.host("drifted"), "driver-mismatch")
    lab.wait_for_state("drifted", "Drifted")
    lab.wait_until_it_waits("drifted", "Fix")


def play_the_repairs(lab):
    add_burn_in_template(lab)
    lab.sandbox.join(*(Member(name, GPU_MACHINE, TRAINING) for name in REPAIRS))
    pool = repairing_pool(maxConcurrent=3, maxAttempts=3, window="7d")
    pool["metadata"]["name"] = "training"
    pool["spec"] |= {"nodeSelector": {"matchLabels": TRAINING}, "closeRefused": True}
    pool["spec"] |= {"checks": ["training"]}
    pool["spec"]["onDrift"] |= {"deadline": "4h", "exclusive": True}
    pool["spec"]["burnIn"] |= {"timeout": "30m", "tolerance": "10%"}
    lab.apply(pool)
    lab.wait_for("training", ready=3)
    run_on_gpu(lab, "job", "repaired", 3)
    for name, faults in REPAIRS.items():
        for fault in faults:
            break_host(lab.sandbox.folder.host(name), fault)
    wait(lambda: all(actions_on(lab.sandbox.folder.host(name)) for name in REPAIRS))
    wait(lambda: lab.node("retired").record.retired, seconds=300)
    lab.wait_for("training", ready=1, retired=1, repairing=1)


def play_the_planned_work(lab):
    labels = {"example.com/spare": "planned"}
    for name in ("waived", "held", "returned", "in-line"):
        lab.add_node(name, labels=labels, remedies=["Reboot"], serials=[f"{name}-1"])
    lab.apply(gpu_pool("planned", nodeSelector={"matchLabels": labels}))
    lab.wait_for("planned", ready=4)
    lab.report("waived", failing=["gpu.driver"])
    for command in (
        "waive waived gpu.driver --for=365d --reason=known",
        "hold held --reason=cabling",
        "retire returned --reason=RMA --timeout=0s",
        "repair in-line --remedy=Reboot --reason=kernel",
    ):
        lab.nodeward(*command.split())
    lab.wait_for("planned", held=1, retired=1)
    wait(lambda: lab.node("in-line").record.in_rollout and not lab.node("waived").closed)
    lab.sweep()


def without_server_fields(body):
    kept = {key: body["metadata"][key] for key in ("name", "labels") if key in body["metadata"]}
    return body | {"metadata": kept}


def as_nodeward_reads_it(node):
    metadata = {key: node["metadata"][key] for key in ("name", "uid", "labels", "annotations")}
    boot = {"bootID": node["status"]["nodeInfo"]["bootID"]}
    return {"metadata": metadata, "spec": node["spec"], "status": {"nodeInfo": boot}}


def save(lab, folder):
    folder.mkdir()
    nodes = [each for each in lab.list(NODES_PATH) if each["metadata"]["name"] != "spare"]
    for kind, bodies in {
        "nodes": map(as_nodeward_reads_it, nodes),
        "nodepools": map(without_server_fields, lab.list(POOLS_PATH)),
        "nodereports": map(without_server_fields, lab.list(REPORTS_PATH)),
        "nodeincidents": map(without_server_fields, lab.list(INCIDENTS_PATH)),
    }.items():
        text = yaml.safe_dump_all(bodies, default_flow_style=None, sort_keys=False, width=100)
        (folder / f"{kind}.yaml").write_text(text)
    for name in ("boot.json", "repair.json"):
        shutil.copy(lab.sandbox.folder.host("retired") / "run/nodeward" / name, folder)


def main():
    with tempfile.TemporaryDirectory() as root, open_lab(Path(root)) as lab:
        lab.operator()
        add_spare_node(lab)
        play_the_five_states(lab)
        play_the_repairs(lab)
        lab.set_limits(paused="true")  # so that the last node stays Suspect
        break_host(lab.sandbox.folder.host("suspect"), "driver-mismatch")
        lab.wait_for_state("suspect", "Suspect")
        wait(lambda: len(lab.list(INCIDENTS_PATH)) == 6)
        play_the_planned_work(lab)
        save(lab, FOLDER / version("nodeward"))


if __name__ == "__main__":
    main()
