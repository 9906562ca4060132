"""The operator at scale, beside bare programs in the same run and under the same account.

python -m tests.bench.scale [--sizes 200,1000,5000] [--only rollout,latency,...] [--apart]

The soak runs only with `--only soak`. The released operator goes first, in a cluster of its own, as
it cannot read this one's records. It needs the release's commit in the clone's history.
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from nodeward_api.names import NODES_PATH, POOLS_PATH
from nodeward_api.units import format_time, parse_time
from nodeward_cli.sandbox.processes import Process
from tests.bench import fleet
from tests.bench.release import RELEASE, released_source, restart_from
from tests.support.builders import gpu_pool, pool
from tests.support.lab import file_report, open_lab, wait

SERIAL = itertools.count()


def standing_pools():
    """Nineteen. The twentieth is the one that is rolled out."""

    def by_fact(name, fact, operator, value):
        match = [{"fact": fact, "operator": operator, "values": [value]}]
        return pool(name, match=match, labels={f"example.com/{name}": "true"})

    def by_rack(rack):
        selector = {"matchLabels": {"example.com/rack": f"r{rack}"}}
        return pool(f"rack-{rack}", nodeSelector=selector, labels={"example.com/team": f"t{rack}"})

    labels = {"hardware": "gpu", "example.com/gpu-model": "{gpu.product}"}
    return [
        gpu_pool(labels=labels, onDrift={"after": "1h", "recoverAfter": "0s"}),
        by_fact("ssd", "disk.type", "In", "ssd"),
        by_fact("hdd", "disk.type", "In", "hdd"),
        by_fact("arm64", "arch", "In", "arm64"),
        by_fact("high-memory", "memory.total", "Gte", "256Gi"),
        by_fact("avx", "cpu.features", "In", "feature_140"),
        by_fact("old-kernel", "kernel.version", "Lt", "5.15"),
        *map(by_rack, range(fleet.RACKS)),
    ]


class Bench:
    def __init__(self, lab, size, source):
        """`source` is the release's tree, or None for this one."""
        self.lab, self.size, self.source = lab, size, source
        self.peak = 0
        self.tries = 3 if size > 1000 else 7
        token = {"token": lab.sandbox.token("nodeward-operator")}
        self.account = lab.sandbox.plane.write_kubeconfig(lab.kubeconfig.with_name("bare"), token)

    def say(self, text):
        print(f"{RELEASE if self.source else 'this ':5} {self.size:>5} nodes  {text}", flush=True)

    def bare(self, *arguments):
        return [sys.executable, "-m", "tests.bench.floor", self.account, *map(str, arguments)]

    def floor(self):
        return float(subprocess.check_output(self.bare("patch", self.size, f"v{next(SERIAL)}")))

    @contextmanager
    def operator(self):
        """Settled, and with no Event left to write."""
        self.lab.sandbox.folder.log("operator").unlink(missing_ok=True)
        process = self.lab.operator()
        if self.source:
            restart_from(self.source, process)
        self.lab.api.delete(f"{POOLS_PATH}/sweep")
        self.lab.apply(pool("sweep", nodeSelector={"matchLabels": {"no": "node"}}))
        wait(lambda: time.sleep(0.3) or self.lab.status("sweep"), "the operator settles", 600)
        self.lab.api.delete(f"{POOLS_PATH}/sweep")
        wait_until_idle(process.pid)
        yield process
        self.peak = max(self.peak, mebibytes(process.pid, "VmHWM"))
        self.lab.stop_cleanly(process)

    def roll_out(self, process):
        """From sending the pool to the last patch, by the operator's log: no watch adds load."""
        value = f"v{next(SERIAL)}"
        taints = [{"key": "rollout", "value": value, "effect": "PreferNoSchedule"}]
        match = [{"fact": "arch", "operator": "In", "values": ["amd64"]}]
        began = time.time()
        self.lab.apply(pool("rollout", match=match, labels={"rollout": value}, taints=taints))
        wait(lambda: time.sleep(0.5) or self.lab.status("rollout"), "the rollout ends", 600)
        lines = [line for line in process.log.open() if f"+label rollout={value}" in line]
        assert len(lines) == self.size
        return logged_at(lines[-1]) - began

    def rollouts(self):
        """The median seconds, and the operator's median milliseconds of CPU for each node."""
        seconds, cpu = [], []
        with self.operator() as process:
            for _ in range(self.tries):
                before = cpu_seconds(process.pid)
                seconds.append(self.roll_out(process))
                cpu.append(1000 * (cpu_seconds(process.pid) - before) / self.size)
        return statistics.median(seconds), statistics.median(cpu)

    def rollout(self):
        floor = statistics.median(self.floor() for _ in range(self.tries))
        seconds, cpu = self.rollouts()
        self.say(
            f"rollout {seconds:.2f} s, floor {floor:.2f} s, ratio {seconds / floor:.2f}; "
            f"operator CPU {cpu:.2f} ms a node"
        )
        if self.size == 200 and not self.source:
            began = time.time()
            patch = json.dumps({"metadata": {"labels": {"floor": "loop"}}, "spec": {"taints": []}})
            for index in range(self.size):
                self.lab.kubectl("patch", "node", fleet.node_name(index), "-p", patch, check=True)
            loop = time.time() - began
            self.say(f"kubectl patch loop {loop:.1f} s, {loop / seconds:.0f} times the rollout")

    def restart(self):
        with self.operator():
            pass
        began = time.time()
        subprocess.check_call(self.bare("list"))
        listing = time.time() - began
        history = self.lab.history(NODES_PATH)
        began = time.time()
        process = self.lab.ready_operator(seconds=600)
        seconds = time.time() - began
        wait_until_idle(process.pid)
        self.lab.stop_cleanly(process)
        self.lab.cleanups.close()
        self.say(
            f"restart ready in {seconds:.2f} s, bare list {listing:.2f} s, "
            f"ratio {seconds / listing:.2f}; {len(history)} Node writes"
        )

    def failover(self):
        """From the leader's end to its successor's first patch."""
        for title, number in (("a crash", signal.SIGKILL), ("a clean stop", signal.SIGTERM)):
            times = []
            for _ in range(3):
                leader = self.lab.operator()
                wait(self.lab.leader)
                standby = self.lab.ready_operator(name="standby")
                wait_until_idle(standby.pid)
                began = time.time()
                leader.stop(number)
                self.roll_out(standby)
                first = next(line for line in standby.log.open() if "+label" in line)
                times.append(logged_at(first) - began)
                self.lab.stop_cleanly(standby)
                standby.log.unlink()
            self.say(f"takeover after {title}: at most {max(times):.1f} s in 3 tries")

    def latency(self):
        probes = [index for index in range(self.size) if fleet.has_gpus(index)][:100]
        for index in probes:
            self.lab.patch_node(fleet.node_name(index), metadata={"labels": {"probe": "true"}})
        self.lab.in_background(self.churn())
        for title, loaded in (("under churn", False), ("in a rollout", True)):
            bare, ours = [], []
            for _ in range(3):  # in turns, as a machine's speed wanders
                bare += self.bare_sample(probes, loaded)
                with self.operator() as process:
                    ours += self.sample(probes, partial(self.roll_out, process) if loaded else None)
            cells = (
                f"{name} {mine:.1f} ms (bare {theirs:.1f}, ratio {mine / theirs:.2f})"
                for name, mine, theirs in zip(("p50", "p99"), cuts(ours), cuts(bare), strict=True)
            )
            self.say(f"report to taint, {title}: {', '.join(cells)}")
        self.lab.cleanups.close()

    def bare_sample(self, probes, loaded):
        log = self.lab.sandbox.folder.log("bare")
        log.unlink(missing_ok=True)
        process = Process(self.bare("react"), log)
        wait(lambda: "watching" in log.read_text())
        times = self.sample(probes, self.floor if loaded else None)
        process.stop()
        return times

    def sample(self, probes, load):
        """The seconds of 200 faults. Each is repaired before the node is used again."""

        async def measure():
            loading = asyncio.create_task(keep_running(load)) if load else None
            times = []
            for _ in range(200 // len(probes)):
                times += await self.fail_each(probes)
            if loading:
                loading.cancel()
                await asyncio.gather(loading, return_exceptions=True)
            return times

        return self.lab.run(measure())

    async def fail_each(self, probes):
        admin, times = self.lab.sandbox.admin, []
        tainted = {fleet.node_name(index): asyncio.Event() for index in probes}
        listed = await admin.get(NODES_PATH, limit="1")

        async def follow():
            version = listed["metadata"]["resourceVersion"]
            async for event in admin.watch(
                NODES_PATH, labelSelector="probe", resourceVersion=version
            ):
                node = event["object"]
                if any("unready" in taint["key"] for taint in node["spec"].get("taints", ())):
                    tainted[node["metadata"]["name"]].set()

        following = asyncio.create_task(follow())
        for index in probes:
            name, failing = (
                fleet.node_name(index),
                fleet.realistic_report(index, failing=["gpu.driver"]),
            )
            began = time.perf_counter()
            await file_report(admin, name, None, failing)
            await asyncio.wait_for(tainted[name].wait(), 60)
            times.append(time.perf_counter() - began)
            await asyncio.sleep(0.02)
        following.cancel()
        for index in probes:
            await file_report(admin, fleet.node_name(index), None, fleet.realistic_report(index))
        await asyncio.sleep(1)
        for node in (await admin.get(NODES_PATH, labelSelector="probe"))["items"]:
            if any("unready" in taint["key"] for taint in node["spec"].get("taints", ())):
                await admin.merge(
                    f"{NODES_PATH}/{node['metadata']['name']}", {"spec": {"taints": []}}
                )
        return times

    async def beat(self, index):
        admin, name = self.lab.sandbox.admin, fleet.node_name(index)
        status = {"conditions": fleet.conditions(format_time(time.time() + next(SERIAL)))}
        await admin.merge(f"{NODES_PATH}/{name}/status", {"status": status})
        await file_report(admin, name, None, fleet.realistic_report(index))

    async def churn(self):
        """Kubelet and agent each write once in five minutes. The probes are spared the agent's."""
        for index in itertools.cycle(range(1, self.size, 2)):
            await asyncio.gather(self.beat(index), asyncio.sleep(300 / self.size))

    def soak(self, events=200_000):
        with self.operator() as process:
            sizes = [mebibytes(process.pid, "VmRSS")]
            for _ in range(10):
                indexes = itertools.islice(itertools.cycle(range(self.size)), events // 20)
                self.lab.run(fleet.eight_at_a_time(self.beat, indexes))
                sizes.append(mebibytes(process.pid, "VmRSS"))
        self.say(
            f"resident MiB, every {events // 10} events: {' '.join(f'{s:.0f}' for s in sizes)}"
        )


def cuts(seconds):
    """p50 and p99, in milliseconds."""
    percentiles = statistics.quantiles(seconds, n=100)
    return 1000 * percentiles[49], 1000 * percentiles[98]


async def keep_running(job):
    while True:
        running = asyncio.ensure_future(asyncio.to_thread(job))
        try:
            await asyncio.shield(running)
        finally:
            await running


def logged_at(line):
    return parse_time(json.loads(line)["time"])


def keep_apart(lab):
    """The servers get one core and their clients another, as if on two machines."""
    theirs, ours = sorted(os.sched_getaffinity(0))[:2]
    servers = [(process.pid, theirs) for process in lab.sandbox.plane.processes.values()]
    for pid, core in (*servers, (os.getpid(), ours)):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})


def mebibytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def wait_until_idle(pid):
    def idle():
        before = cpu_seconds(pid)
        time.sleep(0.5)
        return cpu_seconds(pid) - before < 0.1

    wait(idle, seconds=600)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="200,1000,5000")
    parser.add_argument("--only", default="rollout,restart,failover,latency")
    parser.add_argument("--apart", action="store_true", help=keep_apart.__doc__)
    options = parser.parse_args()
    sizes, parts = sorted(map(int, options.sizes.split(","))), options.only.split(",")
    if compared := [name for name in parts if name in ("rollout", "latency")]:
        with released_source() as source:
            run(sizes, compared, source, apart=options.apart)
    run(sizes, parts, None, apart=options.apart)


def run(sizes, parts, source, *, apart):
    only_at = {"failover": sizes[:1], "latency": sizes[-1:], "soak": sizes[-1:]}
    with tempfile.TemporaryDirectory() as root, open_lab(Path(root), controllers=False) as lab:
        lab.apply(*standing_pools())
        if apart:
            keep_apart(lab)
        for start, size in itertools.pairwise([0, *sizes]):
            fleet.fill(lab, size, start)
            bench = Bench(lab, size, source)
            with bench.operator():
                pass
            for name in parts:
                if size in only_at.get(name, sizes):
                    getattr(bench, name)()
            bench.say(f"operator peak {bench.peak:.0f} MiB")
        node = lab.api.get(f"{NODES_PATH}/{fleet.node_name(0)}")
        print(f"A Node is {len(json.dumps(node, separators=',:')) / 1000:.1f} KB")


if __name__ == "__main__":
    main()
