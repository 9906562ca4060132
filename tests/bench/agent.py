"""What the agent costs, as a real process with metrics on, against a real API server.

python -m tests.bench.agent [--only cost,xid,port,soak] [--seconds 120] [--probes 10000]

The host is simulated: 8 H100s behind the stand-in library, 8 active InfiniBand ports, 200 other PCI
devices and 1,000 processes. Every check is on.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from nodeward_api.names import REPORTS_PATH
from nodeward_cli.sandbox.fleet import H100_MACHINE
from nodeward_cli.sandbox.processes import Process, free_ports, nodeward
from tests.agent.rig import FIRST, Rig, crowd, xid
from tests.agent.scrape import scrape
from tests.support.lab import open_lab, wait

PROBES = "nodeward_agent_probe_duration_seconds_count"
SECONDS = "nodeward_agent_probe_duration_seconds_sum"


def resident(sample):
    return sample["process_resident_memory_bytes"] / 2**20


def cpu_seconds(pid):
    """Its own, and that of the children which it has waited for."""
    ticks = [
        int(n) for n in Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    ]
    return sum(ticks[:2]) / os.sysconf("SC_CLK_TCK"), sum(ticks[2:]) / os.sysconf("SC_CLK_TCK")


@contextmanager
def agent(lab, rig, interval):
    [port] = free_ports(1)
    command = nodeward(
        "agent",
        "--node=gpu-1",
        f"--host-root={rig.root}",
        f"--state-dir={rig.root.parent / 'state'}",
        f"--config={rig.root.parent / 'agent.yaml'}",
        f"--interval={interval}",
        f"--listen=127.0.0.1:{port}",
        f"--kubeconfig={lab.kubeconfig}",
    )
    process = Process(command, rig.root.parent / "agent.log")
    try:
        wait(lambda: process.check() or scrape(port).get("nodeward_agent_report_writes_total ok"))
        yield process, port
    finally:
        process.stop()


def cost(lab, rig, options):
    with agent(lab, rig, 10) as (process, port):
        statuses = {name.split()[-1] for name in scrape(port) if "agent_check" in name}
        assert statuses == {"Pass"}, statuses
        time.sleep(5)  # so that each sample falls between two probes
        first, before, sizes = scrape(port), cpu_seconds(process.pid), []
        began = time.monotonic()
        for _ in range(options.seconds // 10):
            time.sleep(10)
            sizes.append(resident(last := scrape(port)))
        took, after = time.monotonic() - began, cpu_seconds(process.pid)
    own, children = (100 * (a - b) / took for a, b in zip(after, before, strict=True))
    each = (last[SECONDS] - first[SECONDS]) / (last[PROBES] - first[PROBES])
    print(f"resident between probes: at most {max(sizes):.1f} MiB (target 56)")
    print(f"CPU over {took:.0f} s: {own + children:.2f}% of a core (target 1),", end=" ")
    print(f"of which {children:.2f} in NVML's process; one probe takes {each * 1000:.0f} ms")


def xid_latency(lab, rig, options):
    chance, delays = random.Random(0), []
    with agent(lab, rig, 10):
        versions = lab.history(REPORTS_PATH)

        def until_health_is(status):
            while not versions or status not in (
                check["status"]
                for check in versions[-1]["status"]["checks"]
                if check["name"] == "gpu.health"
            ):
                time.sleep(0.002)

        for _ in range(30):
            time.sleep(chance.random())
            began = time.monotonic()
            rig.log(xid(79))
            until_health_is("Fail")
            delays.append((time.monotonic() - began) * 1000)
            rig.log(f"nodeward: reset {FIRST}")
            until_health_is("Pass")
    print(f"fatal XID to the report's watchers, {len(delays)} times:", end=" ")
    print(f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms (target 1000)")


def port_latency(lab, rig, options):
    state, counts = "sys/class/infiniband/mlx5_0/ports/1/state", []
    with agent(lab, rig, 10) as (_, port):
        versions = lab.history(REPORTS_PATH)
        for text, reason in (("1: DOWN", "PortDown"), ("4: ACTIVE", "PortsActive")) * 2:
            before = scrape(port)[PROBES]
            rig.write({state: text})
            wait(lambda reason=reason: reason in str(versions[-1:]))
            counts.append(scrape(port)[PROBES] - before)
    print(f"a port's change to the report: at most {max(counts):.0f} probe (target 1)")


def soak(lab, rig, options):
    with agent(lab, rig, 0.001) as (_, port):
        for mark in range(0, options.probes + 1, options.probes // 10):
            while (sample := scrape(port))[PROBES] < max(mark, 10):
                time.sleep(1)
            print(f"after {sample[PROBES]:>6.0f} probes: {resident(sample):.1f} MiB,", end=" ")
            print(f"{sample['process_open_fds']:.0f} open files", flush=True)


MEASURES = {"cost": cost, "xid": xid_latency, "port": port_latency, "soak": soak}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="cost,xid,port,soak")
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--probes", type=int, default=10_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as root,
        open_lab(Path(root, "sandbox"), controllers=False) as lab,
    ):
        rig = Rig(Path(root, "host"))
        lab.cleanups.enter_context(rig.cleanups)
        crowd(rig.build(machine=H100_MACHINE)).daemon()
        Path(root, "agent.yaml").write_text("gpu: {compute: true}")  # the chart always passes one
        lab.add_silent_node("gpu-1")
        for name in options.only.split(","):
            MEASURES[name](lab, rig, options)


if __name__ == "__main__":
    main()
