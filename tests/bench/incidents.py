"""What incidents cost: the closing of a whole fleet, the operator's memory, and listing them.

python -m tests.bench.incidents [--nodes 5000] [--incidents 10000]

A pool edit makes every node fail at once, for an operator whose recorder is switched off and then
for a whole one. The second finds ended incidents enough to make up the total.
"""

import argparse
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from nodeward_api.incident import (
    INCIDENTS_PATH,
    EvictedPod,
    EvictionRoute,
    FaultyGpu,
    RepairAttempt,
    TimelineEntry,
    count_incidents,
    incident_to_json,
)
from nodeward_cli.sandbox import kubelets
from nodeward_cli.sandbox.fleet import GPU_MACHINE
from tests.bench import fleet
from tests.bench.scale import logged_at, mebibytes, wait_until_idle
from tests.support import builders
from tests.support.lab import file_report, open_lab, wait
from tests.unit.incidents.samples import incident

WITHOUT_RECORDER = """
from nodeward_cli.main import main
from nodeward_operator.incidents.recorder import IncidentRecorder
IncidentRecorder.look = lambda *_: None
IncidentRecorder.loops = lambda _: []
main()
"""


def past_incident(index):
    """An XID, with a drain of four pods and a reboot. Each is four minutes older."""
    plain = incident(fleet.node_name(index % 3000), int(time.time()) - 7200 - 240 * index, 1)
    began, line = plain.spec.started, "NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus."
    steps = ("Closed", "FatalXid", "Emptying", "Emptied", "Repairing", "Checking", "Reopened")
    status = replace(
        plain.status,
        check="gpu.health",
        message=line,
        kernel_lines=(line,),
        devices=(FaultyGpu("0000:01:00.0", f"GPU-{index:036}", f"{index:013}", "H100"),),
        evicted=4,
        pods=tuple(
            EvictedPod("team", f"job-{n}", f"{n:036}", began, EvictionRoute.DRAIN, "Job/job")
            for n in range(4)
        ),
        timeline=tuple(
            TimelineEntry(began + timedelta(minutes=n), step, "what happened, in a few words")
            for n, step in enumerate(steps)
        ),
        repairs=(RepairAttempt("repair-1", "Reboot", began, "Succeeded", plain.status.ended),),
    )
    return incident_to_json(replace(plain, status=status))


def fill(lab, nodes, ended):
    admin = lab.sandbox.admin

    async def add_node(index):
        name = fleet.node_name(index)
        node = await kubelets.register(
            admin, kubelets.node_body(name, GPU_MACHINE, builders.BOOT, {}, ())
        )
        await file_report(admin, name, node["metadata"]["uid"], fleet.realistic_report(2 * index))

    lab.run(fleet.eight_at_a_time(add_node, range(nodes)))
    lab.run(
        fleet.eight_at_a_time(
            lambda index: admin.create(INCIDENTS_PATH, past_incident(index)), range(ended)
        )
    )


def apply_pool(lab, **spec):
    lab.apply(builders.gpu_pool(onDrift={"after": "1h", "recoverAfter": "0s"}, **spec))


def until_status(lab, **counts):
    def reached():
        time.sleep(0.5)
        return counts.items() <= lab.status().items()

    wait(reached, f"the pool has {counts}", 900)


def start_operator(lab, *, recording):
    lab.sandbox.folder.log("operator").unlink(missing_ok=True)
    process = lab.operator()
    if not recording:
        process.stop()
        process.command[2:4] = ["-c", WITHOUT_RECORDER]
        process.start()
    return process


def close_all(lab, process, nodes):
    """Seconds from the pool edit to the last patch, by the operator's log."""
    lab.sweep()
    wait_until_idle(process.pid)
    began = time.time()
    apply_pool(lab, require=builders.NEW_DRIVER)
    until_status(lab, suspect=nodes)
    lines = [line for line in process.log.open() if f"+taint {builders.UNREADY}" in line]
    assert len(lines) == nodes
    return logged_at(lines[-1]) - began


def stored(lab):
    return lab.run(count_incidents(lab.sandbox.admin))


def measure_the_operator(lab, nodes, total):
    apply_pool(lab)
    process = start_operator(lab, recording=False)
    until_status(lab, ready=nodes)
    lab.stop_cleanly(process)

    process = start_operator(lab, recording=False)
    bare, bare_memory = close_all(lab, process, nodes), mebibytes(process.pid, "VmHWM")
    apply_pool(lab)
    until_status(lab, ready=nodes)
    lab.stop_cleanly(process)

    process = start_operator(lab, recording=True)
    seconds, closed = close_all(lab, process, nodes), time.time()
    wait(lambda: time.sleep(0.5) or stored(lab) == total, "every incident is stored", 900)
    written, memory = time.time() - closed, mebibytes(process.pid, "VmHWM")
    lab.stop_cleanly(process)
    print(
        f"{nodes} nodes closed in {seconds:.1f} s, {bare:.1f} s without incidents, "
        f"ratio {seconds / bare:.2f}; the last incident followed {written:.0f} s later\n"
        f"operator peak {memory:.0f} MiB with {total} incidents, {nodes} of them open; "
        f"{bare_memory:.0f} MiB without, so {memory - bare_memory:.1f} MiB more",
        flush=True,
    )


def measure_listing(lab, total):
    commands = {
        "kubectl get nodeincidents": lambda: lab.kubectl("get", "nodeincidents"),
        "nodeward incidents": lambda: lab.nodeward("incidents"),
        "nodeward incidents -o csv": lambda: lab.nodeward("incidents", "-o", "csv"),
    }
    times = {title: [] for title in commands}
    for _ in range(3):
        for title, run in commands.items():
            began = time.perf_counter()
            result = run()
            times[title].append(time.perf_counter() - began)
            assert result.stdout.count("\n") > total, result.stderr
    for title, seconds in times.items():
        print(f"{title}: {statistics.median(seconds):.2f} s for {total}, median of 3")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--incidents", type=int, default=10_000, help="At least as many as nodes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, open_lab(Path(root), controllers=False) as lab:
        fill(lab, options.nodes, options.incidents - options.nodes)
        measure_the_operator(lab, options.nodes, options.incidents)
        measure_listing(lab, options.incidents)


if __name__ == "__main__":
    main()
